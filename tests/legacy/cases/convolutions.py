from functools import partial

import torch
import torch.nn.functional as F

from legacy.case import T, case, gradient


def convolve(x, weight, bias=None, *, strides, pads, dilations, groups):
    pairs = list(zip(pads[::2], pads[1::2], strict=True))
    padded = F.pad(x, [side for pair in reversed(pairs) for side in pair])
    function = F.conv2d if x.dim() == 4 else F.conv3d
    return function(padded, weight, bias, strides[2:], 0, dilations[2:], groups)


def input_gradient(shape, weight, dy, **how):
    x = torch.zeros(shape, dtype=dy.dtype)
    return gradient(partial(convolve, weight=weight, **how), x, dy)


def filter_gradient(x, shape, dy, **how):
    weight = torch.zeros(shape, dtype=dy.dtype)
    return gradient(partial(convolve, x, **how), weight, dy).float()


def transposed(shape, x, weight, bias, **how):
    return (input_gradient(shape, weight, x, **how).movedim(1, -1) + bias).movedim(-1, 1)


def depthwise(x, weight, bias, **how):
    return convolve(x, weight.transpose(0, 1), bias, groups=x.shape[1], **how)


FLAT = {"strides": [1, 1, 2, 1], "pads": [1, 0, 2, 1], "dilations": [1, 1, 1, 2]}
DEEP = {"strides": [1, 1, 1, 2, 1], "pads": [1, 1, 0, 0, 1, 1], "dilations": [1, 1, 2, 1, 1]}

for name, how, image, weight, features in (
    ("Conv2D", FLAT, [2, 4, 7, 6], [6, 2, 3, 2], [2, 6, 3, 7]),
    ("Conv3D", DEEP, [2, 4, 3, 5, 4], [6, 2, 2, 2, 3], [2, 6, 3, 2, 4]),
):
    x, w, dy, how = T(*image), T(*weight), T(*features), how | {"groups": 2}
    case(name, convolve, x, w, T(6), **how)
    case(f"{name}Transpose", transposed, image, dy, w, T(4), **how)
    case(f"{name}BackpropInput", input_gradient, image, w, dy, **how)
    case(f"{name}BackpropFilter", filter_gradient, x, weight, dy, **how)
case("DepthwiseConv2D", depthwise, T(2, 3, 7, 6), T(1, 6, 3, 2), T(6), **FLAT)
case("Im2col", lambda x: F.unfold(x, (3, 2), (1, 2), (1, 0), (2, 1)), T(2, 3, 7, 6),
     ksizes=[3, 2], dilations=[1, 2], pads=[1, 1, 0, 0], strides=[2, 1])  # fmt: skip
case("Col2im", lambda x, size, **how: F.fold(x.flatten(1, 2), size, **how), T(2, 3, 6, 16), [7, 6],
     kernel_size=[3, 2], dilation=[1, 2], padding=[1, 0], stride=[2, 1])  # fmt: skip

from functools import partial

import torch
import torch.nn.functional as F

from legacy.case import T, Unchecked, case, gradient

PLANE, VOLUME = [2, 3, 7, 6], [1, 2, 4, 5, 3]


def forward(name, function, shape, *more, **attributes):
    case(name, lambda x, *_: function(x), T(*shape), *more, **attributes)


def result_of(function, shape):
    return T(*function(torch.zeros(shape)).shape)


def backward(name, function, shape, before=(), after=(), **attributes):
    """For a linear function, whose gradient does not depend on its input."""

    def reference(*inputs):
        return gradient(function, torch.zeros(shape).double(), inputs[len(before)])

    case(name, reference, *before, result_of(function, shape), *after, **attributes)


largest = partial(F.max_pool2d, kernel_size=(3, 2), stride=2, padding=(1, 0), dilation=(1, 2),
                  ceil_mode=True)  # fmt: skip
WINDOWS = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 2, 1], "pads": [1, 1, 0, 1], "ceil_mode": True}
case("MaxPoolWithArgmaxV1", lambda x: (largest(x), Unchecked((2, 3, 6, 2), torch.int16)),
     T(*PLANE), dilation=[1, 1, 2, 1], **WINDOWS)  # fmt: skip
case("MaxPoolGradWithArgmaxV1", lambda x, dy, _: gradient(largest, x, dy), T(*PLANE),
     result_of(largest, PLANE), T(2, 3, 6, 2), dilations=[1, 1, 2, 1], **WINDOWS)  # fmt: skip

CUBES = {"ksize": [1, 1, 2, 3, 2], "strides": [1, 1, 2, 1, 1], "pads": [0, 0, 1, 1, 0, 0]}
cubes = {"kernel_size": (2, 3, 2), "stride": (2, 1, 1), "padding": (0, 1, 0)}
deepest = partial(F.max_pool3d, **cubes)
forward("MaxPool3D", deepest, VOLUME, **CUBES)
case("MaxPool3DGrad", lambda x, _, dy: gradient(deepest, x, dy), T(*VOLUME),
     result_of(deepest, VOLUME), result_of(deepest, VOLUME), **CUBES)  # fmt: skip

for counts in (False, True):
    mean = partial(F.avg_pool2d, kernel_size=3, stride=2, padding=1, ceil_mode=True,
                   count_include_pad=counts)  # fmt: skip
    how = {"ksize": [1, 1, 3, 3], "strides": [1, 1, 2, 2], "pads": [1] * 4, "ceil_mode": True}
    forward("AvgPoolV2", mean, PLANE, exclusive=not counts, **how)
    backward("AvgPoolV2Grad", mean, PLANE, [PLANE], exclusive=not counts, **how)
    mean = partial(F.avg_pool3d, count_include_pad=counts, **cubes)
    forward("AvgPool3D", mean, VOLUME, count_include_pad=counts, **CUBES)
    backward("AvgPool3DGrad", mean, VOLUME, [VOLUME], count_include_pad=counts, **CUBES)
forward("AvgPoolV2", lambda x: F.avg_pool2d(x, 1, 4, ceil_mode=True, divisor_override=3), PLANE,
        ksize=[1] * 4, strides=[1, 1, 4, 4], pads=[0, -2, 0, -1], ceil_mode=True,
        divisor_override=3)  # fmt: skip
adaptive = partial(F.adaptive_avg_pool2d, output_size=(3, 4))
forward("AdaptiveAvgPool2d", adaptive, PLANE, output_size=[3, 4])
backward("AdaptiveAvgPool2dGrad", adaptive, PLANE, orig_input_shape=PLANE)

for mode, centred in (("nearest", False), ("nearest-exact", True)):
    grow = partial(F.interpolate, size=(9, 13), mode=mode)
    forward("ResizeNearestNeighborV2", grow, PLANE, [9, 13], half_pixel_centers=centred)
    backward("ResizeNearestNeighborV2Grad", grow, PLANE, after=[[7, 6]], half_pixel_centers=centred)
grow = partial(F.interpolate, size=(5, 8, 7))
forward("UpsampleNearest3d", grow, VOLUME, output_size=[5, 8, 7])
backward("UpsampleNearest3dGrad", grow, VOLUME, input_size=VOLUME)

for aligns in (False, True):
    grow = partial(F.interpolate, size=(9, 13), mode="bilinear", align_corners=aligns)
    how = {"align_corners": aligns, "half_pixel_centers": not aligns}
    forward("ResizeBilinearV2", grow, PLANE, [9, 13], **how)
    backward("ResizeBilinearV2Grad", grow, PLANE, after=[T(*PLANE)], **how)
    grow = partial(F.interpolate, size=(5, 8, 7), mode="trilinear", align_corners=aligns)
    forward("UpsampleTrilinear3d", grow, VOLUME, output_size=[5, 8, 7], align_corners=aligns)
    backward("UpsampleTrilinear3dGrad", grow, VOLUME, input_size=VOLUME, align_corners=aligns)


def stretch(x):
    return F.interpolate(x.view(2, 3, 5), scale_factor=1.5, mode="linear").unsqueeze(2)


def cubic_gradient_in_hwnc(dy):
    dx = gradient(cubic, torch.zeros(PLANE).double(), dy.permute(2, 3, 0, 1))
    return dx.permute(2, 3, 0, 1).reshape(PLANE)


cubic = partial(F.interpolate, size=(9, 4), mode="bicubic", align_corners=True)
CUBIC = {"mode": "cubic", "coordinate_transformation_mode": "align_corners", "scales": [0.0, 0.0]}
forward("ResizeD", stretch, [2, 3, 1, 5], sizes=[7], scales=[1.5], mode="linear")
backward("ResizeGradD", stretch, [2, 3, 5], original_size=[2, 3, 5], scales=[1.5], mode="linear")
forward("ResizeD", cubic, PLANE, sizes=[9, 4], **CUBIC)
case("ResizeGradD", cubic_gradient_in_hwnc, T(9, 4, 2, 3), original_size=PLANE,
     data_format="HWNC", **CUBIC)  # fmt: skip

import math

import torch
import torch.nn.functional as F

from ops.case import ROWS, Out, Refused, T, case, gradients, vary
from ops.placing import FILLER

CEIL = vary(False, True, True)


def backward(name, forward, image, *attributes, with_indices=None, **options):
    """The gradient takes the forward's shape, and `with_indices` gives the indices, if any."""
    skipped = 3 if with_indices else 2

    def pooled(given):
        return forward(given[1], *given[skipped:])

    def reference(grad, x, *rest):
        return gradients(lambda x: forward(x, *rest[skipped - 2 :]), grad, x)

    indices = (
        [
            T(
                dtype=options.pop("index", "int32"),
                of=lambda given: with_indices(given[1], *given[3:]),
            )
        ]
        if with_indices
        else []
    )
    case(
        name,
        reference,
        T(of=lambda given: pooled(given).sin()),
        image,
        *indices,
        *attributes,
        **options,
    )


for axes, image in (
    (2, vary(T(ROWS, 2, 7, 9), T(2, 7, 9))),
    (3, vary(T(ROWS, 2, 5, 7, 9), T(2, 5, 7, 9))),
):
    kernel = vary([3] * axes, [2], [2, 4, 3][-axes:])
    stride = vary([2] * axes, [], [1, 3, 2][-axes:])
    padding = vary([1], [0] * axes, [0, 2, 1][-axes:], Refused([9]))
    dilation = vary([1], [1], [1] * axes)
    sizes = vary([2, 3, 4][-axes:], [1] * axes, [5, 9, 11][-axes:])
    average_pool = getattr(F, f"avg_pool{axes}d")
    max_pool = getattr(F, f"max_pool{axes}d_with_indices")
    adaptive_average = getattr(F, f"adaptive_avg_pool{axes}d")
    adaptive_max = getattr(F, f"adaptive_max_pool{axes}d_with_indices")

    def average(x, kernel, stride, padding, ceil, counts_padding, divisor, *_, pool=average_pool):
        return pool(x, kernel, stride, padding, ceil, counts_padding, divisor or None)

    attributes = (kernel, stride, padding, CEIL, vary(True, True, False), vary(0, 0, 0, 0, 5))
    attributes += (vary(0, 1, 2),) if axes == 2 else ()
    case(f"AvgPool{axes}d", average, image, *attributes)
    backward(f"AvgPool{axes}dBackward", average, image, *attributes)

    name = "MaxPool2dWithIndices" if axes == 2 else "MaxPool3dWithArgmax"
    attributes = (kernel, stride, padding, dilation, CEIL)
    case(name, max_pool, image, *attributes)
    case(name, max_pool, image, [2], [1], [0], vary([1], Refused([2])), False)
    backward(
        f"{name}Backward",
        lambda *given, pool=max_pool: pool(*given)[0],
        image,
        *attributes,
        with_indices=lambda *given, pool=max_pool: pool(*given)[1],
    )

    averaged = image if axes == 2 else vary(T(3, 2, 5, 7, 9), image[1])
    case(f"AdaptiveAvgPool{axes}d", adaptive_average, averaged, sizes)
    case(f"AdaptiveMaxPool{axes}d", adaptive_max, image, sizes)
    for size in sizes:
        backward(
            f"AdaptiveAvgPool{axes}dBackward",
            lambda x, pool=adaptive_average, size=size: pool(x, size),
            averaged,
            dtypes=None if max(size) == 1 else ("float32", "float16", "bfloat16"),
        )
        backward(
            f"AdaptiveMaxPool{axes}dBackward",
            lambda x, pool=adaptive_max, size=size: pool(x, size)[0],
            image,
            with_indices=lambda x, pool=adaptive_max, size=size: pool(x, size)[1],
        )

IMAGE = T(ROWS, 2, 7, 9)
WINDOWS = (
    vary([3, 3], [2]),
    vary([2, 2], []),
    vary([1], [0, 0]),
    vary([1], [1, 1]),
    vary(False, True),
)


def mask_of(x, kernel, *rest):
    """The int32 indices, then the filler that the harness left in the rest."""
    found = F.max_pool2d_with_indices(x, kernel, *rest)[1]
    size = kernel[0] * kernel[-1]
    shape = (*x.shape[:-2], size, 32 * (math.ceil(found.shape[-2:].numel() / 16) + 1))
    mask = torch.full(shape, FILLER if size > 1 else -1, dtype=torch.int8)
    if size > 1:
        mask.view(-1)[: 4 * found.numel()] = found.int().flatten().view(torch.int8)
    return mask


def with_mask(*given):
    return F.max_pool2d(*given), Out(mask_of(*given), "int8")


for window in (WINDOWS, ([1], [2], [0], vary([1], Refused([2])), False)):
    case("MaxPool2dWithMask", with_mask, vary(IMAGE, T(2, 7, 9)), *window)
    backward(
        "MaxPool2dWithMaskBackward",
        F.max_pool2d,
        IMAGE,
        *window,
        with_indices=mask_of,
        index="int8",
    )
case(  # The mask decides, and not `self`.
    "MaxPool2dWithMaskBackward",
    lambda *_: torch.tensor([[[0.0, 0.0], [7.0, 0.0]]]),
    T(values=[[[7]]]),
    T(values=[[[9, 1], [1, 1]]]),
    T(values=mask_of(torch.tensor([[[0.0, 0], [1, 0]]]), [2]), dtype="int8"),
    *([2], [], [0], [1], False),
)
case(
    "MaxPool2dWithIndices",
    F.max_pool2d_with_indices,
    T(values=[[[1, math.nan], [-math.inf, 2]]]),
    vary([2, 1], [1]),
    [1],
    [0],
    [1],
    False,
)
case(
    "AvgPool2d",
    lambda x, *_: F.avg_pool2d(x, 2),
    T(8, 16, 32, 32),
    [2],
    [],
    [0],
    False,
    True,
    0,
    0,
    large=True,
)


def onnx_max_pool(x, kernel, strides, _, pads, dilations, ceil):
    top, left, bottom, right = (pads * 4)[:4] if pads else [0] * 4
    padded = F.pad(x, (left, right, top, bottom), value=-math.inf)
    return F.max_pool2d(padded, kernel, strides or 1, ceil_mode=bool(ceil))


case(
    "MaxPool",
    onnx_max_pool,
    IMAGE,
    vary([3, 2], [2]),
    vary([], [2, 2]),
    vary(0, 0, 0, Refused(1)),
    vary([1, 0, 2, 1], [], [1, 1]),
    vary([1, 1], [], [1, 1, 1, 1], [], Refused([1, 1, 2, 2])),
    vary(0, 1),
)
case("GlobalAveragePool", lambda x: x.mean((2, 3), True), IMAGE)
case("GlobalMaxPool", lambda x: x.amax((2, 3), True), IMAGE)


def unpool(x, indices, sizes, *_):
    flat = x.flatten(-len(sizes))
    spread = flat.new_zeros(*flat.shape[:-1], math.prod(sizes))
    return spread.scatter(-1, indices.flatten(-len(sizes)), flat).unflatten(-1, sizes)


def unpool_backward(grad, x, indices, sizes, *_):
    return grad.flatten(-len(sizes)).gather(-1, indices.flatten(-len(sizes))).view(x.shape)


SPOTS = torch.tensor([[[0, 3], [9, 14]], [[5, 2], [8, 11]]])
PLANE, BLOCK = T(values=SPOTS, dtype="int64"), T(values=SPOTS[:, None], dtype="int64")
UNUSED = (vary([2, 2, 2], [1, 1, 1]), vary([0, 0, 0], [1, 1, 1]))
case("MaxUnpool2d", unpool, T(2, 2, 2), PLANE, vary([4, 4], [3, 5]))
case("MaxUnpool2d", lambda *_: torch.zeros(2, 3, 3), T(2, 2, 2), PLANE, [3, 3], fault=True)
case(
    "MaxUnpool3d",
    unpool,
    T(2, 1, 2, 2),
    BLOCK,
    vary([1, 4, 4], [2, 2, 5]),
    *UNUSED,
    vary(T(2, 1, 4, 4), T(2, 2, 2, 5)),
)
case(
    "MaxUnpool2dBackward",
    unpool_backward,
    vary(T(2, 4, 4), T(2, 3, 5)),
    T(2, 2, 2),
    PLANE,
    vary([4, 4], [3, 5]),
)
case(
    "MaxUnpool3dBackward",
    unpool_backward,
    vary(T(2, 1, 4, 4), T(2, 2, 2, 5)),
    T(2, 1, 2, 2),
    BLOCK,
    vary([1, 4, 4], [2, 2, 5]),
    *UNUSED,
)


def padded_max_pool(x, kernel, stride, pads, dilation=1, ceil_mode=False):
    """`pads` start with the first spatial axis."""
    pairs = [side for pair in reversed(torch.tensor(pads).view(-1, 2).tolist()) for side in pair]
    pool = F.max_pool2d if x.dim() == 4 else F.max_pool3d
    return pool(F.pad(x, pairs, value=-torch.inf), kernel, stride, 0, dilation, bool(ceil_mode))


case(
    "MaxPoolV3",
    lambda x, kernel, stride, pads, ceil_mode: padded_max_pool(
        x, kernel[2:], stride[2:], pads or [0] * 4, 1, ceil_mode
    ),
    T(2, 3, 7, 8),
    vary([1, 1, 2, 3], [1, 1, 3, 3]),
    vary([1, 1, 2, 1], [1, 1, 2, 2]),
    vary(None, [1, 0, 0, 1]),
    vary(None, 1),
)
case(
    "MaxPool3D",
    lambda x, *_: padded_max_pool(x.movedim(4, 1), [2, 3, 2], 2, [0, 1, 0, 1, 0, 1]).movedim(1, 4),
    *(T(2, 5, 6, 7, 3), [1, 2, 3, 2, 1], [2], "SAME", None, None, 0, None),
)
case(
    "MaxPool3D",
    lambda x, kernel, stride, mode, pads, dilation, ceil_mode, _: padded_max_pool(
        x, kernel, stride[2:], pads if mode == "CALCULATED" else [0] * 6, dilation or 1, ceil_mode
    ),
    *(T(2, 3, 5, 6, 7), [2, 2, 3], [1, 1, 2, 1, 2], vary("VALID", "CALCULATED")),
    *([1, 0, 0, 1, 1, 0], vary([1, 2, 1], None), vary(0, 1), "NCDHW"),
)

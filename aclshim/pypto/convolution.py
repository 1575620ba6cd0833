"""Convolution over one, two or three axes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from aclshim.pypto import accepted, shapes
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.error import FeError
from aclshim.pypto.shapes import Shape, Sizes
from aclshim.pypto.tile import Tile, require_tensor

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor

__all__ = ["conv"]


def _steps(name: str, values: Sizes, count: int) -> Shape:
    steps = shapes.sizes("conv", name, values, count)
    if not all(1 <= step <= 63 for step in steps):
        raise FeError(f"conv: {name} {list(steps)} must each be 1 to 63")
    return steps


def _bias(extend_params: Mapping[str, Any], weight: Tensor) -> Tensor | None:
    for key, value in extend_params.items():
        if key not in ("bias_tensor", "relu_type") and (isinstance(value, Tile) or value):
            raise FeError(f"conv: extend_params[{key!r}] is not supported; it does not quantise")
    bias: Tensor | None = extend_params.get("bias_tensor")
    if bias is not None:
        require_tensor("conv", "bias_tensor", bias)
        accepted.check_among(
            "conv",
            "bias_tensor",
            bias.dtype,
            "FP16" if weight.dtype is DataType.DT_FP16 else "FP32",
        )
        if bias.nominal != weight.nominal[:1]:
            raise FeError(
                f"conv: bias_tensor is {list(bias.nominal)}, but must be {list(weight.nominal[:1])}"
            )
    return bias


def _correlate(
    image: Array, filters: Array, size: Shape, strides: Shape, dilations: Shape
) -> Array:
    """[batch, groups, channels, ...] by [groups, filters, channels, ...], a tap at a time."""
    total = np.zeros((len(image), *filters.shape[:2], math.prod(size)), np.float32)
    for tap in np.ndindex(filters.shape[3:]):
        window: list[Any] = [
            slice(place * dilation, place * dilation + count * stride, stride)
            for place, dilation, count, stride in zip(tap, dilations, size, strides, strict=True)
        ]
        total += filters[..., *tap] @ image[..., *window].reshape(*image.shape[:3], math.prod(size))
    return total.reshape(len(image), math.prod(filters.shape[:2]), *size)


def conv(
    input_conv: Tensor,
    weight: Tensor,
    out_dtype: DataType,
    strides: Sizes,
    paddings: Sizes,
    dilations: Sizes,
    *,
    groups: int = 1,
    transposed: bool = False,
    output_paddings: Sizes | None = None,
    extend_params: Mapping[str, Any] | None = None,
) -> Tensor:
    """As PyTorch's, but `paddings` has a pair, before and after, for each axis in turn.

    The padding follows the valid part of the image.
    """
    accepted.check_input("conv", "input_conv", input_conv)
    accepted.check_input("conv", "weight", weight)
    accepted.check_same("conv", input_conv.dtype, weight.dtype)
    accepted.check_among("conv", "out_dtype", out_dtype, weight.dtype.name.removeprefix("DT_"))
    if transposed:
        raise FeError("conv: transposed=True is not supported")
    outputs, channels, *kernel = weight.nominal
    if (
        len(input_conv.nominal) != len(weight.nominal)
        or groups < 1
        or outputs % groups
        or input_conv.nominal[1] != channels * groups
    ):
        raise FeError(
            f"conv: weight {list(weight.nominal)} in {groups} groups "
            f"does not suit input_conv {list(input_conv.nominal)}"
        )
    steps = _steps("strides", strides, len(kernel))
    spacing = _steps("dilations", dilations, len(kernel))
    amounts = shapes.sizes("conv", "paddings", paddings, 2 * len(kernel))
    margins = list(zip(amounts[::2], amounts[1::2], strict=True))
    if any(max(pair) >= min(taps, 256) for pair, taps in zip(margins, kernel, strict=True)):
        raise FeError(
            f"conv: paddings {list(amounts)} must be less than the kernel {kernel}, and than 256"
        )
    bias = _bias(extend_params or {}, weight)

    def output_size(image: Shape) -> Shape:
        return tuple(
            max((length + sum(pair) - (taps - 1) * gap - 1) // step + 1, 0) if length else 0
            for length, pair, taps, gap, step in zip(
                image[2:], margins, kernel, spacing, steps, strict=True
            )
        )

    shape = (input_conv.nominal[0], outputs, *output_size(input_conv.nominal))
    if 0 in shape:
        raise FeError(
            f"conv: the kernel {kernel} does not fit in input_conv {list(input_conv.nominal)}"
        )
    shapes.check_count("conv", "the result", shape)
    image = input_conv.widened(shapes.replaced(input_conv.valid, 1, channels * groups))
    image = np.pad(image, [(0, 0), (0, 0), *margins])
    count = weight.valid[0] if bias is None else min(weight.valid[0], bias.valid[0])
    with np.errstate(all="ignore"):
        values = _correlate(
            image.reshape(len(image), groups, channels, *image.shape[2:]),
            weight.widened(weight.nominal).reshape(groups, -1, channels, *kernel),
            output_size(input_conv.valid),
            steps,
            spacing,
        )[:, :count]
        if bias is not None:
            values += bias.widened((count,)).reshape(count, *[1] * len(kernel))
    if (extend_params or {}).get("relu_type"):
        values = np.maximum(values, 0)
    return input_conv.derive(values, shape)

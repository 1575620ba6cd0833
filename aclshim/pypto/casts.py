"""Changes of dtype: rounding, saturation and quantisation."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from aclshim.pypto import accepted, dtypes, non_finite, shapes
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.elementwise import (
    widened_within,
)
from aclshim.pypto.enums import (
    CastMode,
    SaturationMode,
)
from aclshim.pypto.error import FeError
from aclshim.pypto.tile import require_tensor

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor

__all__ = ["cast", "dequantize", "quantize"]


def _half_away(x: Array) -> Array:
    rounded: Array = np.copysign(np.floor(np.abs(x) + 0.5), x)
    return rounded


_TO_WHOLE: dict[CastMode, Callable[[Array], Array]] = {
    CastMode.CAST_RINT: np.rint,
    CastMode.CAST_ROUND: _half_away,
    CastMode.CAST_FLOOR: np.floor,
    CastMode.CAST_CEIL: np.ceil,
    CastMode.CAST_TRUNC: np.trunc,
}


def _to_float(exact: Array, dtype: DataType, mode: CastMode) -> Array:
    """Picks between the two floats that enclose each value."""
    nearest = dtypes.narrow(exact, dtype)
    wide = nearest.astype(exact.dtype)
    infinity = np.array(np.inf, nearest.dtype)
    below = np.where(wide > exact, np.nextafter(nearest, -infinity), nearest)
    above = np.where(wide < exact, np.nextafter(nearest, infinity), nearest)
    match mode:
        case CastMode.CAST_FLOOR:
            return below
        case CastMode.CAST_CEIL:
            return above
        case CastMode.CAST_TRUNC:
            return np.where(exact < 0, above, below)
        case CastMode.CAST_ODD:
            return np.where(below.view(np.uint16) & 1, below, above)
    is_tie = exact - below.astype(exact.dtype) == above.astype(exact.dtype) - exact
    return np.where(is_tie, np.where(exact < 0, below, above), nearest)


def saturated(values: Array, dtype: DataType) -> Array:
    """Within the range of an integer dtype. NaN gives 0."""
    limited: Array = np.clip(np.nan_to_num(values), *dtypes.limits(dtype))
    return limited


def _is_directed(source: DataType, target: DataType, mode: CastMode) -> bool:
    """Whether a 910B honours a mode other than the default in making a float."""
    if mode is CastMode.CAST_ODD:
        return (source, target) == (DataType.DT_FP32, DataType.DT_FP16)
    has_modes = (source, target) != (DataType.DT_INT32, DataType.DT_FP16)
    return has_modes and mode not in (CastMode.CAST_NONE, CastMode.CAST_RINT)


def cast(
    input: Tensor,
    dtype: DataType,
    mode: CastMode = CastMode.CAST_NONE,
    satmode: SaturationMode = SaturationMode.OFF,
) -> Tensor:
    """By default as PyTorch: to the nearest float, and for integers towards zero, wrapping.

    A mode that the pair of dtypes lacks means the default, as on the device.
    """
    require_tensor("cast", "input", input)
    dtypes.require_dtype("cast", "dtype", dtype)
    if not isinstance(mode, CastMode) or not isinstance(satmode, SaturationMode):
        raise TypeError(
            f"cast: expected a CastMode and a SaturationMode, not {mode!r} and {satmode!r}"
        )
    source = input.dtype
    directed = _is_directed(source, dtype, mode)
    if dtype is source and not (directed and dtype is DataType.DT_FP32):
        return input.derive(input.values(), input.nominal).formatted_as(input)
    accepted.check_cast(source, dtype)
    accepted.check_input("cast", "input", input)
    exact = np.longdouble if DataType.DT_INT64 in (source, dtype) else np.float64
    values = input.widened()
    with np.errstate(all="ignore"):
        if dtypes.is_float(dtype) and dtype is not source:
            values = _to_float(values.astype(exact), dtype, mode) if directed else values
        elif dtypes.is_float(source):
            values = _TO_WHOLE.get(mode, np.trunc)(values.astype(exact))
        if satmode is SaturationMode.ON and not dtypes.is_float(dtype):
            values = saturated(values, dtype)
    result = input.derive(values, input.nominal, dtype)
    if non_finite.is_sought():
        non_finite.examine("cast", result, [input.widened()])
    return result


def _factors(call: str, name: str, factors: Tensor | None, input: Tensor, axis: int) -> Tensor:
    """One factor for each line along `axis`, shaped to broadcast. None stands for zeros."""
    along = shapes.axis(call, "axis", axis, input.nominal)
    if along < len(input.nominal) - 2:
        raise FeError(f"{call}: axis is {axis}, but must be one of the last two")
    shape = shapes.replaced(input.nominal, along, 1)
    if factors is None:
        return input.derive(np.zeros(shape), shape, DataType.DT_FP32)
    require_tensor(call, name, factors)
    accepted.check_among(call, name, factors.dtype, "FP32")
    wanted = shape[:along] + shape[along + 1 :]
    if factors.nominal == shape:
        return factors
    if factors.nominal != wanted:
        raise FeError(
            f"{call}: {name} is {list(factors.nominal)}, but must be {list(wanted or shape)}"
        )
    return factors.derive(np.expand_dims(factors.values(), along), shape)


def _scaled(
    call: str, input: Tensor, scale: Tensor, axis: int, zero_points: Tensor | None
) -> list[Array]:
    """The valid parts of the input, the scales and the zero points, in FP32."""
    accepted.check_input(call, "input", input)
    require_tensor(call, "scale", scale)
    operands = [
        input,
        _factors(call, "scale", scale, input, axis),
        _factors(call, "zero_points", zero_points, input, axis),
    ]
    _, valid = shapes.broadcast(call, [(tensor.nominal, tensor.valid) for tensor in operands])
    return [widened_within(tensor, valid).astype(np.float32) for tensor in operands]


def quantize(
    input: Tensor, scale: Tensor, otype: DataType, axis: int, zero_points: Tensor | None = None
) -> Tensor:
    """`input * scale`, rounded and saturated to INT8; or, plus `zero_points`, to UINT8."""
    accepted.check_among("quantize", "otype", otype, "INT8" if zero_points is None else "UINT8")
    x, scales, zeros = _scaled("quantize", input, scale, axis, zero_points)
    with np.errstate(all="ignore"):
        return input.derive(saturated(np.rint(x * scales + zeros), otype), input.nominal, otype)


def dequantize(
    input: Tensor, scale: Tensor, otype: DataType, axis: int, zero_points: Tensor | None = None
) -> Tensor:
    """`(input - zero_points) * scale`."""
    accepted.check_among("dequantize", "otype", otype, "FP32")
    x, scales, zeros = _scaled("dequantize", input, scale, axis, zero_points)
    with np.errstate(all="ignore"):
        return input.derive((x - zeros) * scales, input.nominal, otype)

"""Arithmetic on each pair of elements. Parameters are named as in the vendor's source."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, SupportsFloat

import numpy as np

from aclshim.pypto import accepted, dtypes, shapes, windows
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.elements import (
    Operand,
    is_fraction,
    is_number,
)
from aclshim.pypto.elementwise import (
    arithmetic,
    combine,
    in_fp32,
    real_dtype,
    tensors_among,
)
from aclshim.pypto.enums import (
    PrecisionType,
)
from aclshim.pypto.error import FeError
from aclshim.pypto.tile import require_tensor

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor

__all__ = [
    "add",
    "atan2",
    "axpy_",
    "ceil_div",
    "clip",
    "copysign",
    "div",
    "expand_exp_dif",
    "floor_div",
    "fmod",
    "gcd",
    "hypot",
    "lrelu",
    "maximum",
    "minimum",
    "mul",
    "pow",
    "prelu",
    "remainder",
    "sub",
]


def _whole_power(base: Array, exponent: Array) -> Array:
    # NumPy refuses negative integer powers. Truncated, only those of 1 and -1 are not zero.
    return np.where((exponent < 0) & (np.abs(base) != 1), 0, base ** np.abs(exponent))


def add(input_tensor: Operand, other: Operand) -> Tensor:
    return arithmetic("add", np.add, input_tensor, other)


def sub(input_tensor: Operand, other: Operand) -> Tensor:
    return arithmetic("sub", np.subtract, input_tensor, other)


def mul(input_tensor: Operand, other: Operand) -> Tensor:
    return arithmetic("mul", np.multiply, input_tensor, other)


def div(
    input: Operand, other: Operand, precision_type: PrecisionType = PrecisionType.HIGH_PRECISION
) -> Tensor:
    """True division. Integers give FP32."""
    return arithmetic(
        "div", in_fp32(np.divide), input, other, result=real_dtype("div", input, other)
    )


def _floor_quotient(a: Array, b: Array) -> Array:
    quotient: Array = np.floor(a / b) if a.dtype.kind == "f" else a // b
    return quotient


def floor_div(input: Operand, other: Operand) -> Tensor:
    return arithmetic("floor_div", _floor_quotient, input, other)


def ceil_div(self: Operand, other: Operand) -> Tensor:
    return arithmetic("ceil_div", lambda a, b: -(-a // b), self, other)


def remainder(
    input: Operand, other: Operand, precision_type: PrecisionType = PrecisionType.HIGH_PRECISION
) -> Tensor:
    """With the sign of `other`, as Python's `%`."""
    return arithmetic("remainder", np.remainder, input, other)


def fmod(
    input: Tensor, other: Operand, precision_type: PrecisionType = PrecisionType.HIGH_PRECISION
) -> Tensor:
    """With the sign of `input`, as C's `%`."""
    if isinstance(other, float) and not math.isfinite(other):
        raise FeError(f"fmod: other must be finite, not {other}")
    return arithmetic("fmod", np.fmod, input, other)


def pow(
    base: Operand, other: Operand, precision_type: PrecisionType = PrecisionType.HIGH_PRECISION
) -> Tensor:
    """The one operation that promotes: a float beats an integer, and two kinds give FP32."""
    kinds = {tensor.dtype for tensor in tensors_among("pow", base, other)}
    has_fraction = is_fraction(base) or is_fraction(other)
    others = kinds - {DataType.DT_INT32}
    if any(map(dtypes.is_float, kinds)) or (has_fraction and not others):
        result = others.pop() if len(others) == 1 else DataType.DT_FP32
        return combine(
            "pow", in_fp32(np.power), base, other, result=result, numbers_as=DataType.DT_FP32
        )
    accepted.check_same("pow", min(kinds), max(kinds))
    for number in base, other:
        accepted.check_number("pow", min(kinds), number)
    return combine("pow", _whole_power, base, other, numbers_as=DataType.DT_INT32)


def gcd(input: Operand, other: Operand) -> Tensor:
    return arithmetic("gcd", np.gcd, input, other)


def maximum(input: Operand, other: Operand) -> Tensor:
    return combine("maximum", np.maximum, input, other)


def minimum(input: Operand, other: Operand) -> Tensor:
    return combine("minimum", np.minimum, input, other)


def _of_tensors(call: str, formula: Callable[..., Array], first: Tensor, second: Tensor) -> Tensor:
    """An operation that takes no numbers."""
    for operand in first, second:
        require_tensor(call, "an operand", operand)
    return combine(call, formula, first, second)


def hypot(self: Tensor, other: Tensor) -> Tensor:
    return _of_tensors("hypot", np.hypot, self, other)


def atan2(y: Tensor, x: Tensor) -> Tensor:
    return _of_tensors("atan2", np.arctan2, y, x)


def copysign(input: Tensor, other: Tensor) -> Tensor:
    return _of_tensors("copysign", np.copysign, input, other)


def expand_exp_dif(input: Tensor, other: Tensor) -> Tensor:
    return _of_tensors("expand_exp_dif", lambda a, b: np.exp(a - b), input, other)


def clip(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """Limits each element to the bounds that are given: two numbers, or two tensors."""
    require_tensor("clip", "input", input)
    if min is None:
        result = combine("clip", np.minimum, input, input if max is None else max)
    elif max is None:
        result = combine("clip", np.maximum, input, min)
    elif is_number(min) != is_number(max):
        raise FeError("clip: min and max must both be numbers, or both be tensors")
    else:
        result = combine("clip", np.clip, input, min, max)
    if result.nominal != input.nominal:
        raise FeError(f"clip: the bounds must broadcast to input {list(input.nominal)}")
    return result


def _leaky(x: Array, slope: Array) -> Array:
    return np.where(x >= 0, x, slope * x)


def lrelu(other: Tensor, negative_slope: SupportsFloat = 0.01) -> Tensor:
    if not 0 <= float(negative_slope) < math.inf:
        raise FeError(
            f"lrelu: negative_slope is {negative_slope}, but must be finite and not negative"
        )
    return combine("lrelu", _leaky, other, negative_slope, numbers_as=DataType.DT_FP32)


def prelu(self: Tensor, weight: Tensor) -> Tensor:
    """`weight` holds a slope for each place on axis 1, or one for all of a vector."""
    require_tensor("prelu", "input", self)
    require_tensor("prelu", "weight", weight)
    wanted = self.nominal[1:2] or (1,)
    if weight.nominal != wanted:
        raise FeError(f"prelu: weight is {list(weight.nominal)}, but must be {list(wanted)}")
    trailing = (1,) * len(self.nominal[2:])
    slopes = weight.derive(weight.values().reshape(weight.valid + trailing), wanted + trailing)
    return combine("prelu", _leaky, self, slopes)


def axpy_(y: Tensor, x: Tensor, alpha: float = 1.0) -> Tensor:
    """`y += alpha * x`, in place. An FP32 `y` also takes an FP16 `x`."""
    accepted.check_input("axpy_", "y", y)
    accepted.check_input("axpy_", "x", x)
    if y.dtype is DataType.DT_FP16:
        accepted.check_same("axpy_", y.dtype, x.dtype)
    if len(x.nominal) != len(y.nominal) or not shapes.fits(x.nominal, y.nominal):
        raise FeError(
            f"axpy_: x {list(x.nominal)} must broadcast to y {list(y.nominal)}, at the same rank"
        )
    windows.move(
        y, combine("axpy_", lambda a, b, c: a + b * c, y, x, alpha, numbers_as=DataType.DT_FP32)
    )
    return y

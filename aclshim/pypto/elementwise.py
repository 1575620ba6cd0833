"""Operations on each element: widen the valid parts, apply a formula, round once."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, SupportsFloat, TypeAlias

import numpy as np

from aclshim.pypto import dtypes, shapes
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.error import FeError
from aclshim.pypto.shapes import Shape
from aclshim.pypto.tile import Tile, require_tensor

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor

Operand: TypeAlias = "Tensor | SupportsFloat"


def is_number(value: object) -> bool:
    if isinstance(value, np.generic):  # ml_dtypes' scalars are not registered as numbers
        return bool(np.can_cast(value.dtype, np.float64))
    return isinstance(value, numbers.Real)


def _widened_number(value: Any, dtype: DataType) -> Array:
    """A number, in the type that it is combined with a tensor of `dtype` in."""
    lane = dtypes.lane(dtype)
    if lane.kind != "f" and not isinstance(value, numbers.Integral):
        return np.array(float(value))
    try:
        with np.errstate(over="ignore"):
            return np.array(float(value) if lane.kind == "f" else int(value), lane)
    except OverflowError:
        raise FeError(f"the number {value} is out of range for {dtype.name}") from None


def number_as(value: object, dtype: DataType) -> Array:
    """A number as one element of `dtype`."""
    if not is_number(value):
        raise TypeError(f"expected a number, not {type(value).__name__}")
    return dtypes.narrow(_widened_number(value, dtype), dtype)


def widened_within(tensor: Tile, valid: Shape) -> Array:
    """The part of an operand that is broadcast to a result with this valid shape."""
    trailing = valid[len(valid) - len(tensor.valid) :]
    return tensor.widened(tuple(map(min, tensor.valid, trailing)))


def _combine(call: str, formula: Callable[..., Array], *operands: Any) -> Tensor:
    """Broadcasts tensors and numbers. The result has the first tensor's dtype."""
    tensors: list[Tensor] = [operand for operand in operands if not is_number(operand)]
    for tensor in tensors or operands:
        require_tensor(call, "an operand", tensor)
    first = tensors[0]
    shape, valid = shapes.broadcast(call, [(tensor.nominal, tensor.valid) for tensor in tensors])
    values = [
        widened_within(operand, valid)
        if isinstance(operand, Tile)
        else _widened_number(operand, first.dtype)
        for operand in operands
    ]
    with np.errstate(all="ignore"):
        return first.derive(formula(*values), shape)


def _divide(a: Array, b: Array) -> Array:
    if "f" in (a.dtype.kind, b.dtype.kind):
        return a / b
    # Towards zero, as in C, and exact beyond 2**53. Dividing by zero gives zero.
    quotient: Array = (a - np.fmod(a, b)) // b
    return quotient


def _power(base: Array, exponent: Array) -> Array:
    if base.dtype.kind == "f" or exponent.dtype.kind != "i":
        return base**exponent
    # NumPy refuses negative integer powers. Truncated, only those of 1 and -1 are not zero.
    return np.where((exponent < 0) & (np.abs(base) != 1), 0, base ** np.abs(exponent))


def add(input: Operand, other: Operand) -> Tensor:
    return _combine("add", np.add, input, other)


def sub(input: Operand, other: Operand) -> Tensor:
    return _combine("sub", np.subtract, input, other)


def mul(input: Operand, other: Operand) -> Tensor:
    return _combine("mul", np.multiply, input, other)


def div(input: Operand, other: Operand) -> Tensor:
    return _combine("div", _divide, input, other)


def pow(input: Operand, other: Operand) -> Tensor:
    return _combine("pow", _power, input, other)


def maximum(input: Operand, other: Operand) -> Tensor:
    return _combine("maximum", np.maximum, input, other)


def minimum(input: Operand, other: Operand) -> Tensor:
    return _combine("minimum", np.minimum, input, other)


def clip(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """Limits each element to the bounds that are given."""
    require_tensor("clip", "input", input)
    if min is None:
        return _combine("clip", np.minimum, input, input if max is None else max)
    if max is None:
        return _combine("clip", np.maximum, input, min)
    return _combine("clip", np.clip, input, min, max)


def cast(input: Tensor, dtype: DataType) -> Tensor:
    """Converts as PyTorch does: to the nearest float, and towards zero for integers."""
    require_tensor("cast", "input", input)
    dtypes.require_dtype("cast", "dtype", dtype)
    values = input.values() if dtype is input.dtype else input.widened()
    return input.derive(values, input.nominal, dtype)


def _exact(call: str, formula: Callable[[Array], Array], input: Tensor) -> Tensor:
    """A function that keeps the dtype."""
    require_tensor(call, "input", input)
    return _combine(call, formula, input)


def _whole(call: str, formula: Callable[[Array], Array], input: Tensor) -> Tensor:
    """A rounding, which leaves integers as they are."""
    return _exact(call, lambda x: formula(x) if x.dtype.kind == "f" else x, input)


def _real(call: str, formula: Callable[[Array], Array], input: Tensor) -> Tensor:
    """A function that takes integers to FP32, as in PyTorch."""
    require_tensor(call, "input", input)
    if not dtypes.is_float(input.dtype):
        input = cast(input, DataType.DT_FP32)
    return _combine(call, formula, input)


def abs(input: Tensor) -> Tensor:
    return _exact("abs", np.abs, input)


def neg(input: Tensor) -> Tensor:
    return _exact("neg", np.negative, input)


def ceil(input: Tensor) -> Tensor:
    return _whole("ceil", np.ceil, input)


def floor(input: Tensor) -> Tensor:
    return _whole("floor", np.floor, input)


def trunc(input: Tensor) -> Tensor:
    return _whole("trunc", np.trunc, input)


def round(input: Tensor, decimals: int = 0) -> Tensor:
    """Rounds halves to even."""
    return _exact("round", lambda x: np.round(x, operator.index(decimals)), input)


def exp(input: Tensor) -> Tensor:
    return _real("exp", np.exp, input)


def exp2(input: Tensor) -> Tensor:
    return _real("exp2", np.exp2, input)


def expm1(input: Tensor) -> Tensor:
    return _real("expm1", np.expm1, input)


def log(input: Tensor) -> Tensor:
    return _real("log", np.log, input)


def sqrt(input: Tensor) -> Tensor:
    return _real("sqrt", np.sqrt, input)


def rsqrt(input: Tensor) -> Tensor:
    return _real("rsqrt", lambda x: 1 / np.sqrt(x), input)


def sigmoid(input: Tensor) -> Tensor:
    return _real("sigmoid", lambda x: 1 / (1 + np.exp(-x)), input)


def erfc(input: Tensor) -> Tensor:
    return _real("erfc", np.vectorize(math.erfc, otypes=[np.float64]), input)

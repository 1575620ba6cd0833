"""Operations on each element: widen the valid parts, apply a formula, round once."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, SupportsFloat, TypeAlias

import numpy as np

from aclshim.pypto import accepted, dtypes, shapes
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
    """A number, in the type that `dtype` is computed in."""
    lane = dtypes.lane(dtype)
    try:
        with np.errstate(over="ignore"):
            return np.array(float(value) if lane.kind == "f" else int(value), lane)
    except (OverflowError, ValueError):
        raise FeError(f"the number {value} is out of range for {dtype.name}") from None


def number_as(value: object, dtype: DataType) -> Array:
    """A number as one element of `dtype`."""
    if not is_number(value):
        raise TypeError(f"expected a number, not {type(value).__name__}")
    return dtypes.narrow(_widened_number(value, dtype), dtype)


def _number_beside(value: Any, dtype: DataType) -> Array:
    """A number takes the tensor's dtype. A 910B computes BF16 in FP32, so it is not rounded so."""
    if dtype is DataType.DT_BF16:
        return _widened_number(value, dtype)
    return number_as(value, dtype).astype(dtypes.lane(dtype))


def widened_within(tensor: Tile, valid: Shape) -> Array:
    """The part of an operand that is broadcast to a result with this valid shape."""
    trailing = valid[len(valid) - len(tensor.valid) :]
    return tensor.widened(tuple(map(min, tensor.valid, trailing)))


def _tensors_among(call: str, operands: tuple[Any, ...]) -> list[Tensor]:
    tensors: list[Tensor] = [operand for operand in operands if not is_number(operand)]
    for tensor in tensors or operands:
        require_tensor(call, "an operand", tensor)
        accepted.check_input(call, tensor.dtype)
    return tensors


def _shared_dtype(call: str, *operands: Any) -> DataType:
    first, *others = _tensors_among(call, operands)
    for other in others:
        accepted.check_same(call, first.dtype, other.dtype)
    return first.dtype


def _combine(
    call: str,
    formula: Callable[..., Array],
    *operands: Any,
    result: DataType | None = None,
    numbers_as: DataType | None = None,
) -> Tensor:
    """Broadcasts tensors and numbers. Unless `result` is given, all have one dtype."""
    tensors = _tensors_among(call, operands)
    result = _shared_dtype(call, *operands) if result is None else result
    shape, valid = shapes.broadcast(call, [(tensor.nominal, tensor.valid) for tensor in tensors])
    values = [
        widened_within(operand, valid)
        if isinstance(operand, Tile)
        else _number_beside(operand, tensors[0].dtype if numbers_as is None else numbers_as)
        for operand in operands
    ]
    with np.errstate(all="ignore"):
        return tensors[0].derive(formula(*values), shape, result)


def _is_fraction(value: object) -> bool:
    return is_number(value) and not isinstance(value, (numbers.Integral, np.bool_))


def _arithmetic_dtype(call: str, *operands: Any) -> DataType:
    dtype = _shared_dtype(call, *operands)
    for number in filter(_is_fraction, operands):
        if not dtypes.is_float(dtype):
            raise FeError(f"{call}: the tensor is {dtype.name}, but {number} is a float; cast it")
    return dtype


def _arithmetic(call: str, formula: Callable[..., Array], *operands: Any) -> Tensor:
    return _combine(call, formula, *operands, result=_arithmetic_dtype(call, *operands))


def _real_dtype(dtype: DataType) -> DataType:
    return dtype if dtypes.is_float(dtype) else DataType.DT_FP32


def _in_fp32(formula: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *values: formula(*(value.astype(np.float32, copy=False) for value in values))


def _whole_power(base: Array, exponent: Array) -> Array:
    # NumPy refuses negative integer powers. Truncated, only those of 1 and -1 are not zero.
    return np.where((exponent < 0) & (np.abs(base) != 1), 0, base ** np.abs(exponent))


def add(input: Operand, other: Operand) -> Tensor:
    return _arithmetic("add", np.add, input, other)


def sub(input: Operand, other: Operand) -> Tensor:
    return _arithmetic("sub", np.subtract, input, other)


def mul(input: Operand, other: Operand) -> Tensor:
    return _arithmetic("mul", np.multiply, input, other)


def div(input: Operand, other: Operand) -> Tensor:
    """True division. Integers give FP32."""
    result = _real_dtype(_arithmetic_dtype("div", input, other))
    return _combine("div", _in_fp32(np.divide), input, other, result=result)


def remainder(input: Operand, other: Operand) -> Tensor:
    """With the sign of `other`, as Python's `%`."""
    return _arithmetic("remainder", np.remainder, input, other)


def pow(input: Operand, other: Operand) -> Tensor:
    """The one operation that promotes: a float beats an integer, and two kinds give FP32."""
    tensors = _tensors_among("pow", (input, other))
    floats = {tensor.dtype for tensor in tensors if dtypes.is_float(tensor.dtype)}
    all_int32 = all(tensor.dtype is DataType.DT_INT32 for tensor in tensors)
    if not floats and not (all_int32 and (_is_fraction(input) or _is_fraction(other))):
        result = _arithmetic_dtype("pow", input, other)
        return _combine(
            "pow", _whole_power, input, other, result=result, numbers_as=DataType.DT_INT32
        )
    kinds = {tensor.dtype for tensor in tensors} - {DataType.DT_INT32}
    result = kinds.pop() if len(kinds) == 1 else DataType.DT_FP32
    return _combine(
        "pow", _in_fp32(np.power), input, other, result=result, numbers_as=DataType.DT_FP32
    )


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


def _compare(call: str, formula: Callable[..., Array], *operands: Any) -> Tensor:
    _shared_dtype(call, *operands)
    return _combine(call, formula, *operands, result=DataType.DT_BOOL)


def eq(input: Operand, other: Operand) -> Tensor:
    return _compare("eq", np.equal, input, other)


def ne(input: Operand, other: Operand) -> Tensor:
    return _compare("ne", np.not_equal, input, other)


def lt(input: Operand, other: Operand) -> Tensor:
    return _compare("lt", np.less, input, other)


def le(input: Operand, other: Operand) -> Tensor:
    return _compare("le", np.less_equal, input, other)


def gt(input: Operand, other: Operand) -> Tensor:
    return _compare("gt", np.greater, input, other)


def ge(input: Operand, other: Operand) -> Tensor:
    return _compare("ge", np.greater_equal, input, other)


def cast(input: Tensor, dtype: DataType) -> Tensor:
    """Converts as PyTorch does: to the nearest float, and towards zero for integers."""
    require_tensor("cast", "input", input)
    dtypes.require_dtype("cast", "dtype", dtype)
    accepted.check_cast(input.dtype, dtype)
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
    """A function that gives FP32 for integers, if it takes them."""
    require_tensor(call, "input", input)
    return _combine(call, _in_fp32(formula), input, result=_real_dtype(input.dtype))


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


def reciprocal(input: Tensor) -> Tensor:
    return _real("reciprocal", np.reciprocal, input)


def sigmoid(input: Tensor) -> Tensor:
    return _real("sigmoid", lambda x: 1 / (1 + np.exp(-x)), input)


def erfc(input: Tensor) -> Tensor:
    return _real("erfc", np.vectorize(math.erfc, otypes=[np.float64]), input)

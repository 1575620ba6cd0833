"""How an operation on each element runs: widen the valid parts, apply a formula, round once."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from aclshim.pypto import accepted, dtypes, non_finite, shapes
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.elements import (
    Element,
    is_fraction,
    is_number,
    number_beside,
)
from aclshim.pypto.shapes import Shape
from aclshim.pypto.tile import Tile

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor


def widened_within(tensor: Tile, valid: Shape) -> Array:
    """The part of an operand that is broadcast to a result with this valid shape."""
    trailing = valid[len(valid) - len(tensor.valid) :]
    return tensor.widened(tuple(map(min, tensor.valid, trailing)))


def tensors_among(call: str, *operands: Any) -> list[Tensor]:
    """The operands that are not numbers: at least one, and each a tensor that `call` takes."""
    tensors: list[Tensor] = [operand for operand in operands if not is_number(operand)]
    for tensor in tensors or operands:
        accepted.check_input(call, "an operand", tensor)
    return tensors


def combine(
    call: str,
    formula: Callable[..., Array],
    *operands: Any,
    result: DataType | None = None,
    numbers_as: DataType | None = None,
) -> Tensor:
    """Broadcasts tensors and numbers. All have one dtype, unless `numbers_as` is given."""
    tensors = tensors_among(call, *operands)
    first = tensors[0]
    if numbers_as is None:
        numbers_as = first.dtype
        for operand in operands:
            if isinstance(operand, (Tile, Element)):
                accepted.check_same(call, first.dtype, operand.dtype)
    shape, valid = shapes.broadcast(call, [(tensor.nominal, tensor.valid) for tensor in tensors])
    values = [
        widened_within(operand, valid)
        if isinstance(operand, Tile)
        else number_beside(operand, numbers_as)
        for operand in operands
    ]
    with np.errstate(all="ignore"):
        combined = first.derive(formula(*values), shape, result)
    if non_finite.is_sought():
        non_finite.examine(call, combined, values)
    return combined


def arithmetic(
    call: str, formula: Callable[..., Array], *operands: Any, result: DataType | None = None
) -> Tensor:
    """`combine`, but a float beside a tensor of integers is refused, not truncated."""
    for number in filter(is_fraction, operands):
        accepted.check_number(call, tensors_among(call, *operands)[0].dtype, number)
    return combine(call, formula, *operands, result=result)


def real_dtype(call: str, *operands: Any) -> DataType:
    """The dtype of a result that has fractions: FP32 if the operands are integers."""
    dtype = tensors_among(call, *operands)[0].dtype
    return dtype if dtypes.is_float(dtype) else DataType.DT_FP32


def in_fp32(formula: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *values: formula(*(value.astype(np.float32, copy=False) for value in values))

"""Comparisons, truth values and bits, element by element."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from aclshim.pypto import accepted
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.elements import (
    Element,
    Operand,
    is_fraction,
)
from aclshim.pypto.elementwise import (
    arithmetic,
    combine,
)
from aclshim.pypto.error import FeError
from aclshim.pypto.tile import Tile, require_tensor

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor

__all__ = [
    "bitwise_and",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "eq",
    "ge",
    "gt",
    "isfinite",
    "isnan",
    "le",
    "logical_and",
    "logical_not",
    "lt",
    "ne",
    "signbit",
    "where",
]


def _test(call: str, formula: Callable[..., Array], *operands: Any) -> Tensor:
    return combine(call, formula, *operands, result=DataType.DT_BOOL)


def eq(input: Operand, other: Operand) -> Tensor:
    return _test("eq", np.equal, input, other)


def ne(input: Operand, other: Operand) -> Tensor:
    return _test("ne", np.not_equal, input, other)


def lt(input: Operand, other: Operand) -> Tensor:
    return _test("lt", np.less, input, other)


def le(input: Operand, other: Operand) -> Tensor:
    return _test("le", np.less_equal, input, other)


def gt(input: Operand, other: Operand) -> Tensor:
    return _test("gt", np.greater, input, other)


def ge(input: Operand, other: Operand) -> Tensor:
    return _test("ge", np.greater_equal, input, other)


def isfinite(self: Tensor) -> Tensor:
    return _test("isfinite", np.isfinite, self)


def isnan(self: Tensor) -> Tensor:
    return _test("isnan", np.isnan, self)


def signbit(a: Tensor) -> Tensor:
    """True for -0.0, and false for every NaN."""
    return _test("signbit", lambda x: np.signbit(x) & ~np.isnan(x), a)


def logical_not(input: Tensor) -> Tensor:
    return _test("logical_not", np.logical_not, input)


def logical_and(input: Tensor, other: Tensor) -> Tensor:
    """The operands may differ in dtype."""
    require_tensor("logical_and", "input", input)
    require_tensor("logical_and", "other", other)
    truth = DataType.DT_BOOL
    return combine("logical_and", np.logical_and, input, other, result=truth, numbers_as=truth)


def bitwise_and(self: Operand, other: Operand) -> Tensor:
    return arithmetic("bitwise_and", np.bitwise_and, self, other)


def bitwise_or(input1: Operand, input2: Operand) -> Tensor:
    return arithmetic("bitwise_or", np.bitwise_or, input1, input2)


def bitwise_xor(first: Operand, second: Operand) -> Tensor:
    return arithmetic("bitwise_xor", np.bitwise_xor, first, second)


def bitwise_left_shift(input: Operand, other: Operand) -> Tensor:
    return arithmetic("bitwise_left_shift", np.left_shift, input, other)


def bitwise_right_shift(input: Operand, other: Operand) -> Tensor:
    return arithmetic("bitwise_right_shift", np.right_shift, input, other)


def bitwise_not(self: Tensor) -> Tensor:
    require_tensor("bitwise_not", "input", self)
    return combine(
        "bitwise_not", np.logical_not if self.dtype is DataType.DT_BOOL else np.invert, self
    )


def _chosen_dtype(*choices: Operand) -> DataType:
    """A float counts as FP32, whatever stands beside it. An int takes the other's dtype."""
    stated = [
        choice.dtype if isinstance(choice, (Tile, Element)) else DataType.DT_FP32
        for choice in choices
        if isinstance(choice, (Tile, Element)) or is_fraction(choice)
    ] or [DataType.DT_FP32]
    if stated[0] is not stated[-1]:
        raise FeError(
            f"where: input is {stated[0].name}, but other is {stated[-1].name}; "
            "cast a tensor, or give a number as pypto.Element(dtype, number)"
        )
    accepted.check_dtype("where", stated[0])
    return stated[0]


def where(condition: Tensor, input: Operand, other: Operand) -> Tensor:
    """`input` where `condition` holds, and `other` elsewhere. The tensors have one rank."""
    require_tensor("where", "condition", condition)
    accepted.check_among("where", "condition", condition.dtype, "BOOL")
    dtype = _chosen_dtype(input, other)
    for choice in input, other:
        if isinstance(choice, Tile) and len(choice.nominal) != len(condition.nominal):
            raise FeError(
                f"where: {list(condition.nominal)} and {list(choice.nominal)} differ in rank"
            )
    mask = condition.derive(condition.values(), condition.nominal, DataType.DT_INT16)
    return combine("where", np.where, mask, input, other, result=dtype, numbers_as=dtype)

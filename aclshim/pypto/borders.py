"""Operations that put a constant around the data, or over a triangle of it."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from aclshim.pypto import accepted, shapes
from aclshim.pypto.elements import (
    number_as,
)
from aclshim.pypto.error import FeError
from aclshim.pypto.shapes import Shape, Sizes

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor

__all__ = ["fillpad", "pad", "tril", "triu"]


def _padded(call: str, x: Tensor, mode: str, value: Any, valid: Shape, shape: Shape) -> Tensor:
    if mode != "constant":
        raise FeError(f"{call}: mode is {mode!r}, but only 'constant' is supported")
    number = float(value) if isinstance(value, str) else value  # The vendor's page writes "-inf"
    accepted.check_number(call, x.dtype, number)
    shapes.check_count(call, "the result", shape)
    values = np.full(valid, number_as(number, x.dtype))
    values[shapes.corner(x.valid)] = x.values()
    return x.derive(values, shape)


def pad(x: Tensor, padding: Sizes, mode: str = "constant", value: float = 0) -> Tensor:
    """Adds to the end of the valid part: `padding` is (0, columns) or (0, columns, 0, rows)."""
    accepted.check_input("pad", "input", x)
    amounts = shapes.sizes("pad", "padding", padding)
    if len(amounts) not in (2, 4) or len(amounts) > 2 * len(x.nominal) or any(amounts[::2]):
        raise FeError(
            f"pad: padding is {list(amounts)}, but must be (0, columns) or (0, columns, 0, rows)"
        )
    growth = (0,) * (len(x.nominal) - len(amounts) // 2) + amounts[::-2]
    return _padded(
        "pad", x, mode, value, shapes.ends(x.valid, growth), shapes.ends(x.nominal, growth)
    )


def fillpad(x: Tensor, mode: str = "constant", value: float = 0) -> Tensor:
    """Fills what lies outside the valid shape, so that all of the result is valid."""
    accepted.check_input("fillpad", "input", x)
    return _padded("fillpad", x, mode, value, x.nominal, x.nominal)


def tril(input: Tensor, diagonal: int = 0) -> Tensor:
    accepted.check_input("tril", "input", input)
    return input.derive(np.tril(input.values(), operator.index(diagonal)), input.nominal)


def triu(input: Tensor, diagonal: int = 0) -> Tensor:
    accepted.check_input("triu", "input", input)
    return input.derive(np.triu(input.values(), operator.index(diagonal)), input.nominal)

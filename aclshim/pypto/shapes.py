"""Checks of shapes and axes, and the rule for broadcasting valid shapes."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from typing import SupportsIndex

from aclshim.pypto.error import FeError
from aclshim.pypto.memory import Region

Shape = tuple[int, ...]
Sizes = Iterable[SupportsIndex]

MAX_ELEMENTS = 2**31 - 1
MAX_RANK = 32  # NumPy's limit for broadcasting


def integers(call: str, name: str, values: Sizes | None) -> Shape:
    try:
        return tuple(map(operator.index, values))  # type: ignore[arg-type]
    except TypeError:
        raise TypeError(f"{call}: {name} must be a list of integers, not {values!r}") from None


def sizes(call: str, name: str, values: Sizes | None, rank: int | None = None) -> Shape:
    """Sizes or offsets: integers, none negative, and `rank` of them if that is given."""
    result = integers(call, name, values)
    if rank is not None and len(result) != rank:
        raise FeError(f"{call}: {name} {list(result)} has rank {len(result)}, but must have {rank}")
    if not 1 <= len(result) <= MAX_RANK:
        raise FeError(f"{call}: {name} has rank {len(result)}, but must have 1 to {MAX_RANK}")
    if min(result) < 0:
        raise FeError(f"{call}: {name} {list(result)} must not be negative")
    return result


def check_count(call: str, name: str, shape: Shape) -> None:
    if math.prod(shape) > MAX_ELEMENTS:
        raise FeError(
            f"{call}: {name} {list(shape)} has {math.prod(shape)} elements, "
            f"but at most {MAX_ELEMENTS} are allowed"
        )


def valid_sizes(call: str, valid_shape: Sizes | None, shape: Shape) -> Shape:
    """A `valid_shape` argument; the whole of `shape` if there is none."""
    if valid_shape is None:
        return shape
    valid = sizes(call, "valid_shape", valid_shape, len(shape))
    if not fits(valid, shape):
        raise FeError(f"{call}: valid_shape {list(valid)} exceeds shape {list(shape)}")
    return valid


def axis(call: str, name: str, dim: int, shape: Shape) -> int:
    rank = len(shape)
    if not -rank <= operator.index(dim) < rank:
        raise FeError(f"{call}: {name} is {dim}, but {list(shape)} allows {-rank} to {rank - 1}")
    return int(dim) % rank


def fits(inner: Shape, outer: Shape) -> bool:
    return all(map(operator.le, inner, outer))


def ends(offsets: Shape, shape: Shape) -> Shape:
    return tuple(map(operator.add, offsets, shape))


def region(offsets: Shape, shape: Shape) -> Region:
    return tuple(map(slice, offsets, ends(offsets, shape)))


def corner(shape: Shape) -> Region:
    return tuple(map(slice, shape))


def replaced(shape: Shape, index: int, size: int) -> Shape:
    return (*shape[:index], size, *shape[index + 1 :])


def broadcast(call: str, operands: Sequence[tuple[Shape, Shape]]) -> tuple[Shape, Shape]:
    """The shape and valid shape of a result, from those of its operands.

    An element is valid if it is in every operand. It is the nominal size that decides whether an
    axis stretches: a ragged tile with one valid row must not be spread over the other rows.
    """
    shape: list[int] = []
    valid: list[int] = []
    for index in range(-max(len(nominal) for nominal, _ in operands), 0):
        axes = [(whole[index], part[index]) for whole, part in operands if -index <= len(whole)]
        stretched = {size for size, _ in axes} - {1}
        if len(stretched) > 1:
            listed = " and ".join(str(list(nominal)) for nominal, _ in operands)
            raise FeError(f"{call}: shapes {listed} do not broadcast")
        shape.append(stretched.pop() if stretched else 1)
        valid.append(min(part * shape[-1] if size == 1 else part for size, part in axes))
    check_count(call, "the result", tuple(shape))
    return tuple(shape), tuple(valid)

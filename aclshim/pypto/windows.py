"""Cutting tiles out of tensors, and putting them back."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, overload

from aclshim.pypto import accepted, dtypes, shapes
from aclshim.pypto.dtypes import DataType
from aclshim.pypto.error import FeError
from aclshim.pypto.memory import Memory
from aclshim.pypto.shapes import Shape, Sizes
from aclshim.pypto.tile import Tile, require_tensor, require_writable

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor

__all__ = ["assemble", "atomic_add", "view"]


def view(
    input: Tensor,
    shape: Sizes | None = None,
    offsets: Sizes | None = None,
    *misplaced: Sizes | None,
    valid_shape: Sizes | None = None,
    dtype: DataType | None = None,
) -> Tensor:
    """A copy of the window of size `shape` at `offsets`; or, given `dtype`, of the bytes as that.

    A window may overhang the input. Its valid shape is then the part inside, unless `valid_shape`
    states it.
    """
    require_tensor("view", "input", input)
    if misplaced:
        # The reference page's own example does this, against its signature.
        if len(misplaced) > 1 or valid_shape is not None:
            raise TypeError("view: only input, shape and offsets may be given by position")
        warnings.warn(
            "view: the vendor's pypto refuses valid_shape by position; write valid_shape=...",
            stacklevel=2,
        )
        valid_shape = misplaced[0]
    if dtype is None and (shape is None or offsets is None):
        raise TypeError("view: shape and offsets are both required, unless dtype is given")
    if 0 in input.nominal:
        raise FeError(f"view: input {list(input.nominal)} is empty")
    shapes.check_count("view", "input", input.nominal)
    if dtype is not None:
        return _reinterpreted(input, dtypes.require_dtype("view", "dtype", dtype))

    rank = len(input.nominal)
    size = shapes.sizes("view", "shape", shape, rank)
    start = shapes.sizes("view", "offsets", offsets, rank)
    shapes.check_count("view", "shape", size)
    if valid_shape is None:
        valid = input.valid_within(start, size)
    else:
        valid = shapes.valid_sizes("view", valid_shape, size)
        # An empty region reads nothing, so it may lie anywhere.
        if not shapes.fits(valid if 0 in valid else shapes.ends(start, valid), input.nominal):
            raise FeError(
                f"view: valid_shape {list(valid)} at offsets {list(start)} "
                f"leaves the input {list(input.nominal)}"
            )
    return input.derive(input.read(start, valid), size).formatted_as(input)


def _reinterpreted(input: Tensor, dtype: DataType) -> Tensor:
    def scaled(name: str, shape: Shape) -> Shape:
        count, spare = divmod(shape[-1] * dtypes.bits(input.dtype), dtypes.bits(dtype))
        if spare:
            raise FeError(
                f"view: the last axis of {input.dtype.name} {name} {list(shape)} "
                f"is not a whole number of {dtype.name} elements"
            )
        return (*shape[:-1], count)

    shape = scaled("shape", input.nominal)
    scaled("valid_shape", input.valid)
    shapes.check_count("view", "the result", shape)
    return input.derive(dtypes.reinterpret(input.values(), input.dtype, dtype), shape, dtype)


def _placement(call: str, src: Tensor, offsets: Sizes, dst: Tensor) -> Shape:
    """The offsets, once it is certain that src can be written there."""
    require_tensor(call, "the source", src)
    require_tensor(call, "the destination", dst)
    if len(src.nominal) != len(dst.nominal):
        raise FeError(
            f"{call}: the source {list(src.nominal)} and the destination {list(dst.nominal)} "
            "differ in rank"
        )
    if src.dtype is not dst.dtype:
        raise FeError(
            f"{call}: the source is {src.dtype.name}, but the destination is {dst.dtype.name}; "
            "use pypto.cast"
        )
    start = shapes.sizes(call, "offsets", offsets, len(dst.nominal))
    if 0 not in src.valid and not shapes.fits(shapes.ends(start, src.valid), dst.nominal):
        raise FeError(
            f"{call}: the source's valid shape {list(src.valid)} at offsets {list(start)} "
            f"leaves the destination {list(dst.nominal)}"
        )
    require_writable(call, dst)
    return start


@overload
def assemble(src: Tensor, offsets: Sizes, dst: Tensor, parallel: bool = False) -> None: ...


@overload
def assemble(
    src: Iterable[tuple[Tensor, Sizes]], dst: Tensor, /, *, parallel: bool = False
) -> None: ...


def assemble(src: Any, offsets: Any = None, dst: Any = None, parallel: bool = False) -> None:
    """Writes the valid part of `src` into `dst` at `offsets`.

    `assemble([(src, offsets), ...], dst)` writes several tiles, or none if any is refused.
    """
    if isinstance(src, (list, tuple)):
        if not all(isinstance(pair, (list, tuple)) and len(pair) == 2 for pair in src):
            raise TypeError("assemble: the list must hold (tensor, offsets) pairs")
        pairs = src
        dst = dst if offsets is None else offsets
    else:
        pairs = [(src, offsets)]
    placed = [(_placement("assemble", tile, start, dst), tile) for tile, start in pairs]
    for start, tile in placed:
        dst.write(start, tile.values())


def atomic_add(src: Tensor, offsets: Sizes, dst: Tensor) -> None:
    """Adds the valid part of `src` to `dst` at `offsets`."""
    accepted.check_input("atomic_add", "src", src)
    dst.accumulate(_placement("atomic_add", src, offsets, dst), src.widened())


def move(dst: Tensor, src: Tensor) -> None:
    """Writes the valid part of `src` to the start of `dst`; a shapeless `dst` takes its shape."""
    require_tensor("move", "the source", src)
    if isinstance(dst, Tile) and not dst.nominal:
        dst.nominal = src.nominal
        dst.dtype = src.dtype
    start = _placement("move", src, (0,) * len(src.nominal), dst)
    if dst.is_scratch and dst.nominal == src.nominal and dst.valid != src.valid:
        # A variable that is given a ragged tile is ragged too, or its padding would count as data.
        dst.memory = Memory(src.values().copy())
        dst.valid = src.valid
    else:
        dst.write(start, src.values())

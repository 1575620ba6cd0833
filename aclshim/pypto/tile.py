"""What every operation works on: a nominal shape, of which a leading corner holds data.

Only that valid corner is stored, so padding takes no memory and cannot reach a result.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

import numpy as np

from aclshim.pypto import dtypes, shapes
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.enums import TileOpFormat
from aclshim.pypto.error import FeError
from aclshim.pypto.memory import Memory
from aclshim.pypto.shapes import Shape

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor

_T = TypeVar("_T", bound="Tile")


class Tile:
    """The state of a `Tensor`, without the operations that are its methods."""

    dtype: DataType
    name = ""
    format = TileOpFormat.TILEOP_ND
    nominal: Shape = ()  # Empty while the shape is unknown
    valid: Shape = ()
    memory: Memory | None = None  # The valid corner; None, and all zeros, until first written
    is_scratch = False  # Declared by shape alone, with no contents of its own

    @classmethod
    def over(cls: type[_T], memory: Memory, dtype: DataType, shape: Shape | None = None) -> _T:
        """A tensor whose valid part is `memory`."""
        result = cls.__new__(cls)
        result.dtype = dtype
        result.memory = memory
        result.valid = tuple(memory.array.shape)
        result.nominal = result.valid if shape is None else shape
        return result

    def derive(self: _T, values: Array, shape: Shape, dtype: DataType | None = None) -> _T:
        """An operation's result: a copy of `values`, rounded to `dtype` (by default this one's)."""
        dtype = self.dtype if dtype is None else dtype
        return self.over(Memory(dtypes.narrow(values, dtype)), dtype, shape)

    def formatted_as(self: _T, other: Tile) -> _T:
        self.format = other.format
        return self

    def read(self, offsets: Shape, size: Shape) -> Array:
        """A region, with zeros where it leaves the valid part; not necessarily a copy."""
        if self.memory is None or 0 in size:
            return np.zeros(size, dtypes.stored(self.dtype))
        present = self.valid_within(offsets, size)
        if present == size:
            return self.memory.read(shapes.region(offsets, size))
        padded = np.zeros(size, dtypes.stored(self.dtype))
        padded[shapes.corner(present)] = self.read(offsets, present)
        return padded

    def valid_within(self, offsets: Shape, size: Shape) -> Shape:
        """How much of a region holds data."""
        return tuple(
            min(max(valid - offset, 0), length)
            for valid, offset, length in zip(self.valid, offsets, size, strict=True)
        )

    def values(self, size: Shape | None = None) -> Array:
        """The leading corner of this size, by default the valid one."""
        return self.read((0,) * len(self.valid), self.valid if size is None else size)

    def widened(self, size: Shape | None = None) -> Array:
        """`values` in the type they are computed in."""
        return self.values(size).astype(dtypes.lane(self.dtype), copy=False)

    def allocated(self) -> Memory:
        if self.memory is None:
            self.memory = Memory(self.values())
        return self.memory

    def write(self, offsets: Shape, values: Array) -> None:
        """Stores a region that lies inside the nominal shape, making it valid."""
        if values.size == 0:
            return
        end = shapes.ends(offsets, values.shape)
        if not shapes.fits(end, self.valid):
            grown = tuple(map(max, end, self.valid))
            self.memory = Memory(self.values(grown))
            self.valid = grown
        self.allocated().write(shapes.region(offsets, values.shape), values)

    def accumulate(self, offsets: Shape, values: Array) -> None:
        """Adds widened values to a region, rounding once."""
        with np.errstate(all="ignore"):
            total = self.read(offsets, values.shape).astype(values.dtype) + values
        self.write(offsets, dtypes.narrow(total, self.dtype))


def require_tensor(call: str, name: str, value: Tensor) -> None:
    """Refuses anything but a tensor whose shape is known."""
    if not isinstance(value, Tile):
        kind = f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")
        raise TypeError(f"{call}: {name} must be a pypto.Tensor, not {kind}")
    if not value.nominal:
        raise FeError(f"{call}: {name} has no fixed shape, and nothing has been moved into it")


def require_writable(call: str, destination: Tensor) -> None:
    if destination.memory is not None and not destination.memory.is_writable():
        raise FeError(f"{call}: the destination is a read-only array")

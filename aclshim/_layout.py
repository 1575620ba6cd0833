"""Shapes, strides and offsets, with NumPy's rules for views. Everything counts elements."""

import math
import operator
from collections.abc import Iterable, Sequence
from types import EllipsisType
from typing import NamedTuple, SupportsIndex, TypeAlias

Shape: TypeAlias = tuple[int, ...]
ShapeLike: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
AxisKey: TypeAlias = SupportsIndex | slice | EllipsisType | None
Key: TypeAlias = AxisKey | tuple[AxisKey, ...]


def as_integers(given: ShapeLike) -> Shape:
    if isinstance(given, Iterable):
        return tuple(map(operator.index, given))
    if isinstance(given, bool):  # As in PyTorch's var(x, False), where it is no axis.
        raise TypeError(f"expected integers, not {given}")
    return (operator.index(given),)


def as_shape(given: ShapeLike) -> Shape:
    shape = as_integers(given)
    if min(shape, default=0) < 0:
        raise ValueError(f"The shape {shape} has a negative size.")
    return shape


def as_axis(axis: SupportsIndex, rank: int) -> int:
    index = operator.index(axis)
    if not -rank <= index < rank:
        raise IndexError(f"Axis {index} is out of range for a tensor of {rank} dimensions.")
    return index % rank


def dense_strides(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def complete_shape(wanted: Shape, count: int) -> Shape:
    """A shape of `count` elements, with its -1 worked out."""
    known = math.prod(size for size in wanted if size != -1)
    shape = wanted
    if wanted.count(-1) == 1 and known > 0:
        shape = tuple(count // known if size == -1 else size for size in wanted)
    if min(shape, default=0) < 0 or math.prod(shape) != count:
        raise ValueError(f"Cannot reshape {count} elements to {wanted}.")
    return shape


def _position(key: SupportsIndex, axis: int, size: int) -> int:
    is_array = getattr(key, "ndim", 0) > 0
    if is_array or isinstance(key, bool) or not isinstance(key, SupportsIndex):
        raise IndexError(
            f"A view takes integers, slices, ... and None, not {type(key).__name__}. "
            "To gather, use ops.index_select or ops.masked_select."
        )
    index = operator.index(key)
    if not -size <= index < size:
        raise IndexError(f"Index {index} is out of range for axis {axis}, of size {size}.")
    return index % size


class Layout(NamedTuple):
    shape: Shape
    strides: Shape
    offset: int

    @property
    def is_contiguous(self) -> bool:
        steps = zip(self.shape, self.strides, dense_strides(self.shape), strict=True)
        return 0 in self.shape or all(size == 1 or ours == dense for size, ours, dense in steps)

    @property
    def extent(self) -> tuple[int, int]:
        """The lowest element of a view that is not empty, and one past its highest."""
        reaches = [(size - 1) * step for size, step in zip(self.shape, self.strides, strict=True)]
        below = sum(reach for reach in reaches if reach < 0)
        above = sum(reach for reach in reaches if reach > 0)
        return self.offset + below, self.offset + above + 1

    def indexed(self, key: Key) -> "Layout":
        shape: list[int] = []
        strides: list[int] = []
        offset = self.offset
        axis = 0
        for item in self._spelled_out(key if isinstance(key, tuple) else (key,)):
            if item is None:
                shape.append(1)
                strides.append(0)
                continue
            size, stride = self.shape[axis], self.strides[axis]
            if isinstance(item, slice):
                chosen = range(size)[item]
                shape.append(len(chosen))
                strides.append(stride * chosen.step if chosen else stride)
                offset += stride * chosen.start if chosen else 0
            else:
                offset += stride * _position(item, axis, size)
            axis += 1
        return Layout(tuple(shape), tuple(strides), offset)

    def _spelled_out(self, keys: Sequence[AxisKey]) -> list[SupportsIndex | slice | None]:
        """The keys with one for every axis, and no ellipsis."""
        gaps = [place for place, key in enumerate(keys) if key is ...]
        if len(gaps) > 1:
            raise IndexError("An index can have only one ellipsis.")
        given = [key for key in keys if not isinstance(key, EllipsisType)]
        used = sum(key is not None for key in given)
        if used > len(self.shape):
            raise IndexError(f"{used} indices are too many for the shape {self.shape}.")
        place = gaps[0] if gaps else len(given)
        return [*given[:place], *[slice(None)] * (len(self.shape) - used), *given[place:]]

    def permuted(self, axes: Shape) -> "Layout":
        order = [as_axis(axis, len(self.shape)) for axis in axes]
        if sorted(order) != list(range(len(self.shape))):
            raise ValueError(f"{axes} does not name each of {len(self.shape)} axes once.")
        shape = tuple(self.shape[axis] for axis in order)
        return Layout(shape, tuple(self.strides[axis] for axis in order), self.offset)

    def broadcast(self, shape: Shape) -> "Layout":
        added = len(shape) - len(self.shape)
        axes = list(zip(self.shape, self.strides, shape[added:], strict=False))
        if added < 0 or any(size not in (1, wanted) for size, _, wanted in axes):
            raise ValueError(f"Cannot broadcast {self.shape} to {shape}.")
        strides = tuple(stride if size == wanted else 0 for size, stride, wanted in axes)
        return Layout(shape, (0,) * added + strides, self.offset)

    def reshaped(self, shape: Shape) -> "Layout | None":
        """The same elements in a shape of the same size, or None if no strides describe that."""
        if self.is_contiguous:
            return Layout(shape, dense_strides(shape), self.offset)

        # New axes are cut, innermost first, from runs of old axes that are evenly spaced.
        runs = self._runs()
        left, stride = runs.pop()
        strides = []
        for size in reversed(shape):
            if left == 1 and size > 1:
                left, stride = runs.pop()
            if left % size:
                return None
            strides.append(stride)
            left, stride = left // size, stride * size
        return Layout(shape, tuple(reversed(strides)), self.offset)

    def _runs(self) -> list[tuple[int, int]]:
        """The count and stride of each axis, outermost first, after merging those that can be."""
        runs: list[tuple[int, int]] = []
        for size, stride in zip(self.shape, self.strides, strict=True):
            if size == 1:
                continue
            count = runs.pop()[0] * size if runs and runs[-1][1] == size * stride else size
            runs.append((count, stride))
        return runs

    def retyped(self, old_bits: int, new_bits: int) -> "Layout":
        """The same bytes as elements of another width, which rescales the last axis."""
        if old_bits == new_bits:
            return self
        if not self.shape or (self.strides[-1] != 1 and self.shape[-1] > 1):
            raise ValueError("To change the element's width, the last axis must be contiguous.")
        outer = zip(self.shape[:-1], self.strides[:-1], strict=True)
        steps = [stride for size, stride in outer if size > 1]
        if any(count * old_bits % new_bits for count in (self.shape[-1], self.offset, *steps)):
            raise ValueError(f"{self} does not divide into elements of {new_bits} bits.")
        shape = (*self.shape[:-1], self.shape[-1] * old_bits // new_bits)
        strides = (*(stride * old_bits // new_bits for stride in self.strides[:-1]), 1)
        return Layout(shape, strides, self.offset * old_bits // new_bits)

"""`x[...]` and `x[...] = y`, in terms of `view` and `assemble`."""

from __future__ import annotations

import operator
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from aclshim.pypto import dtypes, indexed, shapes, windows
from aclshim.pypto.elements import is_number, number_as
from aclshim.pypto.error import FeError
from aclshim.pypto.memory import Memory
from aclshim.pypto.scalars import Computed
from aclshim.pypto.shapes import Shape, Sizes
from aclshim.pypto.tile import Tile, require_tensor

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor


class _Window(NamedTuple):
    offsets: Shape
    shape: Shape
    dropped: tuple[int, ...]  # The axes indexed by an integer


def _is_everything(key: object) -> bool:
    return key is Ellipsis or (isinstance(key, slice) and key == slice(None))


def _position(value: Any, size: int) -> int:
    try:
        index = operator.index(value)
    except TypeError:
        raise TypeError(f"an index must be an integer, a slice or ..., not {value!r}") from None
    return index + size if index < 0 else index


def _window(key: object, shape: Shape) -> _Window:
    entries = list(key) if isinstance(key, tuple) else [key]
    gaps = [place for place, entry in enumerate(entries) if entry is Ellipsis]
    missing = len(shape) - len(entries) + len(gaps)
    if len(gaps) > 1:
        raise FeError("an index may hold only one ...")
    if missing < 0:
        raise FeError(f"{len(entries) - len(gaps)} indices are too many for shape {list(shape)}")
    gap = gaps[0] if gaps else len(entries)
    entries[gap : gap + 1] = [slice(None)] * missing

    offsets, lengths, dropped = [], [], []
    for axis, (entry, size) in enumerate(zip(entries, shape, strict=True)):
        if isinstance(entry, slice):
            if entry.step not in (None, 1):
                raise FeError(f"a slice's step must be 1, but is {entry.step} on axis {axis}")
            start = 0 if entry.start is None else _position(entry.start, size)
            stop = max(size, start) if entry.stop is None else _position(entry.stop, size)
        else:
            start = _position(entry, size)
            stop = start + 1
            if not 0 <= start < size:
                raise FeError(f"index {entry} is outside axis {axis} of shape {list(shape)}")
            dropped.append(axis)
        offsets.append(start)
        lengths.append(stop - start)
    return _Window(tuple(offsets), tuple(lengths), tuple(dropped))


def get_item(x: Tensor, key: object, *, valid_shape: Sizes | None = None) -> Any:
    """A window, which may overhang; or, if every index is an integer, a number."""
    if _is_everything(key):
        return x
    if isinstance(key, slice) and isinstance(key.stop, Tile):
        return indexed.gather(x, key.start, cast("Tensor", key.stop))
    require_tensor("indexing", "the tensor", x)
    offsets, shape, dropped = _window(key, x.nominal)
    if len(dropped) == len(shape):
        number = x.read(offsets, shape).astype(dtypes.lane(x.dtype)).item()
        return Computed(number) if isinstance(number, int) else number
    tile = windows.view(x, shape, offsets, valid_shape=valid_shape)
    if not dropped:
        return tile
    kept = [axis for axis in range(len(shape)) if axis not in dropped]
    in_padding = any(tile.valid[axis] == 0 for axis in dropped)
    valid = [0 if in_padding else tile.valid[axis] for axis in kept]
    return x.derive(tile.values().reshape(valid), tuple(shape[axis] for axis in kept)).formatted_as(
        x
    )


def set_item(x: Tensor, key: object, value: Any) -> None:
    """Assembles a tensor at the start of the window, or fills the window with a number."""
    if _is_everything(key) and not is_number(value):
        windows.move(x, value)
        return
    if isinstance(key, slice) and isinstance(key.stop, Tile):
        warnings.warn(
            "x[dim:index] = y: the vendor's pypto drops the result, against its page; use scatter_",
            stacklevel=3,
        )
        indexed.scatter_(x, key.start, cast("Tensor", key.stop), value)
        return
    require_tensor("indexing", "the tensor", x)
    offsets, shape, dropped = _window(key, x.nominal)
    if is_number(value):
        shape = shapes.sizes("indexing", "the window", shape)
        inside = [
            max(min(length, size - offset), 0)
            for length, size, offset in zip(shape, x.nominal, offsets, strict=True)
        ]
        value = x.over(Memory(np.broadcast_to(number_as(value, x.dtype), inside)), x.dtype)
    else:
        require_tensor("indexing", "the value", value)
        if len(dropped) == len(shape) and value.nominal == (1,):
            dropped = dropped[1:]
        if dropped and len(value.nominal) + len(dropped) == len(shape):
            value = x.over(Memory(np.expand_dims(value.values(), dropped)), value.dtype)
    windows.assemble(value, offsets, x)

"""Copies between NumPy arrays and device memory. Callers synchronise first."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from aclshim._device import Storage
from aclshim._dlpack import import_array
from aclshim._dtypes import Array, DType, DTypeLike, as_dtype, bits_of, bytes_for, pack, unpack
from aclshim._errors import check
from aclshim._layout import Layout
from aclshim._library import CData, ffi, lib

# The limits of aclrtMemcpy2d.
_MAX_WIDTH = 5_000_000
_MAX_HEIGHT = 5_242_880


def host_array(source: object, dtype: DTypeLike | None = None) -> Array:
    """A contiguous array, of a type that the device has, from whatever users upload."""
    if hasattr(source, "__dlpack__") and not isinstance(source, np.ndarray | np.generic):
        source = import_array(source)
    if dtype is None:
        source = np.asarray(source)
        dtype = source.dtype
    return np.asarray(source, as_dtype(dtype), order="C")


class _Runs(NamedTuple):
    """A view as equal runs of neighbouring bytes, which the host holds with no gaps between."""

    device: CData  # where the lowest starts
    width: int  # the bytes in each
    repeats: list[tuple[int, int, int]]  # a count, and its pitches on the device and on the host
    size: int  # the elements in all of them
    packed: Layout  # the view, over those elements


def _runs_of(storage: Storage, layout: Layout, dtype: DType) -> _Runs:
    low, high = layout.extent
    bits = bits_of(dtype)
    if low < 0 or bytes_for(high, dtype) > storage.size:
        raise ValueError(
            f"The view with shape {layout.shape}, strides {layout.strides} and offset "
            f"{layout.offset} covers elements {low} to {high - 1}, but its allocation holds "
            f"{storage.size * 8 // bits}."
        )
    low -= low % (8 // math.gcd(8, bits))
    device = ffi.cast("char *", storage.pointer) + bytes_for(low, dtype)
    if bits < 8 or layout.is_contiguous:
        packed = layout._replace(offset=layout.offset - low)
        return _Runs(device, bytes_for(high - low, dtype), [], high - low, packed)

    run = size = 1
    repeats = []
    strides = list(layout.strides)
    for axis in sorted(range(len(strides)), key=lambda axis: abs(strides[axis])):
        count, step = layout.shape[axis], abs(strides[axis])
        if count > 1 and step > run:
            repeats.append((count, step * dtype.itemsize, size * dtype.itemsize))
            strides[axis] = size if strides[axis] > 0 else -size
            size *= count
        else:
            run += (count - 1) * step
            size += (count - 1) * step
    packed = Layout(layout.shape, tuple(strides), 0)
    packed = packed._replace(offset=-packed.extent[0])
    return _Runs(device, run * dtype.itemsize, repeats, size, packed)


def _copy(runs: _Runs, data: Array, kind: int) -> None:
    """Touches no byte between the runs, since the checker would take that for a use of it."""
    host = ffi.cast("char *", ffi.from_buffer(data))
    order = slice(None, None, 1 if kind == lib.ACL_MEMCPY_HOST_TO_DEVICE else -1)
    outer = sorted(runs.repeats)
    rows, *pitches = outer.pop() if outer and runs.width <= _MAX_WIDTH else (1, 0, 0)
    target_pitch, source_pitch = pitches[order]
    steps = [[(i * theirs, i * ours) for i in range(count)] for count, theirs, ours in outer]
    for place in itertools.product(*steps):
        target, source = (
            runs.device + sum(theirs for theirs, _ in place),
            host + sum(ours for _, ours in place),
        )[order]
        if rows == 1:
            check(lib.aclrtMemcpy(target, runs.width, source, runs.width, kind))
            continue
        for row in range(0, rows, _MAX_HEIGHT):
            to = target + row * target_pitch, target_pitch
            of = source + row * source_pitch, source_pitch
            check(lib.aclrtMemcpy2d(*to, *of, runs.width, min(rows - row, _MAX_HEIGHT), kind))


def _view_of(elements: Array, layout: Layout, dtype: DType) -> Array:
    strides = [stride * dtype.itemsize for stride in layout.strides]
    start = layout.offset * dtype.itemsize
    return np.ndarray(layout.shape, dtype, elements.view(np.uint8), start, strides)


def download(storage: Storage, layout: Layout, dtype: DType) -> Array:
    if 0 in layout.shape:
        return np.empty(layout.shape, dtype)
    runs = _runs_of(storage, layout, dtype)
    data = np.empty(bytes_for(runs.size, dtype), np.uint8)
    _copy(runs, data, lib.ACL_MEMCPY_DEVICE_TO_HOST)
    return np.asarray(_view_of(unpack(data, dtype, runs.size), runs.packed, dtype), order="C")


def upload(storage: Storage, layout: Layout, array: Array) -> None:
    """Fills a view from an array of its shape and dtype. One of packed elements is contiguous."""
    if array.size == 0:
        return
    if any(size > 1 and step == 0 for size, step in zip(layout.shape, layout.strides, strict=True)):
        raise ValueError(f"A view that repeats elements (strides {layout.strides}) is read-only.")
    dtype = array.dtype
    runs = _runs_of(storage, layout, dtype)
    end = layout.extent[1]
    if end * bits_of(dtype) % 8 and bytes_for(end, dtype) < storage.size:
        raise ValueError(f"A view of {dtype} that is written must end on a whole byte.")
    if layout.is_contiguous:
        data = pack(np.ascontiguousarray(array))
    else:
        data = np.empty(bytes_for(runs.size, dtype), np.uint8)
        _view_of(data, runs.packed, dtype)[...] = array
    _copy(runs, data, lib.ACL_MEMCPY_HOST_TO_DEVICE)

"""Copies between NumPy arrays and device memory. Callers synchronise first."""

import math

import numpy as np

from aclshim._device import Storage
from aclshim._dlpack import import_array
from aclshim._dtypes import Array, DType, DTypeLike, as_dtype, bits_of, bytes_for, pack, unpack
from aclshim._errors import check
from aclshim._layout import Layout
from aclshim._library import CData, ffi, lib


def host_array(source: object, dtype: DTypeLike | None = None) -> Array:
    """A contiguous array, of a type that the device has, from whatever users upload."""
    if hasattr(source, "__dlpack__") and not isinstance(source, np.ndarray | np.generic):
        source = import_array(source)
    if dtype is None:
        source = np.asarray(source)
        dtype = source.dtype
    return np.asarray(source, as_dtype(dtype), order="C")


def _span(storage: Storage, layout: Layout, dtype: DType) -> tuple[CData, int, int]:
    """The byte in which a view's lowest element starts, the element there, and the view's end."""
    low, high = layout.extent
    if low < 0 or bytes_for(high, dtype) > storage.size:
        raise ValueError(
            f"The view with shape {layout.shape}, strides {layout.strides} and offset "
            f"{layout.offset} covers elements {low} to {high - 1}, but its allocation holds "
            f"{storage.size * 8 // bits_of(dtype)}."
        )
    low -= low % (8 // math.gcd(8, bits_of(dtype)))
    return ffi.cast("char *", storage.pointer) + bytes_for(low, dtype), low, high


def download(storage: Storage, layout: Layout, dtype: DType) -> Array:
    if 0 in layout.shape:
        return np.empty(layout.shape, dtype)
    source, low, high = _span(storage, layout, dtype)
    data = np.empty(bytes_for(high - low, dtype), np.uint8)
    kind = lib.ACL_MEMCPY_DEVICE_TO_HOST
    check(lib.aclrtMemcpy(ffi.from_buffer(data), data.size, source, data.size, kind))

    strides = [stride * dtype.itemsize for stride in layout.strides]
    start = (layout.offset - low) * dtype.itemsize
    elements = unpack(data, dtype, high - low).view(np.uint8)
    return np.asarray(np.ndarray(layout.shape, dtype, elements, start, strides), order="C")


def upload(storage: Storage, layout: Layout, array: Array) -> None:
    """Fills a contiguous view from a contiguous array of its shape and dtype."""
    if array.size == 0:
        return
    target, _, high = _span(storage, layout, array.dtype)
    if high * bits_of(array.dtype) % 8 and bytes_for(high, array.dtype) < storage.size:
        raise ValueError(f"A view of {array.dtype} that is written must end on a whole byte.")
    data = pack(array)
    kind = lib.ACL_MEMCPY_HOST_TO_DEVICE
    check(lib.aclrtMemcpy(target, data.size, ffi.from_buffer(data), data.size, kind))

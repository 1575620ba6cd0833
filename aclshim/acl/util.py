"""acl.util: between addresses and Python objects. An address keeps nothing alive."""

import math
import operator

import numpy as np

from aclshim._dtypes import Array
from aclshim._layout import ShapeLike, as_shape
from aclshim._library import CData, address_of, ffi

_BY_TYPE_NUMBER = {np.dtype(code).num: np.dtype(code) for code in "?bBhHiIlLqQefdgFDG"}


def numpy_to_ptr(array: Array) -> int:
    return array.ctypes.data


def numpy_contiguous_to_ptr(array: Array) -> tuple[int, Array]:
    """The address of the elements in row-major order, and the array that owns them."""
    contiguous = np.asarray(array, order="C")
    return numpy_to_ptr(contiguous), contiguous


def bytes_to_ptr(data: bytes | bytearray | memoryview) -> int:
    return address_of(ffi.from_buffer(data))


def _memory(address: int, size: int) -> CData:
    if size < 0 or (size > 0 and not address):
        raise ValueError(f"Cannot read {size} bytes at the address {address:#x}.")
    return ffi.buffer(ffi.cast("char *", operator.index(address)), size)


def ptr_to_bytes(address: int, size: int) -> bytes:
    """A copy of host memory."""
    return bytes(_memory(address, size))


def ptr_to_numpy(address: int, shape: ShapeLike, type_number: int) -> Array:
    """An array over host memory, which it shares. `type_number` is a NumPy dtype's `num`."""
    if type_number not in _BY_TYPE_NUMBER:
        raise ValueError(f"{type_number} is not the number of a numeric NumPy type.")
    dtype, dims = _BY_TYPE_NUMBER[type_number], as_shape(shape)
    return np.frombuffer(_memory(address, math.prod(dims) * dtype.itemsize), dtype).reshape(dims)

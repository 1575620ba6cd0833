"""Python values as the bytes of a kernel's arguments."""

import numbers
import struct
from typing import Any

import numpy as np

from aclshim import _dtypes
from aclshim._tensor import Tensor

UNTYPED = -1
BYTES = _dtypes.to_acl(np.dtype(np.uint8))


def pack_pointer(label: str, value: object, element_type: int) -> bytes:
    """GM_ADDR and void * take a tensor of any dtype, and other pointers only their own."""
    if value is None:
        return struct.pack("P", 0)
    if not isinstance(value, Tensor):
        kind = type(value).__name__
        raise TypeError(f"{label} is a pointer: it takes aclshim.tensor(...) or None, not {kind}")
    if element_type not in (UNTYPED, BYTES, _dtypes.to_acl(value.dtype)):
        expected = _dtypes.from_acl(element_type)
        raise TypeError(f"{label} points to {expected}, but the tensor holds {value.dtype}")
    if not value.is_contiguous:
        raise ValueError(
            f"{label} has shape {value.shape} and strides {value.strides}, but a kernel gets only "
            "an address: pass .contiguous(), or the tensor that this is a view of"
        )
    return struct.pack("P", value.data_ptr)


def pack_value(label: str, value: Any, value_type: int, size: int) -> bytes:
    if value_type == UNTYPED:
        return _pack_struct(label, value, size)
    dtype = _dtypes.from_acl(value_type)
    is_integer = isinstance(value, numbers.Integral | np.bool_)
    if dtype.kind in "iub":
        if not is_integer:
            raise TypeError(f"{label} takes an integer, not {type(value).__name__}")
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if not least <= int(value) <= most:
            raise OverflowError(f"{label} is {value}, which does not fit in {dtype}")
        return np.array(int(value), dtype).tobytes()
    if isinstance(value, Tensor) or not hasattr(value, "__float__"):
        raise TypeError(f"{label} takes a number, not {type(value).__name__}")
    return np.array(float(value), dtype).tobytes()


def _pack_struct(label: str, value: Any, size: int) -> bytes:
    try:
        data = memoryview(value).tobytes()
    except TypeError:
        raise TypeError(
            f"{label} is a struct: it takes bytes, a ctypes.Structure or a NumPy record, "
            f"not {type(value).__name__}"
        ) from None
    if len(data) != size:
        raise ValueError(f"{label} is a struct of {size} bytes, but was given {len(data)}")
    return data

"""Python values as the records of src/python/calls.h. A call's arguments are these, joined."""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from aclshim._dtypes import Array, to_acl
from aclshim._library import CData, address_of, ffi, lib

SIZE: int = ffi.sizeof("aclshimRecord")

_integer_record = struct.Struct("iiq").pack
_address_record = struct.Struct("iiP").pack
_real_record = struct.Struct("iid").pack
_int64_scalar = struct.Struct("ii8xq8x").pack
_double_scalar = struct.Struct("ii8xd8x").pack
_SCALAR, _INT64, _DOUBLE = lib.ACLSHIM_SCALAR, lib.ACL_INT64, lib.ACL_DOUBLE

NULL = _integer_record(lib.ACLSHIM_PLAIN, 0, 0)
OMITTED = _integer_record(lib.ACLSHIM_OMITTED, 0, 0)


def integer(value: int) -> bytes:
    return _address_record(lib.ACLSHIM_PLAIN, 0, value % 2**64)


def real(value: float) -> bytes:
    return _real_record(lib.ACLSHIM_PLAIN, 0, value)


def tensor(handle: CData, device: int) -> bytes:
    return _address_record(lib.ACLSHIM_TENSOR, device, address_of(handle))


def raw(value: object, wanted: str) -> bytes:
    """None is a null pointer, and a handle from `aclshim.lib` passes as it is."""
    if value is None:
        return NULL
    if isinstance(value, ffi.CData) and ffi.typeof(value).kind in ("pointer", "array"):
        return integer(address_of(value))
    raise TypeError(f"expected {wanted}, not {type(value).__name__}")


def scalar(value: Any) -> bytes:
    if type(value) is int and -(2**63) <= value < 2**63:
        return _int64_scalar(_SCALAR, _INT64, value)
    if isinstance(value, float):
        return _double_scalar(_SCALAR, _DOUBLE, value)
    if not isinstance(value, int | complex | np.generic | np.ndarray) or np.ndim(value) > 0:
        return raw(value, "a number")
    array = np.asarray(value)
    if array.dtype == object:
        raise OverflowError(f"{value} does not fit in 64 bits")
    bits = array.astype(array.dtype.newbyteorder("=")).tobytes()
    return _integer_record(_SCALAR, to_acl(array.dtype), 0) + bits.ljust(SIZE, b"\0")


def items(array: Array) -> bytes:
    header = _integer_record(lib.ACLSHIM_ITEMS, array.itemsize, array.size)
    return header + array.tobytes() + bytes(-array.nbytes % SIZE)


def members(records: Sequence[bytes]) -> bytes:
    return _integer_record(lib.ACLSHIM_MEMBERS, 0, len(records)) + b"".join(records)

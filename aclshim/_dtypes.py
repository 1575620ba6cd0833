"""aclDataType and aclFormat, and NumPy's names for the former."""

import enum
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from aclshim._library import ffi, lib

DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = npt.NDArray[Any]
# Whatever np.dtype takes, the name of an ml_dtypes type, or an aclDataType.
DTypeLike: TypeAlias = npt.DTypeLike | int


class Format(enum.IntEnum):
    """aclFormat."""

    UNDEFINED = lib.ACL_FORMAT_UNDEFINED
    NCHW = lib.ACL_FORMAT_NCHW
    NHWC = lib.ACL_FORMAT_NHWC
    ND = lib.ACL_FORMAT_ND
    NC1HWC0 = lib.ACL_FORMAT_NC1HWC0
    FRACTAL_Z = lib.ACL_FORMAT_FRACTAL_Z
    NC1HWC0_C04 = lib.ACL_FORMAT_NC1HWC0_C04
    HWCN = lib.ACL_FORMAT_HWCN
    NDHWC = lib.ACL_FORMAT_NDHWC
    FRACTAL_NZ = lib.ACL_FORMAT_FRACTAL_NZ
    NCDHW = lib.ACL_FORMAT_NCDHW
    NDC1HWC0 = lib.ACL_FORMAT_NDC1HWC0
    FRACTAL_Z_3D = lib.ACL_FRACTAL_Z_3D
    NC = lib.ACL_FORMAT_NC
    NCL = lib.ACL_FORMAT_NCL
    FRACTAL_NZ_C0_16 = lib.ACL_FORMAT_FRACTAL_NZ_C0_16
    FRACTAL_NZ_C0_32 = lib.ACL_FORMAT_FRACTAL_NZ_C0_32
    FRACTAL_NZ_C0_2 = lib.ACL_FORMAT_FRACTAL_NZ_C0_2
    FRACTAL_NZ_C0_4 = lib.ACL_FORMAT_FRACTAL_NZ_C0_4
    FRACTAL_NZ_C0_8 = lib.ACL_FORMAT_FRACTAL_NZ_C0_8

    def __str__(self) -> str:
        return self.name

    @property
    def is_blocked(self) -> bool:
        """Whether it rearranges the elements. The others only name the axes."""
        return self.name.startswith("FRACTAL") or "C0" in self.name


_CODES: dict[str, int] = {
    "bool": lib.ACL_BOOL,
    "int8": lib.ACL_INT8,
    "int16": lib.ACL_INT16,
    "int32": lib.ACL_INT32,
    "int64": lib.ACL_INT64,
    "uint8": lib.ACL_UINT8,
    "uint16": lib.ACL_UINT16,
    "uint32": lib.ACL_UINT32,
    "uint64": lib.ACL_UINT64,
    "float16": lib.ACL_FLOAT16,
    "float32": lib.ACL_FLOAT,
    "float64": lib.ACL_DOUBLE,
    "complex64": lib.ACL_COMPLEX64,
    "complex128": lib.ACL_COMPLEX128,
    "bfloat16": lib.ACL_BF16,
    "complex32": lib.ACL_COMPLEX32,
    "float8_e4m3fn": lib.ACL_FLOAT8_E4M3FN,
    "float8_e5m2": lib.ACL_FLOAT8_E5M2,
    "float8_e8m0fnu": lib.ACL_FLOAT8_E8M0,
    "float6_e2m3fn": lib.ACL_FLOAT6_E2M3,
    "float6_e3m2fn": lib.ACL_FLOAT6_E3M2,
    "float4_e2m1fn": lib.ACL_FLOAT4_E2M1,
    "int4": lib.ACL_INT4,
    "uint1": lib.ACL_UINT1,
}
_NAMES = {code: name for name, code in _CODES.items()}
_NARROW_BITS = {"float6_e2m3fn": 6, "float6_e3m2fn": 6, "float4_e2m1fn": 4, "int4": 4, "uint1": 1}

# Filled as types are met, since importing ml_dtypes takes longer than importing NumPy.
_dtypes: dict[int, DType] = {}
_codes: dict[DType, int] = {}
_bits: dict[DType, int] = {}


def _learn(dtype: DType) -> DType:
    code = _CODES.get(dtype.name)
    if code is None:
        raise TypeError(f"{dtype} has no aclDataType. These have one: {', '.join(_CODES)}.")
    dtype = dtype.newbyteorder("=")
    _dtypes[code] = dtype
    _bits[dtype] = _NARROW_BITS.get(dtype.name, 8 * dtype.itemsize)
    _codes[dtype] = code
    return dtype


def from_acl(code: int) -> DType:
    if code in _dtypes:
        return _dtypes[code]
    if code not in _NAMES:
        raise TypeError(f"NumPy has no type for {ffi.string(ffi.cast('aclDataType', code))}.")
    name = _NAMES[code]
    scalar_type = getattr(np, name, None) or getattr(import_module("ml_dtypes"), name)
    return _learn(np.dtype(scalar_type))


def as_dtype(given: DTypeLike) -> DType:
    """The dtype in this machine's byte order, or TypeError if the device has no such type."""
    if isinstance(given, int):
        return from_acl(given)
    if isinstance(given, str) and given in _CODES:
        return from_acl(_CODES[given])
    if given is None:
        raise TypeError("None is not a dtype.")
    dtype = np.dtype(given)
    return dtype if dtype in _codes else _learn(dtype)


def to_acl(given: DTypeLike) -> int:
    return _codes[as_dtype(given)]


def bits_of(dtype: DType) -> int:
    """An element's width on the device, where types narrower than a byte are packed."""
    return _bits.get(dtype) or _bits[as_dtype(dtype)]


def bytes_for(count: int, dtype: DType) -> int:
    return (count * bits_of(dtype) + 7) // 8


def pack(array: Array) -> Array:
    """The device's bytes for a contiguous array. Narrow elements fill a byte from its low end."""
    data = array.reshape(-1).view(np.uint8)
    bits = bits_of(array.dtype)
    if bits >= 8:
        return data
    spread = np.unpackbits(data[:, None], axis=1, count=bits, bitorder="little")
    return np.packbits(spread, bitorder="little")


def unpack(data: Array, dtype: DType, count: int) -> Array:
    """The inverse of pack, as a flat array."""
    bits = bits_of(dtype)
    if bits < 8:
        spread = np.unpackbits(data, count=count * bits, bitorder="little").reshape(count, bits)
        data = np.packbits(spread, axis=1, bitorder="little").reshape(count)
    return data.view(dtype)

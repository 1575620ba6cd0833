"""Element types: their numbers, how they are stored, and the type they are computed in."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np
import numpy.typing as npt

from aclshim.pypto.enums import Choice
from aclshim.pypto.error import FeError

Array = npt.NDArray[Any]


class DataType(Choice):
    """PyPTO's own numbering, which is not aclDataType's. From 17 on it varies between releases."""

    DT_INT4 = 0
    DT_INT8 = 1
    DT_INT16 = 2
    DT_INT32 = 3
    DT_INT64 = 4
    DT_FP8 = 5
    DT_FP16 = 6
    DT_FP32 = 7
    DT_BF16 = 8
    DT_HF4 = 9
    DT_HF8 = 10
    DT_UINT8 = 11
    DT_UINT16 = 12
    DT_UINT32 = 13
    DT_UINT64 = 14
    DT_BOOL = 15
    DT_DOUBLE = 16
    DT_FP8E4M3 = 17
    DT_FP8E5M2 = 18
    DT_FP8E8M0 = 19


# Types whose encoding we do not know. Their bits can be moved and reinterpreted, not computed on.
_OPAQUE = np.dtype("V1")

# The NumPy type that holds an element, and the one it is computed in.
_TYPES: dict[DataType, tuple[npt.DTypeLike, npt.DTypeLike | None]] = {
    DataType.DT_INT4: (ml_dtypes.int4, np.int64),
    DataType.DT_INT8: (np.int8, np.int64),
    DataType.DT_INT16: (np.int16, np.int64),
    DataType.DT_INT32: (np.int32, np.int64),
    DataType.DT_INT64: (np.int64, np.int64),
    DataType.DT_FP8: (_OPAQUE, None),
    DataType.DT_FP16: (np.float16, np.float32),
    DataType.DT_FP32: (np.float32, np.float32),
    DataType.DT_BF16: (ml_dtypes.bfloat16, np.float32),
    DataType.DT_HF4: (_OPAQUE, None),
    DataType.DT_HF8: (_OPAQUE, None),
    DataType.DT_UINT8: (np.uint8, np.int64),
    DataType.DT_UINT16: (np.uint16, np.int64),
    DataType.DT_UINT32: (np.uint32, np.int64),
    DataType.DT_UINT64: (np.uint64, np.uint64),
    DataType.DT_BOOL: (np.bool_, np.int64),
    DataType.DT_DOUBLE: (np.float64, np.float64),
    DataType.DT_FP8E4M3: (ml_dtypes.float8_e4m3fn, np.float32),
    DataType.DT_FP8E5M2: (ml_dtypes.float8_e5m2, np.float32),
    DataType.DT_FP8E8M0: (ml_dtypes.float8_e8m0fnu, np.float32),
}
_STORED = {dtype: np.dtype(stored) for dtype, (stored, _) in _TYPES.items()}
_LANES = {dtype: np.dtype(wide) for dtype, (_, wide) in _TYPES.items() if wide is not None}
_BY_NAME = {_STORED[dtype].name: dtype for dtype in _LANES}


def require_dtype(call: str, name: str, value: object) -> DataType:
    if not isinstance(value, DataType):
        raise TypeError(f"{call}: {name} must be a DataType such as DT_FP32, not {value!r}")
    return value


def named(call: str, name: str) -> DataType:
    """The DataType of a NumPy or PyTorch dtype, which spell their names alike."""
    if name not in _BY_NAME:
        raise FeError(f"{call}: PyPTO has no data type for {name}")
    return _BY_NAME[name]


def stored(dtype: DataType) -> np.dtype[Any]:
    return _STORED[dtype]


def bits(dtype: DataType) -> int:
    return 4 if dtype in (DataType.DT_INT4, DataType.DT_HF4) else 8 * _STORED[dtype].itemsize


def bytes_of(dtype: DataType) -> int:
    """The size of an element. A 4-bit one counts as a byte."""
    return _STORED[require_dtype("bytes_of", "dtype", dtype)].itemsize


def limits(dtype: DataType) -> tuple[float, float]:
    """The lowest and the highest value."""
    if is_float(dtype):
        return -np.inf, np.inf
    count = 1 << bits(dtype)
    return (0, count - 1) if _STORED[dtype].kind == "u" else (-count // 2, count // 2 - 1)


def lane(dtype: DataType) -> np.dtype[Any]:
    """The NumPy type that `dtype` is computed in."""
    if dtype not in _LANES:
        raise FeError(f"arithmetic on {dtype.name} is not implemented in aclshim")
    return _LANES[dtype]


def is_float(dtype: DataType) -> bool:
    return lane(dtype).kind == "f"


def narrow(values: Array, dtype: DataType) -> Array:
    """A new array of `dtype`: floats are rounded once, integers truncated and wrapped."""
    target = _STORED[dtype]
    if values.dtype == target:
        return values.copy()
    with np.errstate(all="ignore"):
        if not is_float(dtype) and dtype is not DataType.DT_BOOL:
            values = values.astype(lane(dtype), copy=False)
        return values.astype(target, order="C")


def reinterpret(values: Array, old: DataType, new: DataType) -> Array:
    """The bytes of each row read as another type. Of two 4-bit elements, the first is the low."""
    raw = np.ascontiguousarray(values).view(np.uint8)
    if bits(old) == 4 and bits(new) != 4:
        raw = np.ascontiguousarray((raw[..., 0::2] & 0xF) | (raw[..., 1::2] << 4))
    elif bits(new) == 4 and bits(old) != 4:
        nibbles = np.stack([raw & 0xF, raw >> 4], axis=-1)
        raw = nibbles.reshape(*raw.shape[:-1], 2 * raw.shape[-1])
    return raw.view(_STORED[new])

"""An operator's arguments as records: a function for each kind of parameter in the catalogue."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from aclshim import _records
from aclshim._dtypes import to_acl
from aclshim._layout import as_integers
from aclshim._library import ffi
from aclshim._tensor import Tensor
from aclshim.ops._catalogue import INFERRED, Parameter

Converter: TypeAlias = Callable[[Any], bytes]


def is_sequence(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, Tensor | str | ffi.CData)


def _tensor(value: Any) -> bytes:
    if isinstance(value, Tensor):
        return value._record
    return _records.raw(value, "a Tensor (aclshim.tensor uploads an array)")


def _list_of(member: Converter) -> Converter:
    def convert(value: Any) -> bytes:
        if not is_sequence(value):
            return _records.raw(value, "a list")
        return _records.members([*map(member, value)])

    return convert


def _array_of(read: Callable[[Any], Any], dtype: type) -> Converter:
    def convert(value: Any) -> bytes:
        if value is None or isinstance(value, ffi.CData):
            return _records.raw(value, "a list")
        return _records.items(np.array(read(value), dtype))

    return convert


def _text(value: Any) -> bytes:
    data = value.encode() if isinstance(value, str) else value
    if isinstance(data, ffi.CData) and data:
        data = ffi.string(data)
    if not isinstance(data, bytes):
        return _records.raw(value, "a string")
    if b"\0" in data:
        raise ValueError("a string for C cannot hold a null character")
    return _records.items(np.frombuffer(data + b"\0", np.uint8))


def _flag(value: Any) -> bool:
    return bool(value if isinstance(value, np.bool_) else operator.index(value))


def _real(value: Any) -> float:
    if isinstance(value, str | bytes | Tensor):
        raise TypeError(f"expected a number, not {type(value).__name__}")
    return float(value)


def _dtype(value: Any) -> int:
    return value if isinstance(value, int) else to_acl(value)


_POINTERS: dict[str, Converter] = {
    "tensor": _tensor,
    "scalar": _records.scalar,
    "tensor_list": _list_of(_tensor),
    "scalar_list": _list_of(_records.scalar),
    "int_array": _array_of(as_integers, np.int64),
    "float_array": _array_of(lambda values: [*map(_real, values)], np.float32),
    "bool_array": _array_of(lambda values: [*map(_flag, values)], np.bool_),
    "text": _text,
}
_VALUES: dict[str, Callable[[Any], Any]] = {
    "dtype": _dtype,
    "flag": _flag,
    "real": _real,
    "integer": operator.index,
}


def _value(parameter: Parameter) -> Converter:
    """Passing through its C type rounds a value, or refuses it, as a call from C would."""
    read, c_type = _VALUES[parameter.kind], ffi.typeof(f"{parameter.c_type} *")
    record: Converter = _records.real if parameter.kind == "real" else _records.integer
    return lambda value: record(ffi.new(c_type, read(value))[0])


def converter_for(parameter: Parameter) -> Converter:
    convert = _POINTERS.get(parameter.kind) or _value(parameter)
    if not parameter.is_inferable:
        return convert
    return lambda value: _records.OMITTED if value is INFERRED else convert(value)

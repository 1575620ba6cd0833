"""From the generated parameter classes to the bytes of their C++ structs."""

import struct
from typing import Any, ClassVar

from aclshim._dtypes import as_dtype, to_acl
from aclshim._library import address_of, ffi

_CODES = {
    "bool": "?",
    "float": "f",
    "double": "d",
    "int8_t": "b",
    "uint8_t": "B",
    "int16_t": "h",
    "uint16_t": "H",
    "int": "i",
    "int32_t": "i",
    "uint32_t": "I",
    "int64_t": "q",
    "uint64_t": "Q",
}
_INLINE_CAPACITY = 64  # of an SVector


def _lend(data: bytes, lent: dict[bytes, bytes]) -> int:
    """The address of these bytes, which stays valid for as long as `lent` lives."""
    return address_of(ffi.from_buffer(lent.setdefault(data, data)))


def _pack(c_type: str, value: Any, lent: dict[bytes, bytes]) -> bytes:
    if c_type == "std::string":
        text = value.encode()
        return struct.pack("PQ", _lend(text, lent), len(text))
    if c_type.startswith("std::vector<"):
        items = struct.pack(f"{len(value)}{_CODES[c_type[12:-1]]}", *value)
        start = _lend(items, lent)
        return struct.pack("PPP", start, start + len(items), start + len(items))
    if c_type == "struct":
        return bytes(value)
    if c_type == "aclDataType":
        code = -1 if value is None else value if isinstance(value, int) else to_acl(as_dtype(value))
        return struct.pack("i", code)
    if c_type == "aclrtEvent":
        return struct.pack("P", 0 if value is None else address_of(value.handle))
    if c_type == "HcclComm":
        return struct.pack("P", 0 if value is None else address_of(value))
    if c_type.startswith("uint8_t["):
        return struct.pack(f"{c_type[8:-1]}s", value)
    if c_type.startswith("SVector<"):
        if len(value) > _INLINE_CAPACITY:
            raise ValueError(f"it has more than {_INLINE_CAPACITY} entries")
        return struct.pack(f"QQ{len(value)}{_CODES[c_type[8:-1]]}", 0, len(value), *value)
    return struct.pack(_CODES[c_type], value)


class Struct:
    """A C++ struct. `bytes()` of it has the C++ layout, and may point into the struct."""

    _c_name: ClassVar[str]
    _size: ClassVar[int]
    _layout: ClassVar[dict[str, tuple[int, str]]]  # each field's offset and C type

    def __bytes__(self) -> bytes:
        data = bytearray(self._size)
        for name, (offset, c_type) in self._layout.items():
            value = getattr(self, name)
            try:
                if c_type == "struct" and type(value) is not type(getattr(type(self)(), name)):
                    raise TypeError("it is of another class")
                packed = _pack(c_type, value, vars(self).setdefault("_lent", {}))
            except (struct.error, AttributeError, OverflowError, TypeError, ValueError) as error:
                where = f"{type(self).__qualname__}.{name}"
                raise TypeError(f"{where} cannot be {value!r}: {error}.") from None
            data[offset : offset + len(packed)] = packed
        return bytes(data)


class OperationParam(Struct):
    """The parameters that an Operation is made from."""

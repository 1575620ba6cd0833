"""The C library through ctypes, typed from the same declarations that cffi reads."""

import ctypes
import functools
from typing import Any

from aclshim._library import ffi, find_function, library_path

_NOT_INTEGERS: dict[str, Any] = {
    "_Bool": ctypes.c_bool,
    "char": ctypes.c_char,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
}
_SIGNED = {1: ctypes.c_int8, 2: ctypes.c_int16, 4: ctypes.c_int32, 8: ctypes.c_int64}
_UNSIGNED = {1: ctypes.c_uint8, 2: ctypes.c_uint16, 4: ctypes.c_uint32, 8: ctypes.c_uint64}


@functools.cache
def _translate(ctype: Any) -> Any:
    """The ctypes type for a cffi type.

    Every pointer is c_void_p, which takes None, integers, bytes, arrays, pointers and byref().
    """
    if ctype.kind == "void":
        return None
    if ctype.kind in ("pointer", "function"):
        return ctypes.c_void_p
    if ctype.kind == "array":
        return _translate(ctype.item) * ctype.length
    if ctype.kind in ("struct", "union"):
        base = ctypes.Structure if ctype.kind == "struct" else ctypes.Union
        fields = [(name, _translate(field.type)) for name, field in ctype.fields]
        return type(ctype.cname, (base,), {"_fields_": fields})
    if ctype.cname in _NOT_INTEGERS:
        return _NOT_INTEGERS[ctype.cname]
    is_signed = int(ffi.cast(ctype, -1)) < 0
    return (_SIGNED if is_signed else _UNSIGNED)[ffi.sizeof(ctype)]


class _TypedLibrary(ctypes.CDLL):
    """Types each function when it is first looked up, since there are thousands."""

    def __getitem__(self, name: str) -> Any:
        function = super().__getitem__(name)
        if twin := find_function(name):
            declared = ffi.typeof(twin)
            returns_text = declared.result is ffi.typeof("char *")
            function.argtypes = [_translate(argument) for argument in declared.args]
            function.restype = ctypes.c_char_p if returns_text else _translate(declared.result)
        return function


def cdll() -> ctypes.CDLL:
    """The library as a ctypes.CDLL whose functions have argtypes and restype set.

    It shares its state with `aclshim.lib`. Handles and pointers come back as integers or None, and
    text as bytes. Each call gives a new object, so changing one's argtypes affects no other.
    """
    return _TypedLibrary(library_path())

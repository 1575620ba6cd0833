"""pyACL's calling convention, applied to the library's own declarations.

Pointers, handles and enums are integers. Outputs are returned, with the status last.
"""

import functools
import json
import operator
import os
from collections.abc import Callable
from typing import Any

from aclshim._library import CData, address_of, ffi, lib
from aclshim.paths import GENERATED


def _to_c(ctype: CData, value: Any) -> Any:
    if ctype is ffi.typeof("char *"):
        return ffi.NULL if value is None else os.fsencode(value)
    if ctype.kind == "pointer":
        return ffi.cast(ctype, 0 if value is None else operator.index(value))
    return value


def _from_c(value: Any) -> Any:
    if not isinstance(value, ffi.CData):
        return value
    if ffi.typeof(value) is ffi.typeof("char *"):
        return ffi.string(value).decode(errors="replace") if value else None
    return address_of(value)


@functools.cache
def _signatures() -> dict[str, Any]:
    signatures: dict[str, Any] = json.loads((GENERATED / "signatures.json").read_bytes())
    return signatures


def _is_output(ctype: CData) -> bool:
    """A pointer to a number, an enum or a pointer."""
    if ctype.kind != "pointer" or ctype is ffi.typeof("char *"):
        return False
    return ctype.item.kind in ("primitive", "enum", "pointer")


def wrap(c_name: str) -> Callable[..., Any]:
    """A C function by the convention. Its parameters are numbers, handles, text and outputs."""
    c_function = getattr(lib, c_name)
    ctypes = ffi.typeof(c_function).args
    declared = _signatures()[c_name]["params"]
    outputs = [at for at, ctype in enumerate(ctypes) if _is_output(ctype)]
    inputs = [at for at in range(len(ctypes)) if at not in outputs]
    taken = ", ".join(declared[at][1] for at in inputs)

    def function(*arguments: Any) -> Any:
        if len(arguments) != len(inputs):
            raise TypeError(f"{c_name} takes ({taken}), but got {len(arguments)} arguments.")
        values = {at: _to_c(ctypes[at], value) for at, value in zip(inputs, arguments, strict=True)}
        values |= {at: ffi.new(ctypes[at]) for at in outputs}
        result = _from_c(c_function(*[values[at] for at in range(len(ctypes))]))
        return (*[_from_c(values[at][0]) for at in outputs], result) if outputs else result

    returned = ", ".join([*[declared[at][1] for at in outputs], "its result"])
    function.__name__ = function.__qualname__ = c_name
    function.__doc__ = f"Calls {c_name}({taken}), and returns {returned}."
    return function

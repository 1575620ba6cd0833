"""pyACL's calling convention, applied to the library's own declarations.

Pointers, handles and enums are integers. Outputs are returned, with the status last.
"""

from __future__ import annotations

import ctypes
import json
import operator
from collections.abc import Callable
from typing import Any

from aclshim.paths import GENERATED, LIBRARY

library = ctypes.CDLL(str(LIBRARY))
_SIGNATURES = json.loads((GENERATED / "signatures.json").read_bytes())

_ADDRESSES = ("void *", "aclDataBuffer *", "aclrtContext", "aclrtEvent", "aclrtStream")
# Any other name is that of an enum.
_TYPES: dict[str, Any] = {
    **dict.fromkeys(_ADDRESSES, ctypes.c_size_t),
    "aclFloat16": ctypes.c_uint16,
    "char *": ctypes.c_char_p,
    "float": ctypes.c_float,
    "int64_t": ctypes.c_int64,
    "size_t": ctypes.c_size_t,
    "uint32_t": ctypes.c_uint32,
    "uint64_t": ctypes.c_uint64,
}


class _Value:
    """A parameter or a result."""

    def __init__(self, declared: str, name: str) -> None:
        spelled = declared.replace("const ", "")
        self.name = name
        self.is_address = spelled in _ADDRESSES
        self.is_output = spelled not in _TYPES and spelled.endswith("*")
        self.ctype = _TYPES.get(spelled[:-1].strip() if self.is_output else spelled, ctypes.c_int32)

    def to_c(self, value: Any) -> Any:
        if self.ctype is ctypes.c_float:
            return self.ctype(value)
        if self.ctype is ctypes.c_char_p:
            return str.encode(value)
        number = 0 if value is None and self.is_address else operator.index(value)
        converted = self.ctype(number)
        if converted.value != number:  # ctypes drops the bits that do not fit.
            raise OverflowError(f"{self.name} is {number}, which its C type cannot hold.")
        return converted


def call(c_name: str, *arguments: Any) -> int:
    """For a function that also takes arrays, which the caller makes. Returns its status."""
    parameters = [_Value(*declared) for declared in _SIGNATURES[c_name]["params"]]
    values = [
        argument if isinstance(argument, ctypes.Array) else parameter.to_c(argument)
        for parameter, argument in zip(parameters, arguments)  # noqa: B905
    ]
    return int(library[c_name](*values))


def wrap(c_name: str) -> Callable[..., Any]:
    """A C function by the convention. Its parameters are numbers, text, handles and outputs."""
    signature = _SIGNATURES[c_name]
    parameters = [_Value(*declared) for declared in signature["params"]]
    inputs = [parameter for parameter in parameters if not parameter.is_output]
    taken = ", ".join(parameter.name for parameter in inputs)
    c_function = library[c_name]
    c_function.restype = _Value(signature["returns"], "result").ctype

    def function(*arguments: Any) -> Any:
        if len(arguments) != len(inputs):
            raise TypeError(f"{c_name} takes ({taken}), but got {len(arguments)} arguments.")
        given = iter(arguments)
        values, outputs = [], []
        for parameter in parameters:
            if parameter.is_output:
                outputs.append(parameter.ctype())
                values.append(ctypes.byref(outputs[-1]))
            else:
                values.append(parameter.to_c(next(given)))
        result = c_function(*values)
        if isinstance(result, bytes):
            result = result.decode(errors="replace")
        return (*[output.value for output in outputs], result) if outputs else result

    returned = [parameter.name for parameter in parameters if parameter.is_output]
    function.__name__ = function.__qualname__ = c_name
    function.__doc__ = (
        f"Calls {c_name}({taken}), and returns {', '.join([*returned, 'its result'])}."
    )
    return function

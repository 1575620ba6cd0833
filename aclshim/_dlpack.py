"""DLPack, for the ml_dtypes types as well as NumPy's own.

NumPy does the protocol. It refuses types that it lacks, so those pass through it as unsigned
integers of the same width, and the type code is rewritten in the capsule.
"""

import ctypes
from typing import Any

import numpy as np

from aclshim._dtypes import Array, as_dtype

HOST = (1, 0)  # kDLCPU

_UNSIGNED = 1
_TYPE_CODES = {"bfloat16": 4, "float8_e4m3fn": 10, "float8_e5m2": 12, "float8_e8m0fnu": 14}
_TYPE_NAMES = {code: name for name, code in _TYPE_CODES.items()}
# Where dl_tensor.dtype.code lies in DLManagedTensor and in DLManagedTensorVersioned.
_CODE_OFFSETS = {b"dltensor": 20, b"dltensor_versioned": 52}

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _type_code(capsule: object) -> ctypes.c_uint8:
    name = _capsule_name(capsule)
    if name not in _CODE_OFFSETS:
        raise BufferError(f"A capsule named {name!r} is not an unused DLPack tensor.")
    return ctypes.c_uint8.from_address(_capsule_pointer(capsule, name) + _CODE_OFFSETS[name])


def export_array(array: Array, **options: Any) -> object:
    code = _TYPE_CODES.get(array.dtype.name)
    if code is None:
        return array.__dlpack__(**options)
    capsule = array.view(f"u{array.itemsize}").__dlpack__(**options)
    _type_code(capsule).value = code
    return capsule


class _Disguised:
    """A producer whose elements, if NumPy lacks their type, are unsigned integers."""

    def __init__(self, producer: Any) -> None:
        self._producer = producer
        self.real_type: str | None = None

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._producer.__dlpack__(**options)
        code = _type_code(capsule)
        self.real_type = _TYPE_NAMES.get(code.value)
        if self.real_type:
            code.value = _UNSIGNED
        return capsule


def import_array(producer: object) -> Array:
    """The producer's memory as an array, without a copy."""
    disguised = _Disguised(producer)
    array = np.from_dlpack(disguised)
    return array.view(as_dtype(disguised.real_type)) if disguised.real_type else array

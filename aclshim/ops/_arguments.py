"""Python values as C arguments: a function for each kind of parameter in the catalogue."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from aclshim._device import Storage
from aclshim._dtypes import to_acl
from aclshim._errors import created
from aclshim._layout import as_integers
from aclshim._library import CData, ffi, lib
from aclshim._tensor import Tensor

# What a call holds until it returns: the memory it uses, and each handle with its destructor.
Used: TypeAlias = list[Storage]
Made: TypeAlias = list[tuple[CData, CData]]
Converter: TypeAlias = Callable[[Any, Used, Made], Any]

_NULL = ffi.NULL
_DOUBLE, _INT64 = ffi.typeof("double *"), ffi.typeof("int64_t *")


def _raw(value: object, wanted: str) -> CData:
    """None is a null pointer, and a handle from `aclshim.lib` passes as it is."""
    if value is None:
        return _NULL
    if isinstance(value, ffi.CData):
        return value
    raise TypeError(f"expected {wanted}, not {type(value).__name__}")


def _is_sequence(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, Tensor | str | ffi.CData)


def _keep(handle: CData, destroy: CData, made: Made) -> CData:
    made.append((created(handle), destroy))
    return handle


def tensor(value: Any, used: Used, made: Made) -> CData:
    if not isinstance(value, Tensor):
        return _raw(value, "a Tensor (aclshim.tensor uploads an array)")
    used.append(value._storage)
    return value._operand


def scalar(value: Any, used: Used, made: Made) -> CData:
    if isinstance(value, float):
        handle = lib.aclCreateScalar(ffi.new(_DOUBLE, value), lib.ACL_DOUBLE)
    elif type(value) is int and -(2**63) <= value < 2**63:
        handle = lib.aclCreateScalar(ffi.new(_INT64, value), lib.ACL_INT64)
    elif isinstance(value, int | complex | np.generic | np.ndarray) and np.ndim(value) == 0:
        array = np.asarray(value)
        if array.dtype == object:
            raise OverflowError(f"{value} does not fit in 64 bits")
        bits = array.astype(array.dtype.newbyteorder("=")).tobytes()
        handle = lib.aclCreateScalar(ffi.from_buffer(bits), to_acl(array.dtype))
    else:
        return _raw(value, "a number")
    return _keep(handle, lib.aclDestroyScalar, made)


def _list_of(element: Converter, create: CData, destroy: CData) -> Converter:
    def convert(value: Any, used: Used, made: Made) -> CData:
        if not _is_sequence(value):
            return _raw(value, "a list")
        first = len(made)
        handles = [element(item, used, made) for item in value]
        handle = created(create(handles, len(handles)))
        made[first:] = [(handle, destroy)]  # The list owns its elements from here on.
        return handle

    return convert


def _tensor_element(value: Any, used: Used, made: Made) -> CData:
    """A list destroys its elements, so it gets copies of the handles."""
    handle = tensor(value, used, made)
    return _keep(lib.aclshimCloneTensor(handle), lib.aclDestroyTensor, made) if handle else _NULL


def _scalar_element(value: Any, used: Used, made: Made) -> CData:
    if isinstance(value, ffi.CData):
        raise TypeError("expected numbers, since the list would destroy a handle")
    return scalar(value, used, made)


def _array_of(read: Callable[[Any], Any], create: CData, destroy: CData) -> Converter:
    def convert(value: Any, used: Used, made: Made) -> CData:
        if value is None or isinstance(value, ffi.CData):
            return _raw(value, "a list")
        items = read(value)
        return _keep(create(items, len(items)), destroy, made)

    return convert


def text(value: Any, used: Used, made: Made) -> Any:
    data = value.encode() if isinstance(value, str) else value
    if not isinstance(data, bytes):
        return _raw(value, "a string")
    if b"\0" in data:
        raise ValueError("a string for C cannot hold a null character")
    return data


def _flag(value: Any) -> bool:
    return bool(value if isinstance(value, np.bool_) else operator.index(value))


def _real(value: Any) -> float:
    if isinstance(value, str | bytes | Tensor):
        raise TypeError(f"expected a number, not {type(value).__name__}")
    return float(value)


def _dtype(value: Any) -> int:
    return value if isinstance(value, int) else to_acl(value)


def _plain(read: Callable[[Any], Any]) -> Converter:
    return lambda value, used, made: read(value)


CONVERTERS: dict[str, Converter] = {
    "tensor": tensor,
    "scalar": scalar,
    "tensor_list": _list_of(_tensor_element, lib.aclCreateTensorList, lib.aclDestroyTensorList),
    "scalar_list": _list_of(_scalar_element, lib.aclCreateScalarList, lib.aclDestroyScalarList),
    "int_array": _array_of(as_integers, lib.aclCreateIntArray, lib.aclDestroyIntArray),
    "float_array": _array_of(
        lambda values: [*map(_real, values)], lib.aclCreateFloatArray, lib.aclDestroyFloatArray
    ),
    "bool_array": _array_of(
        lambda values: [*map(_flag, values)], lib.aclCreateBoolArray, lib.aclDestroyBoolArray
    ),
    "text": text,
    "dtype": _plain(_dtype),
    "flag": _plain(_flag),
    "real": _plain(_real),
    "integer": _plain(operator.index),
}

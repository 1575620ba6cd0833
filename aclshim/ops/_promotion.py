"""The dtype of a result, by PyTorch's rules. Dtypes are names here, so that NumPy is not needed."""

import functools
from typing import Any

BOOL, INTEGER, FLOATING, COMPLEX = range(4)

_PYTHON_TYPES = {bool: "bool", int: "int64", float: "float32", complex: "complex64"}


@functools.cache
def _name(dtype: Any) -> str:
    return str(dtype.name)


def dtype_of(value: Any) -> str:
    """Of a tensor, a NumPy scalar or a Python number."""
    if hasattr(type(value), "dtype"):
        return _name(value.dtype)
    for kind, name in _PYTHON_TYPES.items():
        if isinstance(value, kind):
            return name
    raise TypeError(f"{type(value).__name__} is neither a tensor nor a number.")


def category(dtype: str) -> int:
    if dtype == "bool":
        return BOOL
    if "int" in dtype:
        return INTEGER
    return COMPLEX if "complex" in dtype else FLOATING


def _bits(dtype: str) -> int:
    """Of the type, or of each part of a complex one."""
    bits = int("".join(filter(str.isdigit, dtype.partition("_")[0])))
    return bits // 2 if category(dtype) == COMPLEX else bits


@functools.cache
def promote(first: str, second: str) -> str:
    """As torch.promote_types. Pairs that do not mix get some answer, and the library refuses."""
    low, high = sorted((first, second), key=category)
    if low == high or category(low) == BOOL:
        return high
    if category(high) == INTEGER:
        widths = [_bits(name) * (2 if name.startswith("u") else 1) for name in (low, high)]
        return f"int{min(max(widths), 64)}"
    if category(low) == INTEGER:
        return high
    width = max(_bits(low), _bits(high), 32)
    return f"complex{2 * width}" if category(high) == COMPLEX else f"float{width}"


def promote_scalar(tensor: str, scalar: str) -> str:
    """A scalar widens a tensor only into a higher category, and then to single precision."""
    if category(scalar) <= category(tensor):
        return tensor
    return promote(tensor, {"float64": "float32", "complex128": "complex64"}.get(scalar, scalar))


def floating(dtype: str) -> str:
    return dtype if category(dtype) >= FLOATING else "float32"


def summed(dtype: str) -> str:
    return dtype if category(dtype) >= FLOATING else "int64"


def real(dtype: str) -> str:
    return f"float{_bits(dtype)}" if category(dtype) == COMPLEX else dtype

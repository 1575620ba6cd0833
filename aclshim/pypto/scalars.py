"""Loop indices and dynamic sizes. Run eagerly, each has a value, so it is an int."""

from __future__ import annotations

import builtins
import operator
from collections.abc import Callable
from typing import Any, SupportsIndex

from aclshim.pypto.error import FeError


def _keeping_type(method: Callable[..., Any]) -> Callable[..., SymbolicScalar]:
    def wrapper(*operands: object) -> Any:
        result = method(*operands)
        return int.__new__(SymbolicScalar, result) if isinstance(result, int) else result

    return wrapper


class SymbolicScalar(int):
    """An int with `min` and `max`, made as `SymbolicScalar(value)` or with a name first."""

    def __new__(
        cls, name: str | SupportsIndex = 0, value: SupportsIndex | None = None
    ) -> SymbolicScalar:
        if value is None:
            if isinstance(name, str):
                raise FeError(f"SymbolicScalar: {name!r} needs a value, as kernels run eagerly")
            value = name
        return super().__new__(cls, operator.index(value))

    def min(self, other: SupportsIndex) -> SymbolicScalar:
        return min(self, other)

    def max(self, other: SupportsIndex) -> SymbolicScalar:
        return max(self, other)

    __add__ = _keeping_type(int.__add__)
    __radd__ = _keeping_type(int.__radd__)
    __sub__ = _keeping_type(int.__sub__)
    __rsub__ = _keeping_type(int.__rsub__)
    __mul__ = _keeping_type(int.__mul__)
    __rmul__ = _keeping_type(int.__rmul__)
    __floordiv__ = _keeping_type(int.__floordiv__)
    __rfloordiv__ = _keeping_type(int.__rfloordiv__)
    __mod__ = _keeping_type(int.__mod__)
    __rmod__ = _keeping_type(int.__rmod__)
    __pow__ = _keeping_type(int.__pow__)  # type: ignore[assignment]
    __rpow__ = _keeping_type(int.__rpow__)
    __lshift__ = _keeping_type(int.__lshift__)
    __rlshift__ = _keeping_type(int.__rlshift__)
    __rshift__ = _keeping_type(int.__rshift__)
    __rrshift__ = _keeping_type(int.__rrshift__)
    __and__ = _keeping_type(int.__and__)
    __rand__ = _keeping_type(int.__rand__)
    __or__ = _keeping_type(int.__or__)
    __ror__ = _keeping_type(int.__ror__)
    __xor__ = _keeping_type(int.__xor__)
    __rxor__ = _keeping_type(int.__rxor__)
    __neg__ = _keeping_type(int.__neg__)
    __pos__ = _keeping_type(int.__pos__)
    __abs__ = _keeping_type(int.__abs__)
    __invert__ = _keeping_type(int.__invert__)


def min(a: SupportsIndex, b: SupportsIndex) -> SymbolicScalar:
    """The smaller of two sizes. For tensors, see `minimum`."""
    return SymbolicScalar(builtins.min(operator.index(a), operator.index(b)))


def max(a: SupportsIndex, b: SupportsIndex) -> SymbolicScalar:
    """The larger of two sizes. For tensors, see `maximum`."""
    return SymbolicScalar(builtins.max(operator.index(a), operator.index(b)))


def ceildiv(a: SupportsIndex, b: SupportsIndex) -> SymbolicScalar:
    """How many tiles of size `b` cover `a`."""
    if operator.index(b) == 0:
        raise FeError(f"ceildiv: cannot divide {a} by 0")
    return SymbolicScalar(-(-operator.index(a) // operator.index(b)))

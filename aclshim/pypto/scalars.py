"""Loop indices and dynamic sizes. Run eagerly, each has a value, so it is an int."""

from __future__ import annotations

import builtins
import numbers
import operator
from collections.abc import Callable
from typing import Any, SupportsIndex

from aclshim.pypto.error import FeError

_INTEGERS = (int, numbers.Integral)  # The first is only quicker


class Size(int):
    """A static size. The vendor's is a plain int; this one also has `min` and `max`."""

    def min(self, other: SupportsIndex) -> SymbolicScalar:
        return min(self, other)

    def max(self, other: SupportsIndex) -> SymbolicScalar:
        return max(self, other)


def _both_ways(formula: Callable[[int, int], int]) -> tuple[Any, Any]:
    """An operator's method, and its reflection."""

    def method(a: Any, b: Any) -> Any:
        if not isinstance(a, _INTEGERS) or not isinstance(b, _INTEGERS):
            return NotImplemented
        result = formula(int(a), int(b))
        return int.__new__(SymbolicScalar, result) if isinstance(result, int) else result

    return method, lambda self, other: method(other, self)


def _quotient(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


class SymbolicScalar(Size):
    """A number that the device computes, made as `SymbolicScalar(value)` or with a name first.

    Its operators are C's: `/`, `//` and `%` truncate, and `&`, `|` and `~` are logical.
    """

    def __new__(
        cls, name: str | SupportsIndex = 0, value: SupportsIndex | None = None
    ) -> SymbolicScalar:
        if value is None:
            if isinstance(name, str):
                raise FeError(f"SymbolicScalar: {name!r} needs a value, as kernels run eagerly")
            value = name
        return super().__new__(cls, operator.index(value))

    def __neg__(self) -> SymbolicScalar:
        return SymbolicScalar(-int(self))

    def __pos__(self) -> SymbolicScalar:
        return SymbolicScalar(self)

    def __abs__(self) -> SymbolicScalar:
        return SymbolicScalar(abs(int(self)))

    def __invert__(self) -> SymbolicScalar:
        return SymbolicScalar(not self)

    __add__, __radd__ = _both_ways(operator.add)
    __sub__, __rsub__ = _both_ways(operator.sub)
    __mul__, __rmul__ = _both_ways(operator.mul)
    __truediv__, __rtruediv__ = __floordiv__, __rfloordiv__ = _both_ways(_quotient)
    __mod__, __rmod__ = _both_ways(lambda a, b: a - b * _quotient(a, b))
    __pow__, __rpow__ = _both_ways(operator.pow)
    __lshift__, __rlshift__ = _both_ways(operator.lshift)
    __rshift__, __rrshift__ = _both_ways(operator.rshift)
    __and__, __rand__ = _both_ways(lambda a, b: bool(a and b))
    __or__, __ror__ = _both_ways(lambda a, b: bool(a or b))
    __xor__, __rxor__ = _both_ways(operator.xor)
    # Not bools, on which ~ is always true.
    __lt__, __gt__ = _both_ways(operator.lt)
    __le__, __ge__ = _both_ways(operator.le)
    __eq__ = _both_ways(operator.eq)[0]
    __ne__ = _both_ways(operator.ne)[0]
    __hash__ = int.__hash__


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

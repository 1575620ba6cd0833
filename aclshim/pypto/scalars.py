"""Loop indices and dynamic sizes. Run eagerly, each has a value, so it is an int."""

from __future__ import annotations

import builtins
import numbers
import operator
from collections.abc import Callable
from typing import Any, SupportsIndex

from aclshim.pypto.error import FeError
from aclshim.pypto.symbols import Unknown

_INTEGERS = (int, numbers.Integral)  # The first is only quicker


class Size(int):
    """A static size. The vendor's is a plain int; this one also has `min` and `max`."""

    def min(self, other: SupportsIndex) -> Any:
        return min(self, other)

    def max(self, other: SupportsIndex) -> Any:
        return max(self, other)


def _made_from(value: int, *operands: object) -> SymbolicScalar:
    is_known = not any(isinstance(operand, Computed) for operand in operands)
    return int.__new__(SymbolicScalar if is_known else Computed, value)


def _both_ways(formula: Callable[[int, int], int]) -> tuple[Any, Any]:
    """An operator's method, and its reflection."""

    def method(a: Any, b: Any) -> Any:
        if not isinstance(a, _INTEGERS) or not isinstance(b, _INTEGERS):
            return NotImplemented
        result = formula(int(a), int(b))
        return _made_from(result, a, b) if isinstance(result, int) else result

    return method, lambda self, other: method(other, self)


def _quotient(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


class SymbolicScalar(Size):
    """A number that the device computes, made as `SymbolicScalar(value)` or with a name first.

    Its operators are C's: `/`, `//` and `%` truncate, and `&`, `|` and `~` are logical.
    """

    def __new__(cls, arg0: Any = 0, arg1: SupportsIndex | None = None) -> Any:
        if isinstance(arg0, Unknown):
            return arg0
        if isinstance(arg0, str):
            return Unknown(arg0) if arg1 is None else int.__new__(_Named, operator.index(arg1))
        return int.__new__(Computed if isinstance(arg0, Computed) else cls, operator.index(arg0))

    def is_concrete(self) -> bool:
        """Whether the vendor's compiler knows the value."""
        return True

    def is_symbol(self) -> bool:
        return False

    def is_expression(self) -> bool:
        return not self.is_concrete() and not self.is_symbol()

    def is_immediate(self) -> bool:
        return self.is_concrete() and not self.is_symbol()

    def concrete(self) -> int:
        if not self.is_concrete():
            raise ValueError("Not concrete value: the vendor's compiler does not know it")
        return int(self)

    def as_variable(self) -> None:
        """A hint for the vendor's compiler."""

    def __neg__(self) -> SymbolicScalar:
        return _made_from(-int(self), self)

    def __pos__(self) -> SymbolicScalar:
        return _made_from(self, self)

    def __abs__(self) -> SymbolicScalar:
        return _made_from(abs(int(self)), self)

    def __invert__(self) -> SymbolicScalar:
        return _made_from(not self, self)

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


class _Named(SymbolicScalar):
    def is_symbol(self) -> bool:
        return True


class Computed(SymbolicScalar):
    """A number that on a device is known only at run time, and so is all that is made from it."""

    def is_concrete(self) -> bool:
        return False


def min(a: Any, b: Any) -> Any:
    """The smaller of two sizes. For tensors, see `minimum`."""
    if isinstance(a, Unknown) or isinstance(b, Unknown):
        return Unknown.min(a, b)
    return _made_from(builtins.min(operator.index(a), operator.index(b)), a, b)


def max(a: Any, b: Any) -> Any:
    """The larger of two sizes. For tensors, see `maximum`."""
    if isinstance(a, Unknown) or isinstance(b, Unknown):
        return Unknown.max(a, b)
    return _made_from(builtins.max(operator.index(a), operator.index(b)), a, b)


def ceildiv(a: SupportsIndex, b: SupportsIndex) -> SymbolicScalar:
    """How many tiles of size `b` cover `a`."""
    if operator.index(b) == 0:
        raise FeError(f"ceildiv: cannot divide {a} by 0")
    return _made_from(-(-operator.index(a) // operator.index(b)), a, b)

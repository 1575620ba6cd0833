"""Symbols that have no value. They may stand in an annotation, but nothing can run on them."""

from __future__ import annotations

import dataclasses
from typing import Any, NoReturn

from aclshim.pypto.error import FeError


def _written(form: str) -> tuple[Any, Any]:
    """An operator's method, and its reflection."""

    def method(a: object, b: object) -> Unknown:
        return Unknown(form.format(a, b), is_compound=True)

    return method, lambda self, other: method(other, self)


@dataclasses.dataclass(frozen=True, repr=False)
class Unknown:
    """`SymbolicScalar("name")`, or an expression that holds one."""

    text: str
    is_compound: bool = False

    def __repr__(self) -> str:
        return self.text

    def __index__(self) -> NoReturn:
        raise FeError(f"SymbolicScalar: {self.text!r} needs a value, as kernels run eagerly")

    __bool__ = __index__

    def concrete(self) -> NoReturn:
        raise ValueError(f"Not concrete value: {self.text}")

    def is_concrete(self) -> bool:
        return False

    is_immediate = is_concrete

    def is_symbol(self) -> bool:
        return not self.is_compound

    def is_expression(self) -> bool:
        return self.is_compound

    def as_variable(self) -> None:
        """A hint for the vendor's compiler."""

    __add__, __radd__ = _written("({}+{})")
    __sub__, __rsub__ = _written("({}-{})")
    __mul__, __rmul__ = _written("({}*{})")
    __truediv__, __rtruediv__ = __floordiv__, __rfloordiv__ = _written("({}/{})")
    __mod__, __rmod__ = _written("({}%{})")
    min = _written("RUNTIME_Min({}, {})")[0]
    max = _written("RUNTIME_Max({}, {})")[0]

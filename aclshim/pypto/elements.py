"""Numbers as operands: Python's, NumPy's, and `Element`, which carries a dtype."""

from __future__ import annotations

import dataclasses
import numbers
from typing import TYPE_CHECKING, Any, SupportsFloat, TypeAlias

import numpy as np

from aclshim.pypto import dtypes
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.error import FeError

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor

Operand: TypeAlias = "Tensor | SupportsFloat"


@dataclasses.dataclass(frozen=True)
class Element:
    """A constant of a stated dtype."""

    dtype: DataType
    data: float

    def __post_init__(self) -> None:
        dtypes.require_dtype("Element", "dtype", self.dtype)
        if not isinstance(self.data, (int, float)):
            raise FeError(f"Element: data must be an int or a float, not {self.data!r}")

    @property
    def value(self) -> float:
        return float(self.data) if dtypes.is_float(self.dtype) else int(self.data)

    def __float__(self) -> float:
        return float(self.value)

    def __int__(self) -> int:
        return int(self.value)


def is_number(value: object) -> bool:
    if isinstance(value, np.generic):  # ml_dtypes' scalars are not registered as numbers
        return bool(np.can_cast(value.dtype, np.float64))
    return isinstance(value, (Element, numbers.Real))


def is_fraction(value: object) -> bool:
    if isinstance(value, Element):
        return dtypes.is_float(value.dtype)
    return is_number(value) and not isinstance(value, (numbers.Integral, np.bool_))


def _widened_number(value: Any, dtype: DataType) -> Array:
    """A number, in the type that `dtype` is computed in."""
    lane = dtypes.lane(dtype)
    try:
        with np.errstate(over="ignore"):
            return np.array(float(value) if lane.kind == "f" else int(value), lane)
    except (OverflowError, ValueError):
        raise FeError(f"the number {value} is out of range for {dtype.name}") from None


def number_as(value: object, dtype: DataType) -> Array:
    """A number as one element of `dtype`."""
    if not is_number(value):
        raise TypeError(f"expected a number, not {type(value).__name__}")
    return dtypes.narrow(_widened_number(value, dtype), dtype)


def number_beside(value: Any, dtype: DataType) -> Array:
    """A number takes the tensor's dtype. A 910B computes BF16 in FP32, so it is not rounded so."""
    if dtype is DataType.DT_BF16:
        return _widened_number(value, dtype)
    return number_as(value, dtype).astype(dtypes.lane(dtype))

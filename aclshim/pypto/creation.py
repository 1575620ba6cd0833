"""Tensors made from numbers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, SupportsFloat

import numpy as np

from aclshim.pypto import accepted, dtypes, shapes
from aclshim.pypto.dtypes import DataType
from aclshim.pypto.elements import (
    is_fraction,
    number_as,
)
from aclshim.pypto.error import FeError
from aclshim.pypto.memory import Memory
from aclshim.pypto.shapes import Sizes
from aclshim.pypto.tensors import Tensor

__all__ = ["arange", "full", "ones", "zeros"]


def _filled(
    call: str, size: Sizes, value: SupportsFloat, dtype: DataType, valid_shape: Sizes | None = None
) -> Tensor:
    shape = shapes.sizes(call, "size", size)
    shapes.check_count(call, "size", shape)
    accepted.check_rank(call, "size", shape)
    accepted.check_dtype(call, dtypes.require_dtype(call, "dtype", dtype))
    valid = shapes.valid_sizes(call, valid_shape, shape)
    element = number_as(value, dtype)
    if float(value) < 0 and dtypes.stored(dtype).kind == "u":
        raise FeError(f"{call}: {value} is negative, but dtype is {dtype.name}")
    return Tensor.over(Memory(np.full(valid, element)), dtype, shape)


def full(
    size: Sizes, fill_value: SupportsFloat, dtype: DataType, *, valid_shape: Sizes | None = None
) -> Tensor:
    """A tensor whose valid part holds `fill_value`."""
    return _filled("full", size, fill_value, dtype, valid_shape)


def _constant(call: str, size: tuple[Any, ...], value: int, dtype: DataType | None) -> Tensor:
    if any(isinstance(entry, DataType) for entry in size):
        raise TypeError(f"{call}: give the dtype by keyword, as dtype=...")
    shape = size[0] if len(size) == 1 and isinstance(size[0], Sequence) else size
    return _filled(call, shape, value, DataType.DT_FP32 if dtype is None else dtype)


def zeros(*size: int | Sequence[int], dtype: DataType | None = None) -> Tensor:
    return _constant("zeros", size, 0, dtype)


def ones(*size: int | Sequence[int], dtype: DataType | None = None) -> Tensor:
    return _constant("ones", size, 1, dtype)


def arange(*args: float) -> Tensor:
    """`arange(end)` or `arange(start, end, step=1)`: FP32 if any is a float, or else INT32."""
    if not 1 <= len(args) <= 3:
        raise FeError(f"arange: takes 1 to 3 numbers, not {len(args)}")
    dtype = DataType.DT_FP32 if any(map(is_fraction, args)) else DataType.DT_INT32
    lowest, highest = dtypes.limits(dtype)
    if not all(math.isfinite(number) and lowest <= number <= highest for number in args):
        raise FeError(f"arange: {list(args)} must be finite, and fit {dtype.name}")
    start, end, step = map(float, (0, *args, 1) if len(args) == 1 else (*args, 1)[:3])
    if abs(step) <= 1e-8 or (end - start) / step <= 0:
        raise FeError(f"arange: steps of {step:g} do not lead from {start:g} to {end:g}")
    count = math.ceil((end - start) / step)
    shapes.check_count("arange", "the result", (count,))
    return Tensor.over(Memory(dtypes.narrow(start + step * np.arange(count), dtype)), dtype)

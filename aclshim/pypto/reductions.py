"""Operations along one axis. They see its valid part only."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from aclshim.pypto import accepted, dtypes, shapes
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.tile import require_tensor

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor


def _limits(dtype: DataType) -> tuple[float, float]:
    """The lowest and highest values, which are what `amax` and `amin` of nothing give."""
    if dtypes.is_float(dtype):
        return -np.inf, np.inf
    count = 1 << dtypes.bits(dtype)
    return -count // 2, count // 2 - 1


def _lines(input: Tensor, axis: int) -> Array:
    """The values with `axis` last and contiguous: only there does NumPy sum pairwise."""
    return np.ascontiguousarray(np.moveaxis(input.widened(), axis, -1))


def _reduce(call: str, step: np.ufunc, input: Tensor, dim: int, keepdim: bool) -> Tensor:
    require_tensor(call, "input", input)
    axis = shapes.axis(call, "dim", dim, input.nominal)
    accepted.check_input(call, input.dtype)
    lowest, highest = _limits(input.dtype)
    identity = {"sum": 0, "amax": lowest, "amin": highest}[call]
    with np.errstate(all="ignore"):
        values = step.reduce(_lines(input, axis), axis=-1, initial=identity)
    if keepdim or len(input.nominal) == 1:  # There are no 0-d tensors
        return input.derive(np.expand_dims(values, axis), shapes.replaced(input.nominal, axis, 1))
    return input.derive(values, input.nominal[:axis] + input.nominal[axis + 1 :])


def sum(input: Tensor, dim: int, keepdim: bool = False) -> Tensor:
    return _reduce("sum", np.add, input, dim, keepdim)


def amax(input: Tensor, dim: int, keepdim: bool = False) -> Tensor:
    return _reduce("amax", np.maximum, input, dim, keepdim)


def amin(input: Tensor, dim: int, keepdim: bool = False) -> Tensor:
    return _reduce("amin", np.minimum, input, dim, keepdim)


def softmax(input: Tensor, dim: int) -> Tensor:
    require_tensor("softmax", "input", input)
    axis = shapes.axis("softmax", "dim", dim, input.nominal)
    accepted.check_input("softmax", input.dtype)
    lines = _lines(input, axis)
    with np.errstate(all="ignore"):
        weights = np.exp(lines - lines.max(axis=-1, keepdims=True, initial=-np.inf))
        weights /= weights.sum(axis=-1, keepdims=True)
    return input.derive(np.moveaxis(weights, -1, axis), input.nominal)

"""Operations along an axis. They see its valid part only."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from aclshim.pypto import accepted, dtypes, non_finite, shapes
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.enums import (
    TopKAlgo,
)
from aclshim.pypto.error import FeError

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor

__all__ = [
    "amax",
    "amin",
    "argmax",
    "argmin",
    "argsort",
    "cumprod",
    "cumsum",
    "prod",
    "rms_norm",
    "softmax",
    "sum",
    "topk",
    "var",
]


def _axis(call: str, input: Tensor, dim: int) -> int:
    accepted.check_input(call, "input", input)
    return shapes.axis(call, "dim", dim, input.nominal)


def _lines(input: Tensor, axis: int) -> Array:
    """The values with `axis` last and contiguous: only there does NumPy sum pairwise."""
    return np.ascontiguousarray(np.moveaxis(input.widened(), axis, -1))


def _reduced(
    input: Tensor,
    values: Array,
    axes: Collection[int],
    keepdim: bool,
    dtype: DataType | None = None,
) -> Tensor:
    """The tensor of `values`, which lack `axes`."""
    if keepdim:
        shape = tuple(1 if axis in axes else size for axis, size in enumerate(input.nominal))
        return input.derive(np.expand_dims(values, tuple(axes)), shape, dtype)
    shape = tuple(size for axis, size in enumerate(input.nominal) if axis not in axes)
    return input.derive(np.atleast_1d(values), shape or (1,), dtype)  # There are no 0-d tensors


def _reduce(call: str, step: np.ufunc, input: Tensor, dim: int, keepdim: bool) -> Tensor:
    axis = _axis(call, input, dim)
    lowest, highest = dtypes.limits(input.dtype)
    identity = {"sum": 0, "prod": 1, "amax": lowest, "amin": highest}[call]
    with np.errstate(all="ignore"):
        values = step.reduce(_lines(input, axis), axis=-1, initial=identity)
    result = _reduced(input, values, [axis], keepdim)
    if non_finite.is_sought() and call in ("sum", "prod"):
        largest = non_finite.largest_along(input.widened(), axis)
        non_finite.examine(call, result, [largest.reshape(result.valid)])
    return result


def sum(input: Tensor, dim: int, keepdim: bool = False) -> Tensor:
    return _reduce("sum", np.add, input, dim, keepdim)


def prod(self: Tensor, dim: int, keepdim: bool = False) -> Tensor:
    return _reduce("prod", np.multiply, self, dim, keepdim)


def amax(input: Tensor, dim: int, keepdim: bool = False) -> Tensor:
    return _reduce("amax", np.maximum, input, dim, keepdim)


def amin(input: Tensor, dim: int, keepdim: bool = False) -> Tensor:
    return _reduce("amin", np.minimum, input, dim, keepdim)


def _locate(call: str, find: Callable[..., Any], input: Tensor, dim: int, keepdim: bool) -> Tensor:
    """The first place of an extreme, as INT32; 0 in a line with nothing valid."""
    axis = _axis(call, input, dim)
    lines = input.widened(shapes.replaced(input.valid, axis, input.valid[axis] or 1))
    return _reduced(input, find(lines, axis), [axis], keepdim, DataType.DT_INT32)


def argmax(input: Tensor, dim: int = -1, keepdim: bool = False) -> Tensor:
    return _locate("argmax", np.argmax, input, dim, keepdim)


def argmin(input: Tensor, dim: int = -1, keepdim: bool = False) -> Tensor:
    return _locate("argmin", np.argmin, input, dim, keepdim)


def var(
    input: Tensor,
    dim: int | Sequence[int] | None = None,
    correction: float = 1,
    keepdim: bool = False,
) -> Tensor:
    """Over the given axes, or over all."""
    accepted.check_input("var", "input", input)
    dims = [dim] if isinstance(dim, int) else dim or range(len(input.nominal))
    axes = tuple(_axis("var", input, each) for each in dims)
    if len(set(axes)) != len(axes):
        raise FeError(f"var: dim {list(dims)} names an axis twice")
    x = input.widened().astype(np.float64)
    count = math.prod(input.valid[axis] for axis in axes)
    with np.errstate(all="ignore"):
        deviations = x - x.sum(axes, keepdims=True) / count
        values = np.square(deviations).sum(axes) / max(count - correction, 0)
    return _reduced(input, values, axes, keepdim)


def _running(call: str, step: np.ufunc, input: Tensor, dim: int) -> Tensor:
    axis = _axis(call, input, dim)
    dtype = input.dtype if dtypes.is_float(input.dtype) else DataType.DT_INT64
    with np.errstate(all="ignore"):
        return input.derive(step.accumulate(input.widened(), axis), input.nominal, dtype)


def cumsum(input: Tensor, dim: int) -> Tensor:
    """Integers give INT64."""
    return _running("cumsum", np.add, input, dim)


def cumprod(input: Tensor, dim: int) -> Tensor:
    return _running("cumprod", np.multiply, input, dim)


def softmax(input: Tensor, dim: int) -> Tensor:
    axis = _axis("softmax", input, dim)
    lines = _lines(input, axis)
    with np.errstate(all="ignore"):
        weights = np.exp(lines - lines.max(axis=-1, keepdims=True, initial=-np.inf))
        weights /= weights.sum(axis=-1, keepdims=True)
    return input.derive(np.moveaxis(weights, -1, axis), input.nominal)


def rms_norm(input: Tensor, gamma: Tensor | None = None, epsilon: float = 1e-6) -> Tensor:
    """Along the last axis. As in the vendor's source, the mean divides by its nominal size."""
    x = _lines(input, _axis("rms_norm", input, -1))
    with np.errstate(all="ignore"):
        values = x / np.sqrt((x * x).sum(-1, keepdims=True) / input.nominal[-1] + epsilon)
        if gamma is not None:
            accepted.check_input("rms_norm", "gamma", gamma)
            if gamma.nominal != input.nominal[-1:]:
                raise FeError(
                    f"rms_norm: gamma is {list(gamma.nominal)}, but must be [{input.nominal[-1]}]"
                )
            length = min(gamma.valid[0], input.valid[-1])
            values = values[..., :length] * gamma.widened((length,))
    return input.derive(values, input.nominal)


def _order(input: Tensor, axis: int, descending: bool) -> Array:
    """Equal elements keep their order in both directions."""
    values = input.widened()
    return np.argsort(-values if descending else values, axis, stable=True)


def argsort(input: Tensor, dim: int | None = None, descending: bool = False) -> Tensor:
    """INT32. Ascending by default, as in the vendor's source, though its page says otherwise."""
    axis = _axis("argsort", input, -1 if dim is None else dim)
    if axis == 0 and len(input.nominal) == 4:
        raise FeError("argsort: a tensor with 4 axes cannot be sorted along axis 0")
    return input.derive(_order(input, axis, descending), input.nominal, DataType.DT_INT32)


def topk(
    input: Tensor,
    k: int,
    dim: int | None = None,
    largest: bool = True,
    algo: TopKAlgo = TopKAlgo.MERGE_SORT,
) -> tuple[Tensor, Tensor]:
    """The first `k` of the sorted last axis, and their places as INT32."""
    if algo is not TopKAlgo.MERGE_SORT:
        raise FeError(f"topk: a 910B has only TopKAlgo.MERGE_SORT, not {algo}")
    axis = _axis("topk", input, -1 if dim is None else dim)
    if axis != len(input.nominal) - 1:
        raise FeError(f"topk: dim is {dim}, but must be the last axis")
    if not 1 <= k <= input.nominal[-1]:
        raise FeError(f"topk: k is {k}, but must be 1 to {input.nominal[-1]}")
    places = _order(input, axis, largest)[..., :k]
    shape = shapes.replaced(input.nominal, axis, int(k))
    values = np.take_along_axis(input.values(), places, axis)
    return input.derive(values, shape), input.derive(places, shape, DataType.DT_INT32)

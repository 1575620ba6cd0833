"""Reading and writing at the places that a tensor of indices names."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from aclshim.pypto import accepted, shapes, windows
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.elements import (
    Operand,
    is_number,
    number_as,
    number_beside,
)
from aclshim.pypto.error import FeError
from aclshim.pypto.rearrange import clone
from aclshim.pypto.shapes import Shape
from aclshim.pypto.tile import require_tensor, require_writable

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor

__all__ = [
    "gather",
    "index_add",
    "index_add_",
    "index_add__ub",
    "index_add_ub",
    "index_put_",
    "index_select",
    "one_hot",
    "scatter",
    "scatter_",
    "scatter_update",
]


def _check_index(call: str, index: Tensor, names: str = "INT32 INT64") -> None:
    require_tensor(call, "index", index)
    accepted.check_among(call, "index", index.dtype, names)


def _within(call: str, positions: Array, axis: int, count: int) -> Array:
    stray = positions[(positions < 0) | (positions >= count)]
    if stray.size:
        raise FeError(
            f"{call}: index holds {stray[0]}, but axis {axis} of input has {count} valid elements"
        )
    return positions


def _check_source(call: str, name: str, source: Tensor, input: Tensor, shape: Shape) -> None:
    require_tensor(call, name, source)
    accepted.check_same(call, input.dtype, source.dtype)
    if source.nominal != shape:
        raise FeError(f"{call}: {name} is {list(source.nominal)}, but must be {list(shape)}")


def _coordinates(
    call: str, input: Tensor, dim: int, index: Tensor, source: Tensor | None = None
) -> tuple[Array, ...]:
    """For each element of `index` that is valid in every operand, the place it names in `input`."""
    accepted.check_input(call, "input", input)
    _check_index(call, index)
    axis = shapes.axis(call, "dim", dim, input.nominal)
    if len(index.nominal) != len(input.nominal) or not shapes.fits(
        shapes.replaced(index.nominal, axis, 0), input.nominal
    ):
        raise FeError(
            f"{call}: index {list(index.nominal)} must have the rank of input "
            f"{list(input.nominal)}, and be no larger except on axis {axis}"
        )
    valid = shapes.replaced(tuple(map(min, index.valid, input.valid)), axis, index.valid[axis])
    if source is not None:
        valid = tuple(map(min, valid, source.valid))
    positions = _within(call, index.widened(valid), axis, input.valid[axis])
    grid = np.indices(valid, sparse=True)
    return tuple(np.broadcast_arrays(*grid[:axis], positions, *grid[axis + 1 :]))


def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """As `torch.gather`."""
    places = _coordinates("gather", input, dim, index)
    return input.derive(input.values()[places], index.nominal)


def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """The axes of `index`, one or two, take the place of `dim`."""
    accepted.check_input("index_select", "input", input)
    _check_index("index_select", index)
    axis = shapes.axis("index_select", "dim", dim, input.nominal)
    if len(index.nominal) > 2:
        raise FeError(f"index_select: index {list(index.nominal)} must have 1 or 2 axes")
    shape = input.nominal[:axis] + index.nominal + input.nominal[axis + 1 :]
    shapes.check_count("index_select", "the result", shape)
    positions = _within("index_select", index.widened(), axis, input.valid[axis])
    return input.derive(input.values().take(positions, axis), shape)


def one_hot(input: Tensor, num_classes: int) -> Tensor:
    """INT64, with a new last axis."""
    accepted.check_input("one_hot", "input", input)
    shape = (*input.nominal, operator.index(num_classes))
    shapes.check_count("one_hot", "the result", shape)
    classes = input.widened()
    if num_classes < 1 or ((classes < 0) | (classes >= num_classes)).any():
        raise FeError(f"one_hot: every element must be at least 0, and less than {num_classes}")
    return input.derive(classes[..., None] == np.arange(num_classes), shape, DataType.DT_INT64)


_REDUCTIONS: dict[str, np.ufunc] = {"add": np.add, "multiply": np.multiply}


def _scattered(
    call: str, input: Tensor, dim: int, index: Tensor, src: Any, reduce: str | None
) -> Tensor:
    if reduce is not None and reduce not in _REDUCTIONS:
        raise FeError(f"{call}: reduce is {reduce!r}, but must be 'add', 'multiply' or None")
    if is_number(src):
        places = _coordinates(call, input, dim, index)
        values = number_as(src, input.dtype)
    else:
        for name, tensor in (("input", input), ("index", index), ("src", src)):
            require_tensor(call, name, tensor)
        accepted.check_same(call, input.dtype, src.dtype)
        if len(src.nominal) != len(index.nominal) or not shapes.fits(index.nominal, src.nominal):
            raise FeError(
                f"{call}: src {list(src.nominal)} does not cover index {list(index.nominal)}"
            )
        places = _coordinates(call, input, dim, index, src)
        values = src.values(places[0].shape)
    result = input.widened().copy()
    if reduce is None:
        result[places] = values
    else:
        with np.errstate(all="ignore"):
            _REDUCTIONS[reduce].at(result, places, values.astype(result.dtype))
    return input.derive(result, input.nominal)


def scatter(
    input: Tensor, dim: int, index: Tensor, src: Operand, *, reduce: str | None = None
) -> Tensor:
    """As `torch.scatter`: a copy of `input` with `src`, a tensor or a number, put at `index`."""
    return _scattered("scatter", input, dim, index, src, reduce)


def scatter_(
    input: Tensor, dim: int, index: Tensor, src: Operand, *, reduce: str | None = None
) -> Tensor:
    windows.move(input, _scattered("scatter_", input, dim, index, src, reduce))
    return input


def scatter_update(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """Writes rows of `src` into a cache of [slots, d] or [blocks, slots, 1, d], in place."""
    call = "scatter_update"
    accepted.check_input(call, "input", input)
    _check_index(call, index, "INT16 INT32 INT64")
    is_paged = len(input.nominal) == 4 and input.nominal[2] == 1
    if dim != -2 or len(index.nominal) != 2 or not (is_paged or len(input.nominal) == 2):
        raise FeError(
            f"{call}: dim must be -2, index [b, s], and input [slots, d] or [blocks, slots, 1, d]"
        )
    leading = index.nominal if is_paged else (math.prod(index.nominal),)
    _check_source(call, "src", src, input, leading + input.nominal[len(leading) :])
    require_writable(call, input)
    slots = input.nominal[: len(leading)]
    sources: Array = np.argwhere(np.ones(index.valid, bool))
    if not is_paged:
        sources = sources @ [[index.nominal[1]], [1]]
    present = (sources < src.valid[: len(leading)]).all(axis=1)
    targets = _within(call, index.widened().ravel()[present], 0, math.prod(slots))
    rows = src.values()
    for source, target in zip(sources[present], targets, strict=True):
        _put(input, np.unravel_index(target, slots), rows[tuple(source)])
    return input


def _put(input: Tensor, place: Iterable[Any], block: Array, accumulate: bool = False) -> None:
    """Writes what lies under some leading indices, touching nothing else."""
    leading = tuple(map(int, place))
    store = input.accumulate if accumulate else input.write
    store(leading + (0,) * block.ndim, block.reshape((1,) * len(leading) + block.shape))


def index_put_(
    input: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False
) -> None:
    """`input[indices] = values`, or `+=`, where `indices` are vectors for the leading axes."""
    call = "index_put_"
    accepted.check_input(call, "input", input)
    if accumulate:
        accepted.check_among(call, "input", input.dtype, "FP32 FP16 BF16 INT32 INT16 INT8")
    for index in indices:
        _check_index(call, index, "INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64")
    lengths = {index.nominal for index in indices}
    if len(lengths) != 1 or len(indices[0].nominal) != 1 or len(indices) > len(input.nominal):
        raise FeError(f"{call}: indices must be 1 to {len(input.nominal)} vectors of one length")
    _check_source(call, "values", values, input, lengths.pop() + input.nominal[len(indices) :])
    require_writable(call, input)
    count = min(tensor.valid[0] for tensor in (values, *indices))
    columns = [
        _within(call, index.widened((count,)), axis, input.valid[axis])
        for axis, index in enumerate(indices)
    ]
    blocks = values.widened() if accumulate else values.values()
    for block, *place in zip(blocks[:count], *columns, strict=True):
        _put(input, place, block, accumulate)


def _add_at(
    call: str, input: Tensor, dim: int, index: Tensor, source: Tensor, alpha: float
) -> Tensor:
    accepted.check_input(call, "input", input)
    _check_index(call, index)
    axis = shapes.axis(call, "dim", dim, input.nominal)
    if len(index.nominal) != 1:
        raise FeError(f"{call}: index {list(index.nominal)} must be a vector")
    _check_source(
        call, "source", source, input, shapes.replaced(input.nominal, axis, index.nominal[0])
    )
    require_writable(call, input)
    count = min(index.valid[0], source.valid[axis])
    positions = _within(call, index.widened((count,)), axis, input.valid[axis])
    valid = shapes.replaced(tuple(map(min, source.valid, input.valid)), axis, count)
    with np.errstate(all="ignore"):
        terms = source.widened(valid) * number_beside(alpha, input.dtype)
    origin = (0,) * len(valid)
    for turn, position in enumerate(positions.tolist()):
        input.accumulate(shapes.replaced(origin, axis, position), terms.take([turn], axis))
    return input


def index_add_(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1
) -> Tensor:
    """As `torch.Tensor.index_add_`."""
    return _add_at("index_add_", input, dim, index, source, alpha)


def index_add(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1
) -> Tensor:
    """Changes `input` too, as the vendor's source does, though its page says otherwise."""
    return _add_at("index_add", input, dim, index, source, alpha)


def index_add__ub(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1
) -> Tensor:
    """`index_add_`, which a device does in its on-chip buffer."""
    return _add_at("index_add__ub", input, dim, index, source, alpha)


def index_add_ub(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1
) -> Tensor:
    """Leaves `input` as it is."""
    return _add_at("index_add_ub", clone(input), dim, index, source, alpha)

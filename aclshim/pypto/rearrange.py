"""Operations that move elements without computing on them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from aclshim.pypto import shapes
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.elementwise import Operand, number_as
from aclshim.pypto.error import FeError
from aclshim.pypto.shapes import Shape, Sizes
from aclshim.pypto.tile import Tile, require_tensor

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor


def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    require_tensor("transpose", "input", input)
    first = shapes.axis("transpose", "dim0", dim0, input.nominal)
    second = shapes.axis("transpose", "dim1", dim1, input.nominal)
    shape = list(input.nominal)
    shape[first], shape[second] = shape[second], shape[first]
    return input.derive(input.values().swapaxes(first, second), tuple(shape))


def _resolved(shape: Sizes, old: Shape) -> Shape:
    """A shape with as many elements as `old`, its -1 filled in."""
    given = shapes.integers("reshape", "shape", shape)
    new = given
    if given.count(-1) == 1 and 0 not in given:
        new = shapes.replaced(given, given.index(-1), math.prod(old) // abs(math.prod(given)))
    if math.prod(shapes.sizes("reshape", "shape", new)) != math.prod(old):
        raise FeError(f"reshape: {list(old)} and {list(given)} differ in their number of elements")
    return new


def _valid_after_reshape(input: Tensor, shape: Shape) -> Shape:
    """The corner of `shape` that the input's valid elements land in."""
    if input.valid == input.nominal:
        return shape
    if 0 in input.valid:
        return (0, *shape[1:])
    # The last valid element is the far end of the corner, if they form one.
    last = np.ravel_multi_index([size - 1 for size in input.valid], input.nominal)
    valid = tuple(int(index) + 1 for index in np.unravel_index(last, shape))
    if math.prod(valid) != math.prod(input.valid) or not np.array_equal(
        _flat_positions(valid, shape), _flat_positions(input.valid, input.nominal)
    ):
        raise FeError(
            f"reshape: the valid part {list(input.valid)} of {list(input.nominal)} "
            f"is not a leading corner of {list(shape)}"
        )
    return valid


def _flat_positions(valid: Shape, shape: Shape) -> Array:
    return np.ravel(np.ravel_multi_index(np.indices(valid, sparse=True), shape))


def reshape(
    input: Tensor, shape: Sizes, *, valid_shape: Sizes | None = None, inplace: bool = False
) -> Tensor:
    """The same elements in another shape. With `inplace`, a wholly valid input is not copied."""
    require_tensor("reshape", "input", input)
    new = _resolved(shape, input.nominal)
    if valid_shape is None:
        valid = _valid_after_reshape(input, new)
    else:
        valid = shapes.valid_sizes("reshape", valid_shape, new)
    if inplace and input.valid == input.nominal and valid == new:
        return input.over(input.allocated().reshaped(new), input.dtype)
    if valid_shape is None:
        return input.derive(input.values().reshape(valid), new)
    return input.derive(input.values(input.nominal).reshape(new)[shapes.corner(valid)], new)


def concat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Joins the valid parts, leaving no padding between them."""
    if not isinstance(tensors, Sequence):
        raise TypeError(f"concat: tensors must be a list, not {type(tensors).__name__}")
    if not tensors:
        raise FeError("concat: the list of tensors is empty")
    for tensor in tensors:
        require_tensor("concat", "each of tensors", tensor)
    first = tensors[0]
    axis = shapes.axis("concat", "dim", dim, first.nominal)
    for tensor in tensors:
        if tensor.dtype is not first.dtype:
            raise FeError(f"concat: cannot join {first.dtype.name} and {tensor.dtype.name}")
        same_rank = len(tensor.nominal) == len(first.nominal)
        if (
            not same_rank
            or shapes.replaced(tensor.nominal, axis, first.nominal[axis]) != first.nominal
        ):
            raise FeError(
                f"concat: {list(first.nominal)} and {list(tensor.nominal)} "
                f"may differ only on axis {axis}"
            )
    shape = shapes.replaced(first.nominal, axis, sum(tensor.nominal[axis] for tensor in tensors))
    shapes.check_count("concat", "the result", shape)
    # A tile that adds nothing along the axis has no say in the other axes.
    present = [tensor for tensor in tensors if tensor.valid[axis]] or [first]
    shared = tuple(min(sizes) for sizes in zip(*(tensor.valid for tensor in present), strict=True))
    parts = [tensor.values(shapes.replaced(shared, axis, tensor.valid[axis])) for tensor in present]
    return first.derive(np.concatenate(parts, axis), shape)


def _coordinates(
    call: str, input: Tensor, dim: int, index: Tensor, source: Tensor | None = None
) -> tuple[Array, ...]:
    """For each element of `index` that is valid in every operand, the place it names in `input`."""
    require_tensor(call, "input", input)
    require_tensor(call, "index", index)
    axis = shapes.axis(call, "dim", dim, input.nominal)
    if index.dtype not in (DataType.DT_INT32, DataType.DT_INT64):
        raise FeError(f"{call}: index is {index.dtype.name}, but must be DT_INT32 or DT_INT64")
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
    positions = index.widened(valid)
    stray = positions[(positions < 0) | (positions >= input.valid[axis])]
    if stray.size:
        raise FeError(
            f"{call}: index holds {stray[0]}, but axis {axis} of input "
            f"has {input.valid[axis]} valid elements"
        )
    grid = np.indices(valid, sparse=True)
    return tuple(np.broadcast_arrays(*grid[:axis], positions, *grid[axis + 1 :]))


def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """As `torch.gather`."""
    places = _coordinates("gather", input, dim, index)
    return input.derive(input.values()[places], index.nominal)


def scatter(input: Tensor, dim: int, index: Tensor, src: Operand) -> Tensor:
    """As `torch.scatter`: a copy of `input` with `src`, a tensor or a number, put at `index`."""
    if not isinstance(src, Tile):
        places = _coordinates("scatter", input, dim, index)
        values = number_as(src, input.dtype)
    else:
        for name, tensor in (("input", input), ("index", index), ("src", src)):
            require_tensor("scatter", name, tensor)
        if src.dtype is not input.dtype:
            raise FeError(f"scatter: src is {src.dtype.name}, but input is {input.dtype.name}")
        if len(src.nominal) != len(index.nominal) or not shapes.fits(index.nominal, src.nominal):
            raise FeError(
                f"scatter: src {list(src.nominal)} does not cover index {list(index.nominal)}"
            )
        places = _coordinates("scatter", input, dim, index, src)
        values = src.values(places[0].shape)
    result = input.derive(input.values(), input.nominal)
    result.allocated().array[places] = values
    return result

"""Operations that move elements without computing on them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from aclshim.pypto import accepted, dtypes, shapes, windows
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.error import FeError
from aclshim.pypto.scalars import Computed
from aclshim.pypto.shapes import Shape, Sizes
from aclshim.pypto.tile import require_tensor

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor

__all__ = [
    "clone",
    "concat",
    "expand_clone",
    "gathermask",
    "pack",
    "permute",
    "reshape",
    "transpose",
    "unpack",
    "unsqueeze",
]


_SWAPS = {4: [(0, 2), (1, 2), (1, 3), (2, 3)], 5: [(3, 4)]}  # By rank; lower ranks take any


def clone(input: Tensor) -> Tensor:
    require_tensor("clone", "input", input)
    return input.derive(input.values(), input.nominal)


def permute(input_tensor: Tensor, dims: Sizes) -> Tensor:
    accepted.check_input("permute", "input", input_tensor)
    shape = input_tensor.nominal
    order = [
        shapes.axis("permute", "an axis", dim, shape)
        for dim in shapes.integers("permute", "dims", dims)
    ]
    if sorted(order) != list(range(len(shape))):
        raise FeError(f"permute: dims {order} must name each axis of {list(shape)} once")
    return input_tensor.derive(
        input_tensor.values().transpose(order), tuple(shape[axis] for axis in order)
    )


def unsqueeze(input: Tensor, dim: int) -> Tensor:
    require_tensor("unsqueeze", "input", input)
    axis = shapes.axis("unsqueeze", "dim", dim, (*input.nominal, 1))
    return input.derive(
        np.expand_dims(input.values(), axis), (*input.nominal[:axis], 1, *input.nominal[axis:])
    )


def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    accepted.check_input("transpose", "input", input)
    first = shapes.axis("transpose", "dim0", dim0, input.nominal)
    second = shapes.axis("transpose", "dim1", dim1, input.nominal)
    pair = (min(first, second), max(first, second))
    pairs = _SWAPS.get(len(input.nominal), [pair])
    if pair not in pairs and first != second and {input.nominal[axis] for axis in pair} != {1}:
        raise FeError(
            f"transpose: of {list(input.nominal)} a 910B swaps only the axes {pairs}; use permute"
        )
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


def _valid_after_reshape(input: Tensor, shape: Shape) -> Shape | None:
    """The corner of `shape` that the input's valid elements land in, if they form one."""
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
        return None
    return valid


def _flat_positions(valid: Shape, shape: Shape) -> Array:
    return np.ravel(np.ravel_multi_index(np.indices(valid, sparse=True), shape))


def reshape(
    input: Tensor, shape: Sizes, *, valid_shape: Sizes | None = None, inplace: bool = False
) -> Tensor:
    """The same elements in another shape. With `inplace`, a wholly valid input is not copied."""
    require_tensor("reshape", "input", input)
    if (
        not inplace
        and isinstance(shape, Sequence)
        and any(isinstance(size, Computed) for size in shape)
    ):
        raise FeError("reshape: a shape that is known only at run time needs inplace=True")
    return _reshaped(input, _resolved(shape, input.nominal), valid_shape, inplace).formatted_as(
        input
    )


def _reshaped(input: Tensor, new: Shape, valid_shape: Sizes | None, inplace: bool) -> Tensor:
    if valid_shape is None:
        valid = _valid_after_reshape(input, new)
    else:
        valid = shapes.valid_sizes("reshape", valid_shape, new)
    if valid is None:
        # A device then counts the padding as data. NaN shows whether any of it reaches a result.
        values = np.full_like(
            input.values(input.nominal), np.nan if dtypes.is_float(input.dtype) else 0
        )
        values[shapes.corner(input.valid)] = input.values()
        return input.derive(values.reshape(new), new)
    if inplace and input.valid == input.nominal and valid == new:
        return input.over(input.allocated().reshaped(new), input.dtype)
    if valid_shape is None:
        return input.derive(input.values().reshape(valid), new)
    return input.derive(input.values(input.nominal).reshape(new)[shapes.corner(valid)], new)


def concat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Joins the valid parts, leaving no padding between them."""
    if not isinstance(tensors, Sequence):
        raise TypeError(f"concat: tensors must be a list, not {type(tensors).__name__}")
    if not 1 <= len(tensors) <= 128:
        raise FeError(f"concat: takes 1 to 128 tensors, not {len(tensors)}")
    for tensor in tensors:
        accepted.check_input("concat", "each of tensors", tensor)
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


def expand_clone(input: Tensor, shape: Sizes, *, valid_shape: Sizes | None = None) -> Tensor:
    """Repeats the input along its axes of size 1."""
    call = "expand_clone"
    accepted.check_input(call, "input", input)
    new = shapes.sizes(call, "shape", shape, len(input.nominal))
    stretched, valid = shapes.broadcast(call, [(input.nominal, input.valid), (new, new)])
    if stretched != new:
        raise FeError(f"{call}: {list(input.nominal)} cannot shrink to {list(new)}")
    if valid_shape:
        valid = shapes.valid_sizes(call, valid_shape, new)
    return input.derive(
        np.broadcast_to(input.values(tuple(map(min, input.nominal, valid))), valid), new
    )


def gathermask(self: Tensor, pattern_mode: int) -> Tensor:
    """Along the last axis: one element in two (1, 2), one in four (3 to 6), or all (7)."""
    accepted.check_input("gathermask", "input", self)
    patterns = [(first, step) for step in (2, 4, 1) for first in range(step)]
    if not 1 <= pattern_mode <= len(patterns):
        raise FeError(f"gathermask: pattern_mode is {pattern_mode}, but must be 1 to 7")
    first, step = patterns[pattern_mode - 1]
    *outer, length = self.nominal
    if length % step:
        raise FeError(
            f"gathermask: the last axis of {list(self.nominal)} must be a multiple of {step}"
        )
    return self.derive(self.values()[..., first::step], (*outer, length // step))


def pack(input: Tensor) -> Tensor:
    """The bytes of the valid elements, as a UINT8 vector."""
    accepted.check_input("pack", "input", input)
    flat = input.derive(input.values().ravel(), (math.prod(input.nominal),))
    return windows.view(flat, dtype=DataType.DT_UINT8)


def unpack(input: Tensor, dtype: DataType) -> Tensor:
    """A UINT8 vector read as `dtype`."""
    accepted.check_input("unpack", "input", input)
    accepted.check_dtype("pack", dtypes.require_dtype("unpack", "dtype", dtype))
    return windows.view(input, dtype=dtype)

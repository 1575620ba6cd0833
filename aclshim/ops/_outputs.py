"""Rules for the shapes and dtypes of omitted outputs.

A rule takes an operator's arguments in C order, less the outputs, and gives a shape and a dtype for
each output. It checks nothing: the library does.
"""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from aclshim._layout import Shape, ShapeLike, as_axis, as_integers
from aclshim.ops._promotion import dtype_of, floating, promote, promote_scalar

Outputs: TypeAlias = list[tuple[Shape, Any]]
Rule: TypeAlias = Callable[..., Outputs]
Adjust: TypeAlias = Callable[[str], str]


def same(dtype: str) -> str:
    return dtype


def boolean(dtype: str) -> str:
    return "bool"


def _is_tensor(value: object) -> bool:
    return hasattr(type(value), "_operand_shape")


def _broadcast_pair(first: Shape, second: Shape) -> Shape:
    if first == second:
        return first
    short, long = sorted((first, second), key=len)
    padded = (1,) * (len(long) - len(short)) + short
    return tuple(b if a == 1 else a for a, b in zip(padded, long, strict=True))


def _broadcast(values: Iterable[Any]) -> Shape:
    return functools.reduce(_broadcast_pair, [v._operand_shape for v in values if _is_tensor(v)])


def result_type(values: Sequence[Any]) -> str:
    tensors = [dtype_of(value) for value in values if _is_tensor(value)]
    scalars = [dtype_of(value) for value in values if not _is_tensor(value) and value is not None]
    return functools.reduce(promote_scalar, scalars, functools.reduce(promote, tensors))


def _replaced(shape: Shape, dim: int, *sizes: int) -> Shape:
    if not shape:
        return ()
    axis = as_axis(dim, len(shape))
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def _reduced(shape: Shape, dims: ShapeLike | None, keep: bool) -> Shape:
    """No dims means all of them."""
    chosen = () if dims is None else as_integers(dims)
    axes = {as_axis(dim, max(len(shape), 1)) for dim in chosen} or range(len(shape))
    if keep:
        return tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


def _chosen(dtype: Any, x: Any, adjust: Adjust) -> Any:
    return adjust(dtype_of(x)) if dtype is ... else dtype


# Element by element


def like(adjust: Adjust = same) -> Rule:
    return lambda x, *_: [(x.shape, adjust(dtype_of(x)))]


def pointwise(operands: int = 2, adjust: Adjust = same) -> Rule:
    return lambda *given: [(_broadcast(given[:operands]), adjust(result_type(given[:operands])))]


def divide_rounding(x: Any, other: Any, mode: int) -> Outputs:
    return pointwise(2, same if mode else floating)(x, other)


def where(condition: Any, x: Any, other: Any) -> Outputs:
    return [(_broadcast((condition, x, other)), result_type((x, other)))]


def cast(x: Any, dtype: Any) -> Outputs:
    return [(x.shape, dtype)]


def halved(x: Any, dim: int) -> Outputs:
    return [(_replaced(x.shape, dim, x.shape[dim] // 2), x.dtype)]


# Reductions, scans and sorting


def reduction(adjust: Adjust = same) -> Rule:
    def rule(x: Any, dims: ShapeLike | None, keep: bool, dtype: Any = ...) -> Outputs:
        return [(_reduced(x.shape, dims, keep), _chosen(dtype, x, adjust))]

    return rule


def total(adjust: Adjust = same) -> Rule:
    return lambda x, dtype=...: [((), _chosen(dtype, x, adjust))]


def scan(adjust: Adjust) -> Rule:
    return lambda x, dim, dtype: [(x.shape, _chosen(dtype, x, adjust))]


def spread(x: Any, dims: ShapeLike | None, correction: object, keep: bool) -> Outputs:
    return [(_reduced(x.shape, dims, keep), x.dtype)]


def extreme_and_index(x: Any, dim: int, keep: bool) -> Outputs:
    shape = _reduced(x.shape, dim, keep)
    return [(shape, x.dtype), (shape, "int64")]


def topk(x: Any, k: int, dim: int, *_: object) -> Outputs:
    shape = _replaced(x.shape, dim, k)
    return [(shape, x.dtype), (shape, "int64")]


def sort(x: Any, *_: object) -> Outputs:
    return [(x.shape, x.dtype), (x.shape, "int64")]


# Moving data


def cat(tensors: Sequence[Any], dim: int) -> Outputs:
    shapes = [tensor.shape for tensor in tensors if tensor.shape != (0,)]
    shape = _replaced(shapes[0], dim, sum(shape[dim] for shape in shapes)) if shapes else (0,)
    return [(shape, result_type(tensors))]


def stack(tensors: Sequence[Any], dim: int) -> Outputs:
    shape = tensors[0].shape
    axis = as_axis(dim, len(shape) + 1)
    return [((*shape[:axis], len(tensors), *shape[axis:]), result_type(tensors))]


def permute(x: Any, dims: ShapeLike) -> Outputs:
    return [(tuple(x.shape[dim] for dim in as_integers(dims)), x.dtype)]


def repeat(x: Any, repeats: ShapeLike) -> Outputs:
    times = as_integers(repeats)
    shape = (1,) * (len(times) - x.ndim) + x.shape
    return [(tuple(map(math.prod, zip(shape, times, strict=True))), x.dtype)]


def index_select(x: Any, dim: int, index: Any) -> Outputs:
    return [(_replaced(x.shape, dim, index.size), x.dtype)]


def take_along(x: Any, dim: int, index: Any) -> Outputs:
    return [(_replaced(x.shape, dim, *index.shape), x.dtype)]


def gather(x: Any, dim: int, index: Any) -> Outputs:
    return [(index.shape, x.dtype)]


def embedding(weight: Any, indices: Any) -> Outputs:
    return [(indices.shape + weight.shape[1:], weight.dtype)]


def nonzero(x: Any) -> Outputs:
    """The worst case. Running the operator shrinks it, as it does the next."""
    return [((x.size, x.ndim), "int64")]


def masked_select(x: Any, mask: Any) -> Outputs:
    return [((math.prod(_broadcast((x, mask))),), x.dtype)]


def arange(start: Any, end: Any, step: Any) -> Outputs:
    dtype = functools.reduce(promote, map(dtype_of, (start, end, step)))
    return [((max(math.ceil((end - start) / step), 0),), dtype)]


# Matrix products and layers


def matmul(left: Any, right: Any, *_: object) -> Outputs:
    ours, theirs = left._operand_shape, right._operand_shape
    columns = theirs[-1:] if len(theirs) > 1 else ()
    shape = _broadcast_pair(ours[:-2], theirs[:-2]) + ours[-2:-1] + columns
    return [(shape, result_type((left, right)))]


def biased_matmul(bias: Any, left: Any, right: Any, *_: object) -> Outputs:
    return matmul(left, right)


def _per_row(shape: Shape, normalised: int) -> Shape:
    return shape[: len(shape) - normalised] + (1,) * normalised


def rms_norm(x: Any, gamma: Any, *_: object) -> Outputs:
    return [(x.shape, x.dtype), (_per_row(x.shape, gamma.ndim), "float32")]


def layer_norm(x: Any, normalised: ShapeLike, *_: object) -> Outputs:
    statistic = (_per_row(x.shape, len(as_integers(normalised))), x.dtype)
    return [(x.shape, x.dtype), statistic, statistic]


def convolution(
    x: Any,
    weight: Any,
    bias: Any,
    stride: ShapeLike,
    padding: ShapeLike,
    dilation: ShapeLike,
    transposed: bool,
    output_padding: ShapeLike,
    groups: int,
    *_: object,
) -> Outputs:
    """Channels first. Padding is one number an axis, or one for each of its ends."""
    rank = x.ndim - 2

    def on_axis(given: ShapeLike, axis: int) -> int:
        values = as_integers(given)
        return values[axis if len(values) > 1 else 0]

    pads = as_integers(padding)
    sizes = []
    for axis, (size, kernel) in enumerate(zip(x.shape[2:], weight.shape[2:], strict=True)):
        ends = pads[2 * axis : 2 * axis + 2] if len(pads) == 2 * rank else [on_axis(pads, axis)] * 2
        reach = on_axis(dilation, axis) * (kernel - 1) + 1 - sum(ends)
        if transposed:
            sizes.append((size - 1) * on_axis(stride, axis) + reach + on_axis(output_padding, axis))
        else:
            sizes.append((size - reach) // on_axis(stride, axis) + 1)
    channels = weight.shape[1] * groups if transposed else weight.shape[0]
    return [((x.shape[0], channels, *sizes), x.dtype)]

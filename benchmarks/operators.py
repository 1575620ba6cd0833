"""Common elementwise operators, reductions and pools outside the basket, beside PyTorch."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F

from aclshim import ops
from benchmarks.harness import Result
from benchmarks.peer import against_torch, both, pair

SIDE = 2048


def floats() -> Iterator[Result]:
    (x, a), (y, b), (out, c) = (pair(SIDE, SIDE) for _ in range(3))
    base, positive = both(a.abs())
    mask, chosen = both(a < 0)
    row, bias = pair(SIDE)
    aten = torch.ops.aten
    lines = {
        "add a row": (lambda: ops.add(x, row, 1, out), lambda: torch.add(a, bias, out=c)),
        "multiply by a scalar": (lambda: ops.muls(x, 3.0, out), lambda: torch.mul(a, 3, out=c)),
        "GELU": (lambda: ops.gelu(x, out), lambda: aten.gelu.out(a, out=c)),
        "tanh": (lambda: ops.tanh(x, out), lambda: torch.tanh(a, out=c)),
        "sigmoid": (lambda: ops.sigmoid(x, out), lambda: torch.sigmoid(a, out=c)),
        "rsqrt": (lambda: ops.rsqrt(base, out), lambda: torch.rsqrt(positive, out=c)),
        "square by pow": (
            lambda: ops.pow_tensor_scalar(x, 2.0, out),
            lambda: torch.pow(a, 2, out=c),
        ),
        "cube by pow": (lambda: ops.pow_tensor_scalar(x, 3.0, out), lambda: torch.pow(a, 3, out=c)),
        "pow": (lambda: ops.pow_tensor_tensor(base, y, out), lambda: torch.pow(positive, b, out=c)),
        "clamp": (lambda: ops.clamp(x, -0.5, 0.5, out), lambda: torch.clamp(a, -0.5, 0.5, out=c)),
        "less": (lambda: ops.lt_tensor(x, y, mask), lambda: torch.lt(a, b, out=chosen)),
        "where": (lambda: ops.s_where(mask, x, y, out), lambda: torch.where(chosen, a, b, out=c)),
    }
    for name, (launch, peer) in lines.items():
        yield against_torch(name, launch, peer)


def integers(dtype: torch.dtype) -> Iterator[Result]:
    (x, a), (y, b), (out, c) = (
        both(torch.randint(99, (SIDE, SIDE), dtype=dtype)) for _ in range(3)
    )
    mask, chosen = both(a < b)
    name = str(dtype).removeprefix("torch.")
    yield against_torch(
        f"add, {name}", lambda: ops.add(x, y, 1, out), lambda: torch.add(a, b, out=c)
    )
    yield against_torch(
        f"less, {name}", lambda: ops.lt_tensor(x, y, mask), lambda: torch.lt(a, b, out=chosen)
    )


def reductions() -> Iterator[Result]:
    x, a = pair(SIDE, SIDE)
    out, c = pair(SIDE)
    places = ops.arg_max(x, 1)
    lines = {
        "sum along axis 0": (
            lambda: ops.reduce_sum(x, [0], out=out),
            lambda: torch.sum(a, 0, out=c),
        ),
        "sum along axis 1": (
            lambda: ops.reduce_sum(x, [1], out=out),
            lambda: torch.sum(a, 1, out=c),
        ),
        "amax": (lambda: ops.amax(x, [1], False, out), lambda: torch.amax(a, 1, out=c)),
        "argmax": (lambda: ops.arg_max(x, 1, False, places), lambda: a.argmax(1)),
    }
    for name, (launch, peer) in lines.items():
        yield against_torch(name, launch, peer)


def max_pool() -> Result:
    x, a = pair(8, 64, 112, 112)
    window = [3, 3], [2, 2], [1, 1], [1, 1], False
    values, found = F.max_pool2d_with_indices(a, *window)
    (out, _), (places, _) = both(values), both(found.int())
    return against_torch(
        "max pool",
        lambda: ops.max_pool2d_with_indices(x, *window, out, places),
        lambda: F.max_pool2d_with_indices(a, *window),
    )


def mean_squared_error(rows: int) -> Result:
    """It needs a temporary the size of its input."""
    x, a = pair(rows, SIDE)
    out = ops.reduce_sum(x)
    name = f"mean squared error of {rows} rows"
    return against_torch(name, lambda: ops.mse_loss(x, x, 1, out), lambda: F.mse_loss(a, a))


def measure() -> Iterator[Result]:
    yield from floats()
    yield from integers(torch.int32)
    yield from integers(torch.int64)
    yield from reductions()
    yield max_pool()
    yield mean_squared_error(SIDE)
    yield mean_squared_error(5 * SIDE)

"""Matrix products and convolutions, beside PyTorch on the same cores."""

from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F

import aclshim
from aclshim import ops
from benchmarks.harness import Result, compare
from benchmarks.peer import against_torch, finished, upload


def product(m: int, k: int, n: int, dtype: torch.dtype = torch.float32) -> Result:
    """As a linear layer has it: the weight is stored [n, k]."""
    x, weight = torch.randn(m, k).to(dtype), torch.randn(n, k).to(dtype)
    out = x @ weight.T
    a, b, c = upload(x), upload(weight).T, upload(out)
    return against_torch(
        f"matmul {m}x{k} by a transposed {n}x{k}, {str(dtype).removeprefix('torch.')}",
        lambda: ops.matmul(a, b, c, 0),
        lambda: torch.matmul(x, weight.T, out=out),
    )


def convolution(batch: int, channels: int, size: int, groups: int = 1) -> Iterator[Result]:
    x = torch.randn(batch, channels, size, size)
    weight = torch.randn(channels, channels // groups, 3, 3)
    bias = torch.randn(channels)
    image, kernel, shift, features = upload(x), upload(weight), upload(bias), upload(x)
    grads = (upload(x), upload(weight), upload(bias))
    settings = ([1, 1], [1, 1], [1, 1], False, [0, 0], groups)
    name = f"3x3 convolution of {list(x.shape)} in {groups} groups"
    yield against_torch(
        name,
        lambda: ops.convolution(image, kernel, shift, *settings, features, 0),
        lambda: F.conv2d(x, weight, bias, padding=1, groups=groups),
    )
    rest = ([channels], *settings, [True] * 3)
    yield against_torch(
        f"{name}, backward",
        lambda: ops.convolution_backward(features, image, kernel, *rest, 0, *grads),
        lambda: torch.ops.aten.convolution_backward(x, x, weight, *rest),
        at_most=None,
    )


def quantised_product(m: int, k: int, n: int) -> Result:
    """int8 in groups of 32, as llama.cpp has Q8_0, beside the same product in float32."""
    x, weight = torch.randn(m, k), torch.randint(-127, 128, (n, k), dtype=torch.int8)
    widened = weight.float()
    a, b = upload(x.half()), upload(weight).T
    scales, c = upload(torch.rand(n, k // 32).half()).T, aclshim.empty((m, n), np.float16)
    return compare(
        f"matmul {m}x{k} by a transposed {n}x{k}, int8",
        finished(
            lambda: ops.weight_quant_batch_matmul_v2(a, b, scales, None, None, None, None, 32, c)
        ),
        lambda: x @ widened.T,
        "torch float32",
    )


def measure() -> Iterator[Result]:
    yield from convolution(8, 64, 56)
    yield from convolution(8, 256, 14)
    yield from convolution(8, 64, 56, groups=64)
    for rows in (1, 8, 128):
        yield product(rows, 576, 1536)
    yield product(1, 576, 49152)
    yield product(1, 576, 49152, torch.float16)
    yield quantised_product(1, 576, 49152)
    yield quantised_product(128, 576, 1536)

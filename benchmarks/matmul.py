"""Matrix products and convolutions, beside PyTorch on the same cores."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
import torch.nn.functional as F

import aclshim
from aclshim import ops
from benchmarks.harness import Result, compare


def upload(value: torch.Tensor) -> aclshim.Tensor:
    return aclshim.tensor(value.numpy())


def finished(launch: Callable[[], object]) -> Callable[[], None]:
    def work() -> None:
        launch()
        aclshim.synchronize()

    return work


def product(m: int, k: int, n: int, dtype: torch.dtype = torch.float32) -> Result:
    """As a linear layer has it: the weight is stored [n, k]."""
    x, weight = torch.randn(m, k).to(dtype), torch.randn(n, k).to(dtype)
    out = x @ weight.T
    a, b, c = upload(x), upload(weight).T, upload(out)
    return compare(
        f"matmul {m}x{k} by a transposed {n}x{k}, {str(dtype).removeprefix('torch.')}",
        finished(lambda: ops.matmul(a, b, c, 0)),
        lambda: torch.matmul(x, weight.T, out=out),
        "torch",
        at_most=2,
    )


def basket_product() -> Result:
    x, y, out = (torch.randn(1024, 1024) for _ in range(3))
    a, b, c = upload(x), upload(y), upload(out)
    ours = finished(lambda: ops.matmul(a, b, c, 0))
    return compare("matmul 1024 cubed", ours, lambda: torch.mm(x, y, out=out), "torch", at_most=2)


def basket_vector_product() -> Result:
    matrix, vector = torch.randn(2048, 2048).half(), torch.randn(2048).half()
    out = matrix @ vector
    a, b, c = upload(matrix), upload(vector), upload(out)
    return compare(
        "matrix-vector product, float16",
        finished(lambda: ops.mv(a, b, c, 0)),
        lambda: torch.mv(matrix, vector, out=out),
        "torch",
        at_most=2,
    )


def convolution(batch: int, channels: int, size: int, groups: int = 1) -> Iterator[Result]:
    x = torch.randn(batch, channels, size, size)
    weight = torch.randn(channels, channels // groups, 3, 3)
    bias = torch.randn(channels)
    image, kernel, shift, features = upload(x), upload(weight), upload(bias), upload(x)
    grads = (upload(x), upload(weight), upload(bias))
    settings = ([1, 1], [1, 1], [1, 1], False, [0, 0], groups)
    name = f"3x3 convolution of {list(x.shape)} in {groups} groups"
    yield compare(
        name,
        finished(lambda: ops.convolution(image, kernel, shift, *settings, features, 0)),
        lambda: F.conv2d(x, weight, bias, padding=1, groups=groups),
        "torch",
        at_most=2,
    )
    rest = ([channels], *settings, [True] * 3)
    yield compare(
        f"{name}, backward",
        finished(lambda: ops.convolution_backward(features, image, kernel, *rest, 0, *grads)),
        lambda: torch.ops.aten.convolution_backward(x, x, weight, *rest),
        "torch",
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
    yield basket_product()
    yield basket_vector_product()
    yield from convolution(8, 64, 56)
    yield from convolution(8, 256, 14)
    yield from convolution(8, 64, 56, groups=64)
    for rows in (1, 8, 128):
        yield product(rows, 576, 1536)
    yield product(1, 576, 49152)
    yield product(1, 576, 49152, torch.float16)
    yield quantised_product(1, 576, 49152)
    yield quantised_product(128, 576, 1536)

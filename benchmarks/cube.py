"""Ascend C's cube core: a float16 product, with the checks on, against PyTorch's in float32."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

import aclshim
import aclshim.ascendc
from benchmarks.harness import Result, best_times, ratio

SAMPLES = Path(__file__).resolve().parent.parent / "samples" / "ascendc"
SIZE = 1024
CORES = 8

# Each cube core takes a band of rows, in the tiles that the vendor recommends.
MATMUL = f"""
#define ASCENDC_CUBE_ONLY
#include "lib/matmul_intf.h"
using namespace AscendC;

__global__ __cube__ void product(__gm__ half *a, __gm__ half *b, __gm__ float *c)
{{
    using Input = MatmulType<TPosition::GM, CubeFormat::ND, half>;
    using Result = MatmulType<TPosition::GM, CubeFormat::ND, float>;
    static constexpr auto tiling = GetMatmulApiTiling<Input, Input, Result, Result>(
        GetMMConfig<MatmulConfigMode::CONFIG_MDL>(
            MatmulShapeParams{{{SIZE // CORES}, {SIZE}, {SIZE}, 128, 256, 64}}));
    TPipe pipe;
    Matmul<Input, Input, Result, Result, tiling> mm;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm);
    GlobalTensor<half> left, right;
    GlobalTensor<float> result;
    const int64_t band = GetBlockIdx() * tiling.M * {SIZE};
    left.SetGlobalBuffer(a + band), right.SetGlobalBuffer(b), result.SetGlobalBuffer(c + band);
    mm.SetTensorA(left);
    mm.SetTensorB(right);
    mm.IterateAll(result);
}}
"""

Launch = Callable[[aclshim.Tensor, aclshim.Tensor, aclshim.Tensor], None]


def _product(name: str, launch: Launch, at_most: float) -> Result:
    values = np.random.default_rng(0).normal(size=(2, SIZE, SIZE)).astype("float16")
    a, b = map(aclshim.tensor, values)
    c = aclshim.empty((SIZE, SIZE), "float32")
    x, y = torch.tensor(values).float()
    z = torch.empty(SIZE, SIZE)

    def ours() -> None:
        launch(a, b, c)
        aclshim.synchronize()

    time, peer = best_times(ours, lambda: torch.mm(x, y, out=z), rounds=10)
    np.testing.assert_allclose(c.numpy(), z.numpy(), atol=1e-3)
    return ratio(f"{SIZE}-cubed fp16 product, {name}", time, peer, "torch", at_most=at_most)


def measure() -> Iterator[Result]:
    product = aclshim.ascendc.compile(MATMUL).product
    yield _product("Matmul", lambda a, b, c: product(a, b, c, blocks=CORES), at_most=2)
    tiled = aclshim.ascendc.compile(SAMPLES / "tiled_product.cpp").tiled_product
    yield _product(
        "Mmad in 128x256x64 tiles",
        lambda a, b, c: tiled(a, b, c, SIZE, SIZE, SIZE, blocks=CORES),
        at_most=5,
    )

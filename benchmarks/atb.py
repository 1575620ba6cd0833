"""A Llama decoder layer as an ATB graph against PyTorch, and what a graph's node costs."""

import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

import aclshim
from benchmarks.harness import Result, best_times, build_program, duration, ratio
from samples.atb_llama_layer.llama_layer import Layer, Sizes, make_weights, noise
from samples.atb_llama_layer.torch_layer import TorchLayer

SIZES = Sizes(heads=16, kv_heads=4, head=64, inner=2816)
PROMPT = 512


def best_torch_layer(x: torch.Tensor, first: int) -> tuple[TorchLayer, torch.dtype]:
    """The layer in whichever dtype PyTorch is fastest at here. A few rows tell."""
    weights = [torch.from_numpy(weight) for weight in make_weights(SIZES)]
    layers = {
        dtype: TorchLayer([w.to(dtype) for w in weights], SIZES.heads, SIZES.kv_heads, PROMPT + 1)
        for dtype in (torch.float32, torch.bfloat16, torch.float16)
    }
    trials = [partial(layer, x[:64].to(dtype), first) for dtype, layer in layers.items()]
    dtype = list(layers)[int(np.argmin(best_times(*trials, rounds=3)))]
    return layers[dtype], dtype


def measure_step(name: str, layer: Layer, positions: range) -> Result:
    """Ours includes Setup, since the lengths change at every step of a real run."""
    x = noise(7, (len(positions), SIZES.hidden))
    graph = layer.decode if positions.start else layer.prefill
    # PyTorch's arrays are on its device already, so ours are too. The lengths stay on the host.
    inputs = [
        aclshim.tensor(given) if isinstance(given, np.ndarray) else given
        for given in layer.inputs(x, [positions])
    ]
    y = aclshim.empty(x.shape, x.dtype)

    def ours() -> None:
        graph(*inputs, out=y)
        aclshim.synchronize()

    peer, dtype = best_torch_layer(torch.from_numpy(x), positions.start)
    times = best_times(ours, partial(peer, torch.from_numpy(x).to(dtype), positions.start))
    return ratio(name, times[0], times[1], f"torch {str(dtype).removeprefix('torch.')}", at_most=1)


def measure() -> Iterator[Result]:
    layer = Layer(SIZES, batch=1, longest=PROMPT + 1)
    with torch.inference_mode():
        prefill = measure_step("Llama layer, 512-token prefill", layer, range(PROMPT))
        decode = measure_step("Llama layer, decoding step", layer, range(PROMPT, PROMPT + 1))
    yield from (prefill, decode)

    with tempfile.TemporaryDirectory() as directory:
        source = Path(__file__).parent / "programs/atb_nodes.cpp"
        output = subprocess.check_output([build_program(source, Path(directory))])
    alone, node = map(float, output.split())
    detail = f"{duration(alone)} as an operation of its own"
    yield Result("a 16-element add as a graph's node", node * 1e6, "us", at_most=2, detail=detail)

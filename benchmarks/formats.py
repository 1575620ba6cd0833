"""ND to FRACTAL_NZ and back, against memcpy and PyTorch's permute-and-copy."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

import aclshim
from benchmarks.harness import Result, best_times, ratio

MATRICES = [
    ((4096, 4096), "float16"),
    ((4096, 4096), "int8"),
    ((4090, 4099), "float16"),
    ((4090, 4099), "int8"),
]


def torch_peers(values: torch.Tensor) -> tuple[Callable[[], object], Callable[[], object]]:
    """Packing and unpacking with no allocation. The ragged edge is left out, to PyTorch's gain."""
    width = 32 // values.element_size()
    whole = values[:, : values.shape[1] // width * width]
    panels = whole.unflatten(1, (-1, width)).transpose(0, 1)
    packed = panels.contiguous()
    return lambda: packed.copy_(panels), lambda: panels.copy_(packed)


def measure_matrix(shape: tuple[int, int], dtype: str) -> Iterator[Result]:
    values = np.random.default_rng(0).integers(-99, 99, shape).astype(dtype)
    copy = np.empty_like(values)
    plain = aclshim.tensor(values)
    packed = aclshim.to_nz(plain)

    def pack() -> None:
        aclshim.to_nz(plain, out=packed)
        aclshim.synchronize()

    def unpack() -> None:
        aclshim.to_nd(packed, out=plain)
        aclshim.synchronize()

    peers = torch_peers(torch.from_numpy(values.copy()))
    memcpy, *times = best_times(lambda: np.copyto(copy, values), pack, unpack, *peers)
    for direction, ours, peer in zip(("ND to NZ", "NZ to ND"), times[:2], times[2:], strict=True):
        name = f"{direction}, {shape[0]}x{shape[1]} {dtype}"
        yield ratio(name, ours, memcpy, "memcpy", at_most=1.0)
        yield ratio(name, ours, peer, "torch", at_most=0.333)


def measure() -> Iterator[Result]:
    for shape, dtype in MATRICES:
        yield from measure_matrix(shape, dtype)

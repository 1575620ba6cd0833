"""PyPTO: a view costs what its window does, whatever the size of the input."""

import functools
import tracemalloc
from collections.abc import Callable, Iterator

import numpy as np
import torch

import aclshim
from aclshim import pypto
from aclshim.pypto.dtypes import Array
from benchmarks.harness import Result, compare

KINDS: dict[str, Callable[[Array], object]] = {
    "NumPy": np.asarray,
    "PyTorch": torch.from_numpy,
    "aclshim": lambda array: aclshim.tensor(array),
}
TILE = 64


def _viewer(data: object, side: int) -> Callable[[], pypto.Tensor]:
    return functools.partial(pypto.view, pypto.from_torch(data), [side, side], [8, 8])


def _peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def measure() -> Iterator[Result]:
    small = np.ones((128, 128), np.float32)
    large = np.ones((4096, 4100), np.float32)
    for kind, make in KINDS.items():
        name = f"pypto.view {TILE}x{TILE} of 64 MiB, {kind}"
        of_large = _viewer(make(large), TILE)
        yield compare(name, of_large, _viewer(make(small), TILE), "of 64 KiB", at_most=1.5)
        window_bytes = TILE * TILE * large.itemsize
        yield Result(f"{name}: memory", _peak_bytes(of_large) / window_bytes, "x window", at_most=3)
    copy = large[8:1032, 8:1032].copy
    yield compare("pypto.view 1024x1024", _viewer(large, 1024), copy, "NumPy copy", at_most=1.5)

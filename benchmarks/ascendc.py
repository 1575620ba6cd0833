"""Ascend C: the sample add against PyTorch, the checks' cost, compile time and the cache."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from aclshim import compiler
from benchmarks.harness import Result, best_times, ratio

ADD = Path(__file__).resolve().parent.parent / "samples" / "ascendc" / "add.cpp"
ELEMENTS = 16 << 20
CORES = 8


def time_add() -> None:
    """Runs in a child, because the checks are switched when the library starts."""
    import numpy as np
    import torch

    import aclshim
    import aclshim.ascendc

    start = time.perf_counter()
    kernel = aclshim.ascendc.compile(ADD).add
    loading = time.perf_counter() - start

    values = np.random.default_rng(0).random(ELEMENTS, "float32").astype("float16")
    x, y, z = (aclshim.tensor(values) for _ in range(3))
    a, b, c = (torch.tensor(values) for _ in range(3))

    def ours() -> None:
        kernel(x, y, z, ELEMENTS, blocks=CORES)
        aclshim.synchronize()

    times = best_times(ours, lambda: torch.add(a, b, out=c), rounds=30)
    np.testing.assert_array_equal(z.numpy(), c.numpy())
    print(*times, loading)


def _in_child(checks: str, cache: str) -> list[float]:
    line = [sys.executable, "-c", "from benchmarks.ascendc import time_add; time_add()"]
    environment = os.environ | {"ACLSHIM_CHECK": checks, "ACLSHIM_CACHE": cache}
    return list(map(float, subprocess.check_output(line, env=environment).split()))


def _compile(text: str) -> None:
    line = compiler.command("c++", ["-std=c++17", "-O2", "-c", "-o", os.devnull, "-xc++", "-"])
    subprocess.run(line, input=text.encode(), check=True)


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as cache:
        unchecked, peer, _ = _in_child("0", cache)
        checked, _, loading = _in_child("1", cache)
    yield ratio("double-buffered add, 16M fp16, checks off", unchecked, peer, "torch", at_most=1.5)
    yield ratio("the same, checks on", checked, unchecked, "checks off", at_most=1.5)
    yield Result("loading a cached kernel", 1e3 * loading, "ms", at_most=50)

    header, empty = best_times(
        lambda: _compile("#include <ascendc/kernel_operator.h>"), lambda: _compile(""), rounds=3
    )
    yield Result("including kernel_operator.h", header - empty, "s", at_most=1.5)

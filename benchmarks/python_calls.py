"""What the Python package adds to a call, on 16 elements, beside PyTorch's compiled bindings."""

import subprocess
import sys
from collections.abc import Iterator

import numpy as np
import torch

import aclshim
from aclshim import ops
from benchmarks.harness import Result, compare

FIRST_TENSOR = """
import time, numpy
start = time.process_time()
import aclshim
aclshim.tensor(numpy.ones(4)).numpy()
print(time.process_time() - start)
"""


def measure() -> Iterator[Result]:
    array = np.ones(16, np.float32)
    x, out = aclshim.tensor(array), aclshim.empty(16)
    peer, peer_out = torch.tensor(array), torch.empty(16)
    yield compare(
        "ops.add(x, x, 1, out)",
        lambda: ops.add(x, x, 1, out),
        lambda: torch.add(peer, peer, out=peer_out),
        "torch",
    )
    yield compare("x + x", lambda: x + x, lambda: peer + peer, "torch")
    yield compare("x[1:]", lambda: x[1:], lambda: peer[1:], "torch")

    command = [sys.executable, "-c", FIRST_TENSOR]
    seconds = min(float(subprocess.check_output(command)) for _ in range(5))
    yield Result("import, upload and read, after NumPy", seconds * 1e3, "ms", at_most=50)

"""What the Python package adds to a call, on 16 elements, beside PyTorch's compiled bindings."""

from collections.abc import Iterator

import numpy as np
import torch

import aclshim
from aclshim import ops
from benchmarks.harness import Result, compare


def measure() -> Iterator[Result]:
    array = np.ones(16, np.float32)
    x, out = aclshim.tensor(array), aclshim.empty(16)
    peer, peer_out = torch.tensor(array), torch.empty(16)
    yield compare(
        "ops.add(x, x, 1, out)",
        lambda: ops.add(x, x, 1, out),
        lambda: torch.add(peer, peer, out=peer_out),
        "torch",
        at_most=3,
    )
    yield compare("x + x", lambda: x + x, lambda: peer + peer, "torch", at_most=5)
    yield compare("x[1:]", lambda: x[1:], lambda: peer[1:], "torch")

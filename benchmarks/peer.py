"""The same work for aclshim and for PyTorch, and timing one against the other."""

from collections.abc import Callable

import numpy as np
import torch

import aclshim
from benchmarks.harness import Result, compare

Work = Callable[[], object]


def upload(value: torch.Tensor) -> aclshim.Tensor:
    return aclshim.tensor(value.numpy())


def both(value: torch.Tensor) -> tuple[aclshim.Tensor, torch.Tensor]:
    return upload(value), value


def pair(*shape: int, dtype: str = "float32") -> tuple[aclshim.Tensor, torch.Tensor]:
    """Numbers from -1 to 1."""
    values = torch.empty(shape).uniform_(-1, 1)
    return both(values.to(getattr(torch, dtype)))


def indices(limit: int, *shape: int) -> tuple[aclshim.Tensor, torch.Tensor]:
    return both(torch.from_numpy(np.random.default_rng(1).integers(0, limit, shape)))


def finished(launch: Work) -> Work:
    def work() -> None:
        launch()
        aclshim.synchronize()

    return work


def against_torch(name: str, launch: Work, peer: Work, at_most: float | None = 2) -> Result:
    return compare(name, finished(launch), peer, "torch", at_most)

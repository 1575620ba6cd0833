"""PyTorch's `npu` backend: the torch-npu wheel from PyPI."""

import sys
from collections.abc import Iterator

from benchmarks.harness import Result
from clients import workshop

REQUIREMENTS = [workshop.CPU_TORCH, "torch-npu==2.13.0", "transformers==5.27.*", "expecttest"]


def measure(short: bool) -> Iterator[Result]:
    python = workshop.python_environment("torch", REQUIREMENTS)
    script = "import torch; assert (torch.ones(2).npu() + 1).tolist() == [2, 2]"
    workshop.run([sys.executable, "-m", "aclshim", "run", python, "-c", script])
    yield Result("a tensor goes to the device and back", 1, "of 1", at_least=1)

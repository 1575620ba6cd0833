"""Programs whose tensors must be the same on `npu` as on `cpu`."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor
from torch.testing import assert_close

from benchmarks.harness import Result
from clients.torch.workload import all_of

Program = Callable[[str], Any]  # takes the device


def scaled(tensors: Any, models: Any) -> list[Tensor]:
    return [each / model.abs().max() for each, model in zip(tensors, models, strict=True)]


def agreement(title: str, programs: dict[str, Program], of_largest: float | None = None) -> Result:
    """`of_largest` is a tolerance, as a share of the largest value in each of a list of tensors."""
    failures = []
    for name, program in programs.items():
        try:
            ours, theirs = program("npu"), program("cpu")
            compare = partial(assert_close, equal_nan=True, check_device=False)
            if of_largest is None:
                compare(ours, theirs, rtol=1e-4, atol=1e-5)
            else:
                compare(scaled(ours, theirs), scaled(theirs, theirs), rtol=0, atol=of_largest)
        except (AssertionError, RuntimeError) as error:
            print(f"{name} failed: {error}", file=sys.stderr)
            failures.append(name)
    return all_of(title, len(programs) - len(failures), failures)

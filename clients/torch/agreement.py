"""Programs whose tensors must be the same on `npu` as on `cpu`."""

import sys
from collections.abc import Callable
from typing import Any

from torch.testing import assert_close

from benchmarks.harness import Result
from clients.torch.workload import all_of

Program = Callable[[str], Any]  # takes the device


def agreement(title: str, programs: dict[str, Program]) -> Result:
    failures = []
    for name, program in programs.items():
        try:
            ours, theirs = program("npu"), program("cpu")
            assert_close(ours, theirs, rtol=1e-4, atol=1e-5, equal_nan=True, check_device=False)
        except (AssertionError, RuntimeError) as error:
            print(f"{name} failed: {error}", file=sys.stderr)
            failures.append(name)
    return all_of(title, len(programs) - len(failures), failures)

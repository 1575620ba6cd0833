"""What the workloads share. Each is a program that runs inside torch-npu's environment."""

import json
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict

from benchmarks.harness import Result

RESULTS_VARIABLE = "CLIENTS_RESULTS"


def publish(results: Iterable[Result]) -> None:
    """Hands the rows to the scoreboard, or prints them if this workload was started by hand."""
    for result in results:
        line = json.dumps(asdict(result))
        if RESULTS_VARIABLE in os.environ:
            with open(os.environ[RESULTS_VARIABLE], "a") as file:
                print(line, file=file)
        else:
            print(line, flush=True)


def all_of(name: str, passed: int, failures: Sequence[str]) -> Result:
    total = passed + len(failures)
    return Result(name, passed, f"of {total}", at_least=total, detail=", ".join(failures))


def run_checks(name: str, checks: Sequence[Callable[[], None]]) -> Result:
    """One row for functions that raise when they fail."""
    failures = []
    for check in checks:
        try:
            check()
        except Exception:
            print(f"{check.__name__} failed:", traceback.format_exc(limit=-3), file=sys.stderr)
            failures.append(check.__name__)
    return all_of(name, len(checks) - len(failures), failures)

"""The fixed costs: a handle, a launch, importing the package and starting a C program."""

import ctypes
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Result, best_times, build_program, duration, ratio

PROGRAMS = Path(__file__).with_name("programs")
BATCH = 1000

IMPORT = """
import time, numpy
start = time.perf_counter()
import aclshim
imported = time.perf_counter()
aclshim.tensor(numpy.ones(4, numpy.float32)).numpy()
print(imported - start, time.perf_counter() - start)
"""


def calls(directory: Path) -> Iterator[Result]:
    import torch

    library = ctypes.CDLL(str(build_program(PROGRAMS / "calls.c", directory, "-shared", "-fPIC")))
    library.set_up()
    x, y, out = torch.ones(3, 4, 4)

    def torch_add() -> None:
        for _ in range(BATCH):
            torch.add(x, y, out=out)

    for live, note in ((0, ""), (1_000_000, ", a million live handles")):
        library.hold(live)
        batches = best_times(
            lambda: library.create_and_destroy(BATCH),
            lambda: library.plan_and_launch(BATCH),
            torch_add,
            rounds=40,
        )
        handle, launch, peer = (seconds / BATCH for seconds in batches)
        yield Result(f"create and destroy a tensor{note}", handle * 1e9, "ns", at_most=150)
        yield ratio(f"plan and launch an add of 16{note}", launch, peer, "torch.add", at_most=0.5)
    library.hold(0)
    legacy, usual = best_times(
        lambda: library.describe_and_launch_legacy(BATCH),
        lambda: library.plan_and_launch(BATCH),
        rounds=40,
    )
    detail = f"{duration(legacy / BATCH)} against {duration(usual / BATCH)}"
    added = (legacy - usual) / BATCH * 1e6
    yield Result("what a legacy launch adds to that add", added, "us", at_most=5, detail=detail)


def importing() -> Iterator[Result]:
    runs = [subprocess.check_output([sys.executable, "-c", IMPORT]).split() for _ in range(7)]
    imported, used = (min(map(float, column)) for column in zip(*runs, strict=True))
    yield Result("import aclshim, after NumPy", imported * 1e3, "ms", at_most=50)
    yield Result("the same, and a first upload and download", used * 1e3, "ms")


def start_up(directory: Path) -> Iterator[Result]:
    program = build_program(PROGRAMS / "startup.c", directory)

    def resident_megabytes(allocation: int) -> float:
        return int(subprocess.check_output([program, str(allocation)])) * 1024 / 1e6

    ours, empty = best_times(
        lambda: resident_megabytes(1024), lambda: subprocess.check_output(["true"]), rounds=40
    )
    detail = f"`true` takes {duration(empty)}"
    yield Result("a C program, from exec to exit", ours * 1e3, "ms", at_most=10, detail=detail)
    small = resident_megabytes(1024)
    yield Result("its peak resident memory", small, "MB", at_most=10)
    extra = max(resident_megabytes(8 << 30) - small, 0)
    yield Result("8 GiB of untouched device memory adds", extra, "MB", at_most=1)


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as directory:
        yield from start_up(Path(directory))
        yield from importing()
        yield from calls(Path(directory))

"""The runtime's own work: copies, allocation, events, graphs, and a long run of launches."""

import ctypes
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Result, best_times, build_program, compare

MIB = 1 << 20
LARGEST = 256 * MIB
BATCH = 1000
LONG_RUN = 10_000_000


def resident_megabytes() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def bulk(library: ctypes.CDLL, size: int) -> Iterator[Result]:
    source, target = np.ones(size, np.uint8), np.ones(size, np.uint8)
    address, count = ctypes.c_void_p(source.ctypes.data), ctypes.c_size_t(size)
    label = f"{size // MIB} MiB"
    yield compare(
        f"aclrtMemcpy of {label}",
        lambda: library.upload(address, count),
        lambda: ctypes.memmove(target.ctypes.data, address, size),
        "memcpy",
        at_most=1.05,
    )
    yield compare(
        f"aclrtMemset of {label}",
        lambda: library.fill(count),
        lambda: ctypes.memset(target.ctypes.data, 1, size),
        "memset",
        at_most=1.05,
    )
    yield compare(
        f"allocate, fill and free {label}",
        lambda: library.allocate_fill_and_free(count, 1),
        lambda: np.ones(size, np.uint8),
        "np.ones",
    )


def small_calls(library: ctypes.CDLL) -> Iterator[Result]:
    loops: dict[str, Callable[[], object]] = {
        "queue and run a 64-byte fill": lambda: library.launch(BATCH),
        "the same, replayed from a graph": library.replay,
        "record an event and wait for it": lambda: library.record_and_wait(BATCH),
        "allocate, fill and free 1 KiB": lambda: library.allocate_fill_and_free(
            ctypes.c_size_t(1024), BATCH
        ),
    }
    for name, seconds in zip(loops, best_times(*loops.values(), rounds=40), strict=True):
        yield Result(name, seconds / BATCH * 1e9, "ns")


def long_run(library: ctypes.CDLL) -> Iterator[Result]:
    before = resident_megabytes()
    times = []
    for _ in range(100):
        start = time.thread_time()
        library.launch(LONG_RUN // 100)
        times.append(time.thread_time() - start)
    name = "ten million launches on four streams"
    yield Result(f"{name}: growth", resident_megabytes() - before, "MB", at_most=1)
    yield Result(f"{name}: late pace", min(times[-20:]) / min(times[:20]), "x early", at_most=1.2)


def measure() -> Iterator[Result]:
    source = Path(__file__).with_name("programs") / "runtime.c"
    with tempfile.TemporaryDirectory() as directory:
        library = ctypes.CDLL(str(build_program(source, Path(directory), "-shared", "-fPIC")))
    library.set_up(ctypes.c_size_t(LARGEST), BATCH)
    for size in (8 * MIB, LARGEST):
        yield from bulk(library, size)
    yield from small_calls(library)
    yield from long_run(library)

"""All-reduce between processes: its time beside Gloo's, its scratch memory, and a rank's wait."""

import ctypes
import multiprocessing
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import torch
import torch.distributed as dist
from torch._C._distributed_c10d import FileStore

from benchmarks.harness import REST_SECONDS, Result, build_program, ratio

MIB = 1 << 20
LARGEST = 256 * MIB
# The bytes, the calls in a turn, and the target.
TIMED = [(4, 200, 0.25), (MIB // 16, 50, None), (MIB, 10, None), (64 * MIB, 1, 1.0)]
ROUNDS = 9
LATE_SECONDS = 1
CROWD = 16


class Rank:
    """One process, in an HCCL communicator and in a Gloo group."""

    def __init__(self, path: Path, number: int, size: int, capacity: int) -> None:
        self.number, self.size = number, size
        self.store = store = FileStore(str(path.with_name(f"store of {size}")), size)
        self.library = ctypes.CDLL(str(path))
        self.library.sum_of.restype = ctypes.c_float
        self.library.set_up(number, ctypes.c_size_t(capacity))
        if number == 0:
            length = ctypes.c_size_t.in_dll(self.library, "root_info_bytes").value
            root = ctypes.create_string_buffer(length)
            self.library.make_root_info(root)
            store.set("root", root.raw)  # type: ignore[arg-type]
        self.library.join(store.get("root"), number, size)
        assert self.library.sum_of(ctypes.c_float(number)) == sum(range(size))

    def join_gloo(self) -> None:
        dist.init_process_group("gloo", store=self.store, rank=self.number, world_size=self.size)

    def all_reduce(self, size: int) -> None:
        self.library.all_reduce(ctypes.c_size_t(size))


def turn(work: Callable[[], object], calls: int) -> float:
    """The harness counts its calls by the clock, and here all ranks must make the same number."""
    time.sleep(REST_SECONDS)
    work()
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - start) / calls


def label(size: int) -> str:
    if size >= MIB:
        return f"{size // MIB} MiB"
    return f"{size // 1024} KiB" if size >= 1024 else f"{size} bytes"


def against_gloo(rank: Rank, size: int, calls: int, target: float | None) -> Result:
    works = partial(rank.all_reduce, size), partial(dist.all_reduce, torch.ones(size // 4))
    samples = [[turn(work, calls) for work in works] for _ in range(ROUNDS)]
    ours, gloo = map(min, zip(*samples, strict=True))
    return ratio(f"all-reduce of {label(size)} on {rank.size} ranks", ours, gloo, "Gloo", target)


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def scratch(rank: Rank) -> Iterator[Result]:
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = peak_megabytes()
    growth = {}
    for size in (MIB, 16 * MIB, 64 * MIB, LARGEST):
        rank.all_reduce(size)
        growth[size] = peak_megabytes() - before
        yield Result(f"scratch memory for {label(size)}", growth[size], "MB")
    more = growth[LARGEST] - growth[64 * MIB]
    yield Result("what four times the message adds to it", more, "MB", at_most=4)


def waiting(rank: Rank) -> Result:
    if rank.number == 1:
        time.sleep(LATE_SECONDS)
    start = time.process_time()
    rank.all_reduce(4)
    share = (time.process_time() - start) / LATE_SECONDS
    return Result("a rank that waits for a late one", 100 * share, "% of a core", at_most=1)


def pair(rank: Rank) -> Iterator[Result]:
    yield from scratch(rank)
    yield waiting(rank)
    rank.join_gloo()  # only now, since its thread polls
    for size, calls, target in TIMED:
        yield against_gloo(rank, size, calls, target)


def crowd(rank: Rank) -> Iterator[Result]:
    rank.join_gloo()
    yield against_gloo(rank, 4, 5, None)
    yield against_gloo(rank, MIB, 1, None)


Part = Callable[[Rank], Iterator[Result]]


def run_rank(part: Part, path: Path, size: int, capacity: int, number: int) -> list[Result]:
    rank = Rank(path, number, size, capacity)
    results = list(part(rank))
    dist.barrier()
    rank.library.leave()
    return results


def run_job(part: Part, path: Path, size: int, capacity: int) -> list[Result]:
    """Rank 0's rows. Forking spares each rank the import of PyTorch."""
    with ProcessPoolExecutor(size, multiprocessing.get_context("fork")) as pool:
        first, *_ = pool.map(partial(run_rank, part, path, size, capacity), range(size))
    return first


def measure() -> Iterator[Result]:
    os.environ.update(ACLSHIM_DEVICES=str(CROWD), GLOO_SOCKET_IFNAME="lo")
    torch.set_num_threads(1)  # as torchrun has it
    source = Path(__file__).with_name("programs") / "collectives.c"
    with tempfile.TemporaryDirectory() as directory:
        path = build_program(source, Path(directory), "-shared", "-fPIC")
        yield from run_job(pair, path, 2, LARGEST)
        yield from run_job(crowd, path, CROWD, MIB)

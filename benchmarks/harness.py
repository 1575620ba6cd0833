"""What the benchmarks share: interleaved timing, and results with their targets."""

import math
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from aclshim import compiler

ROUND_SECONDS = 0.005
# Thread pools spin for a while after their work, and would take a core from the next turn.
REST_SECONDS = 0.02


@dataclass(frozen=True)
class Result:
    """One row of the table. The target bounds `value`; a row without one only informs."""

    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    detail: str = ""

    @property
    def target(self) -> str:
        if self.at_most is not None:
            return f"<= {self.at_most:g}"
        return "" if self.at_least is None else f">= {self.at_least:g}"

    @property
    def verdict(self) -> str:
        if self.at_most is not None:
            return "met" if self.value <= self.at_most else "MISSED"
        if self.at_least is not None:
            return "met" if self.value >= self.at_least else "MISSED"
        return ""


def row(result: Result) -> str:
    value = f"{result.value:.3g}" if result.value < 1000 else f"{result.value:.0f}"
    measured = f"{value:>7} {result.unit}"
    line = f"  {result.name:56} {measured:28} {result.target:8} {result.verdict:7} {result.detail}"
    return line.rstrip()


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"


def _seconds_per_call(work: Callable[[], object], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - start) / calls


def _turn(work: Callable[[], object], calls: int) -> float:
    time.sleep(REST_SECONDS)
    work()
    return _seconds_per_call(work, calls)


def best_times(*works: Callable[[], object], rounds: int = 15) -> list[float]:
    """The least seconds per call of each. They take turns, so all meet the same machine."""
    for work in works:
        work()
    calls = [math.ceil(ROUND_SECONDS / _seconds_per_call(work, 1)) for work in works]
    samples = [list(map(_turn, works, calls)) for _ in range(rounds)]
    return [min(column) for column in zip(*samples, strict=True)]


def ratio(
    name: str, ours: float, peer: float, peer_name: str, at_most: float | None = None
) -> Result:
    """Our time as a multiple of the peer's: below 1 is faster."""
    detail = f"{duration(ours)} against {duration(peer)}"
    return Result(name, ours / peer, f"x {peer_name}", at_most=at_most, detail=detail)


def compare(
    name: str,
    ours: Callable[[], object],
    peer: Callable[[], object],
    peer_name: str,
    at_most: float | None = None,
    rounds: int = 15,
) -> Result:
    our_time, peer_time = best_times(ours, peer, rounds=rounds)
    return ratio(name, our_time, peer_time, peer_name, at_most)


def build_program(source: Path, directory: Path, *flags: str) -> Path:
    program = directory / source.stem
    language: compiler.Language = "c" if source.suffix == ".c" else "c++"
    arguments = ["-O2", str(source), "-o", str(program), *flags]
    subprocess.run(compiler.command(language, arguments), check=True)
    return program

"""What the checker costs, against ACLSHIM_CHECK=0, and whether that grows with a run's length."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Result, build_program, ratio

PROGRAM = Path(__file__).with_name("programs") / "checked.c"
WORKLOADS = (
    ("large", "large operators and pinned copies", 12, 1.1),
    ("tiny", "adds of 16", 3, 2.0),
    ("pool", "adds of 16 among 4,096 tensors of one allocation", 3, 2.0),
    ("streams", "the same on four streams that the host never waits for", 3, 2.0),
)
TURNS = 4
LONG_RUN_ROUNDS = 100  # of 100,000 launches


def rounds_of(program: Path, workload: str, rounds: int, checks: bool) -> list[tuple[float, float]]:
    """Seconds for a launch, and resident bytes. A finding would make the timing meaningless."""
    settings = {"ACLSHIM_CHECK": str(int(checks)), "ACLSHIM_REPORT": ""}
    result = subprocess.run(
        [program, workload, str(rounds)], env=os.environ | settings, capture_output=True, text=True
    )
    if result.returncode != 0 or result.stderr:
        raise RuntimeError(f"{workload} gave status {result.returncode}: {result.stderr}")
    rows = map(str.split, result.stdout.splitlines())
    return [(float(seconds), float(resident)) for seconds, resident in rows]


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as directory:
        program = build_program(PROGRAM, Path(directory))
        for workload, name, rounds, target in WORKLOADS:
            times: dict[bool, list[float]] = {True: [], False: []}
            for checks in (True, False) * TURNS:
                times[checks] += [row[0] for row in rounds_of(program, workload, rounds, checks)]
            yield ratio(name, min(times[True]), min(times[False]), "unchecked", target)

        growths = [rounds_of(program, "columns", 2, True) for _ in range(TURNS)]
        few, many = (min(seconds for seconds, _ in rounds) for rounds in zip(*growths, strict=True))
        yield ratio("each of 20,000 copies of a column", many, few, "each of 2,000", 1.5)

        seconds, resident = zip(*rounds_of(program, "streams", LONG_RUN_ROUNDS, True), strict=True)
        tenth = LONG_RUN_ROUNDS // 10
        name = "the last of ten million launches on four streams"
        yield ratio(name, min(seconds[-tenth:]), min(seconds[:tenth]), "the first million", 1.2)
        growth = (resident[-1] - resident[tenth - 1]) / 1e6
        yield Result("resident memory gained after the first million", growth, "MB", at_most=1)

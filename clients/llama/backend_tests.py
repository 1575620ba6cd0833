"""llama.cpp's test-backend-ops, which compares each case with its CPU backend.

The backend aborts at any refusal, so the cases go in batches, and a batch is taken up again after
the case that ended it.
"""

import csv
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from benchmarks.harness import Result
from clients import workshop
from clients.llama.checked import CheckedRuns
from clients.llama.installation import BACKEND_TESTS
from clients.llama.known_failures import CAUSES, Cause, known_cause

BATCH = 60
MORE_CHANCES = 3
VARIABLES = {
    "GGML_NO_BACKTRACE": "1",
    # The program spends a fifth of its time in page faults unless malloc keeps what is freed.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 32),
}

COLOUR = re.compile(r"\x1b\[[\d;]*m")
VERDICT = re.compile(r"(?P<notes>.*?)  (?P<case>\w+\(.*\)): (?P<verdict>not supported|OK|FAIL)")
REFUSAL = re.compile(r"CANN error: (.*?)current device", re.DOTALL)


@dataclass(frozen=True)
class Outcome:
    case: str
    verdict: str  # "OK", "FAIL" or "not supported"
    notes: str


def run(runs: CheckedRuns, *arguments: str) -> subprocess.CompletedProcess[str]:
    return runs.capture(
        [BACKEND_TESTS, *arguments, "-b", "CANN0"], VARIABLES, ["--suppress", "llama-cpp-tests"]
    )


def accepted_cases(runs: CheckedRuns) -> list[str]:
    """In the order in which the program takes them, each once."""
    listing = run(runs, "support", "--output", "csv")
    if listing.returncode:
        raise workshop.ClientError(f"test-backend-ops does not start:\n{listing.stderr}")
    accepted = [
        f"{case['op_name']}({case['op_params']})"
        for case in csv.DictReader(listing.stdout.splitlines())
        if case["supported"] == "1"
    ]
    return list(dict.fromkeys(accepted))


def run_batch(runs: CheckedRuns, cases: list[str]) -> list[Outcome]:
    outcomes: dict[str, Outcome] = {}
    while left := [case for case in cases if case not in outcomes]:
        process = run(runs, "test", "-o", ",".join(left))
        for line in VERDICT.finditer(COLOUR.sub("", process.stdout)):
            # Some cases come more than once.
            if line["case"] not in outcomes or line["verdict"] == "FAIL":
                outcomes[line["case"]] = Outcome(**line.groupdict())
        unfinished = [case for case in left if case not in outcomes]
        if unfinished or process.returncode > 1:
            last = unfinished[0] if unfinished else left[-1]
            refusal = REFUSAL.search(process.stderr)
            reason = refusal[1] if refusal else process.stderr[-500:]
            outcomes[last] = Outcome(last, "FAIL", " ".join(reason.split()))
    return list(outcomes.values())


def cause_of(runs: CheckedRuns, failure: Outcome) -> Cause | None:
    cause = known_cause(failure.case, failure.notes)
    if cause and cause.passes_alone and run_batch(runs, [failure.case])[0].verdict != "OK":
        return None
    return cause


def run_cases(runs: CheckedRuns, cases: list[str]) -> Iterator[Outcome]:
    batches = [cases[first : first + BATCH] for first in range(0, len(cases), BATCH)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for number, outcomes in enumerate(pool.map(partial(run_batch, runs), batches)):
            if number % 10 == 0:
                workshop.progress(f"llama: test-backend-ops, batch {number + 1} of {len(batches)}")
            yield from outcomes


def shows_again(runs: CheckedRuns, cause: Cause, cases: list[str]) -> bool:
    """For a failure that chance may have spared every one of its cases."""
    covered = list(filter(cause.covers, cases))
    outcomes = (outcome for _ in range(MORE_CHANCES) for outcome in run_cases(runs, covered))
    return any(each.verdict == "FAIL" and cause_of(runs, each) == cause for each in outcomes)


def backend_test_rows(runs: CheckedRuns, pattern: str | re.Pattern[str] = "") -> Iterator[Result]:
    accepted = accepted_cases(runs)
    cases = [case for case in accepted if re.search(pattern, case)]
    passed = 0
    unexplained = 0
    cured = []
    causes: Counter[Cause] = Counter()
    for outcome in run_cases(runs, cases):
        if outcome.verdict != "FAIL":
            passed += outcome.verdict == "OK"
            cured += [outcome.case for c in CAUSES if c.always and c.covers(outcome.case)]
        elif cause := cause_of(runs, outcome):
            causes[cause] += 1
        else:
            unexplained += 1
            print(f"{outcome.case} failed: {outcome.notes}", file=sys.stderr, flush=True)
    if cases == accepted:
        cured += [c.cases for c in CAUSES if not (causes[c] or shows_again(runs, c, cases))]
    wanted = passed + unexplained
    yield Result("test-backend-ops: cases passed", passed, f"of {wanted}", at_least=max(wanted, 1))
    name = "test-backend-ops: listed failures that are gone"
    yield Result(name, len(cured), "", at_most=0, detail=" ".join(cured))
    for cause, count in causes.most_common():
        name = "test-backend-ops: failed by the backend's fault"
        yield Result(name, count, "", detail=cause.fault)

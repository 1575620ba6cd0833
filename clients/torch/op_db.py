"""PyTorch's own operator samples, `op_db`, on `npu` against `cpu`."""

import argparse
import json
import multiprocessing
import os
import random
import re
import sys
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import TextIO
from unittest import mock

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo.core import OpInfo, SampleInput

from benchmarks.harness import Result
from clients.torch import known_failures
from clients.torch.samples import Trial
from clients.torch.workload import publish

ENTRY_SECONDS = 120
PROGRESS_EVERY = 100


@dataclass(frozen=True)
class Sweep:
    name: str
    dtype: torch.dtype
    backward: bool = False
    target: float | None = None

    def takes(self, entry: OpInfo) -> bool:
        if self.backward and not entry.supports_autograd:
            return False
        return bool(entry.supports_dtype(self.dtype, "cpu"))


SWEEPS = [
    Sweep("float32", torch.float32, target=90),
    Sweep("float16", torch.float16),
    Sweep("gradients", torch.float32, backward=True),
]


@dataclass
class Outcome:
    entry: str
    samples: int = 0
    launched: set[str] = field(default_factory=set)
    is_repeatable: bool = True
    failures: list[str] = field(default_factory=list)


def new_tasks(trace: TextIO) -> list[str]:
    """The calls that have run on the device since the last look."""
    torch.accelerator.synchronize()
    return [event["name"] for event in map(json.loads, trace) if event["ph"] == "X"]


def chosen_samples(entry: OpInfo, sweep: Sweep, limit: int) -> list[SampleInput]:
    """Spread over the whole list, whose first few are mostly scalars and empty tensors."""
    random.seed(0)
    torch.default_generator.manual_seed(0)
    # sample_inputs() would inspect the stack for each, which takes longer than all else here.
    samples = list(entry.sample_inputs_func(entry, "cpu", sweep.dtype, sweep.backward))
    # An excuse can only be found needless if every sample has run.
    if len(samples) <= limit or known_failures.causes_of(entry.full_name, sweep.name):
        return samples
    return [samples[(turn + 1) * len(samples) // limit - 1] for turn in range(limit)]


def sentence_of(error: Exception) -> str:
    """torch-npu puts ours under lines of its own."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    ours = [line for line in lines if re.search(r"\bacl\w+: ", line)]
    return (ours or lines or [type(error).__name__])[0]


def run_entry(entry: OpInfo, sweep: Sweep, limit: int, trace: TextIO) -> Outcome:
    outcome = Outcome(entry.full_name)
    for sample in chosen_samples(entry, sweep, limit):
        outcome.samples += 1
        try:
            trial = Trial(entry, sample, sweep.dtype, sweep.backward)
            outcome.is_repeatable &= trial.is_repeatable
            new_tasks(trace)
            actual = trial.answer(trial.on_npu)
            tasks = new_tasks(trace)
            outcome.launched.update(name for name in tasks if name.startswith("aclnn"))
            trial.judge(actual)
        except Exception as error:
            outcome.failures.append(f"{sentence_of(error)} {sample.summary()}")
    return outcome


def serve(
    entries: Sequence[OpInfo], sweep: Sweep, limit: int, reader: Connection, results: Connection
) -> None:
    """Returns early once the device has faulted, which only a new process can undo."""
    reader.close()  # so that sending fails once the parent has gone
    with open(os.environ["ACLSHIM_TRACE"]) as trace:
        trace.seek(0, os.SEEK_END)
        for entry in entries:
            outcome = run_entry(entry, sweep, limit, trace)
            results.send(outcome)
            if outcome.failures and not device_works():
                return


def device_works() -> bool:
    try:
        return torch.ones(1, device="npu").item() == 1
    except RuntimeError:
        return False


def outcomes_of(entries: Sequence[OpInfo], sweep: Sweep, limit: int) -> Iterator[Outcome]:
    """They run in forked processes, so that a crash or a hang costs one entry."""
    context = multiprocessing.get_context("fork")
    waiting = deque(entries)
    while waiting:
        reader, writer = context.Pipe(duplex=False)
        worker = context.Process(target=serve, args=(list(waiting), sweep, limit, reader, writer))
        worker.start()
        writer.close()
        try:
            while reader.poll(ENTRY_SECONDS):
                yield reader.recv()
                waiting.popleft()
            worker.kill()
        except EOFError:
            pass
        worker.join()
        if worker.exitcode and waiting:
            death = f"the process ended with status {worker.exitcode}"
            yield Outcome(waiting.popleft().full_name, samples=1, failures=[death])


def kinds_of_pass(passes: Sequence[Outcome], sweep: Sweep, limit: int) -> Iterator[Result]:
    """Not every pass says much about aclshim."""
    names = {outcome.entry for outcome in passes}
    entries = [entry for entry in op_db if entry.full_name in names]
    with mock.patch.dict(os.environ, TORCH_NPU_FALLBACK_CPU_DISABLE="1"):
        on_cpu = {o.entry for o in outcomes_of(entries, sweep, min(limit, 3)) if o.failures}
    others = [outcome for outcome in passes if outcome.entry not in on_cpu]
    launching = [outcome for outcome in others if outcome.launched]
    operators = set().union(*(outcome.launched for outcome in passes))
    unrepeatable = sum(not outcome.is_repeatable for outcome in passes)
    yield Result("  that torch-npu sends to the CPU, in whole or part", len(on_cpu), "entries")
    yield Result("  that launch nothing, such as views", len(others) - len(launching), "entries")
    yield Result("  computed here", len(launching), "entries", detail=f"{len(operators)} operators")
    yield Result("  with random values, where only shapes are compared", unrepeatable, "entries")


def measure(sweep: Sweep, pattern: str, limit: int, verbose: bool) -> Iterator[Result]:
    entries = [e for e in op_db if sweep.takes(e) and re.fullmatch(pattern, e.full_name)]
    passes: list[Outcome] = []
    unexplained, cured = [], []
    for done, outcome in enumerate(outcomes_of(entries, sweep, limit), start=1):
        unknown = known_failures.unexplained(outcome.entry, sweep.name, outcome.failures)
        gone = known_failures.cured(outcome.entry, sweep.name, outcome.failures)
        cured += [f"{outcome.entry} ({symptom})" for symptom in gone]
        if unknown:
            unexplained.append(outcome.entry)
        if not outcome.failures:
            passes.append(outcome)
        for text in outcome.failures if verbose else unknown[:1]:
            launched = " ".join(sorted(outcome.launched))
            print(f"{sweep.name} {outcome.entry} [{launched}] {text}", file=sys.stderr)
        if done % PROGRESS_EVERY == 0:
            print(f"  {sweep.name}: {done} of {len(entries)} entries", file=sys.stderr)

    name = f"op_db, {sweep.name}"
    share = 100 * len(passes) / max(len(entries), 1)
    samples = sum(outcome.samples for outcome in passes)
    detail = f"{len(passes)} of {len(entries)} entries, with {samples} samples"
    yield Result(f"{name}: entries that pass", share, "%", at_least=sweep.target, detail=detail)
    if sweep.target:
        yield from kinds_of_pass(passes, sweep, limit)
    detail = ", ".join(unexplained)
    yield Result(
        f"{name}: failures with no listed cause", len(unexplained), "", at_most=0, detail=detail
    )
    detail = ", ".join(cured)
    yield Result(f"{name}: listed failures that are gone", len(cured), "", at_most=0, detail=detail)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sweeps", nargs="+", choices=[sweep.name for sweep in SWEEPS])
    add("--samples", type=int, default=sys.maxsize, help="at most so many of each unlisted entry")
    add("--only", default=".*", metavar="REGEX", help="the entries whose whole name matches")
    add("--verbose", action="store_true", help="also show the failures whose cause is listed")
    args = parser.parse_args()
    if "ACLSHIM_TRACE" not in os.environ:
        parser.error("launches are counted from the trace: use `aclshim run --trace /dev/null`")
    warnings.simplefilter("ignore")
    # OpenMP's threads do not survive a fork, and the samples are small.
    torch.set_num_threads(1)
    for sweep in SWEEPS:
        if sweep.name in args.sweeps:
            publish(measure(sweep, args.only, args.samples, args.verbose))


if __name__ == "__main__":
    main()

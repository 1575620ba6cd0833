"""PyTorch's `npu` backend: the torch-npu wheel from PyPI, under `aclshim run`."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.harness import Result
from clients import workshop
from clients.torch.workload import RESULTS_VARIABLE, all_of

REQUIREMENTS = [workshop.CPU_TORCH, "torch-npu==2.13.0", "transformers==5.27.*", "expecttest"]
MISTAKES = sorted((Path(__file__).parent / "mistakes").glob("*.py"))

VARIABLES = {
    "PYTHONDONTWRITEBYTECODE": "",  # else each workload compiles PyTorch's sources anew
    "TORCH_CPP_LOG_LEVEL": "FATAL",  # else torch-npu logs each refusal and each use of the CPU
}
# The trace counts launches. With no queue, a refusal is raised by the sample that caused it.
SAMPLE_BY_SAMPLE = ("--trace", os.devnull, "--python-lines")
QUEUES = [{"TASK_QUEUE_ENABLE": setting} for setting in "012"]
NO_POOLS = {"PYTORCH_NO_NPU_MEMORY_CACHING": "1"}
ALLOCATORS = [NO_POOLS, {}, {"PYTORCH_NPU_ALLOC_CONF": "expandable_segments:True"}]


@dataclass
class Workload:
    words: str  # a module of this package, and its arguments
    variables: Mapping[str, str] = field(default_factory=dict)
    options: Sequence[str] = ()  # of `aclshim run`


def workloads(short: bool) -> list[Workload]:
    modes = zip(QUEUES, ALLOCATORS, strict=True) if short else itertools.product(QUEUES, ALLOCATORS)
    chosen = [Workload("device", queue | allocator) for queue, allocator in modes]
    chosen += [Workload("training"), Workload("optimisers"), Workload("layers"), Workload("fused")]
    if short:
        chosen.append(Workload("models gpt2 llama"))
        return [*chosen, Workload("op_db float32 --samples 1", options=SAMPLE_BY_SAMPLE)]
    chosen += [Workload("models"), Workload("models gpt2 llama", NO_POOLS)]
    chosen.append(Workload("op_db float32 float16 gradients --samples 8", options=SAMPLE_BY_SAMPLE))
    return [*chosen, Workload("speed")]


def json_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def checked(findings: Path, *options: str) -> list[str | Path]:
    run = [sys.executable, "-m", "aclshim", "run", "--suppress", "torch-npu"]
    return [*run, "--json", findings, "--error-exitcode", "0", *options]


def run_workload(python: Path, workload: Workload, findings: Path) -> list[Result]:
    """Its rows, and one that is missed if it did not exit cleanly."""
    settings = [f"{name}={value}" for name, value in workload.variables.items()]
    workshop.progress(" ".join(["torch:", workload.words, *settings]))
    module, *arguments = workload.words.split()
    program: workshop.Command = [python, "-m", f"{__name__}.{module}", *arguments]
    with tempfile.NamedTemporaryFile() as rows:
        variables = {**VARIABLES, **workload.variables, RESULTS_VARIABLE: rows.name}
        ending = []
        try:
            workshop.run([*checked(findings, *workload.options), *program], variables)
        except workshop.ClientError as error:
            ending.append(all_of(f"{workload.words}: exits cleanly", 0, [str(error)]))
        return [Result(**row) for row in json_lines(Path(rows.name))] + ending


def false_alarms(findings: Path) -> list[str]:
    """A refused dtype is no false alarm: it raises too, and its workload answers for that."""
    rows = [row for row in json_lines(findings) if row["kind"] != "unsupported-dtype"]
    return [f"{row['kind']} in {row['call']}" for row in rows]


def is_reported(python: Path, script: Path, findings: Path) -> bool:
    """The script is named for the kind of finding, and marks the line that must be blamed."""
    workshop.progress(f"torch: {script.name}")
    command = [*checked(findings, "--python-lines"), python, script]
    subprocess.run(command, cwd=workshop.REPOSITORY, capture_output=True)
    lines = enumerate(script.read_text().splitlines(), start=1)
    marked = next(number for number, text in lines if text.endswith("# reported here"))
    found = [(row["kind"], row.get("file"), row["line"]) for row in json_lines(findings)]
    return found == [(script.stem.replace("_", "-"), str(script), marked)]


def measure(short: bool) -> Iterator[Result]:
    python = workshop.python_environment("torch", REQUIREMENTS)
    with tempfile.NamedTemporaryFile() as file:
        findings = Path(file.name)
        alarms = []
        for workload in workloads(short):
            yield from run_workload(python, workload, findings)
            alarms += false_alarms(findings)
        detail = ", ".join(sorted(set(alarms)))
        yield Result(
            "checker: false alarms in all the above", len(alarms), "", at_most=0, detail=detail
        )

        unreported = [path.stem for path in MISTAKES if not is_reported(python, path, findings)]
        reported = len(MISTAKES) - len(unreported)
        yield all_of("checker: mistakes reported at their Python line", reported, unreported)

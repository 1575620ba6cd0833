"""`torch.distributed` with `hccl`: jobs of several ranks, under `aclshim run torchrun`."""

import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import Result
from clients import workshop
from clients.torch import VARIABLES, Outcome, checked, false_alarms, interpreter, json_lines
from clients.torch.workload import RESULTS_VARIABLE, all_of

HERE = Path(__file__).parent
SAMPLES = workshop.REPOSITORY / "samples/distributed"
JOB_SECONDS = 600

# Torchrun's own store listens on every interface. So its agent meets in a file, and rank.py
# serves the ranks' store on loopback.
LOOPBACK = {"TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1", "GLOO_SOCKET_IFNAME": "lo"}
MEET_IN_A_FILE = ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file", "--local-addr=127.0.0.1"]


@dataclass
class Job(Outcome):
    status: int
    output: str


def run_job(ranks: int, script: Path, python_lines: bool = False) -> Job:
    workshop.progress(f"torch: {ranks} ranks of {script.name}")
    torchrun = str(interpreter().with_name("torchrun"))
    with tempfile.TemporaryDirectory() as directory:
        rows, findings, store = (Path(directory, name) for name in ("rows", "findings", "store"))
        rows.touch()
        settings = VARIABLES | LOOPBACK | {RESULTS_VARIABLE: rows, "ACLSHIM_DEVICES": ranks}
        command = [
            *("env", *(f"{name}={value}" for name, value in settings.items())),
            *checked(str(findings), *["--python-lines"] * python_lines),
            *("timeout", str(JOB_SECONDS), torchrun, *MEET_IN_A_FILE),
            *(f"--rdzv-endpoint={store}", f"--log-dir={directory}", f"--nproc-per-node={ranks}"),
            *("-m", f"{__name__}.rank", str(script)),
        ]
        ended = subprocess.run(
            command,
            cwd=workshop.REPOSITORY,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        results = [Result(**row) for row in json_lines(rows)]
        return Job(results, json_lines(findings), ended.returncode, ended.stdout)


def judge(name: str, job: Job, conditions: dict[str, bool]) -> Iterator[Result]:
    """The job's own rows, and one for the conditions. What it printed is shown if any is missed."""
    failures = [condition for condition, holds in conditions.items() if not holds]
    results = [*job.results, all_of(name, len(conditions) - len(failures), failures)]
    if any(result.verdict == "MISSED" for result in results):
        workshop.progress(job.output)
    yield from results


def sound_jobs(short: bool) -> Iterator[Result]:
    jobs = []
    for ranks in (2,) if short else (2, 4):
        jobs.append(job := run_job(ranks, HERE / "sound.py"))
        yield from judge(f"{ranks} ranks: the job exits cleanly", job, {"status": job.status == 0})
    if not short:
        jobs.append(job := run_job(2, SAMPLES / "ddp.py"))
        losses = [float(line.split()[-4]) for line in job.output.splitlines() if ": loss " in line]
        conditions = {"exits cleanly": job.status == 0, "learns": min(losses, default=1) < 0.02}
        yield from judge("samples/distributed/ddp.py", job, conditions)
    yield false_alarms(jobs)


def disagreement() -> Iterator[Result]:
    """The script marks the line at which each rank must be found."""
    script = SAMPLES / "disagree.py"
    job = run_job(2, script, python_lines=True)
    said = next((row["message"] for row in job.findings), "nothing at all")
    manual = " ".join((workshop.REPOSITORY / "docs/collectives.md").read_text().split())
    conditions = {
        "fails": job.status == 1,
        "one finding": [row["kind"] for row in job.findings] == ["collective-mismatch"],
        "as the manual shows": said in manual,
    }
    for number, text in enumerate(script.read_text().splitlines(), start=1):
        if text.endswith(" is here"):
            conditions[text.partition("# ")[2]] = f"{script.name}:{number}" in said
    yield from judge("ranks that disagree are reported with both lines", job, conditions)


def death() -> Iterator[Result]:
    job = run_job(3, HERE / "killed.py")
    conditions = {
        "fails": job.status == 1,
        "both survivors raise": len(job.results) == 2,
        "no other finding": {row["kind"] for row in job.findings} == {"collective-mismatch"},
    }
    yield from judge("a killed rank ends the job", job, conditions)


def measure(short: bool) -> Iterator[Result]:
    yield from sound_jobs(short)
    yield from disagreement()
    if not short:
        yield from death()

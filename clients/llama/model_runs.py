"""The rows about a real model: its perplexity, where it ran, its speed and its memory."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.harness import Result, ratio
from clients import workshop
from clients.llama.checked import GRAPHS_VARIABLE, CheckedRuns
from clients.llama.installation import PYTHON, model_file
from clients.llama.sizes import DECODED_TOKENS, LONG_RUN_TOKENS

PERCENT_ALLOWED = {"F16": 1, "Q8_0": 1, "Q4_0": 2}
TIMED_KINDS = ("F16", "Q8_0")
# Seven in each of 30 layers, and the output.
WEIGHT_MATRICES = 7 * 30 + 1
WEIGHT_PRODUCTS = ("aclnnMm", "aclnnWeightQuantBatchMatmulV2")

# It captures a new graph every 256 tokens. If it keeps only the last, any growth is a leak.
GRAPHS = {GRAPHS_VARIABLE: "on", "GGML_CANN_GRAPH_CACHE_CAPACITY": "1"}


@dataclass(frozen=True)
class Setup:
    name: str
    devices: int = 1
    attention: str = "flash"
    graphs: bool = False


SETUPS = [
    Setup("one device"),
    Setup("graph capture", graphs=True),
    Setup("no flash attention", attention="plain"),
    Setup("two devices", devices=2),
]


def do(
    runs: CheckedRuns,
    job: str,
    kind: str,
    *arguments: str,
    graphs: bool = False,
    options: Sequence[str | Path] = (),
) -> Any:
    workshop.progress(" ".join(["llama:", job, kind, *arguments]))
    program: workshop.Command = [PYTHON, "-m", "clients.llama.model", job, model_file(kind)]
    if job == "speed":
        # A passive policy would slow the CPU backend, which is the peer.
        program = ["env", "-u", "OMP_WAIT_POLICY", *program]
    variables = GRAPHS if graphs else {}
    process = runs.capture([*program, *arguments], variables, options)
    if process.returncode:
        raise workshop.ClientError(f"llama: {job} in {kind} failed:\n{process.stderr}")
    return json.loads(process.stdout)


def launches_row(name: str, setup: Setup, events: list[dict[str, Any]]) -> Result:
    """Declined operators would run on the CPU silently, so every weight's product is counted.

    Only those count that are where the setup should put them.
    """
    tracks = {
        event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"
    }
    tasks = [event for event in events if event["ph"] == "X" and tracks[event["tid"]] != "host"]
    products = [task for task in tasks if task["name"] in WEIGHT_PRODUCTS]
    devices = {tracks[task["tid"]].partition(",")[0] for task in products}
    replayed = sum(task["args"]["replayed"] for task in products)
    as_set_up = len(devices) == setup.devices and (
        replayed == (WEIGHT_MATRICES * DECODED_TOKENS if setup.graphs else 0)
    )
    wanted = WEIGHT_MATRICES * (1 + DECODED_TOKENS)
    detail = f"of {len(tasks)} tasks; {replayed} replayed; on {' and '.join(sorted(devices))}"
    return Result(
        f"{name}: weight products run here",
        len(products) if as_set_up else 0,
        f"of {wanted}",
        at_least=wanted,
        detail=detail,
    )


def perplexity_rows(runs: CheckedRuns, kind: str) -> Iterator[Result]:
    peer = do(runs, "perplexity", kind, "0", "flash")
    for setup in SETUPS:
        with tempfile.NamedTemporaryFile("r") as trace:
            ours = do(
                runs,
                "perplexity",
                kind,
                str(setup.devices),
                setup.attention,
                graphs=setup.graphs,
                options=["--trace", trace.name],
            )
            events = json.load(trace)["traceEvents"]
        name = f"{kind}, {setup.name}"
        yield Result(
            f"{name}: perplexity",
            100 * abs(ours / peer - 1),
            "% off CPU's",
            at_most=PERCENT_ALLOWED[kind],
            detail=f"{ours:.3f} against {peer:.3f}",
        )
        yield launches_row(name, setup, events)


def model_rows(runs: CheckedRuns) -> Iterator[Result]:
    reply = do(runs, "answer", "F16", "What is the capital of France?")
    yield Result("answers a question", int("Paris" in reply), "of 1", at_least=1, detail=reply)
    for kind in PERCENT_ALLOWED:
        yield from perplexity_rows(runs, kind)
    for name, graphs in (("", False), (", with graph capture", True)):
        megabytes = do(runs, "growth", "Q8_0", graphs=graphs) / 1e6
        yield Result(
            f"memory growth over {LONG_RUN_TOKENS} tokens{name}", megabytes, "MB", at_most=5
        )
    for kind in TIMED_KINDS:
        for phase, (ours, peer) in do(runs, "speed", kind).items():
            yield ratio(f"{kind}: {phase}, per token", ours, peer, "CPU backend", at_most=2)

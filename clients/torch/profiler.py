"""torch_npu.profiler, whose files must hold aclshim's operators under PyTorch's."""

import csv
import json
import os
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import torch
import torch_npu
from torch_npu import profiler

from clients.torch.workload import publish, run_checks


def step() -> None:
    (torch.ones(3, 5, device="npu") @ torch.ones(5, 7, device="npu")).relu().cpu()


def slices(path: Path) -> list[dict[str, Any]]:
    return [event for event in json.loads(path.read_text()) if event["ph"] == "X"]


def table(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def the_cpu_alone() -> None:
    with profiler.profile(activities=[profiler.ProfilerActivity.CPU]) as profile:
        step()
    profile.export_chrome_trace("cpu.json")
    names = {event["name"] for event in slices(Path("cpu.json"))}
    assert "aten::relu" in names


def a_chrome_trace() -> None:
    with profiler.profile() as profile:
        step()
    profile.export_chrome_trace("both.json")
    events = slices(Path("both.json"))
    (call,) = (event for event in events if event["name"] == "aten::relu")
    (task,) = (e for e in events if e["name"] == "aclnnRelu" and "Task Type" in e.get("args", {}))
    assert 0 < float(task["ts"]) - float(call["ts"]) < 5e6, "the two are on different clocks"
    assert "not a card's" in Path("both.json").read_text()


def a_schedule_with_every_option() -> None:
    with profiler.profile(
        schedule=profiler.schedule(wait=1, warmup=1, active=2, repeat=2),
        on_trace_ready=profiler.tensorboard_trace_handler("scheduled"),
        record_shapes=True,
        profile_memory=True,
        with_stack=True,
        experimental_config=profiler._ExperimentalConfig(
            profiler_level=profiler.ProfilerLevel.Level1, mstx=True
        ),
    ) as profile:
        for _ in range(8):
            torch_npu.npu.mstx.mark('a "mark"')
            span = torch_npu.npu.mstx.range_start("span", torch_npu.npu.current_stream(), "mine")
            step()
            torch_npu.npu.mstx.range_end(span, "mine")
            profile.step()
    outputs = sorted(Path("scheduled").glob("*/ASCEND_PROFILER_OUTPUT"))
    for output, steps in zip(outputs, (["2", "3"], ["6", "7"]), strict=True):
        kernels = [
            row for row in table(output / "kernel_details.csv") if row["Name"] == "aclnnRelu"
        ]
        assert [row["Step Id"] for row in kernels] == steps
        assert {row["Input Shapes"] for row in kernels} == {"3,7"}
        assert {row["Accelerator Core"] for row in kernels} == {"HOST_CPU (aclshim)"}
        counts = {row["OP Type"]: row["Count"] for row in table(output / "op_statistic.csv")}
        assert counts["aclnnRelu"] == "2"
        calls = [r for r in table(output / "operator_details.csv") if r["Name"] == "aten::relu"]
        assert len(calls) == 2
        for call in calls:
            assert float(call["Device Total Duration(us)"]) > 0
            assert "profiler.py" in call["Call Stack"]
        assert table(output / "operator_memory.csv")
        events = slices(output / "trace_view.json")
        names = Counter(event["name"] for event in events)
        assert names['a "mark"'] == names["span"] == 2
        spans = [event for event in events if event["name"] == "span"]
        assert all(event["dur"] > 0 and event["args"]["domain"] == "mine" for event in spans)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        checks = [the_cpu_alone, a_chrome_trace, a_schedule_with_every_option]
        publish([run_checks("the profiler writes its files", checks)])

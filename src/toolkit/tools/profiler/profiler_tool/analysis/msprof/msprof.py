"""Exports what aclprofStart recorded under aclshim, as a timeline and tables of operators.

The times are the host's, and say nothing of a card's.
"""

# Any python3 on PATH may run this, so it needs only the standard library. torch-npu takes "--type"
# in the help as a promise of a database, so there is no such option.
from __future__ import annotations

import argparse
import csv
import json
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

Event = dict[str, Any]

EVENTS = "host/aclshim.jsonl"
CORE = "HOST_CPU (aclshim)"
# Above every real process id, since the viewer also shows the program's own.
MARKS_PID = 1 << 30
FIRST_DEVICE_PID = MARKS_PID + 1
# torch-npu looks for the tables every 0.1 s, and gives up on its trace if this program ends first.
LINGER_SECONDS = 0.7


def microseconds(nanoseconds: int) -> str:
    """Text, since a float cannot hold a date to the nanosecond."""
    return f"{nanoseconds // 1000}.{nanoseconds % 1000:03}"


def read_events(profile: Path) -> list[Event]:
    """With dates for times. A task's time becomes that of its start."""
    start = json.loads((profile / "host/start_info").read_text())
    offset = int(start["collectionTimeBegin"]) * 1000 - int(start["clockMonotonicRaw"])
    with open(profile / EVENTS, encoding="utf-8", errors="replace") as lines:
        events = [json.loads(line) for line in lines if line.endswith("\n")]
    for event in events:
        event["time"] += offset - event.get("duration", 0)
    return sorted(events, key=lambda event: event["time"])


def title(of: str, pid: int, name: str, tid: int = 0) -> Event:
    return {"ph": "M", "name": f"{of}_name", "pid": pid, "tid": tid, "args": {"name": name}}


def shapes(operands: Sequence[Sequence[int]]) -> str:
    return ";".join(",".join(map(str, shape)) for shape in operands)


def task_timeline(tasks: Sequence[Event]) -> Iterator[Event]:
    for device in sorted({task["device"] for task in tasks}):
        name = f"aclshim device {device} (the host's times, not a card's)"
        yield title("process", FIRST_DEVICE_PID + device, name)
    for device, stream in sorted({(task["device"], task["stream"]) for task in tasks}):
        yield title("thread", FIRST_DEVICE_PID + device, f"Stream {stream}", stream)
    for number, task in enumerate(tasks):
        place = {"pid": FIRST_DEVICE_PID + task["device"], "tid": task["stream"]}
        place["ts"] = microseconds(task["time"])
        details = {
            "Task Type": CORE,
            "Input Shapes": shapes(task["inputs"]),
            "Output Shapes": shapes(task["outputs"]),
        }
        duration = task["duration"] / 1000
        yield {"ph": "X", "name": name_of(task), "dur": duration, "args": details, **place}
        # By the start of this arrow, torch-npu finds the PyTorch operator that launched the task.
        arrow = {"cat": "HostToDevice", "name": "launch", "id": number}
        launch = microseconds(task["time"] - task["delay"])
        yield {"ph": "s", "pid": task["pid"], "tid": task["thread"], "ts": launch, **arrow}
        yield {"ph": "f", "bp": "e", **arrow, **place}


def mark_timeline(notes: Sequence[Event]) -> Iterator[Event]:
    """A range that was never ended shows as a mark."""
    ends = {}
    if notes:
        yield title("process", MARKS_PID, "marks")
    # Backwards, because pushed ranges use their ids again.
    for note in reversed(notes):
        if note["kind"] == "end":
            ends[note["range"]] = note["time"]
            continue
        end = ends.pop(note["range"], note["time"]) if note["kind"] == "start" else note["time"]
        yield {
            "ph": "X",
            "name": note["name"],
            "pid": MARKS_PID,
            "tid": note["thread"],
            "ts": microseconds(note["time"]),
            "dur": (end - note["time"]) / 1000,
            "args": {"domain": note.get("domain", "default")},
        }


def name_of(task: Event) -> str:
    return str(task.get("label", task["name"]))


def summary(tasks: Sequence[Event]) -> Iterator[Sequence[object]]:
    yield (
        *("Device_id", "Stream ID", "Op Name", "OP Type", "Task Type"),
        *("Task Start Time(us)", "Task Duration(us)", "Input Shapes", "Output Shapes"),
    )
    for task in tasks:
        yield (
            *(task["device"], task["stream"], name_of(task), task["name"], CORE),
            *(microseconds(task["time"]), microseconds(task["duration"])),
            *(shapes(task["inputs"]), shapes(task["outputs"])),
        )


def statistics(tasks: Sequence[Event]) -> Iterator[Sequence[object]]:
    yield (
        *("Device_id", "OP Type", "Core Type", "Count", "Total Time(us)"),
        *("Min Time(us)", "Avg Time(us)", "Max Time(us)", "Ratio(%)"),
    )
    durations = defaultdict(list)
    for task in tasks:
        durations[task["device"], task["name"]].append(task["duration"])
    whole = sum(task["duration"] for task in tasks) or 1
    for (device, name), each in sorted(durations.items(), key=lambda item: -sum(item[1])):
        total = sum(each)
        times = map(microseconds, (total, min(each), total // len(each), max(each)))
        yield (device, name, CORE, len(each), *times, round(100 * total / whole, 3))


def write_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def export(profile: Path) -> None:
    events = read_events(profile)
    tasks = [event for event in events if event["kind"] == "task"]
    notes = [event for event in events if event["kind"] != "task"]
    output = profile / "mindstudio_profiler_output"
    output.mkdir(exist_ok=True)
    timeline = [*task_timeline(tasks), *mark_timeline(notes)]
    (output / "msprof_0.json").write_text(json.dumps(timeline))
    # torch-npu reads the timeline as soon as it sees any table, so each appears whole, and last.
    for name, rows in (("op_summary", summary(tasks)), ("op_statistic", statistics(tasks))):
        write_table(output / "partial", rows)
        (output / "partial").replace(output / f"{name}_0.csv")
    print(f"msprof: wrote {output}, with the host's times")


def main() -> None:
    parser = argparse.ArgumentParser(prog="msprof", description=__doc__, allow_abbrev=False)
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--export", choices=["on"])
    action.add_argument("--analyze", choices=["on"], help="of collectives, so there is nothing")
    parser.add_argument("--output", type=Path, help="a PROF_* folder, or the folder above some")
    args, others = parser.parse_known_args()
    if others or not args.output or not (args.export or args.analyze):
        parser.error(
            "aclshim's msprof takes only `--export=on --output=FOLDER`. "
            "To record a whole program, use `aclshim run --trace FILE`"
        )
    folders = [args.output, *sorted(args.output.glob("PROF_*"))]
    profiles = [folder for folder in folders if (folder / EVENTS).exists()]
    if not profiles:
        sys.exit(f"msprof: {args.output} holds no profile that aclshim recorded")
    for profile in profiles if args.export else ():
        try:
            export(profile)
        except (OSError, ValueError, KeyError) as error:
            sys.exit(f"msprof: cannot export {profile}: {error}")
    if args.export:
        time.sleep(LINGER_SECONDS)


if __name__ == "__main__":
    main()

"""Each mistake between ranks is reported, with its ranks and lines, and its twin is not."""

import json
import re
from pathlib import Path

import pytest

from checker.reports import run_reporting

pytestmark = pytest.mark.aclshim_only

SOURCE = Path(__file__).with_name("programs") / "findings.c"
LINES = {
    mark[1]: f"findings.c:{number} "
    for number, line in enumerate(SOURCE.read_text().splitlines(), start=1)
    if (mark := re.search(r"/\* @(\w+) \*/", line))
}
MISMATCH = "error: collective-mismatch"

# Every sort of finding that the guilty run has, then what one of them says. `*` is any text.
REPORTS = {
    "different_calls": (
        MISMATCH,
        "ranks 0 and 2 call HcclAllReduce*{sum}*rank 1 calls HcclBroadcast*{broadcast}",
    ),
    "different_count": (MISMATCH, "rank 0 calls*count 4*{count}*rank 1 calls*count 5*{count}"),
    "different_dtype": (MISMATCH, "rank 0 calls*float32*rank 1 calls*int32"),
    "different_op": (MISMATCH, "rank 0 calls*sum*rank 1 calls*max"),
    "different_root": (MISMATCH, "rank 0 calls*root 0*rank 1 calls*root 1"),
    "unpaired_counts": (MISMATCH, "rank 1 sends 12 bytes to rank 0, which expects 8"),
    "count_of_zero": (MISMATCH, "rank 0 calls*count 4*{zero}*rank 1 calls*count 0*{zero}"),
    "uneven_batches": (MISMATCH, "rank 0 calls HcclAllReduce at *{batch}*rank 1*has finished"),
    "killed_rank": (MISMATCH, "rank 0 calls HcclAllReduce at *{bereft}*rank 1*has died"),
    "late_ranks": ("warning: collective-mismatch", "waited 0.6 s*{late}*for ranks 1 and 3, which"),
    "rank_past_the_limit": (
        f"{MISMATCH}, warning: collective-mismatch",
        "error*rank 0 has waited 0.5 s in HcclAllReduce at *{forsaken}*for rank 1, which has not",
    ),
    "both_send_first": (
        "error: deadlock",
        "rank 0 waits in HcclSend at *{first_send}*for rank 1",
        "rank 1 waits in HcclSend at *{second_send}*for rank 0",
    ),
    "receive_against_collective": (
        "error: deadlock",
        "rank 0 waits in HcclAllReduce at *{blocked_sum}",
        "rank 1 waits in HcclRecv at *{early_receive}",
    ),
    "ring_of_batches": (
        "error: deadlock",
        *(f"rank {rank} waits in HcclBatchSendRecv at *{{ring}}" for rank in range(3)),
    ),
    "two_communicators": (
        "error: deadlock, warning: deadlock",
        "warning*rank 0 waits in HcclAllReduce at *{on_first}",
        "warning*rank 1 waits in HcclAllReduce at *{on_second}",
    ),
    "two_streams": (
        "error: cross-stream-race",
        "uses rank 0's communicator*{other_stream}*used by HcclAllReduce at *{one_stream}",
    ),
    "destroyed_early": ("error: freed-in-flight", "destroys rank 0's*{destroy}*{unfinished}"),
    "destroyed_before_its_task_starts": ("error: freed-in-flight", "{hasty_destroy}*{parked}"),
    "short_buffer": ("error: out-of-bounds", "recvBuf*16 bytes past its end*{short}"),
    "early_read": ("error: read-before-sync", "{read}*written by HcclAllReduce at *{unread}"),
    "shared_device": ("warning: refused", "ranks 0 and 1*device 0"),
    "repeated_rank": ("warning: refused", "rank 0"),
    "different_sizes": ("warning: refused", "gave nRanks *, but rank"),
    "group_never_ended": (
        f"{MISMATCH}, warning: collective-mismatch",
        "warning*{futile_wait}*{held}*{start}",
        "error*was never ended*{start}*{held}",
    ),
    "mixed_group": ("warning: refused", "holds collectives*sends and receives*{stranger}"),
}
# Of other ranks, which find their communicator failed, or wait while the first one reports.
AFTERMATH = {"warning: refused", "warning: leak", "warning: collective-mismatch"}
# In seconds. A warning comes after a quarter of the limit.
LIMITS = {"late_ranks": 2.4, "rank_past_the_limit": 0.5, "two_communicators": 2}


def play(toolkit, directory, name, role, **variables):
    program = toolkit.compile(SOURCE, libraries=("ascendcl", "hccl"))
    limit = LIMITS.get(name, 30) if role == "guilty" else 30
    variables |= {"ACLSHIM_DEVICES": "4", "HCCL_EXEC_TIMEOUT": str(limit)}
    if name == "group_never_ended":
        variables["ASAN_OPTIONS"] = "detect_leaks=0"  # the calls that it holds are never freed
    result, findings = run_reporting(toolkit, directory, program, name, role, env=variables)
    texts = [finding["text"] for finding in findings]
    assert (result.returncode, result.stdout, result.stderr) == (0, "", ""), "".join(texts)
    return texts


@pytest.mark.parametrize("name", REPORTS)
def test_innocent(toolkit, tmp_path, name):
    assert play(toolkit, tmp_path, name, "innocent") == []


@pytest.mark.parametrize("name", REPORTS)
def test_guilty(toolkit, tmp_path, name):
    sorts, *phrases = REPORTS[name]
    texts = play(toolkit, tmp_path, name, "guilty")
    found = {re.match(r"aclshim: (\w+: [\w-]+)", text)[1] for text in texts}
    expected = set(sorts.split(", "))
    assert expected <= found <= expected | AFTERMATH, "".join(texts)
    for phrase in phrases:
        pattern = ".*".join(map(re.escape, phrase.format(**LINES).split("*")))
        assert any(re.search(pattern, text, re.DOTALL) for text in texts), "".join(texts)


def test_every_scenario_is_played():
    assert re.findall(r"SCENARIO\((\w+), \d\)", SOURCE.read_text()) == list(REPORTS)


def test_a_circle_ends_the_job_with_the_checker_off(toolkit, tmp_path):
    assert play(toolkit, tmp_path, "both_send_first", "guilty", ACLSHIM_CHECK="0") == []


def test_the_trace_has_a_collective_from_its_start(toolkit, tmp_path):
    trace = tmp_path / "trace.jsonl"
    play(toolkit, tmp_path, "uneven_batches", "innocent", ACLSHIM_TRACE=str(trace))
    events = [json.loads(line) for line in trace.read_text().splitlines()]
    calls = [event for event in events if event["name"] == "HcclAllReduce"]
    for track in {event["tid"] for event in calls}:
        assert "".join(event["ph"] for event in calls if event["tid"] == track) == "BE" * 3
    assert len(calls) == 12
    assert LINES["batch"] in calls[0]["args"]["at"]


@pytest.mark.unsanitized
def test_one_disagreement_on_two_lines_is_printed_once(toolkit, cli):
    program = toolkit.compile(SOURCE, libraries=("ascendcl", "hccl"))
    result = cli(
        "run", program, "different_calls", "guilty", env={"ACLSHIM_DEVICES": "3"}, check=False
    )
    assert result.stderr.count("the ranks disagree") == 1
    assert result.stderr.splitlines()[-1].startswith("aclshim: 1 error (")

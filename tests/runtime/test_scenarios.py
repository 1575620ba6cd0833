"""Runs each SCENARIO of the C programs, and compares the checker's findings with those it lists."""

import json
import re
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
LIBRARIES = ("ascendcl", "acl_op_compiler", "nnopbase", "opapi")
# For pipe_task.h, which is written against the library's own headers.
INTERNALS = (f"-I{PROGRAMS.parents[2] / 'src'}", "-laclshim")


def marks_for(program, name):
    # TSan has a thread that never sleeps for good, so no deadlock can be proved under it.
    if program.stem in ("threads", "waiting") and not name.startswith("a_deadlock"):
        yield pytest.mark.threads
    if program.stem == "waiting":
        yield pytest.mark.aclshim_only
    if name.startswith("resident_memory"):
        yield pytest.mark.unsanitized


def scenarios():
    for program in sorted(PROGRAMS.glob("*.c")):
        declared = re.findall(r'^SCENARIO\((\w+)(?:,\s*"(.*)")?\)', program.read_text(), re.M)
        for name, kinds in declared:
            marks = list(marks_for(program, name))
            yield pytest.param(program, name, kinds.split(), id=name, marks=marks)


@pytest.mark.parametrize(("program", "name", "kinds"), list(scenarios()))
def test_scenario(toolkit, tmp_path, program, name, kinds):
    report = tmp_path / "findings.jsonl"
    report.touch()
    flags = INTERNALS if program.stem == "waiting" else ()
    built = toolkit.compile(program, *flags, libraries=LIBRARIES)
    toolkit.run(built, name, env={"ACLSHIM_REPORT": str(report)}, timeout=60, cwd=tmp_path)

    if toolkit.is_aclshim:
        records = map(json.loads, report.read_text().splitlines())
        found = {record["kind"] for record in records if "severity" in record}
        # A kind that ends in "?" depends on how threads interleave.
        # Each refusal is an EXPECT of its own.
        allowed = {"leak", "refused"} | {kind[:-1] for kind in kinds if kind.endswith("?")}
        assert found - allowed == {kind for kind in kinds if not kind.endswith("?")}


@pytest.mark.parametrize(
    ("program", "name"),
    [
        ("graphs.c", "other_streams_join_a_capture_through_events"),
        ("streams.c", "value_waits_compare_four_ways"),
        ("streams.c", "stop_mode_stops_the_whole_context"),
        ("devices.c", "handles_are_validated"),
        ("memory.c", "copies_stay_inside_the_padded_allocation"),
    ],
)
def test_codes_and_results_do_not_depend_on_the_checker(toolkit, program, name):
    built = toolkit.compile(PROGRAMS / program, libraries=LIBRARIES)
    assert toolkit.run(built, name, env={"ACLSHIM_CHECK": "0"}).stderr == ""


@pytest.mark.parametrize("seed", range(1, 7))
def test_any_order_of_calls_is_survived(toolkit, seed):
    successes = int(toolkit.run(toolkit.compile(PROGRAMS / "any_order.c"), seed, 20000).stdout)
    assert 4000 < successes < 18000


def test_dlclose_with_work_pending(toolkit):
    program = toolkit.compile(PROGRAMS / "unload.c", libraries=("dl",))
    assert toolkit.run(program, toolkit.lib / "libascendcl.so").returncode == 0


INTERRUPTED = """
import ctypes, os, signal, sys
import aclshim

target = aclshim.zeros(4, "uint8")
aclshim.synchronize()
receive = ctypes.CDLL(sys.argv[1]).receive_async
assert receive(ctypes.c_void_p(target.data_ptr), 4, os.pipe()[0], 0, None) == 0
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    aclshim.synchronize()
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.aclshim_only
@pytest.mark.unsanitized
def test_ctrl_c_ends_a_wait_for_the_outside_and_then_the_program(toolkit):
    source = f'#include "{PROGRAMS / "pipe_task.h"}"'
    library = toolkit.compile(source, "-shared", "-fPIC", *INTERNALS)
    result = toolkit.run(sys.executable, "-c", INTERRUPTED, library, timeout=60)
    assert result.stdout == "interrupted\n"

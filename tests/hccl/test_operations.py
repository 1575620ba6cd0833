"""libhccl's communicators and operations: each scenario of two programs, and what it reports."""

import re
from pathlib import Path

import pytest

from checker.reports import line_of, run_reporting

PROGRAMS = Path(__file__).with_name("programs")
SCENARIOS = [
    pytest.param(source, name, kinds.split(), id=name)
    for source in (PROGRAMS / "results.c", PROGRAMS / "mistakes.c")
    for name, kinds in re.findall(r'^SCENARIO\((\w+)(?:,\s+"(.*)")?\)', source.read_text(), re.M)
]


def run(toolkit, directory, source, name):
    program = toolkit.compile(source, libraries=["ascendcl", "hccl", "hcomm"])
    variables = {"ACLSHIM_DEVICES": "16", "ACLSHIM_HCCL_TIMEOUT": "60"}
    # GCC 12's leak check can misjudge where UCX's thread-local storage lies, and then crashes.
    variables["LSAN_OPTIONS"] = "intercept_tls_get_addr=0"
    result, findings = run_reporting(toolkit, directory, program, name, env=variables)
    assert result.returncode == 0, result.stderr
    return [found for found in findings if found["kind"] not in ("leak", "refused")]


@pytest.mark.parametrize(("source", "name", "kinds"), SCENARIOS)
def test_scenario(toolkit, tmp_path, source, name, kinds):
    assert {found["kind"] for found in run(toolkit, tmp_path, source, name)} == set(kinds)


def test_a_mismatch_gives_every_ranks_line(toolkit, tmp_path):
    source = PROGRAMS / "mistakes.c"
    odd, rest = (line_of(source.read_text(), text) for text in ("the odd one", "the rest"))
    findings = run(toolkit, tmp_path, source, "different_calls")
    assert findings
    for found in findings:
        assert re.search(
            rf"ranks 0 and 2 call HcclAllReduce .*mistakes.c:{rest} in different_calls; "
            rf"rank 1 calls HcclBroadcast .*mistakes.c:{odd} ",
            found["message"],
        )

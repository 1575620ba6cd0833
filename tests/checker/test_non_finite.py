"""`--non-finite` blames the marked lines of two programs, and not their innocent twins."""

import json
import re
import sys
from fnmatch import fnmatch

import pytest

from checker.reports import PROGRAMS

pytestmark = [pytest.mark.aclshim_only, pytest.mark.unsanitized]

ACLSHIM = (sys.executable, "-m", "aclshim")

TWO_OVERFLOWS = """
import numpy as np, aclshim
x = aclshim.tensor(np.float16([300]))

def test_healthy():
    aclshim.ops.add(x, x, 1)

def test_overflows():
    for _ in range(3):
        aclshim.ops.mul(x, x)
    aclshim.ops.mul(x, x)
    aclshim.ops.exp(x)

if __name__ == "__main__":
    test_overflows()
"""


def run(toolkit, tmp_path, *words):
    path = tmp_path / "findings.jsonl"
    result = toolkit.run(*ACLSHIM, "run", "--json", path, *words, check=False)
    return result, [json.loads(line) for line in path.read_text().splitlines()]


def assert_blames_marked_lines(source, result, findings):
    assert result.returncode == 0, result.stderr
    lines = enumerate(source.read_text().splitlines(), start=1)
    marks = {n: mark for n, text in lines if (mark := re.search(r"(?:#|//) ([\w.*]+): (.*)", text))}
    assert [(found["kind"], found["line"]) for found in findings] == [
        ("non-finite", number) for number in marks
    ], result.stderr
    for found, mark in zip(findings, marks.values(), strict=True):
        assert fnmatch(found["call"], mark[1])
        assert mark[2] in found["message"]


def test_operators_graphs_and_pypto(toolkit, tmp_path):
    source = PROGRAMS / "non_finite.py"
    result, findings = run(toolkit, tmp_path, "--non-finite", sys.executable, source)
    assert_blames_marked_lines(source, result, findings)
    steps = [(step["what"], step["call"]) for found in findings for step in found["history"]]
    assert steps == [("replayed", "aclmdlRIExecuteAsync")]


def test_ascend_c(toolkit, tmp_path):
    source, program = PROGRAMS / "non_finite.cpp", tmp_path / "lanes"
    toolkit.run(*ACLSHIM, "c++", "-DASCENDC_CPU_DEBUG", source, "-o", program)
    assert_blames_marked_lines(source, *run(toolkit, tmp_path, "--non-finite", program))


def test_only_on_request_and_once_for_each_line(toolkit, tmp_path):
    script, known = tmp_path / "two.py", tmp_path / "known.supp"
    script.write_text(TWO_OVERFLOWS)
    known.write_text("Non_Finite call:aclnnExp\n")
    result, findings = run(toolkit, tmp_path, sys.executable, script)
    assert (result.returncode, findings) == (0, [])
    options = ("--non-finite", "--error", "warnings", "--suppress", known)
    result, findings = run(toolkit, tmp_path, *options, sys.executable, script)
    assert [(found["line"], found["count"]) for found in findings] == [(10, 3), (11, 1)]
    assert result.returncode == 1
    assert "2 errors, 1 suppressed" in result.stderr


@pytest.mark.parametrize("option", ["--aclshim-non-finite", "-oaclshim_non_finite=true"])
def test_the_plugin(toolkit, tmp_path, option):
    (tmp_path / "test_two.py").write_text(TWO_OVERFLOWS)
    (tmp_path / "conftest.py").write_text("import aclshim; aclshim.synchronize()")
    command = (sys.executable, "-m", "pytest", "-p", "aclshim.pytest_plugin", option)
    isolated = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    result = toolkit.run(
        *command, "-oaclshim_error=non-finite", env=isolated, cwd=tmp_path, check=False
    )
    assert "1 failed, 1 passed" in result.stdout
    assert "non-finite in aclnnExp" in result.stdout

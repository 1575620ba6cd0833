"""The pytest plugin, in sessions of its own."""

import re
import sys

import pytest

pytestmark = [pytest.mark.aclshim_only, pytest.mark.unsanitized]

PYTEST = (sys.executable, "-m", "pytest", "-p", "aclshim.pytest_plugin", "-rA", "--strict-markers")
ISOLATED = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

WATCHED = """
import os, subprocess, pytest, aclshim, unittest.mock
from aclshim import ffi, lib

def allocate():
    pointer = ffi.new("void **")
    assert lib.aclrtMalloc(pointer, 64, 0) == 0
    return pointer[0]

def free_twice():
    memory = allocate()
    lib.aclrtFree(memory)
    lib.aclrtFree(memory)

def test_guilty(aclshim_device):
    free_twice()

def test_guilty_at_the_same_line(aclshim_device):
    free_twice()

@pytest.mark.aclshim_expect("out-of-bounds")
def test_leaving_a_fault_and_another_device(aclshim_device):
    memory = allocate()
    lib.aclrtFree(memory)
    lib.aclrtMemsetAsync(ffi.cast("char *", memory) + 256, 64, 0, 64, ffi.NULL)
    lib.aclrtSetDevice(1)

def test_clean(aclshim_device):
    assert aclshim.current_device() == 0
    assert lib.aclGetRecentErrMsg() == ffi.NULL
    assert lib.aclrtSynchronizeDevice() == 0
    assert aclshim_device.findings == []

@pytest.mark.aclshim_expect("Double_Destroy")
def test_expected(aclshim_device):
    free_twice()
    (finding,) = aclshim_device.findings
    assert (finding.call, finding.file, finding.count) == ("aclrtFree", __file__, 1)

@pytest.mark.aclshim_expect("host-pointer")
def test_expected_in_vain():
    pass

@pytest.mark.aclshim_expect("host-pointr")
def test_misspelt():
    pass

def test_warning(aclshim_device):
    x = aclshim.empty((4,), "float32")
    aclshim.ops.add(x, x, 1, x)

def test_child(aclshim_checker):
    subprocess.run([FAULTY, "error"], check=True)

def test_cleared_environment(aclshim_device):
    with unittest.mock.patch.dict(os.environ, clear=True):
        free_twice()

def test_child_with_no_environment(aclshim_checker):
    subprocess.run([FAULTY, "error"], check=True, env={})

def test_refusal_on_purpose(aclshim_device):
    assert lib.aclrtSetDevice(99) != 0
    assert aclshim_device.findings == []

def test_legacy_operator(aclshim_device):
    null = ffi.NULL
    assert lib.aclopCompileAndExecute(b"Old", 0, null, null, 0, *[null] * 3, 0, 0, null, null) == 0

def test_failing_anyway(aclshim_device):
    free_twice()
    assert "its own" == "failure"

@pytest.fixture
def careless(aclshim_device):
    yield
    free_twice()

def test_fixture(careless):
    pass

def test_not_watched():
    lib.aclrtSetDevice(0)
    free_twice()
"""


def outcomes(result):
    pairs = re.findall(
        r"^(PASSED|FAILED|ERROR) test_it.py::test_(\w+)", result.stdout, re.MULTILINE
    )
    return {name: outcome for outcome, name in pairs}


def test_findings_fail_the_tests_that_cause_them(toolkit, faulty, tmp_path):
    (tmp_path / "test_it.py").write_text(f"FAULTY = {str(faulty)!r}\n{WATCHED}")
    result = toolkit.run(*PYTEST, cwd=tmp_path, env=ISOLATED, check=False)
    assert outcomes(result) == {
        "guilty": "FAILED",
        "guilty_at_the_same_line": "FAILED",
        "leaving_a_fault_and_another_device": "PASSED",
        "clean": "PASSED",
        "expected": "PASSED",
        "expected_in_vain": "FAILED",
        "misspelt": "ERROR",
        "warning": "PASSED",
        "child": "FAILED",
        "cleared_environment": "FAILED",
        "child_with_no_environment": "FAILED",
        "refusal_on_purpose": "PASSED",
        "legacy_operator": "PASSED",
        "failing_anyway": "FAILED",
        "fixture": "ERROR",
        "not_watched": "PASSED",
    }
    assert "at test_it.py:14 in free_twice" in result.stdout
    assert "expected a finding of kind host-pointer" in result.stdout
    assert "the nearest is 'host-pointer'" in result.stdout
    assert "CheckerWarning: aclshim: warning: uninit-read in aclnnAdd" in result.stdout
    assert "CheckerWarning: aclshim: warning: refused in aclopCompileAndExecute" in result.stdout
    assert re.search(r"its own(?s:.*)E +aclshim: error: double-destroy", result.stdout)
    assert re.search(r"Captured stderr call -+\naclshim: error: double-destroy", result.stdout)


def test_a_project_can_watch_every_test_with_its_own_rules_under_run(cli, faulty, tmp_path):
    (tmp_path / "pytest.ini").write_text(
        "[pytest]\naclshim = true\naclshim_suppress = known.supp\naclshim_error = leak\n"
    )
    (tmp_path / "known.supp").write_text("double-destroy")
    (tmp_path / "test_it.py").write_text(
        f"import subprocess\ndef test_error(): subprocess.run([{str(faulty)!r}, 'error'])\n"
        f"def test_leak(): subprocess.run([{str(faulty)!r}, 'leak'])"
    )
    result = cli("run", *PYTEST, cwd=tmp_path, env=ISOLATED, check=False)
    assert outcomes(result) == {"error": "PASSED", "leak": "FAILED"}
    assert result.stderr.endswith("aclshim: 1 warning (checked 2 processes)\n")


SERVED = """
import subprocess, pytest

@pytest.fixture(scope="module")
def server():
    words = ["sh", "-c", '"$0" work; echo; read request; "$0" error', FAULTY]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process

def test_starting(server):
    pass

def test_asking(server):
    server.communicate(b"go")
"""


def test_a_process_that_outlives_its_test_is_still_judged(cli, faulty, tmp_path):
    (tmp_path / "test_it.py").write_text(f"FAULTY = {str(faulty)!r}\n{SERVED}")
    result = cli("run", *PYTEST, "--aclshim", cwd=tmp_path, env=ISOLATED, check=False)
    assert outcomes(result) == {"starting": "PASSED", "asking": "ERROR"}
    assert "outlived test_it.py::test_starting:\naclshim: error: double-destroy" in result.stdout
    assert result.stderr.endswith("aclshim: 1 error (checked 2 processes, 2 tasks)\n")


def test_it_is_inert_unless_asked(toolkit, tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import os, sys\n"
        "def test_untouched():\n"
        "    assert not os.environ.get('ACLSHIM_REPORT')\n"
        "    assert not {'numpy', 'cffi', '_cffi_backend'} & set(sys.modules)\n"
    )
    result = toolkit.run(*PYTEST, cwd=tmp_path, env=ISOLATED | {"ACLSHIM_REPORT": ""})
    assert outcomes(result) == {"untouched": "PASSED"}

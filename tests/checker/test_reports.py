"""What a program prints by itself, and how places are named."""

import re
import shutil
import signal
import sys

import pytest

from checker.reports import PROGRAMS, line_of, run_reporting

pytestmark = [pytest.mark.aclshim_only, pytest.mark.unsanitized]

SOURCE = (PROGRAMS / "faulty.c").read_text()


def test_alone_it_prints_each_error_once_and_keeps_its_status(toolkit, faulty):
    result = toolkit.run(faulty, "leak", "errors", cwd=PROGRAMS)
    first, at, *rest = result.stderr.splitlines()
    assert first.startswith("aclshim: error: double-destroy in aclrtFree: ")
    assert at == f"    at faulty.c:{line_of(SOURCE, 'the second free')} in free_twice"
    assert f"       called from faulty.c:{line_of(SOURCE, 'the caller')} in main" in rest
    assert rest[-2].startswith("    on hardware: ")
    assert rest[-1].startswith("    fix: ")
    assert result.stderr.count("aclshim:") == 1


def test_alone_it_is_silent_about_warnings(toolkit, faulty):
    assert toolkit.run(faulty, "leak", "work").stderr == ""


@pytest.mark.parametrize("flags", [["-O2"], ["-O2", "-no-pie", "-gdwarf-4"]], ids=" ".join)
def test_lines_and_counts_survive_optimisation(toolkit, tmp_path, flags):
    program = toolkit.compile(PROGRAMS / "faulty.c", *flags, "-fno-optimize-sibling-calls")
    _, (finding,) = run_reporting(toolkit, tmp_path, program, "errors", "error")
    assert (finding["line"], finding["count"]) == (line_of(SOURCE, "the second free"), 1001)


def test_without_debug_information_it_names_the_function(toolkit):
    result = toolkit.run(toolkit.compile(PROGRAMS / "faulty.c", "-g0"), "error")
    assert "    at faulty+0x" in result.stderr
    assert " in free_twice (build with -g for lines)" in result.stderr


def test_in_a_stripped_file_it_guesses_no_function(toolkit):
    result = toolkit.run(toolkit.compile(PROGRAMS / "faulty.c", "-s", "-rdynamic"), "error")
    assert re.search(r"\n    at faulty\+0x[0-9a-f]+ \(build with -g", result.stderr)


def test_without_addr2line_it_names_the_file(toolkit, faulty):
    assert "    at faulty+0x" in toolkit.run(faulty, "error", env={"PATH": "/nowhere"}).stderr


def test_cxx_is_demangled_and_the_toolkits_own_headers_are_passed_over(toolkit, tmp_path):
    source = """
        #include <acl/acl.h>
        #include <algorithm>
        namespace model {
        void load(float *weights, int count) {
            std::fill_n(weights, count, 1.0F); // blamed
        }
        }
        int main() {
            void *weights = nullptr;
            aclrtSetDevice(0);
            aclrtMalloc(&weights, 64, ACL_MEM_MALLOC_HUGE_FIRST);
            model::load(static_cast<float *>(weights), 16);
        }
    """
    _, (finding,) = run_reporting(toolkit, tmp_path, toolkit.compile(source, language="c++"))
    assert (finding["kind"], finding["line"]) == ("host-deref", line_of(source, "blamed"))
    assert finding["function"] == "model::load(float*, int)"


def test_an_odd_file_name_stays_text(toolkit, tmp_path):
    source = tmp_path / 'a "b" \\c %s é.c'
    source.write_text(SOURCE)
    _, (finding,) = run_reporting(toolkit, tmp_path, toolkit.compile(source), "error")
    assert finding["file"] == str(source)


def test_each_process_can_have_its_own_file(toolkit, faulty, tmp_path):
    toolkit.run(faulty, "fork", "error", env={"ACLSHIM_REPORT": f"{tmp_path}/%p.jsonl"})
    assert [path.read_text().count('"kind"') for path in tmp_path.glob("*.jsonl")] == [1, 1]


def test_errors_go_to_stderr_when_the_file_cannot_be_written(toolkit, faulty):
    result = toolkit.run(faulty, "error", env={"ACLSHIM_REPORT": "/nowhere/report"})
    assert "double-destroy" in result.stderr


def test_a_bad_failure_setting_is_named(toolkit, faulty):
    result = toolkit.run(faulty, "work", env={"ACLSHIM_FAIL": "launch:x"})
    assert result.stdout == "0 0 0 0 "
    assert 'ACLSHIM_FAIL is "launch:x"' in result.stderr


@pytest.mark.parametrize(
    ("words", "status", "output", "reports"),
    [
        ("touch-elsewhere", -signal.SIGSEGV, "0 ", 0),
        ("recovering-handler touch-device touch-device", 0, "0 recovered 0 recovered ", 1),
        (
            "leak recovering-handler touch-elsewhere touch-device",
            0,
            "0 0 recovered 0 recovered ",
            1,
        ),
        ("useless-handler touch-device", -signal.SIGSEGV, "0 ", 1),
        ("leak chaining-handler touch-device", -signal.SIGSEGV, "0 0 handed back", 1),
        (
            "recovering-handler leak chaining-handler touch-device",
            0,
            "0 0 handed backrecovered ",
            1,
        ),
    ],
)
def test_other_signal_handlers_get_their_turn(toolkit, faulty, words, status, output, reports):
    result = toolkit.run(faulty, *words.split(), check=False, timeout=20)
    assert (result.returncode, result.stdout) == (status, output)
    assert result.stderr.count("host-deref") == reports


PYTHON = """
import ctypes, faulthandler, threading
import numpy as np
import aclshim
from aclshim import ffi, lib

def through_the_package():
    x = aclshim.tensor(np.ones(4, np.float32))
    with (side := aclshim.Stream()):
        aclshim.ops.add(x, x, 1, x)  # first side
    aclshim.ops.mul(x, x, x)  # second side
    aclshim.synchronize()

def through_cffi():
    stream = ffi.new("aclrtStream *")
    lib.aclrtSetDevice(0)
    lib.aclrtCreateStream(stream)
    lib.aclrtDestroyStream(stream[0])
    lib.aclrtSynchronizeStream(stream[0])  # stale

through_the_package()
worker = threading.Thread(target=through_cffi)
worker.start()
worker.join()

faulthandler.enable()
c = aclshim.cdll()
device, host = ctypes.c_void_p(), ctypes.c_void_p()
c.aclrtMalloc(ctypes.byref(device), 64, 0)  # allocated
c.aclrtMallocHost(ctypes.byref(host), 64)
array = np.ctypeslib.as_array((ctypes.c_float * 16).from_address(host.value))
c.aclrtMemcpyAsync(host, 64, device, 64, 2, None)
array.sum()  # too early
faulthandler.disable()
ctypes.memset(device, 0, 64)  # crash
"""


def test_python_lines(toolkit, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(PYTHON)
    result, findings = run_reporting(toolkit, tmp_path, sys.executable, script)
    assert result.returncode == -signal.SIGSEGV, result.stderr
    assert [(each["kind"], each["file"], each["line"], each["function"]) for each in findings] == [
        ("cross-stream-race", str(script), line_of(PYTHON, "second side"), "through_the_package"),
        ("use-after-free", str(script), line_of(PYTHON, "# stale"), "through_cffi"),
        ("read-before-sync", str(script), line_of(PYTHON, "too early"), "<module>"),
        ("host-deref", str(script), line_of(PYTHON, "# crash"), "<module>"),
    ]
    assert findings[0]["history"][0]["line"] == line_of(PYTHON, "first side")
    assert findings[3]["history"][0]["line"] == line_of(PYTHON, "# allocated")


EXTENSION = """
#include <acl/acl.h>
int overrun(void) {
    void *memory = NULL;
    aclrtSetDevice(0);
    aclrtMalloc(&memory, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemset(memory, 4096, 0, 4096); // native
    return aclrtFree(memory);
}
"""


@pytest.mark.parametrize(
    ("debug", "loader", "setting", "places"),
    [
        ("-g", "CDLL", "0", ["main.c"]),
        ("-g", "PyDLL", "0", ["main.c", "script.py"]),
        ("-g0", "PyDLL", "0", ["script.py"]),
        ("-g0", "CDLL", "1", ["script.py"]),
    ],
)
def test_behind_an_extension(toolkit, tmp_path, debug, loader, setting, places):
    """PyDLL keeps Python's lock and CDLL lets go of it, as extensions do. Packages are skipped."""
    library = toolkit.compile(EXTENSION, debug, "-shared", "-fPIC")
    package = tmp_path / "site-packages" / "framework.py"
    package.parent.mkdir()
    package.write_text(f"import ctypes\ndef step(): ctypes.{loader}({str(library)!r}).overrun()")
    script = tmp_path / "script.py"
    script.write_text("import framework\nframework.step()")
    env = {"PYTHONPATH": str(package.parent), "ACLSHIM_PYTHON_LINES": setting}
    _, (finding,) = run_reporting(toolkit, tmp_path, sys.executable, "-S", script, env=env)
    lines = {"main.c": line_of(EXTENSION, "native"), "script.py": 2}
    frames = [finding, *finding["callers"]]
    assert [(frame["file"].rpartition("/")[2], frame["line"]) for frame in frames] == [
        (name, lines[name]) for name in places
    ]
    assert finding["library"] == str(library)


@pytest.mark.unsanitized
@pytest.mark.skipif(not shutil.which("valgrind"), reason="valgrind is not installed")
def test_under_valgrind_an_early_read_of_pinned_memory_goes_on_unharmed(toolkit):
    program = toolkit.compile("""
        #include <acl/acl.h>
        char *pinned;
        int main(void) {
            void *device;
            aclrtSetDevice(0);
            aclrtMalloc(&device, 1 << 14, ACL_MEM_MALLOC_HUGE_FIRST);
            aclrtMallocHost((void **)&pinned, 1 << 14);
            aclrtMemset(device, 1 << 14, 42, 1 << 14);
            aclrtMemcpyAsync(pinned, 1 << 14, device, 1 << 14, ACL_MEMCPY_DEFAULT, NULL);
            return pinned[5000];
        }""")
    assert toolkit.run("valgrind", "-q", program, check=False).returncode == 42

"""The links between ranks, below any communicator: each SCENARIO of meshes.c."""

import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from toolchain import REPOSITORY

pytestmark = pytest.mark.aclshim_only

PROGRAM = Path(__file__).with_name("meshes.c")
SOURCES = REPOSITORY / "src"
WHEEL = Path(find_spec("libucx").origin).parent
# LeakSanitizer complains of the parent's threads in a child that exits.
MARKS = {"threads": pytest.mark.threads, "a_child": pytest.mark.unsanitized}
SCENARIOS = [
    pytest.param(name, marks=[mark for start, mark in MARKS.items() if name.startswith(start)])
    for name in re.findall(r"^SCENARIO\((\w+)\)", PROGRAM.read_text(), re.M)
]


@pytest.fixture(scope="module")
def run(toolkit):
    sources = [*sorted(SOURCES.glob("hccl/link/*.c")), SOURCES / "base/thread_start.c"]
    flags = ["-D_GNU_SOURCE=", f"-I{SOURCES}", "-isystem", WHEEL / "include"]
    program = toolkit.compile(PROGRAM, *sources, *flags, libraries=["ascendcl"])
    return lambda name, **variables: toolkit.run(
        program, name, env={"LIBRARY_DIRECTORY": str(toolkit.lib), **variables}, timeout=60
    )


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(run, name):
    assert run(name).stderr == ""


@pytest.mark.unsanitized
def test_a_programs_own_ucx_comes_before_ours(run, toolkit):
    assert run("says_which_ucx_it_uses").stdout == f"{toolkit.lib}/ucx/lib/libucp.so.0\n"
    own = WHEEL / "lib/libucp.so.0"
    # Without its modules, which would look for a GPU.
    result = run("says_which_ucx_it_uses", LD_PRELOAD=str(own), UCX_MODULES="^all")
    assert result.stdout.splitlines()[-1] == str(own)


def test_ucx_is_bundled_with_its_notice_and_searches_only_beside_itself(toolkit):
    assert "Redistribution" in (toolkit.lib / "ucx/LICENSE").read_text()
    libraries = sorted((toolkit.lib / "ucx/lib").iterdir())
    paths = re.findall(r"path: \[(.*)\]", toolkit.run("readelf", "-d", *libraries).stdout)
    assert paths == ["$ORIGIN"] * 4
    assert "libuc" not in toolkit.run("readelf", "-d", toolkit.lib / "libaclshim.so").stdout

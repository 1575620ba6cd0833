import pytest

from aclshim import ffi, lib
from aclshim.checker.suppressions import Policy
from aclshim.pytest_plugin import Watch


@pytest.fixture(autouse=True)
def watch(tmp_path):
    """A device, and the checker's findings: one that is an error fails the test."""
    watching = Watch(tmp_path / "findings.jsonl", Policy.load([], [], tmp_path), set())
    assert lib.aclrtSetDevice(0) == 0
    yield watching
    lib.aclrtSynchronizeStream(ffi.NULL)
    lib.aclGetRecentErrMsg()
    complaints = watching.complaints(demand_expected=True)
    watching.close()
    assert not complaints

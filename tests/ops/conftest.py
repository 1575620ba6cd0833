import pytest

from aclshim.checker.suppressions import Policy
from aclshim.pytest_plugin import Watch
from ops.case import cases
from ops.ranks import device_count, disband


def pytest_runtest_setup(item):
    name = item.callspec.params.get("name") if hasattr(item, "callspec") else None
    needs = [case.ranks for case in cases().get(name, [])] if isinstance(name, str) else []
    if needs and min(needs) > device_count():
        pytest.skip("test_distributed.py runs it, in a process with more devices")


@pytest.fixture(autouse=True)
def no_communicator_is_left():
    yield
    disband()


@pytest.fixture
def ignored_argument(tmp_path):
    watch = Watch(tmp_path / "findings.jsonl", Policy.load([], [], tmp_path), {"ignored-argument"})
    yield watch
    complaints = watch.complaints(demand_expected=True)
    watch.close()
    assert not complaints

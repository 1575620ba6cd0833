import pytest

from aclshim.checker.suppressions import Policy
from aclshim.pytest_plugin import Watch


@pytest.fixture
def ignored_argument(tmp_path):
    watch = Watch(tmp_path / "findings.jsonl", Policy.load([], [], tmp_path), {"ignored-argument"})
    yield watch
    complaints = watch.complaints(demand_expected=True)
    watch.close()
    assert not complaints

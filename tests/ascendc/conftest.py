import pytest

pytest.register_assert_rewrite("ascendc.rig")


@pytest.fixture(scope="session", autouse=True)
def kernel_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ACLSHIM_CACHE", str(tmp_path_factory.mktemp("kernels")))
        yield


@pytest.fixture
def findings(tmp_path, monkeypatch):
    """Returns what the checker has found so far, in this process and its children."""
    from aclshim.checker.clean_device import settle_device
    from aclshim.checker.findings import Report

    path = tmp_path / "findings.jsonl"
    report = Report(path)
    settle_device()
    monkeypatch.setenv("ACLSHIM_REPORT", str(path))

    def so_far():
        list(report.poll())
        return [finding for finding in report.findings if finding.kind != "leak"]

    yield so_far
    settle_device()
    report.close()

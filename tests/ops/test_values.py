"""Every implemented operator against its cases."""

import pytest

from aclshim.checker.suppressions import Policy
from aclshim.pytest_plugin import Watch
from ops.calling import IMPLEMENTED
from ops.case import cases
from ops.harness import check, input_parameters, runs

EXCUSED = {"index-out-of-range", "unsupported-dtype", "non-contiguous"}
IGNORED = "ignored-argument"


@pytest.fixture
def checker(tmp_path):
    watch = Watch(tmp_path / "findings.jsonl", Policy.load([], [], tmp_path), EXCUSED | {IGNORED})
    yield watch
    watch.close()


@pytest.mark.parametrize("name", IMPLEMENTED)
def test_operator(name, checker):
    count = 0
    for case in cases()[name]:
        first = len(checker.findings)
        for run in runs(name, case):
            earlier = len(checker.findings)
            outputs = check(name, case, *run)
            count += 1
            # A fault or a refusal gives no outputs, and is the only excuse for a finding.
            for finding in checker.findings[earlier:]:
                if not (case.warns and finding.kind == IGNORED):
                    assert not outputs and finding.kind in EXCUSED, finding.text
        assert not case.warns or IGNORED in {found.kind for found in checker.findings[first:]}
    assert count > 0, "it has no case"


def test_every_attribute_is_varied():
    constant = []
    for name in IMPLEMENTED:
        variants = [arguments for case in cases()[name] for arguments in case.variants()]
        for position, parameter in enumerate(input_parameters(name)):
            if "aclTensor" in parameter["type"] or "unused" in parameter["flags"]:
                continue
            values = {repr(arguments[position]) for arguments in variants}
            if len(values) < 2 and values != {"'tested'"}:
                constant.append(f"{name}: {parameter['name']}")
    assert not constant


def test_every_case_names_an_implemented_operator():
    assert not {name for name, listed in cases().items() if listed} - set(IMPLEMENTED)

"""Operators over several ranks: graphs, ranks that disagree, and more devices than two."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from aclshim import ffi, lib
from aclshim.checker.suppressions import Policy
from aclshim.pytest_plugin import Watch
from ops.calling import Call, message
from ops.case import T, cases
from ops.harness import input_parameters, prepared, runs
from ops.ranks import as_rank

RANKS_DISAGREE, VECTOR_CORE_EXCEPTION = 507048, 507035


@pytest.fixture
def findings(tmp_path):
    kinds = {"collective-mismatch", "index-out-of-range"}
    watch = Watch(tmp_path / "findings.jsonl", Policy.load([], [], tmp_path), kinds)
    yield watch
    watch.close()


@contextmanager
def first_run(name, **changes):
    case = cases()[name][0]
    arguments, dtype, _ = next(runs(name, case))
    names = [parameter["name"] for parameter in input_parameters(name)]
    arguments = [changes.get(*pair) for pair in zip(names, arguments, strict=True)]
    with prepared(name, case, arguments, dtype, "dense") as run:
        yield run


def placed(run):
    """Each rank's arguments, on its own device."""
    arguments = []
    for member in run.team:
        with as_rank(member.rank):
            arguments.append(member.c_arguments())
    return arguments


def outcomes(name, arguments):
    """Each rank's status and sentence, after its call with these arguments."""
    found = []
    with ExitStack() as stack:
        for rank, own in enumerate(arguments):
            with as_rank(rank):
                call = stack.enter_context(Call(name, own))
                assert call.status == 0, call.message
                call.queue()
        for rank in range(len(arguments)):
            with as_rank(rank):
                found.append((lib.aclrtSynchronizeStream(ffi.NULL), message()))
    return found


@pytest.mark.parametrize("operator", ["aclnnMatmulAllReduce", "aclnnMoeDistributeDispatchV2"])
def test_a_captured_call_meets_the_others_on_each_replay(operator):
    with first_run(operator) as run, ExitStack() as stack:
        graphs = []
        for member in run.team:
            stream, graph = ffi.new("aclrtStream *"), ffi.new("aclmdlRI *")
            with as_rank(member.rank):
                assert lib.aclrtCreateStream(stream) == 0
                stack.callback(lib.aclrtDestroyStream, stream[0])
                call = stack.enter_context(Call(operator, member.c_arguments()))
                relaxed = lib.ACL_MODEL_RI_CAPTURE_MODE_RELAXED
                assert lib.aclmdlRICaptureBegin(stream[0], relaxed) == 0
                call.queue(stream[0])
                assert lib.aclmdlRICaptureEnd(stream[0], graph) == 0
                stack.callback(lib.aclmdlRIDestroy, graph[0])
            graphs.append((member, graph[0], stream[0]))
        for _ in range(2):
            for member, graph, stream in graphs:
                with as_rank(member.rank):
                    for out, _ in member.outputs:  # back to their filler
                        address = out.descriptor.address
                        out.copy(address, out.bytes.data_ptr(), lib.ACL_MEMCPY_HOST_TO_DEVICE)
                    assert lib.aclmdlRIExecuteAsync(graph, stream) == 0, message()
            for member, _, stream in graphs:
                with as_rank(member.rank):
                    assert lib.aclrtSynchronizeStream(stream) == 0, message()
                    member.check_outputs()


def test_ranks_with_other_shapes_are_both_named(findings):
    with first_run("aclnnMatmulAllReduce") as run:
        first, second = placed(run)
        second[0], second[-1] = (replace(v, shape=(4, v.shape[1])) for v in (second[0], second[-1]))
        assert [status for status, _ in outcomes(run.name, [first, second])] == [RANKS_DISAGREE] * 2
        assert all(out.is_unchanged() for member in run.team for out, _ in member.outputs)
    said = next(found.text for found in findings.findings if found.kind == "collective-mismatch")
    assert "float16 [5, 6]" in said and "float16 [4, 6]" in said


def test_a_call_that_is_aborted_while_it_waits_writes_nothing():
    with first_run("aclnnMatmulAllReduce") as run, Call(run.name, run.c_arguments()) as call:
        stream = ffi.new("aclrtStream *")
        assert lib.aclrtCreateStream(stream) == 0
        call.queue(stream[0])
        assert lib.aclrtStreamAbort(stream[0]) == 0, message()
        lib.aclrtSynchronizeStream(stream[0])
        assert lib.aclrtDestroyStream(stream[0]) == 0, message()
        assert all(out.is_unchanged() for out, _ in run.outputs)


def test_a_combine_of_other_ids_than_were_dispatched_faults():
    name = "aclnnMoeDistributeCombineV2"
    ids, turns = T(values=[[0, 3]] * 3), T(values=[0, 0, 1, 1, 2, 2])
    with first_run(name, expertIds=ids, assistInfoForCombine=turns) as run:
        for status, sentence in outcomes(name, placed(run)):
            assert status == VECTOR_CORE_EXCEPTION
            assert "pass what the dispatch took and gave" in sentence


def test_an_expert_that_does_not_exist_faults(findings):
    name = "aclnnMoeDistributeDispatchV2"
    with first_run(name, expertIds=T(values=[[0, 6]] * 3)) as run:
        found = outcomes(name, placed(run))
        assert [status for status, _ in found] == [VECTOR_CORE_EXCEPTION] * 2
    assert {each.kind for each in findings.findings} == {"index-out-of-range"}


def test_too_little_room_for_what_arrives_faults_and_writes_nothing():
    with first_run("aclnnMoeDistributeDispatchV2") as run:
        arguments = placed(run)
        arguments[1][-7] = replace(arguments[1][-7], shape=(1, 32))
        (first, _), (second, sentence) = outcomes(run.name, arguments)
        assert (first, second) == (0, VECTOR_CORE_EXCEPTION)
        assert "expandXOut [1, 32] needs room for" in sentence
        assert all(out.is_unchanged() for out, _ in run.team[1].outputs)


@pytest.mark.slow
def test_the_cases_of_more_ranks():
    here = Path(__file__).parent
    names = [name for name, listed in cases().items() if any(case.ranks > 2 for case in listed)]
    files = [here / f"test_{topic}.py" for topic in ("values", "dtypes", "limits", "inference")]
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *files, "-k", " or ".join(f"{n}]" for n in names)],
        env={**os.environ, "ACLSHIM_DEVICES": "16"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-2000:]
    assert f"{4 * len(names)} passed" in result.stdout

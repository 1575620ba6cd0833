"""Outputs that are left open get the reference's shapes and dtypes."""

import pytest

from ops.calling import IMPLEMENTED, OPERATORS, Inference
from ops.case import FLOATS, cases
from ops.harness import prepared, runs, tensors_in
from ops.inferring import inferred_positions, with_open_outputs

NEEDS_MEMBERS = -1


def check_output(run, parameter, given, inferred):
    placed, out = next(pair for pair in run.outputs if pair[0].descriptor is given)
    shape = (0,) if "unused" in parameter["flags"] else tuple(out.allocated or out.value.shape)
    assert inferred.view_shape() == shape, parameter["name"]
    # With no tensor to follow, the tested dtype is only the caller's choice.
    if tensors_in(run.given):
        # The harness puts indices in the tested type if it may, where PyTorch has int64.
        is_index = "int64" in parameter["dtypes"] and not set(FLOATS) & set(parameter["dtypes"])
        allowed = (placed.dtype, "int64") if is_index else (placed.dtype,)
        assert inferred.dtype_name() in allowed, parameter["name"]


def check_inferred(name, run):
    arguments = run.c_arguments()
    if run.refusal_expected:
        return 0
    opened, pairs = with_open_outputs(name, arguments), []
    for position in inferred_positions(name):
        parameter, given = OPERATORS[name]["parameters"][position], arguments[position]
        members = given if isinstance(given, list) else [given]
        made = opened[position] if isinstance(given, list) else [opened[position]]
        pairs += [(parameter, *pair) for pair in zip(members, made, strict=True) if pair[0]]
        if isinstance(given, list) and given and not parameter["optional"]:
            with Inference(name, [*arguments[:position], [], *arguments[position + 1 :]]) as call:
                assert (call.status, call.members) == (NEEDS_MEMBERS, len(given)), call.message
    with Inference(name, opened) as call:
        assert call.status == 0, call.message
        for pair in pairs:
            check_output(run, *pair)
    return len(pairs)


@pytest.mark.parametrize("name", list(filter(inferred_positions, IMPLEMENTED)))
def test_inference(name):
    count = 0
    for case in cases()[name]:
        met = set()
        is_usual = case.inferred and not case.large and not case.fault
        for arguments, dtype, layout in runs(name, case) if is_usual else []:
            kind = (repr(arguments), dtype, layout in ("empty", "rank 0") and layout)
            if kind not in met:
                met.add(kind)
                with prepared(name, case, arguments, dtype, kind[2] or "dense") as run:
                    count += check_inferred(name, run)
    assert count > 0, "no case has this output"

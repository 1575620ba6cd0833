"""Every legacy operator, against PyTorch in float64."""

import importlib
import inspect
import json
from pathlib import Path

import pytest
import torch

from aclshim import ffi, lib
from aclshim.paths import GENERATED
from legacy.case import CASES, T, Unchecked
from legacy.launching import Device, Host, launch
from ops.calling import message

TOLERANCES = {
    torch.float64: 1e-11,
    torch.float32: 2e-5,
    torch.float16: 2e-3,
    torch.bfloat16: 1.6e-2,
}

for path in sorted(Path(__file__).with_name("cases").glob("*.py")):
    importlib.import_module(f"legacy.cases.{path.stem}")


def in_dtype(value, dtype):
    return value.to(dtype) if value.dtype == torch.float64 else value


def storage_for(shape, storage):
    return storage if 0 < len(shape) <= 4 and 0 not in shape else "ND"


def place(given, dtype, storage):
    if given is None:
        return None
    if isinstance(given, Host):
        return Host(in_dtype(given.value, dtype))
    if isinstance(given, T | torch.Tensor):
        value = given.draw(dtype) if isinstance(given, T) else in_dtype(given, dtype)
        return Device(value, storage_for(value.shape, storage))
    kinds = {float: dtype, bool: torch.bool}
    return Host(torch.tensor(given, dtype=kinds.get(type(given), torch.int64)))


def for_reference(given, placed):
    if placed is None or isinstance(given, list | tuple | int):
        return given
    value = placed.value
    return value.double().clone() if value.is_floating_point() else value.clone()


def expected_of(case, inputs):
    parameters = inspect.signature(case.reference).parameters if case.attributes else {}
    takes_all = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
    named = {key: value for key, value in case.attributes.items() if takes_all or key in parameters}
    results = case.reference(*map(for_reference, case.inputs, inputs), **named)
    return results if isinstance(results, tuple | list) else [results]


def compare(actual, expected, dtype, where):
    if not actual.is_floating_point():
        assert torch.equal(actual, expected.to(actual.dtype)), where
        return
    expected = expected.detach().double()
    tolerance = max(TOLERANCES[actual.dtype], TOLERANCES.get(dtype, 0))
    finite = expected[expected.isfinite()].abs()
    floor = tolerance * finite.median().item() if len(finite) else 0
    torch.testing.assert_close(
        actual.double(),
        expected,
        rtol=tolerance,
        atol=floor,
        equal_nan=True,
        msg=lambda text: f"{where}: {text}",
    )


def run(case, dtype, storage):
    torch.manual_seed(0)
    inputs = [place(given, dtype, storage) for given in case.inputs]
    expected = expected_of(case, inputs)
    outputs = [
        inputs[case.in_place[position]]
        if position in case.in_place
        else result is not None
        and Device.unwritten(
            result.shape,
            dtype if result.dtype == torch.float64 else result.dtype,
            storage_for(result.shape, storage),
        )
        for position, result in enumerate(expected)
    ]
    outputs = [output or None for output in outputs]
    assert launch(case.name, inputs, outputs, case.attributes) == 0, message()
    assert lib.aclrtSynchronizeStream(ffi.NULL) == 0, message()
    for position, (output, result) in enumerate(zip(outputs, expected, strict=True)):
        if output and not isinstance(result, Unchecked):
            compare(output.read(), result, dtype, f"output {position} in {dtype}, {storage}")
    for each in inputs:
        if isinstance(each, Device) and each not in outputs:
            torch.testing.assert_close(each.read(), each.value, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_type(case):
    for dtype in case.dtypes:
        run(case, dtype, "ND")
    for storage in ("FRACTAL_NZ", "NC1HWC0") * case.blocked:
        run(case, case.dtypes[0], storage)


def test_every_type_has_a_case():
    types = json.loads((GENERATED / "legacy_types.json").read_text())
    assert {case.name for case in CASES} == set(types)

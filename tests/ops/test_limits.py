"""Each limit in the contracts is broken in a call that is otherwise one of the operator's cases."""

import math
from dataclasses import replace

import pytest

from contracts import contracts
from ops.calling import IMPLEMENTED, Call, Descriptor
from ops.case import cases
from ops.harness import prepared, runs

HIGHEST = {"bool": 1, "int8_t": 127, "int": 2**31 - 1, "int32_t": 2**31 - 1}
LIMITS = {
    name: [
        (position, parameter, limit)
        for position, parameter in enumerate(contracts()[name].parameters.values())
        for limit in parameter.limits
    ]
    for name in IMPLEMENTED
}


def number_beyond(limit, highest=math.inf):
    if limit.multiple:
        return limit.multiple + 1
    neighbours = [number for low, high in limit.ranges for number in (high + 1, low - 1)]
    return next(
        int(number)
        for number in sorted(filter(math.isfinite, neighbours), key=lambda number: number <= 0)
        if number <= highest and not any(low <= number <= high for low, high in limit.ranges)
    )


def tensor_beyond(tensor, limit):
    number, shape = number_beyond(limit, 8 if limit.subject == "rank" else math.inf), tensor.shape
    if limit.subject == "rank":
        shape = ([1] * number + list(shape))[len(shape) :]
    elif limit.subject == "elements":
        shape = [1] * (len(shape) - 1) + [number]
    elif -len(shape) <= limit.axis < len(shape):
        shape = list(shape)
        shape[limit.axis] = number
    else:
        return None
    return replace(tensor, shape=shape, strides=None, storage=None), number


def beyond(parameter, limit, value):
    """A value that breaks the limit, and the number or text that does; None if there is none."""
    if value is None or (isinstance(value, Descriptor) and 0 in value.shape):
        return None
    if isinstance(value, Descriptor):
        return tensor_beyond(value, limit)
    if parameter.kind == "text":
        return "unknown", '"unknown"'
    if not isinstance(value, list | tuple):
        number = number_beyond(limit, HIGHEST.get(parameter.type.removeprefix("const "), math.inf))
        return number, number
    if value and limit.subject == "count":
        return [value[0]] * number_beyond(limit), number_beyond(limit)
    last = beyond(parameter, limit, value[-1]) if value else None
    return last and ([*value[:-1], last[0]], last[1])


def is_tried(name, arguments, position, parameter, limit):
    broken = beyond(parameter, limit, arguments[position])
    if broken:
        with Call(name, [*arguments[:position], broken[0], *arguments[position + 1 :]]) as call:
            assert call.status == (limit.status or 161002), (parameter.name, limit, call.message)
            finding, _, demand = call.message.rpartition(", but ")
            assert parameter.name in finding, call.message
            assert f" {broken[1]}" in finding, call.message
            assert f"must be {limit.demand}" in demand, call.message
    return bool(broken)


@pytest.mark.parametrize("name", [name for name in LIMITS if LIMITS[name]])
def test_each_limit_refuses_with_its_numbers(name):
    left = LIMITS[name]
    small = (case for case in cases()[name] if not case.large)
    for case, (given, dtype, layout) in ((c, run) for c in small for run in runs(name, c)):
        with prepared(name, case, given, dtype, layout) as run:
            arguments = run.c_arguments()
            if not run.refusal_expected:
                left = [each for each in left if not is_tried(name, arguments, *each)]
        if not left:
            return
    pytest.fail(f"no case passes the argument of {[str(limit) for *_, limit in left]}")


def test_a_multiple_is_exact_in_a_large_integer():
    x, weight, out = (Descriptor(shape, 1) for shape in [(16, 1, 16), (16, 1), (1, 1, 16)])
    with Call("aclnnNsaCompress", [x, weight, [16], None, 2**62 + 1, 16, 0, out]) as call:
        assert "is 4611686018427387905, but must be a multiple of 16" in call.message

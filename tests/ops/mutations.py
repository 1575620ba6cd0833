"""Spoils one argument at a time of each operator's cases. Whatever phase one accepts is launched.

The outputs are also inferred from the spoilt inputs. Nothing may crash or hang, and a refusal must
leave a sentence. Each call is printed before it is made, so the last line names the culprit.

Usage: python -m ops.mutations [OPERATOR_PATTERN]
"""

import math
import re
import sys
from dataclasses import replace
from itertools import islice, permutations

from aclshim import lib
from ops.calling import IMPLEMENTED, OPERATORS, Call, Descriptor, Inference
from ops.case import cases
from ops.harness import prepared, runs
from ops.inferring import inferred_positions, with_open_outputs

INTEGERS = (0, -1, 1, 7, 2**31 - 1, 2**63 - 1, -(2**63))
WIDTHS = {"int8_t": 8, "int": 32, "int32_t": 32, "aclDataType": 32}
FLOATS = (0.0, -1.0, 1e-300, 1e300, math.inf, math.nan)


def spoilt_tensors(tensor):
    shape = list(tensor.shape)
    shapes = [[], shape[1:], [1, *shape], [*shape, 2]]
    for axis, size in enumerate(shape):
        shapes += [[*shape[:axis], new, *shape[axis + 1 :]] for new in (0, 1, size + 1)]
    yield from (replace(tensor, shape=new, strides=None) for new in shapes if new != shape)
    for dtype in (lib.ACL_INT8, lib.ACL_INT4, lib.ACL_INT64, lib.ACL_FLOAT, lib.ACL_FLOAT16):
        if dtype != tensor.dtype:
            yield replace(tensor, dtype=dtype)
    yield replace(tensor, format=lib.ACL_FORMAT_FRACTAL_NZ)


def spoilt(c_type, value):
    if "*" in c_type and value is not None:
        yield None
    if isinstance(value, Descriptor):
        yield from spoilt_tensors(value)
    elif isinstance(value, list | tuple):
        value = list(value)
        yield from ([], value[1:], value + value[:1])
        for place in sorted({0, len(value) - 1} if value else ()):
            for member in spoilt("aclTensor *" if "Tensor" in c_type else "", value[place]):
                yield [*value[:place], member, *value[place + 1 :]]
    elif isinstance(value, bool):
        yield not value
    elif c_type in ("float", "double") or isinstance(value, float):
        yield from FLOATS
    elif c_type == "char *":
        yield from ("", "unknown")
    elif isinstance(value, int) or c_type == "aclDataType":
        limit = 2 ** (WIDTHS.get(c_type, 64) - 1)
        lowest = 0 if c_type in ("uint64_t", "aclDataType") else -limit
        yield from (number for number in INTEGERS if lowest <= number < limit)


def with_sizes(value, sizes):
    if isinstance(value, Descriptor):
        return replace(value, shape=[sizes.get(size, size) for size in value.shape], strides=None)
    if isinstance(value, list | tuple):
        return [with_sizes(member, sizes) for member in value]
    return value


def shapes_in(value):
    if isinstance(value, Descriptor):
        yield set(value.shape)
    elif isinstance(value, list | tuple):
        for member in value:
            yield from shapes_in(member)


def hollowed(arguments):
    """One size becomes 0 and another huge, where every tensor that grows is thereby empty."""
    shapes = list(shapes_in(arguments))
    for empty, huge in permutations(sorted(set().union(*shapes) - {0}), 2):
        if all(empty in shape for shape in shapes if huge in shape):
            yield with_sizes(arguments, {empty: 0, huge: 2**33})


def attempt(name, arguments):
    with Call(name, arguments) as call:
        if call.status != 0:
            assert name in call.message, "a refusal left no sentence"
        elif cases()[name][0].ranks == 1:  # or else it would wait for the others
            call.launch()


def infer(name, arguments):
    with Inference(name, with_open_outputs(name, arguments)) as call:
        assert call.status == 0 or name in call.message, "a refusal left no sentence"


def spoil_each(name, arguments):
    outputs = inferred_positions(name)
    for position, parameter in enumerate(OPERATORS[name]["parameters"]):
        for value in spoilt(parameter["type"].removeprefix("const "), arguments[position]):
            print(name, parameter["name"], value, flush=True)
            changed = [*arguments[:position], value, *arguments[position + 1 :]]
            attempt(name, changed)
            if outputs and position not in outputs:
                infer(name, changed)
    for hollow in hollowed(arguments):
        print(name, hollow, flush=True)
        attempt(name, hollow)
        infer(name, hollow)


def main(pattern=""):
    for name in filter(re.compile(pattern).search, IMPLEMENTED):
        small = (case for case in cases()[name] if not case.large)
        firsts = ((case, run) for case in small for run in runs(name, case))
        for case, (arguments, dtype, _) in islice(firsts, 1):
            with prepared(name, case, arguments, dtype, "dense") as run:
                spoil_each(name, run.c_arguments())


if __name__ == "__main__":
    main(*sys.argv[1:])

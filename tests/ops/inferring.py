"""Leaves the outputs of a call open."""

from aclshim import lib
from ops.calling import OPERATORS, Descriptor
from ops.harness import takes_value


def inferred_positions(name):
    return [
        position
        for position, parameter in enumerate(OPERATORS[name]["parameters"])
        if not takes_value(name, position, parameter) and "given" not in parameter["flags"]
    ]


def left_open(output):
    if isinstance(output, list):
        return list(map(left_open, output))
    return output and Descriptor((), lib.ACL_DT_UNDEFINED)


def with_open_outputs(name, arguments):
    positions = inferred_positions(name)
    return [left_open(each) if i in positions else each for i, each in enumerate(arguments)]

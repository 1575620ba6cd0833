"""Writes the type stubs of aclshim.ops. The build runs it.

Usage: python -m aclshim.ops._stubs OPERATORS.json STUBS.pyi
"""

import sys
import textwrap
from pathlib import Path

from aclshim.ops._catalogue import (
    INFERRED,
    REQUIRED,
    Operator,
    Parameter,
    describe_operator,
    read_table,
)

PREAMBLE = """\
# Generated from the operator tables.
from collections.abc import Iterable, Sequence
from types import EllipsisType
from typing import overload

from aclshim._arithmetic import Scalar
from aclshim._dtypes import DTypeLike
from aclshim._layout import ShapeLike
from aclshim._streams import Stream
from aclshim._tensor import Tensor
"""
_ALLOCATED = {"tensor": "Tensor", "tensor_list": "Sequence[Tensor]"}


def _declaration(parameter: Parameter, with_default: bool) -> str:
    text = f"{parameter.name}: {parameter.annotation}" + " | EllipsisType" * parameter.is_inferable
    if not with_default or parameter.default is REQUIRED:
        return text
    return f"{text} = {'...' if parameter.default is INFERRED else repr(parameter.default)}"


def _returned(operator: Operator) -> str:
    results = [operator.parameters[at] for at in operator.results]
    types = [
        _ALLOCATED[each.kind] if each.default is INFERRED else each.annotation for each in results
    ]
    if len(types) == 1:
        return types[0]
    return f"tuple[{', '.join(types)}]" if types else "None"


def _definition(operator: Operator, positional: int) -> str:
    declarations = [
        _declaration(given, at >= min(positional, operator.first_default))
        for at, given in enumerate(operator.parameters)
    ]
    declarations.insert(positional, "*")
    declarations.append("stream: Stream | None = None")
    docstring = textwrap.indent(f'"""{operator.docstring}\n"""', "    ")
    return (
        f"def {operator.name}({', '.join(declarations)}) -> {_returned(operator)}:\n{docstring}\n"
    )


def stub(operator: Operator) -> str:
    """Where a default precedes a required parameter, a second form skips it by using keywords."""
    parameters = operator.parameters
    plain = _definition(operator, len(parameters))
    early = [at for at in range(operator.first_default) if parameters[at].default is not REQUIRED]
    if not early:
        return plain
    return f"@overload\n{plain}@overload\n{_definition(operator, early[0])}"


def main(table: Path, output: Path) -> None:
    stubs = [stub(describe_operator(name, row)) for name, row in read_table(table).items()]
    output.write_text("\n".join([PREAMBLE, *stubs]), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

"""The structs in which long operators get their arguments.

Rows of one table that name the same struct share it. A member that a row's operator lacks is zero.
"""

import re

from contracts import Parameter
from operator_rows import Row, local_name, local_of


def member_name(parameter: Parameter) -> str:
    """attenMaskOptional is atten_mask."""
    name = parameter.name.removesuffix("Optional")
    return parameter.member or re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", name).lower()


def members(rows: list[Row]) -> dict[str, dict[str, str]]:
    """By struct, the C type of each member."""
    structs: dict[str, dict[str, str]] = {}
    for row in filter(lambda row: row.struct, rows):
        for parameter in filter(row.passes, row.parameters):
            in_turn = row.contract.each and parameter.kind.endswith(("tensor_list", "scalar_list"))
            c_type = "const view *" if in_turn else local_of(parameter)[0]
            name = member_name(parameter)
            if structs.setdefault(row.struct, {}).setdefault(name, c_type) != c_type:
                raise SystemExit(
                    f"{row.path}:{row.line}: {name} has another type in another version; "
                    "rename one with as= in its contract"
                )
    return structs


def header(rows: list[Row]) -> str:
    text = '#pragma once\n\n#include "tensor/view.h"\n'
    for struct, fields in members(rows).items():
        lines = "".join(f"    {c_type}{name};\n" for name, c_type in fields.items())
        text += f"\ntypedef struct {struct} {{\n{lines}}} {struct};\n"
    return text


def instance(row: Row) -> str:
    """A variable with the name of its type, which the call takes the address of."""
    if not row.struct:
        return ""
    passed = filter(row.passes, row.parameters)
    fields = ", ".join(f".{member_name(each)} = {local_name(each)}" for each in passed)
    return f"    const struct {row.struct} {row.struct} = {{{fields}}};\n"

"""C text for the types in the tables, shared by the headers and the cffi module."""

import re
from graphlib import TopologicalSorter

import tables
from tables import Field, Typedef, declare

# A nested union's tag shows in C++ names, so the one that has a tag keeps it.
UNION_TAGS = {("aclprofEventAttributes", "message"): "Message "}


def in_dependency_order(types: list[Typedef]) -> list[Typedef]:
    by_name = {name: row for row in types for name in (row.name, row.key)}
    order: TopologicalSorter[Typedef] = TopologicalSorter()
    for row in types:
        record = tables.records().get(row.key)
        used = " ".join(field.type for field in record.fields) if record else row.type
        needs = [by_name[word] for word in re.findall(r"\w+", used) if word in by_name]
        order.add(row, *(need for need in needs if need is not row))
    return list(order.static_order())


def _members(owner: str, fields: list[Field]) -> list[str]:
    lines = []
    for field in fields:
        if field.type == "union{}":
            lines.append(f"union {UNION_TAGS.get((owner, field.name), '')}{{")
            for member in fields:
                outer, _, inner = member.name.partition(".")
                if inner and outer == field.name:
                    lines.append(f"    {declare(member.type, inner)};")
            lines.append("};" if field.name.startswith("@") else f"}} {field.name};")
        elif "." not in field.name:
            lines.append(f"{declare(field.type, field.name)};")
    return lines


def definition(row: Typedef, extra_members: str = "") -> str:
    """The typedef. A bare tag gets one too, so that C spells it as C++ does."""
    if not row.keyword:
        return f"typedef {declare(row.type, row.name)};"
    if row.keyword == "enum":
        lines = [f"{name} = {value}," for name, value in tables.enums()[row.key]]
    else:
        lines = _members(row.key, tables.records()[row.key].fields)
    body = "".join(f"    {line}\n" for line in lines)
    opening = f"{row.keyword} {row.tag}".strip()
    return f"typedef {opening} {{\n{body}{extra_members}}} {row.name};"

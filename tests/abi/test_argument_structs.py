"""The build sees that a row names each parameter, but not that a struct's members are read."""

import re
from functools import cache

from argument_structs import member_name
from operator_rows import rows


@cache
def members_read(family, struct):
    """Through any variable of the struct's type."""
    found = set()
    for path in family.rglob("*.c"):
        source = path.read_text(encoding="utf-8")
        for variable in set(re.findall(rf"\b{struct} \*?(\w+)", source)):
            found |= set(re.findall(rf"\b{variable}(?:->|\.)(\w+)\b(?! = )", source))
    return found


def test_every_member_is_read():
    ignored = [
        f"{row.name}: {parameter.name}"
        for row in rows().values()
        for parameter in filter(row.passes, row.parameters)
        if not (row.names(parameter) or parameter.is_pinned)
        and member_name(parameter) not in members_read(row.path.parent, row.struct)
    ]
    assert not ignored

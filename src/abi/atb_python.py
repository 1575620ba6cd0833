"""Writes the parameter classes of aclshim.atb, and which operations `aclshim ops` lists.

Usage: atb_python.py DIRECTORY
"""

import json
import sys
import textwrap
from pathlib import Path

import atb_tables
from atb_tables import Enum, Field, Struct
from output import write_if_changed

PROLOGUE = '''\
"""The parameters of ATB's operations, with the names and defaults that they have in C++."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from aclshim._dtypes import DTypeLike
from aclshim._library import CData
from aclshim.atb._event import Event
from aclshim.atb._params import OperationParam, Struct
'''

ANNOTATIONS = {
    "bool": "bool",
    "float": "float",
    "double": "float",
    "SVector<float>": "Sequence[float]",
    "SVector<int32_t>": "Sequence[int]",
    "SVector<int64_t>": "Sequence[int]",
    "std::vector<int32_t>": "Sequence[int]",
    "std::vector<int64_t>": "Sequence[int]",
    "std::vector<uint32_t>": "Sequence[int]",
    "std::string": "str",
    "aclDataType": "DTypeLike | None",
    "HcclComm": "CData | None",
    "aclrtEvent": "Event | None",
}


def python_name(name: str) -> str:
    return ".".join(name.split("::")[1:])


def define_enum(enum: Enum) -> str:
    values = "".join(f"\n    {name} = {value}" for name, value in enum.values.items())
    return f"class {enum.short_name}(IntEnum):{values}"


def define_field(field: Field) -> tuple[str, str]:
    """Its line in the class, and the C type that it is packed as."""
    if field.name == "rsv":
        return 'rsv: bytes = field(default=b"", repr=False)', field.type
    if field.type in atb_tables.structs():
        name = python_name(field.type)
        return f"{field.name}: {name} = field(default_factory=lambda: {name}())", "struct"
    if enum := atb_tables.enums().get(field.type):
        name = python_name(field.type)
        default = f"field(default_factory=lambda: {name}.{field.default})"
        return f"{field.name}: {name} = {default}", enum.fixed_type or "int"
    value = None if field.type.startswith(("acl", "Hccl")) else json.loads(field.default)
    value = tuple(value) if isinstance(value, list) else value
    return f"{field.name}: {ANNOTATIONS.get(field.type, 'int')} = {value!r}", field.type


def define_struct(struct: Struct) -> str:
    lines, c_types = zip(*map(define_field, struct.fields), strict=True)
    layout = {
        field.name: (field.offset, c_type)
        for field, c_type in zip(struct.fields, c_types, strict=True)
    }
    facts = f"_c_name = {struct.name!r}\n_size = {struct.size}\n_layout = {layout!r}"
    body = textwrap.indent(
        "\n\n".join([*define_types(struct.name), "\n".join(lines), facts]), "    "
    )
    base = "OperationParam" if struct.functions else "Struct"
    return f"@dataclass(frozen=True, kw_only=True)\nclass {struct.short_name}({base}):\n{body}"


def is_offered(struct: Struct) -> bool:
    """IfCond is left to Python's own `if`."""
    is_nested = not struct.functions
    return is_nested or (atb_tables.is_implemented(struct) and struct.operation != "IfCond")


def members(scope: str) -> list[Enum | Struct]:
    return [*atb_tables.enums_in(scope), *filter(is_offered, atb_tables.structs_in(scope))]


def define_types(scope: str) -> list[str]:
    return [
        define_enum(member) if isinstance(member, Enum) else define_struct(member)
        for member in members(scope)
    ]


def main(directory: Path) -> None:
    scopes = ("common", "infer", "train")
    names = [member.short_name for scope in scopes for member in members(scope)]
    classes = [text for scope in scopes for text in define_types(scope)]
    text = "\n\n".join([PROLOGUE, f"__all__ = {names!r}", *classes])
    write_if_changed(directory / "atb_params.py", text + "\n")

    structs = [struct for scope in scopes for struct in atb_tables.structs_in(scope)]
    operations = {f"atb::{struct.name}": atb_tables.is_implemented(struct) for struct in structs}
    write_if_changed(directory / "atb_operations.json", json.dumps(operations))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Writes ATB's parameter headers, and the parts of libatb that follow from the tables.

Usage: atb_sources.py DIRECTORY
"""

import sys
import textwrap
from pathlib import Path

import atb_tables
from atb_tables import Enum, Field, Struct, Variant
from output import write_if_changed
from tables import declare

INCLUDES = {
    "common": ["<cstdint>", "<acl/acl.h>", '"atb/types.h"'],
    "infer": [
        "<cstdint>",
        "<limits>",
        "<string>",
        "<acl/acl.h>",
        "<hccl/hccl_types.h>",
        '"atb/svector.h"',
    ],
    "train": ["<cstdint>", "<string>", "<acl/acl.h>", '"atb/svector.h"'],
}

HEADER = """\
/* The parameters of the operations in atb::{namespace}. Generated. */
#ifndef {guard}
#define {guard}

{includes}

namespace atb {{
namespace {namespace} {{

{body}

}} // namespace {namespace}
}} // namespace atb
#endif
"""

ENTRY_POINTS = """\
#include <atb/atb_infer.h>

#include "atb/entry.h"

namespace atb {{
{}
}}
"""

FUNCTIONS = {
    "create": """
template <> Status CreateOperation(const {type} &param, Operation **operation)
{{
    return aclshim::create_operation(
        __builtin_return_address(0), "{name}", &param, {reserved}, operation);
}}
extern "C" const auto aclshimAtbCreate{name} = CreateOperation<{type}>;
""",
    "clone": """
template <> Status CloneOperationParam(const Operation *operation, {type} &param)
{{
    return aclshim::clone_param(
        __builtin_return_address(0), "{name}", operation, &param, {assign});
}}
""",
    "update": """
template <> Status UpdateOperationParam(Operation *operation, const {type} &param)
{{
    return aclshim::update_param(__builtin_return_address(0), "{name}", operation, &param);
}}
""",
}


def initialiser(field: Field) -> str:
    if not field.default:
        return ""
    if field.default == "[]":
        return " = {}" if field.type.endswith("]") else ""
    if field.default == "null":
        return " = nullptr"
    if field.default.startswith("["):
        return f" = {{{field.default[1:-1]}}}"
    return f" = {field.default}{'f' if field.type == 'float' else ''}"


def define_enum(enum: Enum) -> str:
    base = f" : {enum.fixed_type}" if enum.fixed_type else ""
    values = "".join(f"    {name} = {value},\n" for name, value in enum.values.items())
    return f"enum {enum.short_name}{base} {{\n{values}}};"


def define_equality(struct: Struct) -> str:
    names = [field.name for field in struct.fields if field.name != "rsv"]
    left, right = ("left", "right") if names else ("", "")
    tests = " &&\n           ".join(f"left.{name} == right.{name}" for name in names) or "true"
    params = f"const {struct.short_name} &{left}, const {struct.short_name} &{right}"
    return f"inline bool operator==({params})\n{{\n    return {tests};\n}}"


def define_struct(struct: Struct) -> str:
    fields = "\n".join(
        f"{declare(field.type.removeprefix(f'{struct.name}::'), field.name)}{initialiser(field)};"
        for field in struct.fields
    )
    body = textwrap.indent("\n\n".join([*define_types(struct.name), fields]), "    ")
    text = f"struct {struct.short_name} {{\n{body}\n}};"
    if struct.functions and not atb_tables.is_implemented(struct):
        text = f"/* Not implemented: CreateOperation fails. */\n{text}"
    return f"{text}\n\n{define_equality(struct)}" if struct.has_equality else text


def define_types(scope: str) -> list[str]:
    enums = [define_enum(enum) for enum in atb_tables.enums_in(scope)]
    return enums + [define_struct(struct) for struct in atb_tables.structs_in(scope)]


def header(namespace: str) -> str:
    return HEADER.format(
        namespace=namespace,
        guard=f"ATB_{namespace.upper()}_OP_PARAMS_H",
        includes="\n".join(f"#include {name}" for name in INCLUDES[namespace]),
        body="\n\n".join(define_types(namespace)),
    )


def reserved_arrays(struct: Struct, path: str) -> list[str]:
    found = []
    for field in struct.fields:
        if field.name == "rsv":
            found.append(f"{path}.rsv")
        elif field.type in atb_tables.structs():
            found += reserved_arrays(atb_tables.structs()[field.type], f"{path}.{field.name}")
    return found


def entry_points(struct: Struct) -> str:
    """libatb's structs that hold a std::string are all unimplemented, and so are never read. That
    is why one compilation of its entry points serves both string ABIs."""
    reserved, assign = "true", "nullptr"
    if atb_tables.is_implemented(struct):
        arrays = reserved_arrays(struct, "param")
        reserved = " && ".join(f"aclshim::all_zero({array})" for array in arrays)
        assign = f"aclshim::assign<{struct.name}>"
    values = {"type": struct.name, "name": struct.operation, "reserved": reserved, "assign": assign}
    return "".join(FUNCTIONS[function].format(**values) for function in struct.functions)


def define_variant(index: int, variant: Variant) -> tuple[str, str]:
    """The arrays behind one variant, and its entry in the table."""
    names = variant.inputs + variant.outputs
    slots = ", ".join(f'{{"{name.rstrip("?")}", {str("?" in name).lower()}}}' for name in names)
    cells = "".join(
        f"\n    {{ACL_{dtype.upper()}, ACL_FORMAT_{layout.upper()}}},"
        for row in variant.rows
        for dtype, layout in row
    )
    arrays = f"const Slot slots{index}[] = {{{slots}}};\nconst Cell cells{index}[] = {{{cells}}};\n"
    counts = f"{len(variant.inputs)}, {len(variant.outputs)}, {len(variant.rows)}"
    entry = f'{{"{variant.operation}", "{variant.name}", {counts}, slots{index}, cells{index}}},\n'
    return arrays, entry


def variant_table() -> str:
    parts = [define_variant(*pair) for pair in enumerate(atb_tables.variants())]
    arrays, entries = ("".join(column) for column in zip(*parts, strict=True))
    table = f"const Variant all_variants[] = {{\n{entries}{{}}}};\n"
    return f'#include "atb/variant.h"\n\nnamespace aclshim {{\n{arrays}\n{table}}}\n'


def main(directory: Path) -> None:
    for namespace in INCLUDES:
        write_if_changed(directory / f"include/atb/{namespace}_op_params.h", header(namespace))
    for library, namespaces in {"atb": ("common", "infer"), "atb_train": ("train",)}.items():
        structs = [struct for scope in namespaces for struct in atb_tables.structs_in(scope)]
        text = ENTRY_POINTS.format("".join(entry_points(struct) for struct in structs))
        write_if_changed(directory / f"{library}_entries.cpp", text)
    write_if_changed(directory / "variants.cpp", variant_table())


if __name__ == "__main__":
    main(Path(sys.argv[1]))

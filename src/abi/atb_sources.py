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
#include "portable_params.h"

namespace atb {{
{}
}}
"""

PORTABLE = """\
/* The parameters that hold a std::string, in a form that is the same in both string ABIs. */
#pragma once

#include <atb/atb_infer.h>

#include "atb/text.h"

namespace aclshim::portable {{
using namespace atb;

{}
}}
"""

FUNCTIONS = {
    "create": """
template <> Status CreateOperation(const {type} &param, Operation **operation)
{{
    const auto &kept = {kept};
    return aclshim::create_operation(
        __builtin_return_address(0), "{name}", &kept, {reserved}, operation);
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
    const auto &kept = {kept};
    return aclshim::update_param(__builtin_return_address(0), "{name}", operation, &kept);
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


def holds_text(struct: Struct) -> bool:
    return any(field.type == "std::string" for field in struct.fields)


def open_fields(struct: Struct) -> list[tuple[Field, bool]]:
    """Those that are not reserved, and whether each is a string."""
    return [(field, field.type == "std::string") for field in struct.fields if field.name != "rsv"]


def define_portable(struct: Struct) -> str:
    lines = "".join(
        f"    {declare('Text' if is_text else field.type, field.name)};\n"
        for field, is_text in open_fields(struct)
    )
    return f"struct {struct.short_name} {{\n{lines}}};"


def conversions(struct: Struct) -> tuple[str, str]:
    """What the rules keep of `param`, and the function that copies that back."""
    if not holds_text(struct):
        return "param", f"aclshim::assign<{struct.name}>"
    twin = f"aclshim::portable::{struct.short_name}"
    values, back = [], []
    for field, is_text in open_fields(struct):
        values.append(f"aclshim::Text(param.{field.name})" if is_text else f"param.{field.name}")
        source = f"static_cast<const {twin} *>(from)->{field.name}{'.view()' if is_text else ''}"
        back.append(f"static_cast<{struct.name} *>(to)->{field.name} = {source};")
    return f"{twin}{{{', '.join(values)}}}", f"[](void *to, const void *from) {{{' '.join(back)}}}"


def entry_points(struct: Struct) -> str:
    reserved = "true"
    if atb_tables.is_implemented(struct):
        arrays = reserved_arrays(struct, "param")
        reserved = " && ".join(f"aclshim::all_zero({array})" for array in arrays)
    kept, assign = conversions(struct)
    values = {"type": struct.name, "name": struct.operation, "reserved": reserved}
    return "".join(
        FUNCTIONS[function].format(**values, kept=kept, assign=assign)
        for function in struct.functions
    )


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
    twins = [define_portable(s) for s in atb_tables.structs().values() if holds_text(s)]
    write_if_changed(directory / "portable_params.h", PORTABLE.format("\n".join(twins)))
    write_if_changed(directory / "variants.cpp", variant_table())


if __name__ == "__main__":
    main(Path(sys.argv[1]))

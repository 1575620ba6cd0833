"""Writes both entry points of every operator, and operators.json.

Usage: operator_entries.py SOURCE_DIRECTORY OPERATORS.json
"""

import json
import sys
from pathlib import Path

import tables
from operator_rows import DTYPES, Parameter, Row, includes_of, local_name, rows, table_files
from output import write_if_changed

PREAMBLE = """#include <aclnn/acl_meta.h>

#include "ops/formats/labels.h"
#include "ops/operator.h"
#include "tensor/two_phase.h"
"""
MISSING_PREAMBLE = """#include <aclnn/acl_meta.h>

#include "abi/stub.h"
#include "tensor/plan.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
"""
EXECUTORS = {row["operator"]: row["executor"] for row in tables.rows("executors")}
USES = {"in": "USE_READ", "out": "USE_WRITE", "inout": "USE_READ | USE_WRITE"}
USE_FLAGS = {"sparse": "USE_SPARSE", "moved": "USE_MOVE"}
NOT_IN_RULE = {"unused", "same_label", *USE_FLAGS}
# For each kind: the type of the local variable, and the member of `argument`.
LOCALS = {
    "tensor": ("const view *", "tensor"),
    "scalar": ("const view *", "tensor"),
    "tensor_list": ("const view_list *", "list"),
    "scalar_list": ("const view_list *", "list"),
    "int_list": ("const int_list *", "ints"),
    "float_list": ("const float_list *", "floats"),
    "bool_list": ("const bool_list *", "bools"),
    "text": ("const char *", "text"),
}
VALUES = {
    "double": ("double ", "floating"),
    "float": ("double ", "floating"),
    "bool": ("bool ", "integer"),
    "aclDataType": ("enum dtype ", "integer"),
}


def local_of(parameter: Parameter) -> tuple[str, str]:
    value = VALUES.get(parameter.type.removeprefix("const "), ("int64_t ", "integer"))
    return LOCALS.get(parameter.kind, value)


def rule(row: Row, parameter: Parameter) -> str:
    unused = "unused" in parameter.flags
    flags = [f"PARAMETER_{flag.upper()}" for flag in parameter.flags - NOT_IN_RULE]
    flags += ["PARAMETER_OPTIONAL"] * parameter.optional
    uses = []
    if parameter.holds_tensors and not unused:
        uses = [USES[parameter.direction], *(USE_FLAGS[f] for f in parameter.flags & {*USE_FLAGS})]
    dtypes = [f"ONLY({DTYPES[name]})" for name in parameter.dtypes]
    names = ["", *(other.name for other in row.parameters)]
    fields = [
        f'"{parameter.name}"',
        f"ARGUMENT_{parameter.kind.upper()}",
        *(" | ".join(sorted(parts)) or "0" for parts in (uses, flags, dtypes)),
        str(parameter.max_rank),
        str(names.index(parameter.same_dtype_as)),
    ]
    return f"    {{{', '.join(fields)}}},\n"


def label_set(labels: list[str]) -> str:
    return " | ".join(f"LABEL(ACL_FORMAT_{label})" for label in labels)


def label_checks(row: Row, *, after_call: bool) -> str:
    """An optional output waits for the call, which knows whether a mask switches it off."""
    model = next((local_name(other) for other in row.parameters if other.same_label), "")
    checks = []
    for parameter in row.parameters:
        if after_call != (parameter.optional and parameter.direction == "out"):
            continue
        name = f"if_touched({local_name(parameter)})" if after_call else local_name(parameter)
        for rank, labels in parameter.labels_by_rank.items():
            names = " or ".join(labels)
            checks.append(f'want_label(p, {name}, {rank}, {label_set(labels)}, "{names}")')
        if parameter.never_labels:
            checks.append(f"want_no_label(p, {name}, {label_set(parameter.never_labels)})")
        if parameter.same_label and name != model:
            checks.append(f"want_same_label(p, {name}, {model})")
    return "".join(f"    {check};\n" for check in checks)


def body(row: Row) -> str:
    assert row.place is not None
    outer, inner, lists = "", "", []
    for position, parameter in enumerate(row.parameters):
        c_type, member = local_of(parameter)
        name, value = local_name(parameter), f"arguments[{position}].{member}"
        if "unused" in parameter.flags:
            continue
        if row.each and member == "list":
            lists.append(value)
            inner += f"        const view *{name} = {value} ? {value}->items[member] : NULL;\n"
        else:
            outer += f"    {c_type}{name} = {value};\n"
    call = f'#line {row.place[1]} "{row.place[0]}"\n    {row.call};\n'
    if not row.each:
        before, after = (label_checks(row, after_call=late) for late in (False, True))
        return outer + before + call + after
    members = f"want_members(p, {len(lists)}, (const view_list *[]){{{', '.join(lists)}}})"
    return (
        f"{outer}    int64_t members = {members};\n"
        "    for (int64_t member = 0; member < members && !refused(p); member++) {\n"
        f"        arena mark = p->memory;\n{inner}{call}        plan_rewind(p, mark);\n    }}\n"
    )


def given(parameter: Parameter) -> str:
    member = local_of(parameter)[1] if parameter.kind in ("value", "text") else "pointer"
    return f"{{.{member} = {parameter.name}}}"


def implemented(row: Row) -> str:
    name = row.operator.name
    plan, launch = row.operator.phases
    size, handle = (param.rsplit("*", 1)[1] for param in row.operator.params[-2:])
    info = (
        f'"{name}", {name}_body, {name}_parameters, {len(row.parameters)}, {row.null_status}, '
        + f"{row.empty_first}, {row.no_workspace}".lower()
        + f", EXECUTOR_{EXECUTORS.get(name, 'composed').upper()}"
    )
    return f"""
static void {name}_body(plan *p, const argument *arguments)
{{
{body(row)}}}

static const parameter {name}_parameters[] = {{
{"".join(rule(row, parameter) for parameter in row.parameters)}}};

{plan.prototype}
{{
    static const operator_info this_operator = {{{info}}};
    const api_call this_call = THIS_CALL;
    const argument these[] = {{{", ".join(map(given, row.parameters))}}};
    return operator_plan(&this_call, &this_operator, these, {size}, (void **){handle});
}}

{launch.prototype}
{{
    const api_call call = THIS_CALL;
    return operator_launch(&call, workspace, workspaceSize, executor, stream);
}}
"""


def missing(row: Row) -> str:
    why = "" if row.on_910b else ", and a 910B lacks it too"
    return "".join(
        f"""
NOT_IMPLEMENTED {phase.prototype}
{{
    const api_call this_call = THIS_CALL;
    return refuse(&this_call, ACLNN_ERR_INNER, "not implemented in aclshim{why}");
}}
"""
        for phase in row.operator.phases
    )


def summary(row: Row) -> dict[str, object]:
    parameters = [
        {
            "name": parameter.name,
            "type": parameter.type,
            "direction": parameter.direction,
            "optional": parameter.optional,
            "dtypes": [name for name in DTYPES if name in parameter.dtypes],
            "flags": sorted(parameter.flags),
            "default_labels": parameter.default_labels,
        }
        for parameter in row.parameters
    ]
    family = row.place[0].parent.name if row.place else ""
    return {
        "implemented": bool(row.call),
        "on_910b": row.on_910b,
        "family": family,
        "parameters": parameters,
    }


def main(directory: Path, summary_path: Path) -> None:
    every = rows().values()
    for path in table_files():
        own = [row for row in every if row.place and row.place[0] == path]
        text = "\n".join([PREAMBLE, *includes_of(path), *map(implemented, own)])
        write_if_changed(directory / f"{path.parent.name}_{path.stem}.c", text)
    absent = "".join(missing(row) for row in every if not row.call)
    write_if_changed(directory / "missing.c", MISSING_PREAMBLE + absent)
    write_if_changed(summary_path, json.dumps({row.operator.name: summary(row) for row in every}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

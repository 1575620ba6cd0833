"""Writes both entry points of every operator, the registry, and operators.json.

Usage: operator_entries.py SOURCE_DIRECTORY OPERATORS.json
"""

import json
import sys
from pathlib import Path

import argument_structs
import tables
from contracts import DTYPES, Contract, Limit, Parameter, contracts
from operator_rows import Row, includes_of, local_name, local_of, rows, table_files
from output import write_if_changed

PREAMBLE = """#include <aclnn/acl_meta.h>
#include <math.h>

#include "ops/formats/labels.h"
#include "ops/operator.h"
#include "ops/primitives/members.h"
#include "tensor/two_phase.h"
"""
MISSING_PREAMBLE = """#include <aclnn/acl_meta.h>

#include "abi/stub.h"
#include "tensor/plan.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
"""
USES = {"in": "USE_READ", "out": "USE_WRITE", "inout": "USE_READ | USE_WRITE"}
USE_FLAGS = {"sparse": "USE_SPARSE", "moved": "USE_MOVE"}
NOT_IN_RULE = {"unused", "given", "shrinks", *USE_FLAGS}


def rule(row: Row, parameter: Parameter) -> str:
    unused = "unused" in parameter.flags
    flags = [f"PARAMETER_{flag.upper()}" for flag in parameter.flags - NOT_IN_RULE]
    flags += ["PARAMETER_OPTIONAL"] * parameter.optional
    uses = []
    if parameter.holds_tensors and not unused:
        uses = [USES[parameter.direction], *(USE_FLAGS[f] for f in parameter.flags & {*USE_FLAGS})]
    flags += ["PARAMETER_RESULT_DTYPE"] * (
        parameter.default == "inferred" and parameter.kind == "value"
    )
    dtypes = [f"ONLY({DTYPES[name]})" for name in parameter.dtypes]
    labels = ", ".join(
        f"ACL_FORMAT_{parameter.default_labels.get(rank, 'ND')}" for rank in range(6)
    )
    fields = [
        f'"{parameter.name}"',
        f"ARGUMENT_{parameter.kind.upper()}",
        *(" | ".join(sorted(parts)) or "0" for parts in (uses, flags, dtypes)),
        str(parameter.max_rank),
        str(["", *row.contract.parameters].index(parameter.same_dtype_as)),
        DTYPES.get(parameter.usual_dtype, "DT_UNDEFINED"),
        f"(const uint8_t[LABELLED_RANKS]){{{labels}}}" if parameter.default_labels else "NULL",
    ]
    return f"    {{{', '.join(fields)}}},\n"


def limit_entry(position: int, parameter: Parameter, limit: Limit) -> str:
    is_real = parameter.kind == "value" and local_of(parameter)[1] == "floating"
    subject = "REAL" if is_real else limit.subject.upper()
    fields = f'{position}, LIMIT_{subject}, {limit.axis}, {limit.status}, "{limit.demand}"'
    if parameter.kind == "text":
        return f'    {{{fields}, .choices = "{"|".join(limit.choices)}"}},\n'
    if limit.multiple:
        return f"    {{{fields}, .multiple = {limit.multiple}}},\n"
    ends = ", ".join(f"{{{low}, {high}}}" for low, high in limit.ranges).replace("inf", "INFINITY")
    ranges = f".ranges = (const limit_range[]){{{ends}}}, .range_count = {len(limit.ranges)}"
    return f"    {{{fields}, {ranges}}},\n"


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
    outer, inner, counted = "", "", ""
    lists: list[str] = []
    for position, parameter in enumerate(row.parameters):
        c_type, member = local_of(parameter)
        name, value = local_name(parameter), f"arguments[{position}].{member}"
        if not row.passes(parameter):
            continue
        if row.contract.each and member == "list":
            if lists and parameter.direction == "out":
                counted += f"    want_output_count(p, {value}, members);\n"
            else:
                lists.append(value)
            inner += f"        const view *{name} = {value} ? {value}->items[member] : NULL;\n"
        else:
            outer += f"    {c_type}{name} = {value};\n"
    call = f'{argument_structs.instance(row)}#line {row.line} "{row.path}"\n    {row.call};\n'
    if not row.contract.each:
        before, after = (label_checks(row, after_call=late) for late in (False, True))
        return outer + before + call + after
    members = f"want_matching_members(p, {len(lists)}, (const view_list *[]){{{', '.join(lists)}}})"
    return (
        f"{outer}    int64_t members = {members};\n{counted}"
        "    for (int64_t member = 0; member < members && !refused(p); member++) {\n"
        f"        arena mark = p->memory;\n{inner}{call}        plan_rewind(p, mark);\n    }}\n"
    )


def given(parameter: Parameter) -> str:
    member = local_of(parameter)[1] if parameter.kind in ("value", "text") else "pointer"
    return f"{{.{member} = {parameter.name}}}"


def info(row: Row) -> str:
    name, contract = row.name, row.contract
    limits = [
        limit_entry(position, parameter, limit)
        for position, parameter in enumerate(row.parameters)
        for limit in parameter.limits
    ]
    listed = f"(const limit[]){{\n{''.join(limits)}    }}" if limits else "NULL"
    return f"""const operator_info {name}_info = {{
    .name = "{name}",
    .planner_name = "{contract.operator.phases[0].name}",
    .body = {name}_body,
    .parameters = (const parameter[]){{
{"".join(rule(row, parameter) for parameter in row.parameters)}    }},
    .parameter_count = {len(row.parameters)},
    .limits = {listed},
    .limit_count = {len(limits)},
    .null_status = {contract.null_status},
    .empty_first = {int(contract.empty_first)},
    .no_workspace = {int(contract.no_workspace)},
    .kind = EXECUTOR_{contract.executor.upper()},
}};"""


def planner(row: Row, function: tables.Function) -> str:
    size, handle = (param.rsplit("*", 1)[1] for param in function.params[-2:])
    return f"""{function.prototype}
{{
    const api_call this_call = THIS_CALL;
    const argument these[] = {{{", ".join(map(given, row.parameters))}}};
    return operator_plan(&this_call, &{row.name}_info, these, {size}, (void **){handle});
}}
"""


def implemented(row: Row) -> str:
    name = row.name
    plan, launch = row.contract.operator.phases
    largest = [each for each in tables.functions() if each.name == f"{name}GetMaxWorkspaceSize"]
    return f"""
static void {name}_body(plan *p, const argument *arguments)
{{
{body(row)}}}

{info(row)}

{"".join(planner(row, each) for each in (plan, *largest))}
{launch.prototype}
{{
    const api_call call = THIS_CALL;
    return operator_launch(&call, workspace, workspaceSize, executor, stream);
}}
"""


def missing(contract: Contract) -> str:
    why = f", since {contract.reason}" if contract.reason else ""
    return "".join(
        f"""
NOT_IMPLEMENTED {phase.prototype}
{{
    const api_call this_call = THIS_CALL;
    return refuse(&this_call, ACLNN_ERR_INNER, "not implemented in aclshim{why}");
}}
"""
        for phase in contract.operator.phases
    )


def registry() -> str:
    names = sorted(rows())
    return (
        '#include "tensor/registry.h"\n\n'
        + "".join(f"extern const operator_info {name}_info;\n" for name in names)
        + "\nconst operator_info *const registered_operators[] = {\n"
        + "".join(f"    &{name}_info,\n" for name in names)
        + f"}};\nconst int registered_operator_count = {len(names)};\n"
    )


def summary(contract: Contract) -> dict[str, object]:
    parameters = [
        {
            "name": parameter.name,
            "type": parameter.type,
            "direction": parameter.direction,
            "optional": parameter.optional,
            "dtypes": [name for name in DTYPES if name in parameter.dtypes],
            "flags": sorted(parameter.flags),
            "for_axis": parameter.for_axis,
            "default": parameter.default,
            "limits": list(map(str, parameter.limits)),
        }
        for parameter in contract.parameters.values()
    ]
    row = rows().get(contract.operator.name)
    return {
        "implemented": row is not None,
        "on_910b": contract.on_910b,
        "checked_against": contract.checked_against,
        "reason": "" if row else contract.reason,
        "family": row.path.parent.name if row else "",
        "parameters": parameters,
    }


def main(directory: Path, summary_path: Path) -> None:
    for path in table_files():
        own = [row for row in rows().values() if row.path == path]
        stem = f"{path.parent.name}_{path.stem}"
        text = "\n".join([PREAMBLE, *includes_of(path), *map(implemented, own)])
        write_if_changed(directory / f"{stem}.c", text)
        write_if_changed(directory / "arguments" / f"{stem}.h", argument_structs.header(own))
    absent = "".join(missing(each) for name, each in contracts().items() if name not in rows())
    write_if_changed(directory / "missing.c", MISSING_PREAMBLE + absent)
    write_if_changed(directory / "registry.c", registry())
    summaries = {name: summary(each) for name, each in contracts().items()}
    write_if_changed(summary_path, json.dumps(summaries))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

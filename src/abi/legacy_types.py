"""Writes the legacy operators' tables and calls from the rows in src/legacy/rows.

docs/adding-an-operator.md describes the rows.

Usage: legacy_types.py SOURCE_DIRECTORY LEGACY_TYPES.json
"""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from output import write_if_changed

TABLES = Path(__file__).parents[1] / "legacy" / "rows"
ROW = re.compile(r"^[^#\s].*(\n[ \t].*)*", re.MULTILINE)
PARTS = re.compile(
    r"(?P<name>\w+)\s+\((?P<inputs>[^;)]*);?(?P<attributes>[^)]*)\)\s*->\s*"
    r"\((?P<outputs>[^)]*)\)\s+(?P<call>.+)",
    re.DOTALL,
)
ITEM = re.compile(r"(?P<name>\w+)(?P<words>(:\w+)*)(?P<optional>\?)?((?P<sign>==?)(?P<value>\S+))?")
PREAMBLE = """#include <math.h>

#include "legacy/staging.h"
#include "ops/operator.h"
"""

# For each kind: its argument_kind, the type of the local variable, and the member of `argument`.
KINDS = {
    "tensor": ("TENSOR", "const view *", "tensor"),
    "list": ("TENSOR_LIST", "const view_list *", "list"),
    "ints": ("INT_LIST", "const int_list *", "ints"),
    "floats": ("FLOAT_LIST", "const float_list *", "floats"),
    "int": ("VALUE", "int64_t ", "integer"),
    "bool": ("VALUE", "bool ", "integer"),
    "float": ("VALUE", "double ", "floating"),
    "text": ("TEXT", "const char *", "text"),
}
OPERAND_WORDS = {"moved", "sparse", "in_place", "own_dtype", "strided", "shape", "out", "inout"}
WORDS = {
    "inputs": {"list", "ints", "int", *OPERAND_WORDS},
    "attributes": {"ints", "floats", "int", "bool", "float", "text"},
    "outputs": {"list", *OPERAND_WORDS},
}


@dataclass
class Parameter:
    part: str
    name: str
    words: set[str]
    optional: bool
    choices: list[str]  # the first is the default
    is_limited: bool

    @property
    def kind(self) -> str:
        return next((kind for kind in KINDS if kind in self.words), "tensor")

    @property
    def local(self) -> str:
        """In a call, `p` is the plan."""
        return "p_" if self.name == "p" else self.name

    @property
    def uses(self) -> list[str]:
        if self.kind not in ("tensor", "list") or "shape" in self.words:
            return []
        writes = self.part == "outputs" or bool({"out", "inout"} & self.words)
        uses = {
            "USE_READ": not writes or "inout" in self.words,
            "USE_WRITE": writes,
            "USE_MOVE": "moved" in self.words,
            "USE_SPARSE": "sparse" in self.words,
        }
        return [use for use, applies in uses.items() if applies]


@dataclass
class Row:
    name: str
    parameters: list[Parameter]
    call: str
    path: Path
    line: int  # of the call

    def passes(self, parameter: Parameter) -> bool:
        return bool(re.search(rf"\b{parameter.local}\b", self.call))

    def count(self, *parts: str) -> int:
        return sum(parameter.part in parts for parameter in self.parameters)


def parse_parameter(part: str, text: str) -> Parameter:
    item = ITEM.fullmatch(text)
    words = set(item["words"].split(":")[1:]) if item else set()
    is_attribute = part == "attributes"
    if not item or words - WORDS[part] or (len(words) != 1 if is_attribute else item["sign"]):
        raise ValueError(f"cannot read {text} among the {part}")
    choices = item["value"].split("|") if item["sign"] else []
    optional = bool(item["optional"] or choices)
    return Parameter(part, item["name"], words, optional, choices, item["sign"] == "==")


def parse_row(path: Path, line: int, text: str) -> Row:
    parts = PARTS.fullmatch(text)
    if not parts:
        raise ValueError("a row is TYPE (INPUTS; ATTRIBUTES) -> (OUTPUTS) CALL")
    parameters = [
        parse_parameter(part, item.strip())
        for part in WORDS
        for item in parts[part].split(",")
        if item.strip()
    ]
    line += text.count("\n", 0, parts.start("call"))
    row = Row(parts["name"], parameters, parts["call"], path, line)
    for each in parameters:
        if not (row.passes(each) or each.name == "_" or each.is_limited or "shape" in each.words):
            raise ValueError(f"the call ignores {each.name}")
    return row


def read_rows() -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for path in sorted(TABLES.glob("*.tsv")):
        text = path.read_text(encoding="utf-8")
        for written in ROW.finditer(text):
            line = text.count("\n", 0, written.start()) + 1
            try:
                row = parse_row(path, line, written[0])
            except ValueError as error:
                raise SystemExit(f"{path}:{line}: {error}") from None
            if rows.setdefault(row.name, row) is not row:
                raise SystemExit(f"{path}:{line}: {row.name} is in {rows[row.name].path.name} too")
    return dict(sorted(rows.items()))


def either(flags: dict[str, bool]) -> str:
    return " | ".join(flag for flag, applies in flags.items() if applies) or "0"


def rule(parameter: Parameter) -> str:
    flags = {
        "PARAMETER_BLOCKED": True,
        "PARAMETER_OPTIONAL": parameter.optional,
        "PARAMETER_IN_PLACE": "in_place" in parameter.words,
    }
    return (
        f'{{.name = "{parameter.name}", .kind = ARGUMENT_{KINDS[parameter.kind][0]}, '
        f".use = {' | '.join(parameter.uses) or 0}, .flags = {either(flags)}, "
        f".max_rank = {'VIEW_MAX_RANK' if 'strided' in parameter.words else 0}}}"
    )


def legacy_rule(parameter: Parameter) -> str:
    traits = {
        "LEGACY_IGNORED": parameter.name == "_",
        "LEGACY_STRIDED": "strided" in parameter.words,
        "LEGACY_OWN_DTYPE": bool({"own_dtype", "moved", "shape"} & parameter.words),
        "LEGACY_REAL": parameter.kind == "float",
    }
    default = parameter.choices[0] if parameter.choices else "0"
    if parameter.choices and parameter.kind == "text":
        default = f'"{default}"'
    return f"{{{either(traits)}, {{.{KINDS[parameter.kind][2]} = {default}}}}}"


def limit(position: int, parameter: Parameter) -> str:
    choices = parameter.choices
    subject = "LIMIT_REAL" if parameter.kind == "float" else "LIMIT_VALUE"
    fields = f'{position}, {subject}, 0, 0, "{" or ".join(choices)}"'
    if parameter.kind == "text":
        return f'{{{fields}, .choices = "{"|".join(choices)}"}}'
    ends = ", ".join(f"{{{choice}, {choice}}}" for choice in choices)
    return f"{{{fields}, .ranges = (const limit_range[]){{{ends}}}, .range_count = {len(choices)}}}"


def array(c_type: str, items: list[str]) -> str:
    lines = "".join(f"        {item},\n" for item in items)
    return f"(const {c_type}[]){{\n{lines}    }}" if items else "NULL"


def definition(row: Row) -> str:
    name, numbered = row.name, list(enumerate(row.parameters))
    limits = [limit(position, each) for position, each in numbered if each.is_limited]
    locals_ = "".join(
        f"    {KINDS[each.kind][1]}{each.local} = arguments[{position}].{KINDS[each.kind][2]};\n"
        for position, each in numbered
        if row.passes(each)
    )
    return f"""
static void {name}_row(plan *p, const argument *arguments)
{{
{locals_}#line {row.line} "{row.path}"
    {row.call};
}}

extern const legacy_type {name}_type;

static void {name}_body(plan *p, const argument *arguments)
{{
    call_staged(p, &{name}_type, arguments);
}}

const legacy_type {name}_type = {{
    .info.name = "{name}",
    .info.body = {name}_body,
    .info.parameters = {array("parameter", list(map(rule, row.parameters)))},
    .info.parameter_count = {len(row.parameters)},
    .info.limits = {array("limit", limits)},
    .info.limit_count = {len(limits)},
    .parameters = {array("legacy_parameter", list(map(legacy_rule, row.parameters)))},
    .first_attribute = {row.count("inputs")},
    .first_output = {row.count("inputs", "attributes")},
    .row = {name}_row,
}};
"""


def all_types(names: list[str]) -> str:
    return (
        '#include "legacy/type.h"\n\n'
        + "".join(f"extern const legacy_type {name}_type;\n" for name in names)
        + "\nconst legacy_type *const legacy_types[] = {\n"
        + "".join(f"    &{name}_type,\n" for name in names)
        + f"}};\nconst int legacy_type_count = {len(names)};\n"
    )


def shown(parameter: Parameter) -> str:
    """As `aclshim ops` prints it."""
    if parameter.name == "_":
        return "unused" + "..." * (parameter.kind == "list")
    if parameter.part == "attributes":
        values = " or ".join(parameter.choices)
        note = f", only {values}" if parameter.is_limited else f", by default {values}"
        return f"{parameter.name} ({parameter.kind}{note if values else ''})"
    text = parameter.name + {"list": "...", "ints": "*", "int": "*"}.get(parameter.kind, "")
    text += ", size*, stride*, offset*" * ("strided" in parameter.words)
    return f"[{text}]" if parameter.optional else text


def summary(row: Row) -> dict[str, list[str]]:
    return {part: [shown(each) for each in row.parameters if each.part == part] for part in WORDS}


def main(directory: Path, summary_path: Path) -> None:
    rows = read_rows()
    for path in TABLES.glob("*.tsv"):
        includes = re.findall(r"^#include .*", path.read_text(encoding="utf-8"), re.MULTILINE)
        own = [definition(row) for row in rows.values() if row.path == path]
        write_if_changed(directory / f"{path.stem}.c", "\n".join([PREAMBLE, *includes, *own]))
    write_if_changed(directory / "all_types.c", all_types(list(rows)))
    write_if_changed(summary_path, json.dumps({name: summary(row) for name, row in rows.items()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

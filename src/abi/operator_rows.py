"""The rows under src/ops, which give each implemented operator its call.

docs/adding-an-operator.md describes them.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from contracts import OPS, Contract, Parameter, contracts

ROW = re.compile(r"^(?P<name>[^#\s]+)\s+(?P<call>.*(\n[ \t].*)*)", re.MULTILINE)
MAX_ROW_LINES = 3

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


def local_name(parameter: Parameter) -> str:
    """In a call, `p` is the plan."""
    return "p_" if parameter.name == "p" else parameter.name


@dataclass
class Row:
    contract: Contract
    call: str
    path: Path
    line: int

    @property
    def name(self) -> str:
        return self.contract.operator.name

    @property
    def parameters(self) -> list[Parameter]:
        return list(self.contract.parameters.values())

    @property
    def struct(self) -> str:
        """The struct that its call takes the arguments in, if any."""
        found = re.search(r"&(\w+_arguments)\b", self.call)
        return found[1] if found else ""

    def names(self, parameter: Parameter) -> bool:
        return bool(re.search(rf"\b{local_name(parameter)}\b", self.call))

    def passes(self, parameter: Parameter) -> bool:
        return "unused" not in parameter.flags and (bool(self.struct) or self.names(parameter))

    def complaint(self) -> str | None:
        if self.call.count("\n") >= MAX_ROW_LINES:
            return f"a row has at most {MAX_ROW_LINES} lines; pass a function a struct of arguments"
        for parameter in self.parameters:
            if not (self.passes(parameter) or parameter.is_pinned or "unused" in parameter.flags):
                return f"the call ignores {parameter.name}"
        return None


def table_files() -> list[Path]:
    return sorted(OPS.rglob("*.tsv"))


def includes_of(path: Path) -> list[str]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line.startswith("#include ")]


@cache
def rows() -> dict[str, Row]:
    found: dict[str, Row] = {}
    for path in table_files():
        text = path.read_text(encoding="utf-8")
        for written in ROW.finditer(text):
            name, line = written["name"], text.count("\n", 0, written.start()) + 1
            if name in found or name not in contracts():
                raise SystemExit(f"{path}:{line}: {name} is no operator, or has another row")
            found[name] = Row(contracts()[name], written["call"], path, line)
            if complaint := found[name].complaint():
                raise SystemExit(f"{path}:{line}: {name}: {complaint}")
    return found

"""Which functions and operators of the ABI this build implements."""

import ctypes
import json
from dataclasses import dataclass
from functools import cache
from typing import Any

from aclshim.paths import GENERATED, LIBRARY

PHASE_ONE = "GetWorkspaceSize"


@dataclass(frozen=True)
class Entry:
    """A function, or an operator with both its phases."""

    name: str
    is_operator: bool
    implemented: bool
    exported: bool  # a few missing operators are hidden, so that clients take another route
    header: str
    libraries: list[str]

    @property
    def symbols(self) -> list[str]:
        return [self.name + PHASE_ONE, self.name] if self.is_operator else [self.name]


@cache
def _table(name: str) -> dict[str, Any]:
    table: dict[str, Any] = json.loads((GENERATED / f"{name}.json").read_bytes())
    return table


@cache
def entries() -> dict[str, Entry]:
    library = ctypes.CDLL(str(LIBRARY))
    library.aclshim_is_stub.restype = ctypes.c_bool
    signatures = _table("signatures")
    operators = _table("operators")
    found = {}
    for name, row in sorted(signatures.items()):
        if name.endswith(PHASE_ONE) and name.removesuffix(PHASE_ONE) in signatures:
            continue
        is_operator = name + PHASE_ONE in signatures
        exported = hasattr(library, name)
        if is_operator:
            implemented = operators[name]["implemented"]
        else:
            implemented = exported and not library.aclshim_is_stub(library[name])
        found[name] = Entry(
            name, is_operator, implemented, exported, row["header"], row["libraries"]
        )
    return found


@cache
def by_symbol() -> dict[str, Entry]:
    return {symbol: entry for entry in entries().values() for symbol in entry.symbols}


def atb_operations() -> dict[str, bool]:
    """Whether each is implemented, by the name of its parameter struct."""
    return _table("atb_operations")


def legacy_types() -> dict[str, dict[str, list[str]]]:
    """The inputs, attributes and outputs of each type that aclopCompileAndExecute runs."""
    return _table("legacy_types")


def prototype(symbol: str) -> str:
    row = _table("signatures")[symbol]
    text: str = row["prototype"]
    return text


def families() -> dict[str, list[str]]:
    """The implemented operators, by the directory of src/ops that holds them."""
    found: dict[str, list[str]] = {}
    for name, row in _table("operators").items():
        if row["implemented"]:
            found.setdefault(row["family"], []).append(name)
    return dict(sorted(found.items()))


def on_910b(operator: str) -> bool:
    return bool(_table("operators")[operator]["on_910b"])


def checked_against(operator: str) -> list[str]:
    evidence: list[str] = _table("operators")[operator]["checked_against"]
    return evidence


def why_missing(operator: str) -> str:
    return str(_table("operators")[operator]["reason"])


def parameters(operator: str) -> list[dict[str, Any]]:
    """Name, C type, direction, optionality and dtypes of each argument of phase one."""
    rows: list[dict[str, Any]] = _table("operators")[operator]["parameters"]
    return rows

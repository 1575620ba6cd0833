"""Suppression files: a kind on each line, then any number of `field:pattern` to narrow it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from aclshim.checker.findings import Finding, parse_kind

SHIPPED = Path(__file__).resolve().parent.parent / "suppressions"
FIELDS = ("call", "operator", "function", "library", "file")
CONDITION = re.compile(r"\s*([^\s:=]*)\s*[:=]\s*(\"[^\"]*\"|'[^']*'|[^\s\"']+)")


class SuppressionError(ValueError):
    """Says which line of which file is wrong."""


def path_names(path: str) -> list[str]:
    """`a/b/c.so.1` also goes by `b/c.so.1`, `c.so.1` and `c.so`."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))] + [
        re.sub(r"(?<=\.so)(\.\d+)+$", "", parts[-1])
    ]


def names_in(finding: Finding, field: str) -> list[str]:
    """Everything that a pattern for the field may match."""
    if field in ("call", "operator"):
        return [finding.call, finding.call.removesuffix("GetWorkspaceSize")]
    value = finding.record.get(field)
    if value is None:
        return []
    if field == "function":
        return [value, value.partition("(")[0]]
    names = path_names(value)
    return names + [f"{name}:{finding.line}" for name in names] if field == "file" else names


@dataclass(frozen=True)
class Rule:
    kind: str
    conditions: tuple[tuple[str, str], ...]

    def matches(self, finding: Finding) -> bool:
        return self.kind in (finding.kind, "*") and all(
            any(fnmatchcase(name.lower(), pattern) for name in names_in(finding, field))
            for field, pattern in self.conditions
        )


def parse_rule(line: str) -> Rule:
    kind, rest = (*line.split(maxsplit=1), "")[:2]
    if ":" in kind.rstrip(":"):
        name, _, pattern = kind.partition(":")
        raise ValueError(f"{kind!r} needs a field, as in '{name} call:{pattern}'")
    kind = "*" if kind == "*" else parse_kind(kind.rstrip(":"))
    conditions = []
    while rest:
        condition = CONDITION.match(rest)
        if condition is None:
            raise ValueError(
                f"{rest.strip()!r} is not FIELD:PATTERN; the fields are {', '.join(FIELDS)}"
            )
        field = condition[1].lower()
        if field not in FIELDS:
            nearest = get_close_matches(field, FIELDS, n=1, cutoff=0)[0]
            raise ValueError(f"unknown field {condition[1]!r}; the nearest is {nearest!r}")
        conditions.append((field, condition[2].strip("\"'").lower()))
        rest = rest[condition.end() :]
    return Rule(kind, tuple(conditions))


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.supp"))


def read_file(name: str, directory: Path) -> list[Rule]:
    path = directory / name
    if not path.exists() and name.lower() in shipped_names():
        path = SHIPPED / f"{name.lower()}.supp"
    try:
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise SuppressionError(
            f"there is no suppression file {name}; those shipped are {', '.join(shipped_names())}"
        ) from None
    except UnicodeDecodeError:
        raise SuppressionError(f"{name} is not UTF-8 text; save it as UTF-8") from None
    rules = []
    for number, line in enumerate(text.split("\n"), start=1):
        if content := line.partition("#")[0].strip():
            try:
                rules.append(parse_rule(content))
            except ValueError as error:
                raise SuppressionError(f"{name}, line {number}: {error}") from None
    return rules


@dataclass(frozen=True)
class Policy:
    """Which findings are suppressed, and which kinds count as errors whatever their severity."""

    rules: tuple[Rule, ...]
    promoted: frozenset[str]

    @classmethod
    def load(cls, files: Iterable[str], promoted: Iterable[str], directory: Path) -> "Policy":
        """Raises ValueError."""
        rules = [rule for name in files for rule in read_file(name, directory)]
        words = [word for text in promoted for word in text.lower().replace(",", " ").split()]
        kinds = [word if word == "warnings" else parse_kind(word) for word in words]
        return cls(tuple(rules), frozenset(kinds))

    def apply(self, finding: Finding) -> None:
        finding.suppressed = any(rule.matches(finding) for rule in self.rules)
        is_warning = finding.severity == "warning"
        if finding.kind in self.promoted or (is_warning and "warnings" in self.promoted):
            finding.severity = "error"

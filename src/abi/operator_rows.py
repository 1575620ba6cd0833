"""Each operator's parameters, from parameters.tsv and the amendments in its row under src/ops.

docs/adding-an-operator.md describes the rows.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import tables

OPS = Path(__file__).parent.parent / "ops"

DTYPES = {
    "float32": "DT_F32",
    "float16": "DT_F16",
    "bfloat16": "DT_BF16",
    "float64": "DT_F64",
    "int8": "DT_I8",
    "uint8": "DT_U8",
    "int16": "DT_I16",
    "uint16": "DT_U16",
    "int32": "DT_I32",
    "uint32": "DT_U32",
    "int64": "DT_I64",
    "uint64": "DT_U64",
    "bool": "DT_BOOL",
    "complex64": "DT_C64",
    "complex128": "DT_C128",
    "complex32": "DT_C32",
    "int4": "DT_I4",
}
NUMBERS = set(DTYPES) - {"complex32", "int4"}
# Clients pass their language's numbers as scalars, whatever the tensor holds.
HOST_NUMBERS = NUMBERS - {"uint16", "uint32", "uint64", "complex64", "complex128"}

KINDS = {
    "aclTensor *": "tensor",
    "aclScalar *": "scalar",
    "aclTensorList *": "tensor_list",
    "aclScalarList *": "scalar_list",
    "aclIntArray *": "int_list",
    "aclFloatArray *": "float_list",
    "aclBoolArray *": "bool_list",
    "char *": "text",
}
FLAGS = {
    "in_place",
    "blocked",
    "any_label",
    "contiguous",
    "nonempty",
    "sparse",
    "moved",
    "unused",
    "same_label",
}
# Format labels, and the rank that each is for. The first of a rank is the one that PyTorch gives.
LABEL_RANKS = {"NCL": 3, "NCHW": 4, "NHWC": 4, "HWCN": 4, "NCDHW": 5, "NDHWC": 5}


class RowError(Exception):
    pass


@dataclass
class Parameter:
    name: str
    type: str  # as in the header
    direction: str  # in, out, inout or attr
    optional: bool
    dtypes: set[str]
    same_dtype_as: str
    flags: set[str] = field(default_factory=set)
    max_rank: int = 0
    labels: list[str] = field(default_factory=list)
    never_labels: list[str] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return KINDS.get(self.type.removeprefix("const "), "value")

    @property
    def holds_tensors(self) -> bool:
        return self.kind in ("tensor", "tensor_list")

    @property
    def same_label(self) -> bool:
        return "same_label" in self.flags

    @property
    def labels_by_rank(self) -> dict[int, list[str]]:
        """The labels that it must choose from, at each rank that has a rule."""
        ranks = sorted({LABEL_RANKS[label] for label in self.labels if label != "ND"})
        return {
            rank: [label for label in self.labels if LABEL_RANKS.get(label, rank) == rank]
            for rank in ranks
        }

    @property
    def default_labels(self) -> dict[int, str]:
        """By rank, the label that Python gives to a tensor that has none."""
        usual = {LABEL_RANKS[label]: label for label in reversed(LABEL_RANKS) if self.same_label}
        return usual | {rank: labels[0] for rank, labels in self.labels_by_rank.items()}

    def amend(self, word: str) -> None:
        if word in ("in", "out", "inout"):
            self.direction = word
        elif word in ("optional", "required"):
            self.optional = word == "optional"
        elif word in FLAGS:
            self.flags.add(word)
        elif word[0] == "+" and word[1:] in DTYPES:
            self.dtypes.add(word[1:])
        elif word[0] == "-" and word[1:] in DTYPES:
            self.dtypes.discard(word[1:])
        elif word.startswith("only=") and set(word[5:].split("|")) <= set(DTYPES):
            self.dtypes = set(word[5:].split("|"))
        elif word == "+all":
            self.dtypes |= NUMBERS
        elif word[0] == "=":
            self.same_dtype_as = word[1:]
        elif word.startswith("labels=") and set(word[7:].split("|")) <= {"ND", *LABEL_RANKS}:
            self.labels = word[7:].split("|")
        elif word.startswith("never=") and set(word[6:].split("|")) <= set(LABEL_RANKS):
            self.never_labels = word[6:].split("|")
        elif word.startswith("rank="):
            self.max_rank = int(word[5:])
        else:
            raise RowError(f"{word} is not an amendment")


@dataclass
class Row:
    operator: tables.Operator
    parameters: list[Parameter]
    call: str = ""  # empty if the operator is not implemented
    place: tuple[Path, int] | None = None
    each: bool = False
    empty_first: bool = False
    no_workspace: bool = False
    null_status: int = 161001

    @property
    def on_910b(self) -> bool:
        return any(parameter.dtypes for parameter in self.parameters if parameter.holds_tensors)

    def amend(self, amendment: str, *, shared: bool) -> None:
        if amendment in ("each", "empty_first", "no_workspace"):
            setattr(self, amendment, True)
            return
        if amendment.startswith("null="):
            self.null_status = int(amendment[5:])
            return
        name, _, words = amendment.partition(":")
        named = [p for p in self.parameters if p.name == name or (name == "*" and p.holds_tensors)]
        if not words or not (named or shared):
            raise RowError(f"{amendment} names no parameter")
        for parameter in named:
            for word in words.split(","):
                parameter.amend(word)

    def check(self) -> None:
        words = set(re.findall(r"\w+", self.call))
        for parameter in self.parameters:
            if local_name(parameter) not in words and "unused" not in parameter.flags:
                raise RowError(f"the call ignores {parameter.name}")
            if parameter.same_dtype_as not in ["", *(other.name for other in self.parameters)]:
                raise RowError(f"there is no parameter {parameter.same_dtype_as}")


def local_name(parameter: Parameter) -> str:
    """In a call, `p` is the plan."""
    return "p_" if parameter.name == "p" else parameter.name


@cache
def _facts() -> dict[str, list[dict[str, str]]]:
    found = defaultdict(list)
    for row in tables.rows("parameters"):
        found[row["operator"]].append(row)
    return found


def _parameters(operator: tables.Operator) -> Iterator[Parameter]:
    facts = {row["parameter"]: row for row in _facts()[operator.name]}
    for declarator in operator.params[:-2]:
        c_type, name = tables.split_param(declarator)
        row = facts.get(name, defaultdict(str))
        if not row and "aclTensor" in c_type:
            row.update(dtypes="any", direction="in" if c_type.startswith("const") else "out")
        dtypes = NUMBERS if row["dtypes"] == "any" else row["dtypes"].split()
        direction = row["direction"] or "attr"
        parameter = Parameter(
            name, c_type, direction, row["optional"] == "yes", set(dtypes), row["same_dtype_as"]
        )
        if parameter.kind in ("scalar", "scalar_list"):
            parameter.dtypes |= HOST_NUMBERS
            parameter.same_dtype_as = ""
        yield parameter


def table_files() -> list[Path]:
    return sorted(OPS.rglob("*.tsv"))


def includes_of(path: Path) -> list[str]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line.startswith("#include ")]


def _cells(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and cells. An indented line continues the row above it."""
    text = path.read_text(encoding="utf-8")
    for row in re.finditer(r"^[^#\s].*(\n[ \t].*)*", text, re.MULTILINE):
        yield text.count("\n", 0, row.start()) + 1, re.split(r"\t+", row[0])


def _read(path: Path, found: dict[str, Row]) -> None:
    shared: list[str] = []
    for number, cells in _cells(path):
        name, call, amendments, *_ = [*cells, "", ""]
        if name == "*":
            shared = call.split()
            continue
        try:
            row = found.get(name)
            if row is None or row.call:
                raise RowError("it is not an operator" if row is None else "it has another row")
            row.call = call
            row.place = (path, number)
            for amendment in shared:
                row.amend(amendment, shared=True)
            for amendment in amendments.split():
                row.amend(amendment, shared=False)
            row.check()
        except RowError as error:
            raise SystemExit(f"{path}:{number}: {name}: {error}") from None


@cache
def rows() -> dict[str, Row]:
    """Every operator of the ABI, implemented or not."""
    found = {op.name: Row(op, list(_parameters(op))) for op in tables.operators()}
    for path in table_files():
        _read(path, found)
    return found

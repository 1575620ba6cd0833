"""Each operator's contract, from the contracts.txt files under src/ops.

docs/adding-an-operator.md describes them.
"""

import json
import math
import re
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
DTYPE_WORDS = {name: {name} for name in DTYPES} | {
    "halves": {"float16", "bfloat16"},
    "floats": {"float32", "float16", "bfloat16"},
    "integers": {"int8", "uint8", "int16", "int32", "int64"},
    "unsigned": {"uint16", "uint32", "uint64"},
    "complex": {"complex64", "complex128"},
    "numbers": NUMBERS,
}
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
    "given",
    "shrinks",
}
# What an operator was checked against, in one of the vendor's public repositories.
EVIDENCE = {
    "source": "the source in",
    "page": "only the page in",
    "client": "only its caller",
}
REASONS = {
    "unpublished": "no page or source says what it computes",
    "encoding": "its data is in an encoding of the card's own",
}
# Format labels, and the rank that each is for. The first of a rank is the one that PyTorch gives.
LABEL_RANKS = {"NCL": 3, "NCHW": 4, "NHWC": 4, "HWCN": 4, "NCDHW": 5, "NDHWC": 5}


LIMIT = re.compile(
    r"(?P<subject>rank|elements|count|value|size\[(?P<axis>-?\d+)\])"
    r"(=(?P<allowed>[^!]+)|%(?P<multiple>[1-9]\d*))(!(?P<status>\d+))?"
)
LIMITED_KINDS = {
    "rank": ("tensor", "tensor_list"),
    "size": ("tensor", "tensor_list"),
    "elements": ("tensor", "tensor_list"),
    "count": ("tensor_list", "scalar_list", "int_list", "float_list", "bool_list"),
    "value": ("value", "text", "scalar", "int_list", "float_list"),
}


class ContractError(Exception):
    pass


@dataclass
class Limit:
    subject: str
    axis: int
    choices: list[str]  # each a number, a range such as 1..8 or ..8, or a text
    multiple: int
    status: int  # 0 for the operator's own

    @property
    def ranges(self) -> list[tuple[float, float]]:
        return list(map(_range_of, self.choices))

    @property
    def demand(self) -> str:
        """What follows "must be"."""
        if self.multiple:
            return f"a multiple of {self.multiple}"
        *others, last = map(_choice_in_words, self.choices)
        return f"{', '.join(others)} or {last}" if others else last

    def __str__(self) -> str:
        subject = f"size along axis {self.axis}" if self.subject == "size" else self.subject
        return f"{subject} {self.demand}"


def _range_of(choice: str) -> tuple[float, float]:
    lowest, dots, highest = choice.partition("..")
    try:
        ends = (
            (float(lowest or -math.inf), float(highest or math.inf))
            if dots
            else (float(choice),) * 2
        )
    except ValueError:
        raise ContractError(f"{choice} is not a number or a range such as 1..8") from None
    if ends[0] > ends[1]:
        raise ContractError(f"{choice} allows nothing")
    return ends


def _choice_in_words(choice: str) -> str:
    lowest, dots, highest = choice.partition("..")
    if not dots:
        return choice
    if lowest and highest:
        return f"from {lowest} to {highest}"
    return f"at least {lowest}" if lowest else f"at most {highest}"


@dataclass
class Parameter:
    name: str
    type: str  # as in the header
    direction: str = "attr"  # or in, out or inout
    optional: bool = False
    dtypes: set[str] = field(default_factory=set)
    same_dtype_as: str = ""
    usual_dtype: str = ""
    flags: set[str] = field(default_factory=set)
    max_rank: int = 0
    labels: list[str] = field(default_factory=list)
    never_labels: list[str] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)
    default: str = ""  # for Python: JSON, or "inferred"
    for_axis: str = ""  # what Python offers to one who takes it for PyTorch's `dim`
    member: str = ""  # its name in a struct of arguments, if that is not its own

    def __post_init__(self) -> None:
        if self.holds_tensors:
            self.direction = "in"
        if self.kind in ("scalar", "scalar_list"):
            self.dtypes |= HOST_NUMBERS

    @property
    def kind(self) -> str:
        return KINDS.get(self.type.removeprefix("const "), "value")

    @property
    def holds_tensors(self) -> bool:
        return self.kind in ("tensor", "tensor_list")

    @property
    def is_pinned(self) -> bool:
        """Its limits leave it one value, so nothing need read it."""
        allowed = ["|".join(limit.choices) for limit in self.limits if limit.subject == "value"]
        return any(re.fullmatch(r"[-\w]+", choices) for choices in allowed)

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

    def state(self, word: str) -> None:
        key, _, value = word.partition("=")
        if word in ("out", "inout"):
            self.direction = word
        elif word == "optional":
            self.optional = True
        elif word in FLAGS:
            self.flags.add(word)
        elif word in DTYPE_WORDS:
            self.dtypes |= DTYPE_WORDS[word]
        elif not key:
            self.same_dtype_as = value
        elif key == "usually" and value in DTYPES:
            self.usual_dtype = value
        elif key == "labels" and set(value.split("|")) <= {"ND", *LABEL_RANKS}:
            self.labels = value.split("|")
        elif key == "never" and set(value.split("|")) <= set(LABEL_RANKS):
            self.never_labels = value.split("|")
        elif key == "max_rank":
            self.max_rank = int(value)
        elif key == "default":
            self.default = value if value == "inferred" else json.dumps(json.loads(value))
        elif key == "for_axis":
            self.for_axis = value
        elif key == "as":
            self.member = value
        else:
            self.limits.append(self._limit(word))

    def _limit(self, word: str) -> Limit:
        found = LIMIT.fullmatch(word)
        if not found:
            raise ContractError(f"{word} is not a word of a contract")
        subject = found["subject"].partition("[")[0]
        if self.kind not in LIMITED_KINDS[subject]:
            raise ContractError(f"{self.name} has no {subject}: it is {self.type}")
        choices = found["allowed"].split("|") if found["allowed"] else []
        for choice in choices if self.kind != "text" else []:
            _range_of(choice)
        axis, multiple, status = (int(found[name] or 0) for name in ("axis", "multiple", "status"))
        return Limit(subject, axis, choices, multiple, status)


@dataclass
class Contract:
    operator: tables.Operator
    parameters: dict[str, Parameter]
    is_stated: bool = False
    each: bool = False
    empty_first: bool = False
    no_workspace: bool = False
    null_status: int = 0
    executor: str = "composed"
    checked_against: list[str] = field(default_factory=list)
    why_missing: str = ""
    model: str = ""  # the operator that it is like
    words: dict[str, list[str]] = field(default_factory=dict)  # by a name less its "Optional"

    @property
    def on_910b(self) -> bool:
        return any(each.dtypes for each in self.parameters.values() if each.holds_tensors)

    @property
    def reason(self) -> str:
        """Why it has no row."""
        return self.why_missing if self.on_910b else "a 910B lacks it too"

    def state(self, word: str) -> None:
        key, _, value = word.partition("=")
        if word in ("each", "empty_first", "no_workspace"):
            setattr(self, word, True)
        elif key == "null":
            self.null_status = int(value)
        elif key == "executor" and value in ("generated", "wrapped"):
            self.executor = value
        elif key in EVIDENCE and value:
            self.checked_against.append(f"{EVIDENCE[key]} {value}")
        elif key == "missing" and value in REASONS:
            self.why_missing = REASONS[value]
        elif key == "like":
            self.model = value
        else:
            raise ContractError(f"{word} is not a word of a contract")

    def state_of(self, name: str, words: list[str]) -> None:
        if name not in self.parameters:
            raise ContractError(f"{self.operator.name} has no parameter {name}")
        parameter = self.parameters[name]
        self.words.setdefault(name.removesuffix("Optional"), []).extend(words)
        for word in words:
            parameter.state(word)
        if parameter.same_dtype_as not in ("", *self.parameters):
            raise ContractError(f"there is no parameter {parameter.same_dtype_as}")


def _inherit(contract: Contract, found: dict[str, Contract]) -> None:
    """A parameter with no line of its own has the words of its namesake in the model."""
    if contract.model not in found or not found[contract.model].is_stated:
        raise ContractError(f"it is like {contract.model}, which has no contract before it")
    inherited = found[contract.model].words
    for name in contract.parameters:
        if (bare := name.removesuffix("Optional")) not in contract.words:
            contract.state_of(name, inherited.get(bare, []))
    contract.words = inherited | contract.words


def _blank(operator: tables.Operator) -> Contract:
    declared = map(tables.split_param, operator.params[:-2])
    return Contract(operator, {name: Parameter(name, c_type) for c_type, name in declared})


def _open(name: str, words: list[str], found: dict[str, Contract]) -> Contract:
    if name not in found or found[name].is_stated:
        raise ContractError(
            f"{name} {'has another contract' if name in found else 'is no operator'}"
        )
    found[name].is_stated = True
    for word in words:
        found[name].state(word)
    return found[name]


def _read(path: Path, found: dict[str, Contract]) -> None:
    text = re.sub(r"#.*", "", path.read_text(encoding="utf-8"))
    for block in re.finditer(r"^(\S[^:\n]*):?(.*)((?:\n(?!\S).*)*)", text, re.MULTILINE):
        try:
            contract = _open(block[1], block[2].split(), found)
            for line in block[3].splitlines():
                names, _, words = line.partition(":")
                for name in names.split():
                    contract.state_of(name, words.split())
            if contract.model:
                _inherit(contract, found)
        except (ContractError, ValueError) as error:
            raise SystemExit(f"{path}: {block[1]}: {error}") from None


@cache
def contracts() -> dict[str, Contract]:
    """Of every operator of the ABI, implemented or not."""
    found = {operator.name: _blank(operator) for operator in tables.operators()}
    for path in sorted(OPS.rglob("contracts.txt")):
        _read(path, found)
    return found

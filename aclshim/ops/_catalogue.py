"""The operators' signatures, as Python sees them.

The build imports this to write the type stubs, so it needs only the standard library.
"""

import difflib
import functools
import json
import keyword
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from aclshim.paths import GENERATED

REQUIRED = object()
# The default of an output that the call allocates, and of a dtype that follows the output's.
INFERRED = ...

# By C type, less `const`: how a value is converted, and its annotation.
KINDS = {
    "aclTensor *": ("tensor", "Tensor"),
    "aclTensorList *": ("tensor_list", "Sequence[Tensor | None]"),
    "aclScalar *": ("scalar", "Scalar"),
    "aclScalarList *": ("scalar_list", "Sequence[Scalar]"),
    "aclIntArray *": ("int_array", "ShapeLike"),
    "aclFloatArray *": ("float_array", "Iterable[float]"),
    "aclBoolArray *": ("bool_array", "Iterable[bool]"),
    "aclDataType": ("dtype", "DTypeLike"),
    "char *": ("text", "str"),
    "bool": ("flag", "bool"),
    "float": ("real", "float"),
    "double": ("real", "float"),
    "int": ("integer", "int"),
    "int8_t": ("integer", "int"),
    "int32_t": ("integer", "int"),
    "int64_t": ("integer", "int"),
    "uint64_t": ("integer", "int"),
}


class Parameter(NamedTuple):
    name: str
    c_name: str
    c_type: str
    direction: str  # in, out, inout or attr
    optional: bool
    dtypes: tuple[str, ...]
    default: object
    is_inferable: bool  # it may be given as INFERRED
    shrinks: bool
    for_axis: str  # what to use instead, where PyTorch has an axis

    @property
    def kind(self) -> str:
        return KINDS[self.c_type][0]

    @property
    def annotation(self) -> str:
        return KINDS[self.c_type][1] + (" | None" if self.optional else "")


class Operator(NamedTuple):
    name: str
    c_name: str
    implemented: bool
    parameters: tuple[Parameter, ...]

    def positions(self, direction: str) -> list[int]:
        return [at for at, given in enumerate(self.parameters) if given.direction == direction]

    @property
    def results(self) -> list[int]:
        """The positions of what a call returns: its outputs, or else what it updates in place."""
        return self.positions("out") or self.positions("inout")

    @property
    def first_default(self) -> int:
        """From this position on, every parameter has a default."""
        required = [at for at, given in enumerate(self.parameters) if given.default is REQUIRED]
        return max(required, default=-1) + 1

    @property
    def docstring(self) -> str:
        state = "" if self.implemented else " It is not implemented, and raises AclError."
        lines = [f"Queues {self.c_name}.{state}", ""]
        lines += [f"{given.name}: {_describe(given)}" for given in self.parameters]
        if self.results:
            names = ", ".join(self.parameters[at].name for at in self.results)
            lines += ["", f"Returns {names}."]
        return "\n".join(lines)


def _describe(parameter: Parameter) -> str:
    roles = {"out": "output", "inout": "updated in place"}
    notes = [parameter.c_type.removesuffix(" *"), roles.get(parameter.direction)]
    if parameter.optional:
        notes.append("may be None")
    if parameter.default is INFERRED:
        notes.append("as the output's" if parameter.kind == "dtype" else "allocated if omitted")
    elif parameter.is_inferable:
        notes.append("allocated if given as ...")
    dtypes = f" ({', '.join(parameter.dtypes)})" if parameter.dtypes else ""
    return ", ".join(filter(None, notes)) + dtypes


def snake_case(c_name: str) -> str:
    """NLLLoss2dBackward is nll_loss2d_backward, MaxPool3D is max_pool3d, and from is from_."""
    words = re.sub(r"(?<=\d)D(?![a-z])", "d", c_name)
    name = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", words).lower()
    return name + "_" if keyword.iskeyword(name) else name


def python_name(operator: str) -> str:
    return snake_case(operator.removeprefix("acl").removeprefix("nn"))


def _parameter(row: Mapping[str, Any], implemented: bool) -> Parameter:
    name = snake_case(row["name"])
    c_type = row["type"].removeprefix("const ")
    optional = row["optional"] and c_type.endswith("*")
    follows = implemented and row["direction"] == "out" and "given" not in row["flags"]
    default: object = REQUIRED
    if row["default"] == "inferred" or (follows and not optional):
        default = INFERRED
    elif row["default"]:
        default = json.loads(row["default"])
    elif optional:
        default = None
    elif name == "cube_math_type":
        default = 0
    return Parameter(
        name,
        row["name"],
        c_type,
        row["direction"],
        optional or default is None,
        tuple(row["dtypes"]),
        tuple(default) if isinstance(default, list) else default,
        is_inferable=follows or default is INFERRED,
        shrinks="shrinks" in row["flags"],
        for_axis=row["for_axis"],
    )


@functools.cache
def read_table(path: Path = GENERATED / "operators.json") -> dict[str, Any]:
    table: dict[str, Any] = json.loads(path.read_bytes())
    return table


def describe_operator(c_name: str, row: Mapping[str, Any]) -> Operator:
    parameters = tuple(_parameter(given, row["implemented"]) for given in row["parameters"])
    return Operator(python_name(c_name), c_name, row["implemented"], parameters)


def python_names() -> list[str]:
    return sorted(map(python_name, read_table()))


def _letters(name: str) -> str:
    return name.replace("_", "").lower().removeprefix("acl").removeprefix("nn")


@functools.cache
def _by_letters() -> dict[str, str]:
    return {_letters(c_name): c_name for c_name in read_table()}


def c_name_for(name: str) -> str:
    """Case and underscores are ignored, since the vendor writes both MatMul and Matmul."""
    c_name = _by_letters().get(_letters(name))
    if c_name is None:
        close = difflib.get_close_matches(name, python_names())
        hint = f" The nearest: {', '.join(close)}." if close else ""
        raise AttributeError(f"aclshim.ops has no operator {name!r}.{hint}")
    return c_name

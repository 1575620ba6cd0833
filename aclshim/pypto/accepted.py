"""The dtypes that each operation takes on a 910B."""

from __future__ import annotations

from collections.abc import Collection

from aclshim.pypto.dtypes import DataType
from aclshim.pypto.error import FeError


def _types(names: str) -> tuple[DataType, ...]:
    return tuple(DataType[f"DT_{name}"] for name in names.split())


_FLOATS = "FP32 FP16 BF16"
_NUMBERS = f"{_FLOATS} INT32 INT16"
_INPUTS = {
    call: _types(names)
    for calls, names in {
        "add sub mul div remainder maximum minimum clip neg amax amin": _NUMBERS,
        "ceil floor trunc round expm1": _NUMBERS,
        "abs exp log sqrt rsqrt reciprocal sigmoid erfc softmax": _FLOATS,
        "pow exp2": f"{_NUMBERS} INT8 UINT8",
        "eq ne lt le gt ge": "FP32 FP16",
        "sum": "FP32 BF16 INT32 INT16",
        "matmul": f"{_FLOATS} INT8",
    }.items()
    for call in calls.split()
}
_CASTS = {
    DataType[f"DT_{source}"]: _types(targets)
    for source, targets in {
        "FP32": "FP16 BF16 INT16 INT32 INT64",
        "FP16": "FP32 INT32 INT16 INT8 UINT8 INT4",
        "BF16": "FP32 INT32",
        "INT64": "FP32 INT32",
        "INT32": "FP32 FP16 INT16 INT64",
        "INT16": "FP32 FP16",
        "INT8": "FP16",
        "UINT8": "FP16",
        "INT4": "FP16",
    }.items()
}


def _listed(dtypes: Collection[DataType]) -> str:
    return ", ".join(dtype.name for dtype in dtypes)


def check_input(call: str, dtype: DataType) -> None:
    if dtype not in _INPUTS[call]:
        raise FeError(f"{call}: a 910B takes {_listed(_INPUTS[call])}, not {dtype.name}")


def check_same(call: str, first: DataType, second: DataType) -> None:
    if first is not second:
        raise FeError(f"{call}: the operands are {first.name} and {second.name}; cast one of them")


def check_cast(source: DataType, target: DataType) -> None:
    targets = _CASTS.get(source, ())
    if target is not source and target not in targets:
        others = f", only to {_listed(targets)}" if targets else ""
        raise FeError(f"cast: a 910B cannot cast {source.name} to {target.name}{others}")

"""The dtypes, ranks and formats that each operation takes on a 910B."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from aclshim.pypto import dtypes, shapes
from aclshim.pypto.dtypes import DataType
from aclshim.pypto.elements import is_fraction
from aclshim.pypto.enums import TileOpFormat
from aclshim.pypto.error import FeError
from aclshim.pypto.tile import require_tensor

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor


def _types(names: str) -> tuple[DataType, ...]:
    return tuple(DataType[f"DT_{name}"] for name in names.split())


_FLOATS = "FP32 FP16 BF16"
_NUMBERS = f"{_FLOATS} INT32 INT16"
_INTEGERS = "INT32 INT16 INT8 UINT32 UINT16 UINT8"
_NARROW = f"{_FLOATS} {_INTEGERS}"
_INPUTS = {
    call: _types(names)
    for calls, names in {
        "add sub mul div remainder maximum minimum clip neg relu copysign where": _NUMBERS,
        "ceil floor trunc round expm1 amax amin cumsum zeros ones": _NUMBERS,
        "index_add_ub index_add__ub": _NUMBERS,
        "abs exp log log2 log10 log1p sqrt rsqrt cbrt reciprocal erf erfc isnan": _FLOATS,
        "tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh": _FLOATS,
        "fmod hypot expand_exp_dif lrelu prelu sigmoid softmax rms_norm": _FLOATS,
        "argmax argmin cumprod var conv": _FLOATS,
        "pow exp2 scatter scatter_": f"{_NUMBERS} INT8 UINT8",
        "sign signbit tril triu index_add index_add_ atomic_add scatter_update": f"{_NUMBERS} INT8",
        "eq ne lt le gt ge sin cos axpy_ argsort": "FP32 FP16",
        "sum": "FP32 BF16 INT32 INT16",
        "prod": "FP32 INT32 INT16",
        "topk quantize": "FP32",
        "dequantize": "INT16 INT8",
        "floor_div": f"{_FLOATS} INT32 INT8 UINT8",
        "ceil_div": "INT32",
        "gcd": "INT32 INT16 INT8 UINT8",
        "bitwise_and bitwise_or bitwise_xor": _INTEGERS,
        "bitwise_not": f"{_INTEGERS} BOOL",
        "bitwise_left_shift bitwise_right_shift": "INT16 UINT16",
        "logical_and": f"{_NUMBERS} INT8 UINT8 BOOL",
        "transpose pad fillpad index_select": _NARROW,
        "logical_not expand_clone full": f"{_NARROW} BOOL",
        "isfinite concat pack index_put_": f"{_NARROW} INT64 UINT64",
        "permute": f"{_NARROW} INT64 UINT64 BOOL",
        "gather gathermask": f"{_NUMBERS} UINT32 UINT16",
        "one_hot": "INT64 INT32 INT16 INT8",
        "unpack": "UINT8",
        "matmul gather_in_l1 gather_in_ub": f"{_FLOATS} INT8",
        "transposed_batchmatmul": "FP16 BF16",
        "cast": f"{_NUMBERS} INT64 INT8 UINT8 INT4",
    }.items()
    for call in calls.split()
}
_USUAL_RANKS = (1, 4)
_RANKS = {
    call: ranks
    for calls, ranks in {
        "transpose permute gather atomic_add": (1, 5),
        "index_add index_add_ index_add_ub index_add__ub": (1, 5),
        "concat": (1, shapes.MAX_RANK),
        "tril triu": (2, 5),
        "conv": (3, 5),
        "matmul": (2, 4),
        "transposed_batchmatmul": (3, 3),
        "gather_in_l1 gather_in_ub": (2, 2),
        "one_hot": (1, 3),
        "fillpad": (1, 2),
        "unpack": (1, 1),
    }.items()
    for call in calls.split()
}
_TAKING_NZ = ("matmul", "transposed_batchmatmul")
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


def _listed(choices: Collection[DataType]) -> str:
    return ", ".join(dtype.name for dtype in choices)


def check_dtype(call: str, dtype: DataType) -> None:
    if dtype not in _INPUTS[call]:
        raise FeError(f"{call}: a 910B takes {_listed(_INPUTS[call])}, not {dtype.name}")


def check_rank(call: str, name: str, shape: shapes.Shape) -> None:
    least, most = _RANKS.get(call, _USUAL_RANKS)
    if not least <= len(shape) <= most:
        count = least if least == most else f"{least} to {most}"
        raise FeError(f"{call}: {name} {list(shape)} must have {count} axes")


def check_input(call: str, name: str, tensor: Tensor) -> None:
    require_tensor(call, name, tensor)
    check_dtype(call, tensor.dtype)
    check_rank(call, name, tensor.nominal)
    if tensor.format is TileOpFormat.TILEOP_NZ and call not in _TAKING_NZ:
        raise FeError(f"{call}: {name} is TILEOP_NZ, which only matrix products take")


def check_among(call: str, name: str, dtype: DataType, names: str) -> None:
    """For an argument whose dtypes are not the input's."""
    choices = _types(names)
    if dtypes.require_dtype(call, name, dtype) not in choices:
        wanted = " or ".join(choice.name for choice in choices)
        raise FeError(f"{call}: {name} is {dtype.name}, but must be {wanted}")


def check_number(call: str, dtype: DataType, number: object) -> None:
    if is_fraction(number) and not dtypes.is_float(dtype):
        raise FeError(f"{call}: the tensor is {dtype.name}, but {number} is a float; cast it")


def check_same(call: str, first: DataType, second: DataType) -> None:
    if first is not second:
        raise FeError(f"{call}: the operands are {first.name} and {second.name}; cast one of them")


def check_cast(source: DataType, target: DataType) -> None:
    targets = _CASTS.get(source, ())
    if target is not source and target not in targets:
        others = f", only to {_listed(targets)}" if targets else ""
        raise FeError(f"cast: a 910B cannot cast {source.name} to {target.name}{others}")

"""PyPTO, the tile language for Ascend NPUs, run eagerly on the host. See docs/pypto.md."""

from typing import TYPE_CHECKING

from aclshim.pypto import error, frontend
from aclshim.pypto.control import cond, function, is_loop_begin, is_loop_end, loop
from aclshim.pypto.dtypes import DataType
from aclshim.pypto.elementwise import (
    abs,
    add,
    cast,
    ceil,
    clip,
    div,
    eq,
    erfc,
    exp,
    exp2,
    expm1,
    floor,
    ge,
    gt,
    le,
    log,
    lt,
    maximum,
    minimum,
    mul,
    ne,
    neg,
    pow,
    reciprocal,
    remainder,
    round,
    rsqrt,
    sigmoid,
    sqrt,
    sub,
    trunc,
)
from aclshim.pypto.frontend import jit
from aclshim.pypto.product import matmul
from aclshim.pypto.rearrange import concat, gather, reshape, scatter, transpose
from aclshim.pypto.reductions import amax, amin, softmax, sum
from aclshim.pypto.scalars import SymbolicScalar, ceildiv, max, min
from aclshim.pypto.tensors import StatusType, Tensor, from_torch, full
from aclshim.pypto.tuning import (
    RunMode,
    TileOpFormat,
    get_cube_tile_shapes,
    get_vec_tile_shapes,
    options,
    set_cube_tile_shapes,
    set_matrix_size,
    set_vec_tile_shapes,
)
from aclshim.pypto.windows import assemble, view

tensor = Tensor
greater = gt
symbolic_scalar = SymbolicScalar

DYNAMIC = StatusType.DYNAMIC
DYN = StatusType.DYN
STATIC = StatusType.STATIC

DT_INT4 = DataType.DT_INT4
DT_INT8 = DataType.DT_INT8
DT_INT16 = DataType.DT_INT16
DT_INT32 = DataType.DT_INT32
DT_INT64 = DataType.DT_INT64
DT_FP8 = DataType.DT_FP8
DT_FP16 = DataType.DT_FP16
DT_FP32 = DataType.DT_FP32
DT_BF16 = DataType.DT_BF16
DT_HF4 = DataType.DT_HF4
DT_HF8 = DataType.DT_HF8
DT_UINT8 = DataType.DT_UINT8
DT_UINT16 = DataType.DT_UINT16
DT_UINT32 = DataType.DT_UINT32
DT_UINT64 = DataType.DT_UINT64
DT_BOOL = DataType.DT_BOOL
DT_DOUBLE = DataType.DT_DOUBLE
DT_FP8E4M3 = DataType.DT_FP8E4M3
DT_FP8E5M2 = DataType.DT_FP8E5M2
DT_FP8E8M0 = DataType.DT_FP8E8M0

__all__ = [
    "DT_BF16",
    "DT_BOOL",
    "DT_DOUBLE",
    "DT_FP8",
    "DT_FP8E4M3",
    "DT_FP8E5M2",
    "DT_FP8E8M0",
    "DT_FP16",
    "DT_FP32",
    "DT_HF4",
    "DT_HF8",
    "DT_INT4",
    "DT_INT8",
    "DT_INT16",
    "DT_INT32",
    "DT_INT64",
    "DT_UINT8",
    "DT_UINT16",
    "DT_UINT32",
    "DT_UINT64",
    "DYN",
    "DYNAMIC",
    "STATIC",
    "DataType",
    "RunMode",
    "StatusType",
    "SymbolicScalar",
    "Tensor",
    "TileOpFormat",
    "abs",
    "add",
    "amax",
    "amin",
    "assemble",
    "cast",
    "ceil",
    "ceildiv",
    "clip",
    "concat",
    "cond",
    "div",
    "eq",
    "erfc",
    "error",
    "exp",
    "exp2",
    "expm1",
    "floor",
    "from_torch",
    "frontend",
    "full",
    "function",
    "gather",
    "ge",
    "get_cube_tile_shapes",
    "get_vec_tile_shapes",
    "greater",
    "gt",
    "is_loop_begin",
    "is_loop_end",
    "jit",
    "le",
    "log",
    "loop",
    "lt",
    "matmul",
    "max",
    "maximum",
    "min",
    "minimum",
    "mul",
    "ne",
    "neg",
    "options",
    "pow",
    "reciprocal",
    "remainder",
    "reshape",
    "round",
    "rsqrt",
    "scatter",
    "set_cube_tile_shapes",
    "set_matrix_size",
    "set_vec_tile_shapes",
    "sigmoid",
    "softmax",
    "sqrt",
    "sub",
    "sum",
    "symbolic_scalar",
    "tensor",
    "transpose",
    "trunc",
    "view",
]

if not TYPE_CHECKING:  # Type checkers should still see a missing name as an error

    def __getattr__(name: str) -> object:
        raise AttributeError(f"pypto.{name} is not implemented in aclshim")

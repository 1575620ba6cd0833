"""The matrix product, with the bias, ReLU and scale that may follow it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from aclshim._library import ffi, lib
from aclshim.pypto import accepted, non_finite, shapes, tuning
from aclshim.pypto.casts import saturated
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.elementwise import (
    widened_within,
)
from aclshim.pypto.enums import (
    ReLuType,
    TileOpFormat,
    TransMode,
)
from aclshim.pypto.error import FeError
from aclshim.pypto.memory import Memory
from aclshim.pypto.shapes import Shape
from aclshim.pypto.tile import require_tensor

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor

__all__ = ["matmul"]


# For each dtype of the operands: those of the result, of a scaled result, and of the bias.
# The vendor's page lists fewer results of floats than its own models use.
_DTYPES = {
    DataType.DT_FP16: ("FP32 FP16 BF16", "INT8", "FP16 FP32"),
    DataType.DT_BF16: ("FP32 FP16 BF16", "INT8", "FP32"),
    DataType.DT_FP32: ("FP32 FP16 BF16", "INT8", "FP32"),
    DataType.DT_INT8: ("INT32", "FP16 INT8", "INT32"),
}
_SCALE_BITS = 0xFFFFE000  # The device keeps 10 bits of a scale's mantissa
_OFFSET_BITS = 0x1FF << 37


class _Extension(NamedTuple):
    """The keys of `extend_params`."""

    bias_tensor: Tensor | None = None
    scale_tensor: Tensor | None = None
    scale: float = 0.0
    relu_type: ReLuType = ReLuType.NO_RELU
    trans_mode: TransMode = TransMode.CAST_NONE

    def is_scaled(self) -> bool:
        return bool(self.scale) or self.scale_tensor is not None


def _extension(
    extend_params: Mapping[str, Any], dtype: DataType, out_dtype: DataType
) -> _Extension:
    if not isinstance(extend_params, Mapping):
        raise TypeError(f"matmul: extend_params must be a dictionary, not {extend_params!r}")
    if unknown := extend_params.keys() - _Extension._fields:
        raise FeError(
            f"matmul: extend_params has no {min(unknown)!r}, only {', '.join(_Extension._fields)}"
        )
    extension = _Extension(**extend_params)
    if not isinstance(extension.relu_type, ReLuType):
        raise TypeError(f"matmul: relu_type must be a ReLuType, not {extension.relu_type!r}")
    if extension.trans_mode != TransMode.CAST_NONE:
        raise FeError("matmul: a 910B has no trans_mode")
    plain, scaled, biases = _DTYPES[dtype]
    how = "with" if extension.is_scaled() else "without"
    accepted.check_among(
        "matmul",
        f"out_dtype for {dtype.name} {how} a scale",
        out_dtype,
        scaled if extension.is_scaled() else plain,
    )
    for name, names in ("bias_tensor", biases), ("scale_tensor", "UINT64 INT64"):
        if (tensor := getattr(extension, name)) is not None:
            require_tensor("matmul", name, tensor)
            accepted.check_among("matmul", name, tensor.dtype, names)
    is_extended = extension.is_scaled() or extension.relu_type or extension.bias_tensor is not None
    if tuning.splits_k() and is_extended:
        raise FeError("matmul: enable_split_k allows no bias, ReLU or scale")
    if tuning.splits_k():
        accepted.check_among("matmul", "out_dtype with enable_split_k", out_dtype, "FP32 INT32")
    return extension


def _matrix(name: str, tensor: Tensor, transposed: bool) -> Tensor:
    accepted.check_input("matmul", name, tensor)
    if tensor.format is TileOpFormat.TILEOP_NZ and tensor.dtype is DataType.DT_FP32:
        raise FeError(f"matmul: {name} is DT_FP32, so it cannot be TILEOP_NZ")
    if not transposed:
        return tensor
    *batch, rows, columns = tensor.nominal
    return tensor.over(Memory(tensor.values().mT), tensor.dtype, (*batch, columns, rows))


def _valid_with_row(name: str, row: Tensor | None, shape: Shape, valid: Shape) -> Shape:
    """What stays valid once a row, with a value for each column, is applied."""
    if row is None:
        return valid
    joined, valid = shapes.broadcast("matmul", [(shape, valid), (row.nominal, row.valid)])
    if joined != shape or row.nominal[-2:] != (1, shape[-1]):
        raise FeError(f"matmul: {name} is {list(row.nominal)}, but must be a row [1, {shape[-1]}]")
    return valid


def _scales(extension: _Extension, valid: Shape) -> Array:
    if extension.scale_tensor is None:
        words = np.array([extension.scale], np.float32).view(np.uint32)
    else:
        words = widened_within(extension.scale_tensor, valid)
        if (words & _OFFSET_BITS).any():
            raise FeError("matmul: an offset in scale_tensor is not implemented in aclshim")
    return (words & _SCALE_BITS).astype(np.uint32).view(np.float32)


def _multiply(a: Array, b: Array, are_bytes: bool) -> Array:
    if are_bytes:
        # NumPy has no fast integer product, and in double these sums are exact.
        return (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int64)
    # The library's product sums in the same order as torch.matmul on torch-npu.
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (np.broadcast_to(np.require(x, "f4", "A"), (*batch, *x.shape[-2:])) for x in (a, b))
    c = np.zeros((*a.shape[:-1], b.shape[-1]), np.float32)
    strides = [stride // c.itemsize for x in (a, b) for stride in x.strides[-2:]]
    for index in np.ndindex(batch) if a.size and b.size else ():
        left, right, out = (ffi.cast("float *", x[index].ctypes.data) for x in (a, b, c))
        if not lib.aclshimMultiply(*c.shape[-2:], a.shape[-1], left, right, strides, out):
            raise MemoryError("matmul: the host has no memory left")
    return c


def matmul(
    input: Tensor,
    mat2: Tensor,
    out_dtype: DataType,
    *,
    a_trans: bool = False,
    b_trans: bool = False,
    c_matrix_nz: bool = False,
    extend_params: Mapping[str, Any] | None = None,
) -> Tensor:
    """`input @ mat2`; then the bias, ReLU and scale of `extend_params`; rounded once.

    Batch axes broadcast, and the inner sum covers what is valid in both.
    """
    a = _matrix("input", input, a_trans)
    b = _matrix("mat2", mat2, b_trans)
    accepted.check_same("matmul", a.dtype, b.dtype)
    extension = _extension(extend_params or {}, a.dtype, out_dtype)
    if c_matrix_nz:
        raise FeError("matmul: c_matrix_nz must be False, as the result cannot be NZ")
    if len(a.nominal) != len(b.nominal):
        raise FeError(f"matmul: {list(a.nominal)} and {list(b.nominal)} must have the same rank")
    if a.nominal[-1] != b.nominal[-2]:
        raise FeError(
            f"matmul: the inner sizes of {list(a.nominal)} and {list(b.nominal)} differ"
            + (" (after transposing)" if a_trans or b_trans else "")
        )
    batch, valid_batch = shapes.broadcast(
        "matmul: batch axes", [(a.nominal[:-2], a.valid[:-2]), (b.nominal[:-2], b.valid[:-2])]
    )
    shape = (*batch, a.nominal[-2], b.nominal[-1])
    valid = (*valid_batch, a.valid[-2], b.valid[-1])
    shapes.check_count("matmul", "the result", shape)
    valid = _valid_with_row("bias_tensor", extension.bias_tensor, shape, valid)
    valid = _valid_with_row("scale_tensor", extension.scale_tensor, shape, valid)

    inner = min(a.valid[-1], b.valid[-2])
    left = widened_within(a, (*valid[:-1], inner))
    right = widened_within(b, (*valid[:-2], inner, valid[-1]))
    with np.errstate(all="ignore"):
        values = _multiply(left, right, a.dtype is DataType.DT_INT8)
        if extension.bias_tensor is not None:
            values = values + widened_within(extension.bias_tensor, valid)
        if extension.relu_type:
            values = np.maximum(values, 0)
        if extension.is_scaled():
            values = values.astype(np.float32) * _scales(extension, valid)
        if out_dtype is DataType.DT_INT8:
            values = saturated(np.rint(values), out_dtype)
    result = a.derive(values, shape, out_dtype)
    if non_finite.is_sought():
        inputs = [non_finite.largest_along(left, -1), non_finite.largest_along(right, -2)]
        if extension.bias_tensor is not None:
            inputs.append(widened_within(extension.bias_tensor, valid))
        non_finite.examine("matmul", result, inputs)
    return result


def matmul_operator(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b`, which keeps the dtype, except that INT8 gives INT32."""
    return matmul(a, b, DataType.DT_INT32 if a.dtype is DataType.DT_INT8 else a.dtype)

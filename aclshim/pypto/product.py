"""The matrix product."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from aclshim.pypto import accepted, dtypes, shapes
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.elementwise import widened_within
from aclshim.pypto.error import FeError
from aclshim.pypto.rearrange import transpose
from aclshim.pypto.tile import require_tensor

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor


def _matrix(name: str, tensor: Tensor, transposed: bool) -> Tensor:
    require_tensor("matmul", name, tensor)
    if not 2 <= len(tensor.nominal) <= 4:
        raise FeError(f"matmul: {name} {list(tensor.nominal)} must have 2 to 4 axes")
    accepted.check_input("matmul", tensor.dtype)
    return transpose(tensor, -2, -1) if transposed else tensor


def _bias(extend_params: Mapping[str, Tensor | None]) -> Tensor | None:
    for key, value in extend_params.items():
        if key != "bias_tensor" and value is not None:
            raise FeError(f"matmul: extend_params[{key!r}] is not implemented in aclshim")
    bias = extend_params.get("bias_tensor")
    if bias is not None:
        require_tensor("matmul", "bias_tensor", bias)
    return bias


def _multiply(a: Array, b: Array, are_bytes: bool) -> Array:
    if are_bytes:
        # NumPy has no fast integer product, and in double these sums are exact.
        return (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int64)
    return a @ b


def matmul(
    a: Tensor,
    b: Tensor,
    out_dtype: DataType,
    *,
    a_trans: bool = False,
    b_trans: bool = False,
    c_matrix_nz: bool = False,
    extend_params: Mapping[str, Tensor | None] | None = None,
) -> Tensor:
    """`a @ b`, plus `extend_params["bias_tensor"]`, rounded once to `out_dtype`.

    Batch axes broadcast, and the inner sum covers what is valid in both.
    """
    a = _matrix("a", a, a_trans)
    b = _matrix("b", b, b_trans)
    dtypes.require_dtype("matmul", "out_dtype", out_dtype)
    accepted.check_same("matmul", a.dtype, b.dtype)
    if dtypes.is_float(out_dtype) != dtypes.is_float(a.dtype):
        raise FeError(f"matmul: {a.dtype.name} cannot give {out_dtype.name} without a scale")
    if c_matrix_nz:
        raise FeError("matmul: c_matrix_nz must be False, as the result cannot be NZ")
    if len(a.nominal) != len(b.nominal):
        raise FeError(f"matmul: {list(a.nominal)} and {list(b.nominal)} must have the same rank")
    bias = _bias(extend_params or {})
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
    if bias is not None:
        biased, valid = shapes.broadcast("matmul", [(shape, valid), (bias.nominal, bias.valid)])
        if biased != shape:
            raise FeError(
                f"matmul: bias_tensor {list(bias.nominal)} is larger than the result {list(shape)}"
            )

    inner = min(a.valid[-1], b.valid[-2])
    left = widened_within(a, (*valid[:-1], inner))
    right = widened_within(b, (*valid[:-2], inner, valid[-1]))
    with np.errstate(all="ignore"):
        values = _multiply(left, right, a.dtype is DataType.DT_INT8)
        if bias is not None:
            values = values + widened_within(bias, valid)
    return a.derive(values, shape, out_dtype)


def matmul_operator(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b`, which keeps the dtype, except that INT8 gives INT32."""
    return matmul(a, b, DataType.DT_INT32 if a.dtype is DataType.DT_INT8 else a.dtype)

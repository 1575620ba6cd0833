"""`pypto.experimental`: paged gathers, and a product over the middle axis."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from aclshim.pypto import accepted, settings
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.error import FeError
from aclshim.pypto.product import matmul
from aclshim.pypto.rearrange import transpose
from aclshim.pypto.tile import require_tensor
from aclshim.pypto.unavailable import refused

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor


__all__ = [
    "gather_in_l1",
    "gather_in_ub",
    "get_operation_options",
    "online_softmax",
    "online_softmax_update",
    "set_operation_options",
    "shmem_load",
    "shmem_store",
    "transposed_batchmatmul",
]

online_softmax = refused("online_softmax")
online_softmax_update = refused("online_softmax_update")
shmem_load = refused("shmem_load", "it needs several devices, and is not implemented in aclshim")
shmem_store = refused("shmem_store", "it needs several devices, and is not implemented in aclshim")
set_operation_options = settings.setter("operation")
get_operation_options = settings.getter("operation")


def _paged_rows(
    call: str, cache: Tensor, indices: Tensor, block_table: Tensor, block_size: int
) -> Array:
    """The rows of the tokens that `indices` names, found through a page table."""
    accepted.check_input(call, "the cache", cache)
    for name, row in ("indices", indices), ("block_table", block_table):
        require_tensor(call, name, row)
        accepted.check_among(call, name, row.dtype, "INT32 INT64")
        if row.nominal[:-1] != (1,):
            raise FeError(f"{call}: {name} is {list(row.nominal)}, but must be a row [1, n]")
    if block_size < 1:
        raise FeError(f"{call}: block_size is {block_size}, but must be positive")
    pages, slots = np.divmod(indices.widened().ravel(), int(block_size))
    table = block_table.widened().ravel()
    if ((pages < 0) | (pages >= len(table))).any():
        raise FeError(f"{call}: indices name a token outside the {len(table)} pages of block_table")
    rows: Array = table[pages] * int(block_size) + slots
    if ((rows < 0) | (rows >= cache.valid[0])).any():
        raise FeError(f"{call}: block_table leads outside the {cache.valid[0]} rows of the cache")
    return cache.values().take(rows, 0)


def gather_in_ub(
    param: Tensor, indices: Tensor, block_table: Tensor, block_size: int, axis: int
) -> Tensor:
    if axis != -2:
        raise FeError(f"gather_in_ub: axis is {axis}, but must be -2")
    rows = _paged_rows("gather_in_ub", param, indices, block_table, block_size)
    return param.derive(rows, (indices.nominal[1], param.nominal[1]))


def gather_in_l1(
    src: Tensor,
    indices: Tensor,
    block_table: Tensor,
    block_size: int,
    size: int,
    is_b_matrix: bool,
    is_trans: bool,
) -> Tensor:
    """The first `size` elements of each row. The flags only say how `matmul` will take them."""
    rows = _paged_rows("gather_in_l1", src, indices, block_table, block_size)
    if not 1 <= size <= src.nominal[1]:
        raise FeError(f"gather_in_l1: size is {size}, but must be 1 to {src.nominal[1]}")
    return src.derive(rows[:, :size], (indices.nominal[1], int(size)))


def transposed_batchmatmul(tensor_a: Tensor, tensor_b: Tensor, out_dtype: DataType) -> Tensor:
    """[m, batch, k] by [batch, k, n] gives [m, batch, n]."""
    accepted.check_input("transposed_batchmatmul", "tensor_a", tensor_a)
    accepted.check_input("transposed_batchmatmul", "tensor_b", tensor_b)
    return transpose(matmul(transpose(tensor_a, 0, 1), tensor_b, out_dtype), 0, 1)

"""Under `aclshim run --non-finite`, reports the operation that makes an infinity or NaN."""

import functools
from collections.abc import Iterable

import numpy as np

from aclshim._library import lib
from aclshim.pypto import dtypes
from aclshim.pypto.dtypes import Array
from aclshim.pypto.tile import Tile


@functools.cache
def is_sought() -> bool:
    return bool(lib.aclshimSeeksNonFinite())


def largest_along(values: Array, axis: int) -> Array:
    """The greatest magnitude of each line, or NaN if it has one. The axis is kept."""
    largest: Array = np.abs(values.astype(np.float64)).max(axis, keepdims=True, initial=0)
    return largest


def examine(call: str, result: Tile, inputs: Iterable[Array]) -> None:
    """`inputs` broadcast to the result, and give what each of its elements was made from."""
    if not dtypes.is_float(result.dtype):
        return
    values = result.widened()
    if np.isfinite(values).all():
        return
    largest = np.zeros(values.shape)
    for source in inputs:
        largest = np.maximum(largest, np.abs(np.asarray(source, np.float64)))
    made = np.where(np.isnan(values), ~np.isnan(largest), np.isinf(values) & np.isfinite(largest))
    if not made.any():
        return
    first = tuple(np.argwhere(made)[0].tolist())
    cause = "finite inputs" if np.isfinite(largest[first]) else "an infinity"
    message = (
        f"result{list(first)} = {values[first]:g} is made from {cause} ({made.sum()} of the "
        f"{dtypes.stored(result.dtype)} elements of result {list(values.shape)}); "
        f"its largest input has the magnitude {largest[first]:g}"
    )
    lib.aclshimReportNonFinite(f"pypto.{call}".encode(), message.encode())

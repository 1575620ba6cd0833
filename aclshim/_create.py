"""Making tensors."""

import numpy as np

from aclshim._dtypes import DTypeLike, Format, as_dtype
from aclshim._errors import check
from aclshim._layout import ShapeLike, as_shape
from aclshim._library import lib
from aclshim._tensor import Tensor


def empty(
    shape: ShapeLike, dtype: DTypeLike = np.float32, *, format: Format | int = Format.ND
) -> Tensor:
    """A contiguous tensor on the current device, unwritten. `format` is only its label."""
    if isinstance(shape, int | np.integer) and isinstance(dtype, int | np.integer):
        raise TypeError(f"The shape is one argument: write ({shape}, {dtype}), or name a dtype.")
    return Tensor._allocate(as_shape(shape), as_dtype(dtype), format)


def zeros(
    shape: ShapeLike, dtype: DTypeLike = np.float32, *, format: Format | int = Format.ND
) -> Tensor:
    """As `empty`, with every byte zero."""
    result = empty(shape, dtype, format=format)
    storage = result._storage
    check(lib.aclrtMemset(storage.pointer, storage.size, 0, storage.size))
    return result


def tensor(
    data: object, dtype: DTypeLike | None = None, *, format: Format | int = Format.ND
) -> Tensor:
    """Uploads a NumPy or ml_dtypes array, a DLPack producer, a number or nested lists.

    The result is a contiguous copy, complete on return. `format` is only its label.
    """
    if not isinstance(data, Tensor):
        return Tensor._from_host(data, dtype, format)
    result = Tensor._from_host(data.numpy(), dtype, format)
    stays_packed = format == Format.FRACTAL_NZ and result.dtype == data.dtype
    return result._packs(data._packed_shape if stays_packed else None)

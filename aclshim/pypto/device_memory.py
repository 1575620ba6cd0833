"""Windows of an aclshim tensor, copied to and from the device."""

import numpy as np

from aclshim._errors import check
from aclshim._library import ffi, lib
from aclshim._tensor import Tensor
from aclshim.pypto import dtypes
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.error import FeError
from aclshim.pypto.memory import Memory, Region


class DeviceMemory(Memory):
    """An aclshim tensor. Each transfer waits for the operators queued before it."""

    def dtype(self, call: str) -> DataType:
        if self.array.format.is_blocked:
            raise FeError(f"{call}: the tensor is {self.array.format.name}; use aclshim.to_nd")
        dtype = super().dtype(call)
        if dtypes.bits(dtype) < 8:
            raise FeError(f"{call}: pass a packed {dtype.name} tensor as bytes, then view it")
        return dtype

    def is_contiguous(self) -> bool:
        return bool(self.array.is_contiguous)

    def is_writable(self) -> bool:
        return True

    def read(self, region: Region) -> Array:
        window = self.array[region]
        values = np.empty(window.shape, window.dtype)
        _transfer(window, values, to_device=False)
        return values

    def write(self, region: Region, values: Array) -> None:
        _transfer(self.array[region], np.ascontiguousarray(values), to_device=True)


def _transfer(window: Tensor, values: Array, to_device: bool) -> None:
    """Copies each contiguous run of a window. `Tensor.numpy` would read the gaps between, too."""
    shape, strides = window.shape, window.strides
    outer = len(shape)
    run = 1
    while outer and (shape[outer - 1] == 1 or strides[outer - 1] == run):
        outer -= 1
        run *= shape[outer]
    starts = np.zeros(1, np.int64)
    for size, stride in zip(shape[:outer], strides, strict=False):
        starts = np.add.outer(starts, np.arange(size) * stride * values.itemsize).ravel()

    device = ffi.cast("char *", window.data_ptr)
    host = ffi.cast("char *", values.ctypes.data)
    length = run * values.itemsize
    window._storage.device.synchronize()
    for index, start in enumerate(starts.tolist()):
        ours, theirs = host + index * length, device + start
        if to_device:
            status = lib.aclrtMemcpy(theirs, length, ours, length, lib.ACL_MEMCPY_HOST_TO_DEVICE)
        else:
            status = lib.aclrtMemcpy(ours, length, theirs, length, lib.ACL_MEMCPY_DEVICE_TO_HOST)
        check(status)

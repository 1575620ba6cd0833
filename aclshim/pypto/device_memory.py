"""Windows of an aclshim tensor, copied to and from the device."""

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
        window: Tensor = self.array[region]
        return window.numpy()

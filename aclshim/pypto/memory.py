"""Where a tensor's elements live: a NumPy array, a PyTorch tensor or an aclshim tensor.

All three are read and written a window at a time, so a tile never costs more than its own size.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from aclshim import _tasks
from aclshim.pypto import dtypes
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.enums import TileOpFormat
from aclshim.pypto.error import FeError

Region = tuple[slice, ...]

_ND = 2
_FRACTAL_NZ = 29


def _require_no_kernel() -> None:
    """A transfer would wait for the stream, which is waiting for the kernel."""
    if _tasks.is_running():
        raise FeError("a kernel can reach a device tensor only as one of its own arguments")


class Memory:
    """A NumPy array. Subclasses hold other libraries' tensors."""

    format = TileOpFormat.TILEOP_ND

    def __init__(self, array: Any) -> None:
        self.array = array

    def dtype(self, call: str) -> DataType:
        if not self.array.dtype.isnative:
            raise FeError(f"{call}: the array is big-endian; convert it with astype")
        return dtypes.named(call, self.array.dtype.name)

    def is_contiguous(self) -> bool:
        return bool(self.array.flags.c_contiguous)

    def is_writable(self) -> bool:
        return bool(self.array.flags.writeable)

    def device_tensor(self) -> Any:
        """The torch-npu or aclshim tensor that has the elements; None if the host has them."""
        return None

    def read(self, region: Region) -> Array:
        """The elements of a region; not necessarily a copy."""
        return np.asarray(self.array[region])

    def write(self, region: Region, values: Array) -> None:
        self.array[region] = values

    def reshaped(self, shape: tuple[int, ...]) -> Memory:
        """The same bytes under another shape."""
        return type(self)(self.array.reshape(shape))


class _TorchMemory(Memory):
    """Elements cross as bytes, because PyTorch does not hand bfloat16 or float8 to NumPy."""

    def dtype(self, call: str) -> DataType:
        return dtypes.named(call, str(self.array.dtype).removeprefix("torch."))

    def is_contiguous(self) -> bool:
        is_dense = self.array.layout == sys.modules["torch"].strided
        return bool(is_dense and self.array.is_contiguous())

    def is_writable(self) -> bool:
        return True

    def device_tensor(self) -> Any:
        return self.array if self.array.device.type == "npu" else None

    def _bits(self) -> Any:
        if self.device_tensor() is not None:
            _require_no_kernel()
        torch = sys.modules["torch"]
        return self.array.view(getattr(torch, f"int{8 * self.array.element_size()}"))

    def read(self, region: Region) -> Array:
        raw: Array = self._bits()[region].cpu().numpy()
        return raw.view(dtypes.stored(self.dtype("read")))

    def write(self, region: Region, values: Array) -> None:
        torch = sys.modules["torch"]
        # The copy is writable, as from_numpy wants, and cannot overlap the destination.
        raw = values.copy().view(f"i{values.itemsize}")
        with torch.inference_mode():
            self._bits()[region].copy_(torch.from_numpy(raw))


class _DeviceMemory(Memory):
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

    def device_tensor(self) -> Any:
        return self.array

    def read(self, region: Region) -> Array:
        _require_no_kernel()
        return super().read(region)

    def write(self, region: Region, values: Array) -> None:
        _require_no_kernel()
        super().write(region, values)


class _BlockedCopy(_TorchMemory):
    """A plain copy of a torch-npu tensor in FRACTAL_NZ, whose windows cannot be cut in place."""

    format = TileOpFormat.TILEOP_NZ

    def is_writable(self) -> bool:
        return False


class Lent(Memory):
    """Device memory, while a kernel that was given it is running on its stream."""

    def __init__(self, view: _tasks.View, is_writable: bool) -> None:
        super().__init__(view)
        self._is_writable = is_writable

    def is_writable(self) -> bool:
        return self._is_writable

    def reshaped(self, shape: tuple[int, ...]) -> Memory:
        return Lent(self.array.reshape(shape), self._is_writable)


class Reinterpreted(Memory):
    """Another memory's elements, as another dtype of the same size."""

    def __init__(self, inner: Memory, dtype: DataType) -> None:
        super().__init__(inner.array)
        self.inner = inner
        self.seen_as = dtype

    def is_writable(self) -> bool:
        return self.inner.is_writable()

    def device_tensor(self) -> Any:
        return self.inner.device_tensor()

    def read(self, region: Region) -> Array:
        return self.inner.read(region).view(dtypes.stored(self.seen_as))

    def write(self, region: Region, values: Array) -> None:
        self.inner.write(region, values.view(dtypes.stored(self.inner.dtype("write"))))

    def reshaped(self, shape: tuple[int, ...]) -> Memory:
        return Reinterpreted(self.inner.reshaped(shape), self.seen_as)


def memory_of(value: object) -> Memory | None:
    """The memory of a NumPy, PyTorch or aclshim tensor; None for anything else."""
    if isinstance(value, np.ndarray):
        return Memory(np.asarray(value))
    # Whoever holds a library's tensor has loaded that library; nobody else should pay for it.
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        torch_npu: Any = sys.modules.get("torch_npu")
        if value.device.type == "npu" and torch_npu.get_npu_format(value) == _FRACTAL_NZ:
            _require_no_kernel()
            return _BlockedCopy(torch_npu.npu_format_cast(value.detach(), _ND))
        return _TorchMemory(value.detach())
    ours = sys.modules.get("aclshim._tensor")
    if ours is not None and isinstance(value, ours.Tensor):
        return _DeviceMemory(value)
    return None

"""aclshim tensors and host data as atb::Tensor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from aclshim._create import tensor
from aclshim._device import Storage
from aclshim._dtypes import Array, DTypeLike, Format, as_dtype, from_acl, to_acl
from aclshim._library import CData
from aclshim._tensor import Tensor
from aclshim.atb._library import c_shape, ffi, read_shape

# Host data is uploaded, and is also the hostData that Setup reads lengths from. None is empty.
Input: TypeAlias = Tensor | Array | Sequence[int] | Sequence[Sequence[int]] | None


@dataclass(frozen=True)
class TensorDesc:
    """A tensor without its data."""

    shape: tuple[int, ...]
    dtype: DTypeLike
    format: Format = Format.ND

    @classmethod
    def _read(cls, desc: CData) -> Self:
        return cls(read_shape(desc.shape), from_acl(desc.dtype), Format(desc.format))


def host_array(data: object) -> Array:
    """Python's integers become int32, as ATB's lengths and indices are."""
    if not isinstance(data, np.ndarray) and np.asarray(data).dtype.kind != "i":
        raise TypeError(f"An input must be a Tensor, an array or integers, not {data!r}.")
    return np.ascontiguousarray(data, None if isinstance(data, np.ndarray) else np.int32)


def c_desc(value: Input | TensorDesc) -> dict[str, object]:
    """The fields of an atb::TensorDesc."""
    if value is None:
        return {"dtype": -1, "format": -1}
    if not isinstance(value, Tensor | TensorDesc):
        array = host_array(value)
        value = TensorDesc(array.shape, array.dtype)
    format = Format(value.format)
    return {
        "dtype": to_acl(as_dtype(value.dtype)),
        "format": format if format.is_blocked else Format.ND,
        "shape": c_shape(value.shape),
    }


class Pack:
    """An array of atb::Tensor, and whatever it points into."""

    def __init__(self, inputs: Sequence[Input], outputs: Sequence[Tensor]) -> None:
        self.token = object()  # Names it without keeping its tensors alive.
        self.counts = len(inputs), len(outputs)
        self.array = ffi.new("Tensor[]", sum(self.counts))
        self._kept: list[tuple[Tensor, Array | None]] = []
        for output in outputs:
            if not isinstance(output, Tensor):
                raise TypeError(f"An output must be a Tensor, not {type(output).__name__}.")
            if not output.is_contiguous:
                raise ValueError(f"An output must be contiguous, but is {output!r}.")
        for slot, value in zip(self.array, [*inputs, *outputs], strict=True):
            if value is not None:
                self._fill(slot, value)

    def _fill(self, slot: CData, value: Input) -> None:
        host = None if isinstance(value, Tensor) else host_array(value).copy()
        device = value if isinstance(value, Tensor) else tensor(host)
        if not device.is_contiguous:
            raise ValueError(f"ATB has no strides, so call .contiguous() on {device!r}.")
        slot.desc = c_desc(device)
        slot.deviceData = ffi.cast("void *", device.data_ptr)
        if host is not None and host.size:
            slot.hostData = ffi.cast("void *", host.ctypes.data)
        slot.dataSize = device.nbytes
        self._kept.append((device, host))

    @property
    def storages(self) -> list[Storage]:
        return [kept._storage for kept, _ in self._kept]

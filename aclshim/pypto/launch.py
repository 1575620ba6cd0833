"""Runs a kernel: at once on host memory, or as a task of the current stream on a device's."""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from aclshim import _tasks
from aclshim._library import CData, ffi
from aclshim.pypto import dtypes, settings
from aclshim.pypto.error import FeError
from aclshim.pypto.memory import Lent
from aclshim.pypto.tensors import Tensor


def _device_tensor(value: object) -> Any:
    return value.memory.device_tensor() if isinstance(value, Tensor) and value.memory else None


def _current_stream(kernel: str, tensors: Sequence[Any]) -> tuple[Any, CData]:
    """The stream of the library that the tensors belong to, and its handle."""
    devices = {tensor.device for tensor in tensors}
    if len(devices) > 1:
        names = sorted(f"aclshim:{d}" if isinstance(d, int) else str(d) for d in devices)
        raise FeError(f"{kernel}: the tensors must share a device, but are on {', '.join(names)}")
    device = devices.pop()
    if isinstance(device, int):
        from aclshim import _device, _streams

        _streams.require_device(kernel, device, _device.current_context())
        return _streams.current_stream(), _streams.current_stream().handle
    npu = sys.modules["torch"].npu
    if device.index != npu.current_device():
        raise FeError(f"{kernel}: the tensors are on {device}, which is not the current device")
    npu.set_device(device)  # A new thread has no context yet
    stream = npu.current_stream()
    # Asking for the handle empties torch-npu's own queue, so the kernel follows what was in it.
    return stream, ffi.cast("void *", stream.npu_stream)


def _operand(tensor: Tensor) -> _tasks.Operand:
    pointer = _device_tensor(tensor).data_ptr
    address = pointer() if callable(pointer) else pointer
    return _tasks.Operand(address, tensor.valid, dtypes.stored(tensor.dtype))


def _without_memory(tensor: Tensor) -> Tensor:
    bare = copy.copy(tensor)
    bare.memory = None
    return bare


def launch(
    kernel: str, function: Callable[..., None], args: Sequence[object], kwargs: Mapping[str, object]
) -> None:
    given: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
    on_device = {key: value for key, value in given.items() if _device_tensor(value) is not None}
    if not on_device:
        function(*args, **kwargs)
        return
    if _tasks.is_running():
        raise FeError(f"{kernel}: a kernel can pass on only the device tensors that it was given")
    stream, handle = _current_stream(kernel, [_device_tensor(x) for x in on_device.values()])
    kept = given | {key: _without_memory(tensor) for key, tensor in on_device.items()}
    writable = {key: tensor.memory.is_writable() for key, tensor in on_device.items()}
    positions, options = range(len(args)), settings.snapshot()

    def run(views: list[_tasks.View]) -> None:
        values = kept.copy()
        for (key, is_writable), view in zip(writable.items(), views, strict=True):
            values[key] = copy.copy(kept[key])
            values[key].memory = Lent(view, is_writable)
        with settings.scope(options):
            function(*[values.pop(position) for position in positions], **values)

    _tasks.launch(kernel, run, [_operand(tensor) for tensor in on_device.values()], handle)
    if any(isinstance(value, Tensor) for key, value in given.items() if key not in on_device):
        stream.synchronize()  # The caller may use its host tensors as soon as this returns

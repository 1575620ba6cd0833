"""The thread's device and context, and the memory on it."""

import atexit
import contextlib
import gc
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from aclshim._errors import AclError, check
from aclshim._library import CData, ffi, lib

_CONTEXT = ffi.typeof("aclrtContext *")
_gc, _release = ffi.gc, lib.aclshimRelease
_new_cell = np.empty(1, object).copy


@dataclass(frozen=True, eq=False)
class Context:
    """An aclrtContext. The same handle gets a new one of these after its device is reset."""

    handle: CData
    device: int


_contexts: dict[CData, Context] = {}


def current_context() -> Context:
    """The thread's context. A thread that has none gets device 0's."""
    handle = ffi.new(_CONTEXT)
    if lib.aclrtGetCurrentContext(handle):
        lib.aclGetRecentErrMsg()
        lib.aclrtGetLastError(lib.ACL_RT_THREAD_LEVEL)
        check(lib.aclrtSetDevice(0))
        check(lib.aclrtGetCurrentContext(handle))
    if known := _contexts.get(handle[0]):
        return known
    device = ffi.new("int32_t *")
    check(lib.aclrtGetDevice(device))
    return _contexts.setdefault(handle[0], Context(handle[0], device[0]))


def _forget_after_reset(device: int, state: int, _: CData) -> None:
    if state == lib.ACL_RT_DEVICE_STATE_RESET_POST:
        for context in _contexts.copy().values():
            if context.device == device:
                _contexts.pop(context.handle, None)


_listener = ffi.callback("aclrtDeviceStateCallback", _forget_after_reset)
check(lib.aclrtRegDeviceStateCallback(b"aclshim.py", _listener, ffi.NULL))


class Storage(Protocol):
    """An aclshimStorage: one allocation, shared by a tensor and its views."""

    handle: CData  # of the output that it was made for, or null
    pointer: CData
    size: int
    device: int


def owned(made: CData) -> Storage:
    """This is all the lifetime handling that there is.

    The library frees the memory after whatever was queued before it was collected, so a launch need
    only hold a reference until it returns.
    """
    storage: Storage = _gc(made, _release)
    return storage


def allocate(size: int) -> Storage:
    current_context()
    made, attempt = ffi.new("aclshimStorage *"), ffi.new("aclshimAttempt *")
    check(with_room(lambda: lib.aclshimAllocate(size, made, attempt), attempt))
    return owned(made)


def with_room(allocating: Callable[[], int], attempt: CData) -> int:
    """The status of a call, after making room if it needs that. Waiting hides races, so is last."""
    for make_room in (gc.collect, synchronize):
        if (status := allocating()) != lib.ACLSHIM_NEEDS_ROOM:
            return status
        make_room()
    attempt.insists = True
    return allocating()


def outlive_finalisers(resource: object) -> object:
    """A reference to `resource` that the cycle collector cannot see through.

    The collector finalises the members of a cycle in any order, and at exit most objects are in
    one. NumPy's object arrays are opaque to it, so what is held this way is released only after
    every `__del__` that could still use it.
    """
    cell = _new_cell()
    cell[0] = resource
    return cell


@contextlib.contextmanager
def _on_device(index: int) -> Iterator[None]:
    previous = current_context()
    set_device(index)
    try:
        yield
    finally:
        check(lib.aclrtSetCurrentContext(previous.handle))


def current_device() -> int:
    """The device on which this thread makes tensors and streams."""
    return current_context().device


def set_device(index: int) -> None:
    """Makes a device current in this thread, as aclrtSetDevice does."""
    check(lib.aclrtSetDevice(index))


def synchronize() -> None:
    """Waits for every stream of the current device, and raises any fault from their work."""
    current_context()
    check(lib.aclrtSynchronizeDevice())


def synchronize_device(index: int) -> None:
    if index == current_device():
        check(lib.aclrtSynchronizeDevice())
    else:
        with _on_device(index):
            synchronize()


@atexit.register
def _finish_work() -> None:
    """Lets parked work run, unless the user has already given up waiting for it."""
    lib.aclrtRegDeviceStateCallback(b"aclshim.py", ffi.NULL, ffi.NULL)
    devices = {context.device for context in _contexts.copy().values()}
    try:
        for device in () if lib.aclshimHasAbandonedWork() else devices:
            with contextlib.suppress(AclError):  # The checker has already reported any fault.
                synchronize_device(device)
    finally:
        for device in devices if lib.aclshimHasAbandonedWork() else ():
            lib.aclrtDeviceTaskAbort(device, 0)

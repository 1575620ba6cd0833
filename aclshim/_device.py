"""The thread's device, and device memory that is freed only when no queued work can touch it.

aclrtFree waits for nothing, and a finaliser must not wait either: it can run anywhere, and a
synchronisation there would swallow device faults. So each device counts its synchronisations as
epochs. Memory that was used in an epoch still open is set aside until that epoch ends.
"""

import atexit
import contextlib
import gc
import os
import threading
from collections.abc import Iterable, Iterator

import numpy as np

from aclshim._errors import AclError, check
from aclshim._library import CData, ffi, lib

# With this much set aside, the next allocation synchronises and frees it.
_MAX_RETIRED_BYTES = 64 << 20
_MAX_RETIRED_BLOCKS = 512


class Device:
    """What this package knows of one device."""

    # Finalisers reach C through the class, since a module's globals may be cleared before they run.
    _free = staticmethod(lib.aclrtFree)

    def __init__(self, index: int) -> None:
        self.index = index
        self.epoch = 1
        self.finished_epoch = 0
        self.exiting = False
        self.workspace: Storage | None = None  # the default stream's
        self._retired: list[tuple[int, CData, int]] = []
        self._retired_bytes = 0
        self._lock = threading.RLock()

    def allocate(self, size: int) -> CData:
        if self._retired_bytes > _MAX_RETIRED_BYTES or len(self._retired) > _MAX_RETIRED_BLOCKS:
            self.synchronize()
        pointer = ffi.new("void **")
        try:
            check(lib.aclrtMalloc(pointer, size, lib.ACL_MEM_MALLOC_HUGE_FIRST))
        except AclError as error:
            if error.code != lib.ACL_ERROR_RT_MEMORY_ALLOCATION or not self._reclaim():
                raise
            check(lib.aclrtMalloc(pointer, size, lib.ACL_MEM_MALLOC_HUGE_FIRST))
        return pointer[0]

    def _reclaim(self) -> bool:
        """Frees all that is unreachable, and says whether there was any."""
        before = _free_bytes()
        gc.collect()
        if self._retired:
            self.synchronize()
        return _free_bytes() > before

    def require_own(self, caller: str, storages: Iterable["Storage"]) -> None:
        """Memory is freed by its own device's epochs, so no other device may queue work on it."""
        for storage in storages:
            if storage.device is not self:
                raise ValueError(
                    f"{caller}(): a tensor is on device {storage.device.index}, but the current "
                    f"device is {self.index}. Call aclshim.set_device, or make a copy here with "
                    "aclshim.tensor."
                )

    def release(self, pointer: CData, size: int, used_in: int) -> None:
        with self._lock:
            if used_in <= self.finished_epoch or self.exiting:
                self._free(pointer)
            else:
                self._retired.append((used_in, pointer, size))
                self._retired_bytes += size

    def synchronize(self) -> None:
        with self._lock:
            ending = self.epoch
            self.epoch += 1
        if get_device() is self:
            check(lib.aclrtSynchronizeDevice())
        else:
            with restoring_context():
                check(lib.aclrtSetDevice(self.index))
                check(lib.aclrtSynchronizeDevice())
        with self._lock:
            self.finished_epoch = max(self.finished_epoch, ending)
            retired, self._retired, self._retired_bytes = self._retired, [], 0
            for used_in, pointer, size in retired:
                self.release(pointer, size, used_in)

    def prepare_for_exit(self) -> None:
        """No synchronisation may follow, so from here on launches wait and frees do not."""
        self.workspace = None
        for _ in range(2):  # A fault is returned once, and the checker has already reported it.
            with contextlib.suppress(AclError):
                self.synchronize()
                break
        self.exiting = True


class Storage:
    """One allocation, shared by a tensor and its views."""

    __slots__ = ("device", "pointer", "size", "used_in")

    def __init__(self, size: int) -> None:
        self.size = 0
        self.device = get_device()
        self.pointer = self.device.allocate(size) if size else ffi.NULL
        self.size = size
        self.used_in = 0

    def mark_used(self) -> None:
        self.used_in = self.device.epoch

    def __del__(self) -> None:
        if self.size:
            self.device.release(self.pointer, self.size, self.used_in)


def outlive_finalisers(resource: object) -> object:
    """A reference to `resource` that the cycle collector cannot see through.

    The collector finalises the members of a cycle in any order, and at exit most objects are in
    one. NumPy's object arrays are opaque to it, so what is held this way is released only after
    every `__del__` that could still use it.
    """
    cell = np.empty(1, object)
    cell[0] = resource
    return cell


_devices: dict[int, Device] = {}


def _free_bytes() -> int:
    sizes = ffi.new("size_t[2]")
    check(lib.aclrtGetMemInfo(lib.ACL_HBM_MEM, sizes, sizes + 1))
    return int(sizes[0])


def get_device() -> Device:
    """The thread's device. A thread that has none gets device 0."""
    index = ffi.new("int32_t *")
    if lib.aclrtGetDevice(index):
        lib.aclGetRecentErrMsg()
        lib.aclrtGetLastError(lib.ACL_RT_THREAD_LEVEL)
        index[0] = 0
        check(lib.aclrtSetDevice(0))
    return _devices.get(index[0]) or _devices.setdefault(index[0], Device(index[0]))


def ensure_context() -> CData:
    """The thread's aclrtContext, which is device 0's default one unless it has set another."""
    get_device()
    context = ffi.new("aclrtContext *")
    check(lib.aclrtGetCurrentContext(context))
    return context[0]


@contextlib.contextmanager
def restoring_context() -> Iterator[None]:
    previous = ensure_context()
    try:
        yield
    finally:
        check(lib.aclrtSetCurrentContext(previous))


def current_device() -> int:
    """The device on which this thread makes tensors and streams."""
    return get_device().index


def set_device(index: int) -> None:
    """Makes a device current in this thread, as aclrtSetDevice does."""
    check(lib.aclrtSetDevice(index))


def synchronize() -> None:
    """Waits for every stream of the current device, and raises any fault from their work."""
    get_device().synchronize()


@atexit.register
def _prepare_for_exit() -> None:
    for device in list(_devices.values()):
        device.prepare_for_exit()


def _renew_locks() -> None:
    """A forked child lacks the thread that may have held one."""
    for device in _devices.values():
        device._lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_locks)

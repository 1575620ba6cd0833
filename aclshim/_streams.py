"""Streams and events."""

import threading
from collections.abc import Iterable
from typing import Self

from aclshim._device import Context, Storage, allocate, current_context, outlive_finalisers
from aclshim._errors import check
from aclshim._library import CData, address_of, ffi, lib


class _Owner:
    """Destroys a stream or an event in its own context, on whichever thread collects it."""

    def __init__(self, handle: CData, destroy: CData) -> None:
        self._handle = handle
        self._destroy = destroy
        self._context = current_context().handle
        # Held here, since a module's globals may be cleared before a finaliser runs.
        self._previous = ffi.new("aclrtContext *")
        self._lib = lib

    def __del__(self) -> None:
        had_context = self._lib.aclrtGetCurrentContext(self._previous) == 0
        switched = self._lib.aclrtSetCurrentContext(self._context) == 0
        self._destroy(self._handle)
        if had_context:
            self._lib.aclrtSetCurrentContext(self._previous[0])
        elif switched:
            self._lib.aclrtSetDevice(0)  # What it would have been given, rather than ours.


class Stream:
    """An aclrtStream on the current device. Inside `with stream:`, operators are queued on it.

    Nothing orders one stream after another but events, and the checker reports what is missing.
    """

    __module__ = "aclshim"
    _workspace: tuple[Context, Storage] | None = None

    def __init__(self) -> None:
        current_context()
        handle = ffi.new("aclrtStream *")
        check(lib.aclrtCreateStream(handle))
        self.handle: CData = handle[0]
        self._owner = outlive_finalisers(_Owner(self.handle, lib.aclrtDestroyStream))

    def synchronize(self) -> None:
        """Waits for the stream's work, and raises any fault from it."""
        current_context()
        check(lib.aclrtSynchronizeStream(self.handle))

    def query(self) -> bool:
        """Whether all the stream's work is done."""
        current_context()
        status = ffi.new("aclrtStreamStatus *")
        check(lib.aclrtStreamQuery(self.handle, status))
        return bool(status[0] == lib.ACL_STREAM_STATUS_COMPLETE)

    def record(self, event: "Event | None" = None) -> "Event":
        """Marks the work queued so far, with a new event or the given one."""
        return (event or Event()).record(self)

    def wait(self, other: "Event | Stream") -> None:
        """Holds later work back until an event, or another stream's work so far, is done."""
        current_context()
        event = other.record() if isinstance(other, Stream) else other
        check(lib.aclrtStreamWaitEvent(self.handle, event.handle))

    def _workspace_for(self, size: int, context: Context) -> Storage:
        """One buffer serves every ATB operation on a stream, since they run in turn.

        Another thread may replace it at any time, so hold the result until the launch returns.
        """
        kept = self._workspace
        if kept is None or kept[0] is not context or kept[1].size < size:
            kept = self._workspace = context, allocate(size)
        return kept[1]

    def __enter__(self) -> Self:
        _entered.streams.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.streams.pop()

    def __repr__(self) -> str:
        return f"Stream({address_of(self.handle):#x})"


class _DefaultStream(Stream):
    """The null stream, which means the default one of whichever context is current."""

    def __init__(self) -> None:
        self.handle = ffi.NULL

    def __repr__(self) -> str:
        return "Stream(default)"


class _Entered(threading.local):
    def __init__(self) -> None:
        self.streams: list[Stream] = [_DefaultStream()]


_entered = _Entered()


def current_stream() -> Stream:
    """The stream of this thread's innermost `with stream:`, or else the default stream."""
    return _entered.streams[-1]


def chosen_stream(stream: Stream | None) -> Stream:
    """What a `stream=` argument means."""
    if stream is None:
        return _entered.streams[-1]
    if not isinstance(stream, Stream):
        raise TypeError(f"stream must be an aclshim.Stream, not {type(stream).__name__}.")
    return stream


def require_device(caller: str, device: int, context: Context) -> None:
    if device != context.device:
        raise ValueError(
            f"{caller}(): a tensor is on device {device}, but the current device is "
            f"{context.device}. Call aclshim.set_device, or make a copy here with aclshim.tensor."
        )


def launch_context(caller: str, storages: Iterable[Storage]) -> Context:
    """The context for a launch on this memory, which must all be on the current device."""
    context = current_context()
    for storage in storages:
        require_device(caller, storage.device, context)
    return context


class Event:
    """An aclrtEvent: a point in a stream that the host and other streams can wait for."""

    __module__ = "aclshim"

    def __init__(self) -> None:
        current_context()
        handle = ffi.new("aclrtEvent *")
        check(self._create(handle))
        self.handle: CData = handle[0]
        self._owner = outlive_finalisers(_Owner(self.handle, lib.aclrtDestroyEvent))

    @staticmethod
    def _create(handle: CData) -> int:
        flags = lib.ACL_EVENT_SYNC | lib.ACL_EVENT_TIME_LINE
        return int(lib.aclrtCreateEventExWithFlag(handle, flags))

    def record(self, stream: Stream | None = None) -> Self:
        """Marks the work queued so far on a stream, by default the current one."""
        current_context()
        check(lib.aclrtRecordEvent(self.handle, chosen_stream(stream).handle))
        return self

    def wait(self, stream: Stream | None = None) -> None:
        """Holds back the later work of a stream, by default the current one."""
        chosen_stream(stream).wait(self)

    def synchronize(self) -> None:
        """Waits for the marked work."""
        check(lib.aclrtSynchronizeEvent(self.handle))

    def query(self) -> bool:
        """Whether the marked work is done. True before the first record."""
        status = ffi.new("aclrtEventRecordedStatus *")
        check(lib.aclrtQueryEventStatus(self.handle, status))
        return bool(status[0] == lib.ACL_EVENT_RECORDED_STATUS_COMPLETE)

    def elapsed_time(self, end: "Event") -> float:
        """Milliseconds on this host from this event to `end`."""
        current_context()
        milliseconds = ffi.new("float *")
        check(lib.aclrtEventElapsedTime(milliseconds, self.handle, end.handle))
        return float(milliseconds[0])

    def __repr__(self) -> str:
        return f"Event({address_of(self.handle):#x})"

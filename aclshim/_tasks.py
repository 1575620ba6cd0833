"""A Python function as a task of a stream: ordered, captured, replayed and checked as others are.

The function is given a `View` of each operand, and the checker hears of every window that it reads
or writes. `src/python/function_task.c` says which thread calls it.
"""

import itertools
import math
import threading
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from aclshim._errors import check
from aclshim._library import CData, ffi, lib


class Operand(NamedTuple):
    """A contiguous tensor in device memory."""

    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


@dataclass
class _Run:
    handle: CData  # None once the function has returned, when the bytes may be gone
    operands: Sequence[Operand]
    places: CData


@dataclass(frozen=True)
class View:
    """An operand, indexed by slices. What is read is a copy, so it may outlive the task."""

    _run: _Run
    _index: int
    shape: tuple[int, ...]

    def reshape(self, shape: tuple[int, ...]) -> "View":
        return View(self._run, self._index, shape)

    def _touch(self, region: tuple[slice, ...], writes: bool) -> npt.NDArray[Any]:
        run = self._run
        if run.handle is None:
            raise RuntimeError("A kernel's argument was used after the kernel had returned.")
        operand = run.operands[self._index]
        buffer = ffi.buffer(run.places[self._index], operand.nbytes)
        whole = np.ndarray(self.shape, operand.dtype, buffer if operand.nbytes else None)
        window = whole[region]
        size = whole.itemsize
        offset = (window.ctypes.data - whole.ctypes.data) // size
        strides = [stride // size for stride in window.strides]
        lib.aclshimTouch(
            run.handle, self._index, writes, 8 * size, offset, window.ndim, window.shape, strides
        )
        return window

    def __getitem__(self, region: tuple[slice, ...]) -> npt.NDArray[Any]:
        return self._touch(region, writes=False).copy()

    def __setitem__(self, region: tuple[slice, ...], values: npt.NDArray[Any]) -> None:
        self._touch(region, writes=True)[...] = values


@dataclass
class _Task:
    function: Callable[[list[View]], None]
    operands: Sequence[Operand]
    launcher: int | None  # the thread, for as long as it is inside `launch`
    error: BaseException | None = None


class _Thread(threading.local):
    run: _Run | None = None


_thread = _Thread()
_tasks: dict[int, _Task] = {}
_tokens = itertools.count(1)


def is_running() -> bool:
    """Whether this thread is inside a task's function, where it must not wait for a stream."""
    return _thread.run is not None


def current_run() -> CData:
    """The library's handle of the task that this thread is inside."""
    assert _thread.run is not None
    return _thread.run.handle


def _sentence(error: BaseException) -> str:
    """Names the innermost line that is not the package's own."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        frame for frame in frames if Path(__file__).parent not in Path(frame.filename).parents
    ]
    frame = (theirs or frames)[-1]
    text = " ".join(str(error).split())
    return f"{Path(frame.filename).name}:{frame.lineno}: {type(error).__name__}: {text}"


def _run_task(token: int, handle: CData, places: CData, fault: CData, room: int) -> bool:
    task = _tasks.get(token)
    if task is None:  # Its stream was aborted before this thread had started
        return True
    run = _Run(handle, task.operands, places)
    outer, _thread.run = _thread.run, run
    try:
        task.function([View(run, i, operand.shape) for i, operand in enumerate(task.operands)])
    except BaseException as error:
        if task.launcher != threading.get_ident():
            text = _sentence(error).encode(errors="replace")[: room - 1] + b"\0"
            ffi.memmove(fault, text, len(text))
            return False
        task.error = error
    finally:
        _thread.run = outer
        run.handle = None
    return True


_body = ffi.callback("aclshimTaskBody", _run_task)


def launch(
    name: str, function: Callable[[list[View]], None], operands: Sequence[Operand], stream: CData
) -> None:
    """Queues `function`, which should hold no device tensor, since a graph may keep it for long.

    If it runs at once, its exception is raised here. If it runs later, an exception faults the
    stream, and the next synchronisation gives its text and line.
    """
    token = next(_tokens)
    task = _tasks[token] = _Task(function, operands, threading.get_ident())
    ranges = [(ffi.cast("void *", operand.address), operand.nbytes) for operand in operands]
    try:
        check(lib.aclshimLaunchFunction(name.encode(), _body, token, ranges, len(ranges), stream))
    finally:
        task.launcher = None
        while retired := lib.aclshimTakeRetiredToken():
            del _tasks[retired]
    if task.error is not None:
        try:
            raise task.error
        finally:
            task.error = None  # Or its traceback would keep the caller's tensors in a cycle

"""Operation: an atb::Operation with a context and a workspace of its own."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from typing import Any, Self

from aclshim._device import allocate, outlive_finalisers
from aclshim._dtypes import as_dtype
from aclshim._errors import check
from aclshim._library import CData, ffi, lib
from aclshim._streams import Stream, chosen_stream, launch_context
from aclshim._tensor import Tensor
from aclshim.atb import _library as atb
from aclshim.atb._params import OperationParam
from aclshim.atb._tensors import Input, Pack, TensorDesc, c_desc


class _Owned:
    """A pointer that C fills in, and that is destroyed when it is collected."""

    def __init__(self, c_type: str, destroy: CData) -> None:
        self.slot = atb.ffi.new(f"{c_type} **")
        self._destroy = destroy

    def __del__(self) -> None:
        if self.slot[0]:
            self._destroy(self.slot[0])


class _Turn:
    """An atb::Operation remembers one Setup, so threads, and graphs that share it, take turns."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.set_up_for: object = None


def _real_handle(stream: Stream) -> CData:
    """ATB refuses the null stream, so the default one goes by its handle."""
    if stream.handle:
        return stream.handle
    handle = ffi.new("aclrtStream *")
    check(lib.aclrtCtxGetCurrentDefaultStream(handle))
    return handle[0]


class Operation:
    """A built-in operation, or a graph from GraphBuilder. A refusal raises AclError.

    Calling it infers the outputs, sets it up and executes it. To run many times on the same
    tensors, call `setup` once and then `execute`. Threads may share one.
    """

    __module__ = "aclshim.atb"

    def __init__(self, param: OperationParam) -> None:
        if not isinstance(param, OperationParam):
            raise TypeError(f"An Operation is made from an atb ...Param, not {param!r}.")
        kind = param._c_name.rpartition("::")[2].removesuffix("Param")
        create = getattr(atb.lib, f"aclshimAtbCreate{kind}")
        self._create(create, bytes(param), keep=param, parts=())

    @classmethod
    def _from_graph(cls, *arguments: object, keep: object, parts: Sequence["Operation"]) -> Self:
        self = cls.__new__(cls)
        self._create(atb.lib.aclshimAtbCreateGraph, *arguments, keep=keep, parts=parts)
        return self

    def _create(
        self, create: Any, *arguments: object, keep: object, parts: Sequence["Operation"]
    ) -> None:
        operation = _Owned("Operation", atb.lib.aclshimAtbDestroyOperation)
        context = _Owned("Context", atb.lib.aclshimAtbDestroyContext)
        check(create(*arguments, operation.slot))
        check(atb.lib.aclshimAtbCreateContext(context.slot))
        # A tuple is released from its end, so a graph goes before its nodes.
        self._keeper: object = outlive_finalisers(
            ([part._keeper for part in parts], context, operation)
        )
        self._kept = keep, parts
        # One order for all, so that graphs with nodes in common cannot deadlock.
        shared = {turn for part in parts for turn in part._turns}
        self._turns: list[_Turn] = sorted({_Turn(), *shared}, key=id)
        self._pointer = operation.slot[0]
        self._context = context.slot[0]
        self._latest: Pack | None = None
        self._of_thread = threading.local()
        self._workspace_size = 0

        counts = atb.ffi.new("uint32_t[2]")
        self.name: str = ffi.string(atb.lib.aclshimAtbDescribe(self._pointer, counts)).decode()
        self.input_count: int = counts[0]
        self.output_count: int = counts[1]

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for turn in self._turns:
                stack.enter_context(turn.lock)
            yield

    @property
    def stream_id(self) -> int:
        """Which of `execute`'s streams it runs on. A graph passes its id to the nodes at 0."""
        return int(atb.lib.aclshimAtbGetStreamId(self._pointer))

    @stream_id.setter
    def stream_id(self, value: int) -> None:
        with self._alone():
            check(atb.lib.aclshimAtbSetStreamId(self._pointer, value))

    def infer_shape(self, *inputs: Input | TensorDesc) -> list[TensorDesc]:
        atb.check_count("inputs", inputs)
        given = [c_desc(value) for value in inputs]
        inferred = atb.ffi.new("TensorDesc[]", self.output_count)
        with self._alone():
            check(atb.lib.aclshimAtbInferShape(self._pointer, given, len(inputs), inferred))
        return [TensorDesc._read(desc) for desc in inferred]

    def setup(self, inputs: Sequence[Input], outputs: Sequence[Tensor]) -> int:
        """Fixes the tensors and the sequence lengths, and returns the size of the workspace."""
        atb.check_count("inputs", inputs)
        atb.check_count("outputs", outputs)
        pack = Pack(inputs, outputs)
        with self._alone():
            self._set_up(pack)
            self._latest = self._of_thread.pack = pack
            return self._workspace_size

    def _set_up(self, pack: Pack) -> None:
        for turn in self._turns:
            turn.set_up_for = None
        size = atb.ffi.new("uint64_t *")
        check(atb.lib.aclshimAtbSetup(self._pointer, pack.array, *pack.counts, size, self._context))
        self._workspace_size = size[0]
        for turn in self._turns:
            turn.set_up_for = pack.token

    def execute(self, stream: Stream | Sequence[Stream] | None = None) -> None:
        """Queues one run on the current stream, or the given one, or a list by stream id.

        The tensors are those of this thread's latest Setup, or else of any thread's.
        """
        streams = [chosen_stream(s) for s in (stream if isinstance(stream, Sequence) else [stream])]
        with self._alone():
            pack = getattr(self._of_thread, "pack", self._latest)
            if pack is None:
                pack = Pack((), ())  # For the library to refuse.
            elif any(turn.set_up_for is not pack.token for turn in self._turns):
                self._set_up(pack)
            context = launch_context("execute", pack.storages)
            handles = [_real_handle(stream) for stream in streams]
            check(atb.lib.aclshimAtbSetStreams(self._context, handles, len(handles)))
            # A stream's own workspace is safe only from the work of that stream.
            size, is_spread = self._workspace_size, len(streams) > 1
            workspace = allocate(size) if is_spread else streams[0]._workspace_for(size, context)
            memory = workspace.pointer if size else ffi.NULL, size
            check(
                atb.lib.aclshimAtbExecute(
                    self._pointer, pack.array, *pack.counts, *memory, self._context
                )
            )

    def __call__(
        self,
        *inputs: Input,
        out: Tensor | Sequence[Tensor] | None = None,
        stream: Stream | Sequence[Stream] | None = None,
    ) -> Any:
        """Returns the output, or a tuple if there is not exactly one."""
        if out is None:
            descs = self.infer_shape(*inputs)
            out = [Tensor._allocate(d.shape, as_dtype(d.dtype), d.format) for d in descs]
        outputs = (out,) if isinstance(out, Tensor) else tuple(out)
        with self._alone():
            self.setup(inputs, outputs)
            self.execute(stream)
        return outputs[0] if len(outputs) == 1 else outputs

    def __repr__(self) -> str:
        return f"<atb.Operation {self.name}: {self.input_count} in, {self.output_count} out>"

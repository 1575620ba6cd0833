"""GraphBuilder: a graph over named tensors, as GraphOpBuilder makes in C++."""

import ctypes
import operator
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from aclshim.atb import _library as atb
from aclshim.atb._operation import Operation
from aclshim.atb._params import OperationParam

ShapeFunction = Callable[[tuple[int, ...]], Sequence[int]]


@dataclass(frozen=True)
class _Name:
    id: int
    reshape: ShapeFunction | None = None
    chunks: int = 1
    chunk: int = 0


def _callback(function: ShapeFunction | None) -> Any:
    def reshape(old: Any, new: Any) -> int:
        try:
            new[0].write(tuple(map(operator.index, function(old[0].read()))))  # type: ignore[misc]
        except Exception:
            traceback.print_exc()  # It cannot pass through C++, which refuses the call instead.
            return 1
        return 0

    return atb.Reshape(reshape) if function else atb.Reshape()


def _split(names: str | Sequence[str]) -> list[str]:
    listed = names.replace(",", " ").split() if isinstance(names, str) else list(names)
    if len(listed) > atb.MAX_TENSORS:
        raise ValueError(f"There are {len(listed)} names, but the limit is {atb.MAX_TENSORS}.")
    return listed


class GraphBuilder:
    """Names are lists, or one string of them. An output name that is new is an internal tensor."""

    __module__ = "aclshim.atb"

    def __init__(self, name: str, inputs: str | Sequence[str], outputs: str | Sequence[str]):
        inputs, outputs = _split(inputs), _split(outputs)
        self._name = name
        self._names = {name: _Name(id) for id, name in enumerate(inputs + outputs)}
        if len(self._names) != len(inputs + outputs):
            raise ValueError("The inputs and outputs of a graph must all have different names.")
        self._counts = [len(inputs), len(outputs), 0]
        self._nodes: list[tuple[Operation, list[_Name], list[int]]] = []

    def _find(self, name: str) -> _Name:
        if name not in self._names:
            raise ValueError(f"{name!r} is not an input, and no earlier node writes it.")
        return self._names[name]

    def add(
        self,
        operation: Operation | OperationParam,
        inputs: str | Sequence[str],
        outputs: str | Sequence[str],
    ) -> Self:
        """Appends a node. An Operation, which may be a graph, stays usable on its own."""
        node = operation if isinstance(operation, Operation) else Operation(operation)
        read = [self._find(name) for name in _split(inputs)]
        for name in _split(outputs):
            if name not in self._names:
                self._names[name] = _Name(sum(self._counts))
                self._counts[2] += 1
        self._nodes.append((node, read, [self._names[name].id for name in _split(outputs)]))
        return self

    def reshape(self, source: str, function: ShapeFunction, name: str) -> Self:
        """Under `name`, nodes see all of `source` in the shape that `function` makes of it."""
        self._names[name] = _Name(self._find(source).id, function)
        return self

    def chunk(self, source: str, count: int, index: int, name: str) -> Self:
        """Under `name`, nodes see one of `count` equal pieces of the first axis of `source`."""
        self._names[name] = replace(self._find(source), chunks=count, chunk=index)
        return self

    def build(self) -> Operation:
        nodes = (atb.CNode * len(self._nodes))()
        callbacks = []
        for node, (operation, inputs, outputs) in zip(nodes, self._nodes, strict=True):
            reshapes = [_callback(name.reshape) for name in inputs]
            callbacks += reshapes
            node.operation = operation._pointer
            node.inputs = (atb.CInput * len(inputs))(
                *(
                    atb.CInput(name.id, name.chunks, name.chunk, reshape)
                    for name, reshape in zip(inputs, reshapes, strict=True)
                )
            )
            node.outputs = (ctypes.c_uint32 * len(outputs))(*outputs)
            node.inputCount, node.outputCount = len(inputs), len(outputs)
        counts = (ctypes.c_uint32 * 3)(*self._counts)
        parts = [operation for operation, _, _ in self._nodes]
        return Operation._from_graph(
            self._name.encode(), counts, nodes, len(nodes), keep=callbacks, parts=parts
        )

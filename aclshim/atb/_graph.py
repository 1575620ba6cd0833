"""GraphBuilder: a graph over named tensors, as GraphOpBuilder makes in C++."""

import operator
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from aclshim._library import CData
from aclshim.atb._library import c_shape, check_count, ffi, read_shape
from aclshim.atb._operation import Operation
from aclshim.atb._params import OperationParam

ShapeFunction = Callable[[tuple[int, ...]], Sequence[int]]


@dataclass(frozen=True)
class _Name:
    id: int
    reshape: ShapeFunction | None = None
    chunk: tuple[int, int] = (1, 0)  # the count, and the index


def _callback(function: ShapeFunction) -> CData:
    def reshape(old: CData, new: CData) -> int:
        try:
            new[0] = c_shape([operator.index(size) for size in function(read_shape(old))])
        except Exception:
            traceback.print_exc()  # It cannot pass through C++, which refuses the call instead.
            return 1
        return 0

    return ffi.callback("aclshimAtbReshape", reshape)


def _split(names: str | Sequence[str]) -> list[str]:
    listed = names.replace(",", " ").split() if isinstance(names, str) else list(names)
    check_count("names", listed)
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
        self._names[name] = replace(self._find(source), chunk=(count, index))
        return self

    def build(self) -> Operation:
        nodes, kept = [], []
        for operation, inputs, outputs in self._nodes:
            fields = [
                (name.id, name.chunk, _callback(name.reshape) if name.reshape else ffi.NULL)
                for name in inputs
            ]
            arrays = ffi.new("aclshimAtbInput[]", fields), ffi.new("uint32_t[]", outputs)
            nodes.append((operation._pointer, *arrays, len(inputs), len(outputs)))
            kept += fields
        parts = [operation for operation, _, _ in self._nodes]
        return Operation._from_graph(
            self._name.encode(), self._counts, nodes, len(nodes), keep=kept, parts=parts
        )

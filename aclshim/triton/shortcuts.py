"""Remembers what Triton works out about types, which costs far more than a block's arithmetic.

Triton decides every promotion and refusal itself, the first time that it meets the types. What it
then asked of the builder becomes a plan, which later operands of those types follow.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import TensorHandle as Handle

from aclshim.triton.memory import Array

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod")
_BITWISE = ("and", "or", "xor", "lshift", "rshift")
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_FUNCTIONS = ("add", "sub", "mul", "umulhi", "minimum", "maximum", "where")
_MOST_KEPT = 4096  # plans of each operator, since a number's value is part of the key
_OPERANDS = {tl.tensor, int, float, bool}

Function = Callable[..., Any]


class Operation(NamedTuple):
    """What the builder notes of an elementwise operation on handles."""

    formula: Callable[..., Array]
    operands: Sequence[Any]
    result: Any


# ---- Types and blocks ----

_new_block_type, _new_tensor = tl.block_type.__init__, tl.tensor.__init__


@functools.lru_cache(_MOST_KEPT)
def _geometry(shape: tuple[int, ...]) -> tuple[Any, Any]:
    """A tensor's `shape` and `numel`."""
    return tl.tuple([tl.constexpr(size) for size in shape]), tl.constexpr(math.prod(shape))


@functools.lru_cache(_MOST_KEPT)
def _block_fields(element: str, shape: tuple[int, ...]) -> dict[str, Any]:
    block = object.__new__(tl.block_type)
    _new_block_type(block, element, list(shape))
    return dict(vars(block), geometry=_geometry(shape))


def _init_block_type(self: Any, element_ty: Any, shape: Any) -> None:
    sizes = tuple([size.value if type(size) is tl.constexpr else size for size in shape])
    if set(map(type, sizes)) == {int}:
        vars(self).update(_block_fields(str(element_ty), sizes), element_ty=element_ty)
    else:
        _new_block_type(self, element_ty, shape)


_SCALAR = _geometry(())


def _init_tensor(self: Any, handle: Any, type: Any) -> None:
    geometry = vars(type).get("geometry") if type.is_block() else _SCALAR
    if geometry is None:
        _new_tensor(self, handle, type)
        return
    self.handle, self.type, self.dtype = handle, type, type.scalar
    self.shape, self.numel = geometry


def _is_same_type(self: Any, other: Any) -> bool:
    other = other.value if type(other) is tl.constexpr else other
    return isinstance(other, tl.dtype) and self.name == other.name


# ---- Plans ----


def _offset_plan(result: Any) -> Function:
    kind, size = result.type, max(1, result.handle.get_element_ty().itemsize)

    def plan(pointers: Any, offset: Any) -> Any:
        if type(offset) is tl.tensor:
            distance = offset.handle.data.astype(np.uint64) * size
        else:
            distance = offset * size % 2**64
        return tl.tensor(Handle(pointers.handle.data + distance, pointers.handle.dtype), kind)

    return plan


def _formula_plan(result: Any, operation: Operation, is_reflected: bool) -> Function:
    # One element has an operand's promoted type and, if the operand was a number, its value.
    samples = [handle.data.flat[:1] for handle in operation.operands]
    formula, order = operation.formula, -1 if is_reflected else 1
    kind, element, produced = result.type, result.handle.dtype, result.handle.data.dtype

    def plan(*operands: Any) -> Any:
        arrays = [
            x.handle.data.astype(sample.dtype, copy=False) if type(x) is tl.tensor else sample
            for x, sample in zip(operands[::order], samples, strict=True)
        ]
        return tl.tensor(Handle(formula(*arrays).astype(produced, copy=False), element), kind)

    return plan


def _planned(builder: Any, name: str, slow: Function, is_reflected: bool = False) -> Function:
    plans: dict[tuple[Any, ...], Function] = {}

    def learn(operands: Sequence[Any]) -> tuple[Any, Function]:
        operations: list[Operation] = []
        builder.operations = operations
        try:
            result = slow(*operands)
        finally:
            builder.operations = None
        if result.dtype.is_ptr():
            is_offset = name == "__add__" and operands[0].dtype.is_ptr()
            return result, _offset_plan(result) if is_offset else slow
        is_one_step = [len(step.operands) for step in operations] == [len(operands)]
        if is_one_step and operations[0].result is result.handle:
            return result, _formula_plan(result, operations[0], is_reflected)
        return result, slow

    def apply(*given: Any, _semantic: Any = None, sanitize_overflow: Any = 0, **rest: Any) -> Any:
        operands = [x.value if type(x) is tl.constexpr else x for x in given]
        is_learning = builder.operations is not None  # One of these may call another
        if rest or is_learning or not _OPERANDS.issuperset(map(type, operands)):
            return slow(*given, **rest)
        key = tuple([x.type.name if type(x) is tl.tensor else (type(x), x) for x in operands])
        if plan := plans.get(key):
            return plan(*operands)
        if len(plans) >= _MOST_KEPT:
            plans.clear()
        result, plans[key] = learn(operands)
        return result

    return apply


def _planned_cast(builder: Any, slow: Function) -> Function:
    kinds: dict[tuple[str, str], Any] = {}

    def apply(block: Any, dtype: Any, *options: Any, _semantic: Any = None, **rest: Any) -> Any:
        if options or rest or type(dtype) is not tl.dtype or block.dtype.is_ptr():
            return slow(block, dtype, *options, **rest)
        if block.dtype.name == dtype.name:
            return block
        key = block.type.name, dtype.name
        if key in kinds:
            return tl.tensor(builder.cast_impl(block.handle, dtype), kinds[key])
        result = slow(block, dtype)
        kinds[key] = result.type
        return result

    return apply


def changes(builder: Any) -> Iterator[tuple[Any, str, Any]]:
    """Each attribute's owner, name and new value, for a Triton that is set up to interpret."""
    yield tl.block_type, "__init__", _init_block_type
    yield tl.dtype, "__eq__", _is_same_type
    yield Handle, "__post_init__", lambda self: None
    yield tl.tensor, "__init__", _init_tensor
    yield tl.tensor, "to", _planned_cast(builder, tl.tensor.to)
    for name in (f"__{name}__" for name in _ARITHMETIC + _BITWISE + _COMPARISONS):
        yield tl.tensor, name, _planned(builder, name, getattr(tl.tensor, name))
    for name in (f"__r{name}__" for name in _ARITHMETIC + _BITWISE):
        yield tl.tensor, name, _planned(builder, name, getattr(tl.tensor, name), is_reflected=True)
    for owner in tl, tl.core, tl.math:
        for name in filter(vars(owner).__contains__, _FUNCTIONS):
            yield owner, name, _planned(builder, name, getattr(owner, name))

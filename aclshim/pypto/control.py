"""Loops and conditions. The vendor traces a loop's body; here it is simply repeated."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator

from aclshim.pypto.error import FeError
from aclshim.pypto.scalars import SymbolicScalar


class _LoopIndex(SymbolicScalar):
    turns: range


def loop(
    start: int | None = None,
    stop: int | None = None,
    step: int = 1,
    *,
    name: str | None = None,
    idx_name: str | None = None,
    unroll_list: Iterable[int] | None = None,
    submit_before_loop: bool = False,
    parallel: bool = False,
) -> Iterator[SymbolicScalar]:
    """`range`, with indices that know their loop. The keywords only guide the vendor's compiler."""
    if step == 0:
        raise FeError("loop: step must not be 0")
    if stop is None:
        start, stop = 0, start
    if stop is None:
        raise TypeError("loop: stop is required")
    return _indices(range(0 if start is None else start, stop, step))


def _indices(turns: range) -> Iterator[SymbolicScalar]:
    for turn in turns:
        index = int.__new__(_LoopIndex, turn)
        index.turns = turns
        yield index


def _turns(call: str, index: int) -> range:
    if not isinstance(index, _LoopIndex):
        raise FeError(f"{call}: {index!r} is not a loop index; pass the variable of a pypto.loop")
    return index.turns


def is_loop_begin(scalar: int) -> int:
    """Whether this is the first turn of the loop that `scalar` indexes."""
    return scalar == _turns("is_loop_begin", scalar)[0]


def is_loop_end(scalar: int) -> int:
    """Whether this is the last turn of the loop that `scalar` indexes."""
    return scalar == _turns("is_loop_end", scalar)[-1]


def cond(scalar: object) -> bool:
    """The condition of an `if` in a kernel."""
    return bool(scalar)


@contextlib.contextmanager
def function(name: str, *tensors: object, **options: object) -> Iterator[None]:
    """Runs its body, where the vendor records it as a graph."""
    yield

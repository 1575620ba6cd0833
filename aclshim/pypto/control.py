"""Loops and conditions. The vendor traces a loop's body; here it is simply repeated."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator

from aclshim.pypto import settings
from aclshim.pypto.error import FeError
from aclshim.pypto.scalars import Computed, SymbolicScalar

__all__ = ["cond", "function", "is_loop_begin", "is_loop_end", "loop", "loop_unroll"]


class _LoopIndex(Computed):
    turns: range
    factor: int  # How many turns this one stands for

    def is_symbol(self) -> bool:
        return True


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
    **hints: object,
) -> Iterator[SymbolicScalar]:
    """`range`, with indices that know their loop. The keywords only guide the vendor's compiler."""
    return _indices(_range("loop", start, stop, step))


def loop_unroll(
    start: int | None = None,
    stop: int | None = None,
    step: int = 1,
    *,
    unroll_list: Iterable[int] = (),
    **hints: object,
) -> Iterator[tuple[SymbolicScalar, int]]:
    """Pairs of an index and how many turns it stands for: the largest factors first, 1 last."""
    whole = _range("loop_unroll", start, stop, step)
    factors = sorted({1, *unroll_list}, reverse=True)
    if factors[-1] < 1:
        raise FeError(f"loop_unroll: unroll_list {factors} must be positive")
    return ((index, index.factor) for index in _indices(whole, factors))


def _range(call: str, start: int | None, stop: int | None, step: int) -> range:
    if step == 0:
        raise FeError(f"{call}: step must not be 0")
    if stop is None:
        start, stop = 0, start
    if stop is None:
        raise TypeError(f"{call}: stop is required")
    return range(0 if start is None else start, stop, step)


def _indices(turns: range, factors: Iterable[int] = (1,)) -> Iterator[_LoopIndex]:
    left = turns
    for factor in factors:
        covered = len(left) // factor * factor
        with settings.scope():
            for turn in left[:covered:factor]:
                index = int.__new__(_LoopIndex, turn)
                index.turns, index.factor = turns, factor
                yield index
        left = left[covered:]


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


def cond(scalar: object, file: str | None = None, lineno: int | None = None) -> bool:
    """The condition of an `if` in a kernel."""
    return bool(scalar)


@contextlib.contextmanager
def function(name: str, *tensors: object, **options: object) -> Iterator[None]:
    """Runs its body, where the vendor records it as a graph."""
    yield

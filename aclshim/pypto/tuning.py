"""Tile shapes, and `options`, which sets them and every other option for a while."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from aclshim.pypto import settings
from aclshim.pypto.error import FeError
from aclshim.pypto.shapes import integers

__all__ = [
    "get_conv_tile_shapes",
    "get_cube_tile_shapes",
    "get_vec_tile_shapes",
    "options",
    "set_conv_tile_shapes",
    "set_cube_tile_shapes",
    "set_matrix_size",
    "set_vec_tile_shapes",
]

_GROUPS = [
    f"{group}_options"
    for group in ("codegen", "debug", "host", "operation", "pass", "runtime", "verify")
]


@dataclasses.dataclass
class TileL1Info:
    tileHin: int = 0
    tileHout: int = 0
    tileWin: int = 0
    tileWout: int = 0
    tileCinFmap: int = 0
    tileCinWeight: int = 0
    tileN: int = 0
    tileBatch: int = 0


@dataclasses.dataclass
class TileL0Info:
    tileH: int = 0
    tileW: int = 0
    tileK: int = 0
    tileN: int = 0


def _tiles(kind: str, unset: object) -> Any:
    return copy.deepcopy(settings.current("tiles").get(kind, unset))


def set_vec_tile_shapes(*shapes: int) -> None:
    sizes = list(integers("set_vec_tile_shapes", "shapes", shapes))
    if min(sizes, default=1) < 1:
        raise FeError(f"set_vec_tile_shapes: {sizes} must all be positive")
    settings.update("tiles", {"vector": sizes})


def get_vec_tile_shapes() -> list[int]:
    return list(_tiles("vector", []))


def set_cube_tile_shapes(
    m: Sequence[int], k: Sequence[int], n: Sequence[int], enable_split_k: bool = False
) -> None:
    """Each list is the size in L0, then in L1. `k` may give the two operands' L1 sizes apart."""
    if len(m) != 2 or len(n) != 2 or len(k) not in (2, 3):
        raise FeError(f"set_cube_tile_shapes: m {m} and n {n} must hold 2 sizes, and k {k} 2 or 3")
    settings.update("tiles", {"cube": (list(m), [*k, k[1]][:3], list(n), enable_split_k)})


def get_cube_tile_shapes() -> tuple[list[int], list[int], list[int], bool]:
    """The arguments of the last `set_cube_tile_shapes`, with three sizes in `k`."""
    m, k, n, enable_split_k = _tiles("cube", ([0, 0], [0, 0, 0], [0, 0], False))
    return m, k, n, enable_split_k


def splits_k() -> bool:
    return bool(settings.current("tiles").get("cube", [False])[-1])


def set_conv_tile_shapes(tile_l1_info: TileL1Info, tile_l0_info: TileL0Info | None = None) -> None:
    given = (tile_l1_info, tile_l0_info or TileL0Info(), tile_l0_info is not None)
    settings.update("tiles", {"conv": copy.deepcopy(given)})


def get_conv_tile_shapes() -> tuple[TileL1Info, TileL0Info, bool]:
    """The two tiles, and whether the second was given."""
    first, second, is_given = _tiles("conv", (TileL1Info(), TileL0Info(), False))
    return first, second, is_given


def set_matrix_size(size: Sequence[int]) -> None:
    """Accepted and ignored: nothing reads it back."""


@contextlib.contextmanager
def options(
    name: str = "",
    *,
    vec_tile_shapes: Sequence[int] | None = None,
    cube_tile_shapes: Sequence[Any] | None = None,
    conv_tile_shapes: Sequence[Any] | None = None,
    matrix_size: Sequence[int] | None = None,
    **groups: Mapping[str, object] | None,
) -> Iterator[None]:
    """A decorator and context manager. Each group, such as `pass_options`, is a dictionary.

    Any key is taken in a group, as they differ between the vendor's releases.
    """
    with settings.scope():
        for keyword, values in groups.items():
            if keyword not in _GROUPS:
                raise TypeError(f"there are no {keyword}, only {', '.join(_GROUPS)}")
            if not isinstance(values, Mapping | None):
                raise TypeError(f"{keyword} must be a dictionary, not {values!r}")
            settings.update(keyword.removesuffix("_options"), values or {})
        if vec_tile_shapes is not None:
            set_vec_tile_shapes(*vec_tile_shapes)
        if cube_tile_shapes is not None:
            set_cube_tile_shapes(*cube_tile_shapes)
        if conv_tile_shapes is not None:
            set_conv_tile_shapes(*conv_tile_shapes[:2])
        yield

"""Settings that guide the vendor's compiler. None of them changes a result."""

from __future__ import annotations

import contextlib
import copy
import enum
import threading
from collections.abc import Sequence


class RunMode(enum.IntEnum):
    """Kernels compute in both modes."""

    NPU = 0
    SIM = 1


class TileOpFormat(enum.IntEnum):
    """A tensor's layout on the device. Its values are the same in both."""

    TILEOP_ND = 0
    TILEOP_NZ = 1


class _Settings(threading.local):
    def __init__(self) -> None:
        self.vector: list[int] = []
        self.cube: tuple[list[int], list[int], list[int], bool] = ([], [], [], False)


_settings = _Settings()


def set_vec_tile_shapes(*shapes: int) -> None:
    _settings.vector = list(shapes)


def get_vec_tile_shapes() -> list[int]:
    return list(_settings.vector)


def set_cube_tile_shapes(
    m: Sequence[int], k: Sequence[int], n: Sequence[int], enable_split_k: bool = False
) -> None:
    _settings.cube = (list(m), list(k), list(n), enable_split_k)


def get_cube_tile_shapes() -> tuple[list[int], list[int], list[int], bool]:
    """The arguments of the last `set_cube_tile_shapes`."""
    return copy.deepcopy(_settings.cube)


def set_matrix_size(size: Sequence[int]) -> None:
    """Accepted and ignored: nothing reads it back."""


class options(contextlib.ContextDecorator):
    """A decorator and context manager that takes any options and ignores them."""

    def __init__(self, *values: object, **settings: object) -> None:
        pass

    def __enter__(self) -> options:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

"""Printing, saving and checking a kernel's tensors, when `enable_pass_verify` is set."""

from __future__ import annotations

import os
import string
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from aclshim.pypto import settings
from aclshim.pypto.error import VerifyError
from aclshim.pypto.tensors import Tensor, wrapped_if_foreign
from aclshim.pypto.tile import require_tensor

__all__ = ["pass_verify_print", "pass_verify_save", "set_verify_golden_data"]

_goldens: list[Tensor | None] = []


def _is_enabled() -> bool:
    return bool(settings.current("verify")["enable_pass_verify"])


def pass_verify_print(*values: object, cond: int = 1) -> None:
    if _is_enabled() and cond:
        print(*(value.values() if isinstance(value, Tensor) else value for value in values), sep="")


def pass_verify_save(tensor: Tensor, fname: str, cond: int = 1, **kwargs: int) -> None:
    """Writes the valid part to NAME.data, and its dtype and shape to NAME.csv.

    `$key` in `fname` stands for the keyword argument `key`.
    """
    require_tensor("pass_verify_save", "tensor", tensor)
    try:
        name = string.Template(fname).substitute(kwargs)
    except (KeyError, ValueError) as error:
        raise VerifyError(f"pass_verify_save: cannot fill in {fname!r}: {error}") from None
    if _is_enabled() and cond:
        root = settings.current("verify")["pass_verify_save_tensor_dir"] or "output"
        folder = Path(root, f"output_{os.getpid()}", "tensor")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.data").write_bytes(tensor.values().tobytes())
        sizes = ",".join(map(str, tensor.valid))
        (folder / f"{name}.csv").write_text(f"dtype,{tensor.dtype.name}\nshape,{sizes}\n")


def set_verify_golden_data(
    in_out_tensors: Sequence[object] | None = None, goldens: Sequence[object] | None = None
) -> None:
    """What each tensor argument of the next verified kernel must hold afterwards, or None."""
    _goldens[:] = map(wrapped_if_foreign, goldens or ())


def check_goldens(kernel: str, tensors: Sequence[Tensor]) -> None:
    if not _is_enabled() or not _goldens:
        return
    goldens = _goldens.copy()
    _goldens.clear()
    if len(goldens) != len(tensors):
        raise VerifyError(f"{kernel}: {len(goldens)} goldens were set for {len(tensors)} tensors")
    relative, absolute = settings.current("verify")["pass_verify_error_tol"]
    for tensor, golden in zip(tensors, goldens, strict=True):
        if golden is not None and not (
            tensor.valid == golden.valid
            and np.allclose(tensor.widened(), golden.widened(), relative, absolute, equal_nan=True)
        ):
            raise VerifyError(f"{kernel}: {tensor!r} differs from its golden data")

"""Tells the launches that are ours from those that are left to Triton."""

from __future__ import annotations

import sys
from typing import Any


def is_on_device(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(is_on_device, value))
    if not hasattr(value, "data_ptr"):
        return False
    ours = sys.modules.get("aclshim._tensor")
    if ours is not None and isinstance(value, ours.Tensor):
        return True
    return getattr(getattr(value, "device", None), "type", None) == "npu"

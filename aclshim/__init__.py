"""The CANN C ABI on host memory: tensors, streams and operators for Python.

Names are imported on first use, so that the command line and the pytest plugin load neither NumPy
nor the C library. pyACL comes through here on any Python from 3.8 on.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from aclshim import ops as ops
    from aclshim._create import empty as empty
    from aclshim._create import tensor as tensor
    from aclshim._create import zeros as zeros
    from aclshim._ctypes_library import cdll as cdll
    from aclshim._device import current_device as current_device
    from aclshim._device import set_device as set_device
    from aclshim._device import synchronize as synchronize
    from aclshim._dtypes import Format as Format
    from aclshim._errors import AclError as AclError
    from aclshim._library import ffi as ffi
    from aclshim._library import lib as lib
    from aclshim._library import library_path as library_path
    from aclshim._streams import Event as Event
    from aclshim._streams import Stream as Stream
    from aclshim._streams import current_stream as current_stream
    from aclshim._tensor import Tensor as Tensor
    from aclshim._transdata import to_nd as to_nd
    from aclshim._transdata import to_nz as to_nz
else:
    _HOMES = {
        "empty": "_create",
        "tensor": "_create",
        "zeros": "_create",
        "cdll": "_ctypes_library",
        "current_device": "_device",
        "set_device": "_device",
        "synchronize": "_device",
        "Format": "_dtypes",
        "AclError": "_errors",
        "ffi": "_library",
        "lib": "_library",
        "library_path": "_library",
        "Event": "_streams",
        "Stream": "_streams",
        "current_stream": "_streams",
        "Tensor": "_tensor",
        "to_nd": "_transdata",
        "to_nz": "_transdata",
    }
    _SUBPACKAGES = ("acl", "ascendc", "atb", "ops", "pypto")
    __all__ = [*_HOMES, "ops"]

    def __getattr__(name: str) -> object:
        if name in _SUBPACKAGES:
            return import_module(f"aclshim.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'aclshim' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"aclshim.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted([*_HOMES, *_SUBPACKAGES])

"""What Triton, its autotuner and programs that size their grids ask of a backend."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any, NoReturn

from triton.backends import backends
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase

from aclshim.triton.dependencies import require_dependencies

NO_COMPILER = "aclshim compiles no Triton kernel: it interprets those that are given an npu tensor"


class Compiler:
    def __init__(self, target: Any) -> None:
        raise NotImplementedError(NO_COMPILER)

    @staticmethod
    def supports_target(target: Any) -> bool:
        return bool(target.backend == "npu")


class Utilities:
    def get_device_properties(self, device: Any) -> dict[str, int]:
        require_dependencies()
        from aclshim._errors import check
        from aclshim._library import ffi, lib

        def ask(attribute: int) -> int:
            value = ffi.new("int64_t *")
            check(lib.aclrtGetDeviceInfo(getattr(device, "index", device) or 0, attribute, value))
            return int(value[0])

        return {
            "num_aicore": ask(lib.ACL_DEV_ATTR_AICORE_CORE_NUM),
            "num_vectorcore": ask(lib.ACL_DEV_ATTR_VECTOR_CORE_NUM),
        }


def _same_time(kernel: Callable[[], None], quantiles: Sequence[float], **_: Any) -> list[float]:
    """An interpreter's times say nothing of a card's, so the first configuration wins."""
    return [1.0 for _ in quantiles]


class Driver(DriverBase):
    utils = Utilities()

    @classmethod
    def is_active(cls) -> bool:
        """Triton allows one active driver, so this one gives way to any other."""
        has_tensors = "aclshim._tensor" in sys.modules or find_spec("torch_npu") is not None
        others = (entry.driver for entry in backends.values() if entry.driver is not cls)
        return has_tensors and not any(driver.is_active() for driver in others)

    def get_current_target(self) -> Any:
        require_dependencies()
        from aclshim._library import ffi, lib

        return GPUTarget("npu", ffi.string(lib.aclrtGetSocName()).decode(), 0)

    def get_current_device(self) -> int:
        if "torch_npu" in sys.modules:
            return int(sys.modules["torch"].npu.current_device())
        from aclshim._device import current_device

        return current_device()

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("npu", self.get_current_device())

    def get_benchmarker(self) -> Callable[..., list[float]]:
        return _same_time

    def get_current_stream(self, device: int) -> NoReturn:
        raise NotImplementedError(NO_COMPILER)

    def map_python_to_cpp_type(self, ty: str) -> NoReturn:
        raise NotImplementedError(NO_COMPILER)

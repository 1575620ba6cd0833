"""Compile Ascend C kernels and launch them on aclshim tensors.

kernels = aclshim.ascendc.compile("add.cpp")
kernels.add(x, y, z, x.size, blocks=8)
"""

from aclshim.ascendc._cache import CompileError
from aclshim.ascendc._module import Kernel, Module, compile
from aclshim.ascendc._tiling import matmul_tiling

__all__ = ["CompileError", "Kernel", "Module", "compile", "matmul_tiling"]

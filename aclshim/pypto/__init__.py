"""PyPTO, the tile language for Ascend NPUs, run eagerly on the host. See docs/pypto.md."""

# Each module's `__all__` says what it gives to the package.
# ruff: noqa: F403, F405

from typing import TYPE_CHECKING

from aclshim.pypto import distributed as distributed
from aclshim.pypto import error as error
from aclshim.pypto import experimental as experimental
from aclshim.pypto import frontend as frontend
from aclshim.pypto import operation as operation
from aclshim.pypto import pypto_impl as pypto_impl
from aclshim.pypto import runtime as runtime
from aclshim.pypto.binary import *
from aclshim.pypto.borders import *
from aclshim.pypto.casts import *
from aclshim.pypto.control import *
from aclshim.pypto.convolution import *
from aclshim.pypto.creation import *
from aclshim.pypto.dtypes import DataType as DataType
from aclshim.pypto.dtypes import bytes_of as bytes_of
from aclshim.pypto.elements import Element as Element
from aclshim.pypto.enums import *
from aclshim.pypto.frontend import jit as jit
from aclshim.pypto.indexed import *
from aclshim.pypto.logic import *
from aclshim.pypto.passes import *
from aclshim.pypto.product import *
from aclshim.pypto.rearrange import *
from aclshim.pypto.reductions import *
from aclshim.pypto.runtime import platform as platform
from aclshim.pypto.scalars import SymbolicScalar as SymbolicScalar
from aclshim.pypto.scalars import ceildiv as ceildiv
from aclshim.pypto.scalars import max as max
from aclshim.pypto.scalars import min as min
from aclshim.pypto.settings import *
from aclshim.pypto.tensors import StatusType as StatusType
from aclshim.pypto.tensors import Tensor as Tensor
from aclshim.pypto.tensors import from_torch as from_torch
from aclshim.pypto.tuning import *
from aclshim.pypto.unary import *
from aclshim.pypto.unavailable import *
from aclshim.pypto.verification import *
from aclshim.pypto.windows import *

tensor = Tensor
element = Element
greater = gt
symbolic_scalar = SymbolicScalar

DYNAMIC = StatusType.DYNAMIC
DYN = StatusType.DYN
STATIC = StatusType.STATIC

DT_INT4 = DataType.DT_INT4
DT_INT8 = DataType.DT_INT8
DT_INT16 = DataType.DT_INT16
DT_INT32 = DataType.DT_INT32
DT_INT64 = DataType.DT_INT64
DT_FP8 = DataType.DT_FP8
DT_FP16 = DataType.DT_FP16
DT_FP32 = DataType.DT_FP32
DT_BF16 = DataType.DT_BF16
DT_HF4 = DataType.DT_HF4
DT_HF8 = DataType.DT_HF8
DT_UINT8 = DataType.DT_UINT8
DT_UINT16 = DataType.DT_UINT16
DT_UINT32 = DataType.DT_UINT32
DT_UINT64 = DataType.DT_UINT64
DT_BOOL = DataType.DT_BOOL
DT_DOUBLE = DataType.DT_DOUBLE
DT_FP8E4M3 = DataType.DT_FP8E4M3
DT_FP8E5M2 = DataType.DT_FP8E5M2
DT_FP8E8M0 = DataType.DT_FP8E8M0

if not TYPE_CHECKING:  # Type checkers should still see a missing name as an error

    def __getattr__(name: str) -> object:
        raise AttributeError(f"pypto.{name} is not implemented in aclshim")

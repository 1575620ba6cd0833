"""libatb, through ctypes: its C bridge, and the C++ functions whose arguments are plain."""

import ctypes
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint32, c_uint64, c_void_p
from typing import Any

from aclshim.paths import TOOLKIT

MAX_RANK = 8
MAX_TENSORS = 256  # of each kind


class Dims(ctypes.Structure):
    _fields_ = (("dims", c_int64 * MAX_RANK), ("dimNum", c_uint64))

    def read(self) -> tuple[int, ...]:
        return tuple(self.dims[: self.dimNum])

    def write(self, shape: tuple[int, ...]) -> None:
        """Too high a rank is passed on, for the library to refuse."""
        kept = shape[:MAX_RANK]
        self.dims[: len(kept)] = kept
        self.dimNum = len(shape)


class CTensorDesc(ctypes.Structure):
    _fields_ = (("dtype", c_int32), ("format", c_int32), ("shape", Dims))


class CTensor(ctypes.Structure):
    _fields_ = (
        ("desc", CTensorDesc),
        ("deviceData", c_void_p),
        ("hostData", c_void_p),
        ("dataSize", c_uint64),
    )


Reshape = ctypes.CFUNCTYPE(c_int32, POINTER(Dims), POINTER(Dims))


class CInput(ctypes.Structure):
    _fields_ = (
        ("id", c_uint32),
        ("chunkNum", c_uint32),
        ("chunkIndex", c_uint32),
        ("reshape", Reshape),
    )


class CNode(ctypes.Structure):
    _fields_ = (
        ("operation", c_void_p),
        ("inputs", POINTER(CInput)),
        ("outputs", POINTER(c_uint32)),
        ("inputCount", c_uint32),
        ("outputCount", c_uint32),
    )


_HOME = TOOLKIT / "nnal/atb/latest/atb/cxx_abi_1/lib"
# It links libatb, so this one handle finds the symbols of both.
_library = ctypes.CDLL(str(_HOME / "libatb_train.so"))


def _function(symbol: str, *argtypes: Any) -> Any:
    function = _library[symbol]
    function.argtypes = argtypes
    return function


def create_function(c_name: str) -> Any:
    """atb::CreateOperation for a parameter struct such as "infer::LinearParam"."""
    mangled = "".join(f"{len(part)}{part}" for part in c_name.split("::"))
    symbol = f"_ZN3atb15CreateOperationINS_{mangled}EEEiRKT_PPNS_9OperationE"
    return _function(symbol, c_char_p, c_void_p)


_P = c_void_p
create_context = _function("_ZN3atb13CreateContextEPPNS_7ContextE", _P)
destroy_context = _function("_ZN3atb14DestroyContextEPNS_7ContextE", _P)
destroy_operation = _function("_ZN3atb16DestroyOperationEPNS_9OperationE", _P)
get_stream_id = _function("_ZN3atb18GetExecuteStreamIdEPNS_9OperationE", _P)
set_stream_id = _function("_ZN3atb18SetExecuteStreamIdEPNS_9OperationEj", _P, c_uint32)
create_graph = _function("aclshimAtbCreateGraph", c_char_p, _P, _P, c_uint32, _P)
describe = _function("aclshimAtbDescribe", _P, _P, _P)
infer_shape = _function("aclshimAtbInferShape", _P, _P, c_uint32, _P)
setup = _function("aclshimAtbSetup", _P, _P, c_uint32, c_uint32, _P, _P)
execute = _function("aclshimAtbExecute", _P, _P, c_uint32, c_uint32, _P, c_uint64, _P)
set_streams = _function("aclshimAtbSetStreams", _P, _P, c_uint32)

"""libatb, through cffi. src/atb/python_bridge.h has the declarations."""

from collections.abc import Sequence
from typing import Any

from aclshim._generated import atb_abi
from aclshim._library import CData
from aclshim.paths import TOOLKIT

ffi: Any = atb_abi.ffi
# It links libatb, so this one handle finds the symbols of both.
lib: Any = ffi.dlopen(str(TOOLKIT / "nnal/atb/latest/atb/cxx_abi_1/lib/libatb_train.so"))

_MAX_RANK = len(ffi.new("Dims *").dims)


def read_shape(dims: CData) -> tuple[int, ...]:
    return tuple(dims.dims[0 : dims.dimNum])


def c_shape(shape: Sequence[int]) -> dict[str, object]:
    """The fields of a Dims. Too high a rank is passed on, for the library to refuse."""
    return {"dims": tuple(shape[:_MAX_RANK]), "dimNum": len(shape)}


def check_count(what: str, tensors: Sequence[object]) -> None:
    if len(tensors) > (most := lib.ACLSHIM_ATB_MAX_TENSORS):
        raise ValueError(f"There are {len(tensors)} {what}, but the limit is {most}.")

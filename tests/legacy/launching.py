"""Launches a legacy operator through the C ABI, as torch-npu does."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F

from aclshim import ffi, lib
from ops.calling import DTYPE_CODES, allocate, message
from ops.placing import to_nz

UNWRITTEN = 0x55


def code_of(dtype):
    return DTYPE_CODES[str(dtype).removeprefix("torch.")]


def packed(value, storage):
    if storage == "FRACTAL_NZ":
        return to_nz(value.reshape(-1, 1) if value.dim() < 2 else value, "")
    if storage == "NC1HWC0":
        image = value if value.dim() == 4 else value.reshape(1, *(*value.shape, 1, 1, 1)[:3])
        padded = F.pad(image, (0, 0, 0, 0, 0, -image.shape[1] % 16))
        return padded.unflatten(1, (-1, 16)).movedim(2, -1).contiguous()
    return value.contiguous()


@dataclass
class Host:
    """An input in ordinary host memory."""

    value: torch.Tensor


class Device:
    """A tensor on the device, in the storage format that is named."""

    def __init__(self, value, storage="ND"):
        self.value, self.storage, self.stored = value, storage, packed(value, storage).clone()
        self.address = allocate(self.stored.nbytes)
        self.copy(self.address, ffi.cast("void *", self.stored.data_ptr()), 1)

    @classmethod
    def unwritten(cls, shape, dtype, storage="ND"):
        value = torch.empty(shape, dtype=dtype)
        value.untyped_storage().fill_(UNWRITTEN)
        return cls(value, storage)

    def copy(self, to, source, kind):
        if size := self.stored.nbytes:
            assert lib.aclrtMemcpy(to, size, source, size, kind) == 0, message()

    def read(self):
        stored = torch.empty_like(self.stored)
        self.copy(ffi.cast("void *", stored.data_ptr()), self.address, 2)
        if self.storage == "ND":
            return stored
        counts = torch.arange(self.value.numel()).view(self.value.shape) + 1
        if self.value.element_size() == 1:  # whose blocks are wider
            assert counts.numel() < 256
            counts = counts.byte()
        places = packed(counts, self.storage)
        order = places.flatten().argsort()[places.numel() - self.value.numel() :]
        return stored.flatten()[order].view(self.value.shape)

    def __del__(self):
        lib.aclrtFree(self.address)


def describe(operand):
    """A description, a buffer, and the host bytes that it points to."""
    if operand is None:
        return lib.aclCreateTensorDesc(-1, 0, [], -1), lib.aclCreateDataBuffer(ffi.NULL, 0), None
    value = operand.value
    desc = lib.aclCreateTensorDesc(code_of(value.dtype), value.dim(), list(value.shape), 0)
    if isinstance(operand, Host):
        own = value.contiguous().clone()
        lib.aclSetTensorPlaceMent(desc, 1)
        return desc, lib.aclCreateDataBuffer(ffi.cast("void *", own.data_ptr()), own.nbytes), own
    lib.aclSetTensorFormat(desc, getattr(lib, f"ACL_FORMAT_{operand.storage}"))
    lib.aclSetTensorShape(desc, operand.stored.dim(), list(operand.stored.shape))
    return desc, lib.aclCreateDataBuffer(operand.address, operand.stored.nbytes), None


def attribute_set(attributes):
    made = lib.aclopCreateAttr() if attributes else ffi.NULL
    for name, value in attributes.items():
        if isinstance(value, list | tuple):
            kind = "ListFloat" if any(isinstance(item, float) for item in value) else "ListInt"
            values = len(value), list(value)
        else:
            kind = {bool: "Bool", int: "Int", float: "Float", str: "String"}[type(value)]
            values = (value.encode() if kind == "String" else value,)
        assert getattr(lib, f"aclopSetAttr{kind}")(made, name.encode(), *values) == 0, message()
    return made


def launch(name, inputs, outputs, attributes=None, stream=ffi.NULL, call="aclopCompileAndExecute"):
    """Returns the status. All that the call was given is destroyed or overwritten at once."""
    described = [list(map(describe, operands)) for operands in (inputs, outputs)]
    attr = attribute_set(attributes or {})
    arguments = [name.encode()]
    for side in described:
        arguments += [len(side), [each[0] for each in side], [each[1] for each in side]]
    compiling = (0, 0, ffi.NULL) if "Compile" in call else ()
    status = getattr(lib, call)(*arguments, attr, *compiling, stream)
    for desc, buffer, host_bytes in (*described[0], *described[1]):
        lib.aclDestroyTensorDesc(desc)
        lib.aclDestroyDataBuffer(buffer)
        if host_bytes is not None:
            host_bytes.untyped_storage().fill_(UNWRITTEN)
    lib.aclopDestroyAttr(attr)
    return status

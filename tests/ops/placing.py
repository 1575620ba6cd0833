"""Puts a PyTorch tensor on the device in a given layout, and reads it back."""

import math

import torch
import torch.nn.functional as F

from aclshim import ffi, lib
from ops.calling import DTYPE_CODES, Descriptor, allocate

LABELS = {3: "NCL", 4: "NCHW", 5: "NCDHW"}
FILLER = 0x05


def torch_dtype(dtype):
    return torch.int8 if dtype == "int4" else getattr(torch, dtype)


def geometry(shape, layout):
    """Strides, offset and storage size."""
    order = range(len(shape)) if layout == "transposed" else reversed(range(len(shape)))
    strides = [0] * len(shape)
    size = 2 if layout == "gapped" else 1
    for axis in order:
        if not (layout == "broadcast" and axis == 0):
            strides[axis] = size
            size = size * shape[axis] + (layout == "gapped")
    offset = 6 if layout in ("gapped", "offset") else 0
    return strides, offset, 2 * math.ceil((offset + size + 1) / 2)


def to_nz(value, dtype):
    width = 64 if dtype == "int4" else 32 if value.element_size() == 1 else 16
    rows, columns = value.shape[-2:]
    padded = F.pad(value, (0, -columns % width, 0, -rows % 16))
    return padded.unflatten(-1, (-1, width)).movedim(-2, -3).unflatten(-2, (-1, 16)).contiguous()


def to_z_3d(weight):
    """From int8 [n, c, d, h, w] to [d * c1 * h * w, n1, 16, 32]."""
    padded = F.pad(weight, (0,) * 6 + (0, -weight.shape[1] % 32, 0, -len(weight) % 16))
    blocks = padded.unflatten(1, (-1, 32)).permute(3, 1, 4, 5, 0, 2)
    return blocks.flatten(0, 3).unflatten(1, (-1, 16)).contiguous()


class Placed:
    """Storage is filled with a pattern first, so that a write into a gap shows."""

    def __init__(self, shape, dtype, layout, label, value=None):
        self.dtype = dtype
        is_nz = label == "FRACTAL_NZ"
        is_z_3d = label == "FRACTAL_Z_3D"
        strides, offset, size = geometry(shape, "dense" if is_nz or is_z_3d else layout)
        self.descriptor = Descriptor(
            tuple(shape),
            DTYPE_CODES[dtype],
            strides,
            offset,
            lib.ACL_FRACTAL_Z_3D
            if is_z_3d
            else getattr(lib, f"ACL_FORMAT_{label or LABELS.get(len(shape), 'ND')}"),
            (size,),
        )
        element = torch_dtype(dtype)
        filler = 1 if dtype == "bool" else FILLER
        self.storage = torch.full([size * element.itemsize], filler, dtype=torch.uint8).view(
            element
        )
        if is_nz or is_z_3d:
            packed = to_nz(value.to(element), dtype) if is_nz else to_z_3d(value.to(element))
            self.storage, self.descriptor.storage = packed.flatten(), packed.shape
        elif value is not None:
            rows = slice(0, 1) if layout == "broadcast" and shape else ...
            self.window(self.storage)[rows] = value[rows].to(element)
        self.bytes = self.storage.view(torch.uint8)
        if dtype == "int4":
            self.bytes = (self.bytes[0::2] & 15) | (self.bytes[1::2] << 4)
        self.descriptor.address = allocate(len(self.bytes))
        self.copy(self.descriptor.address, self.bytes.data_ptr(), lib.ACL_MEMCPY_HOST_TO_DEVICE)

    def window(self, storage):
        described = self.descriptor
        return storage.as_strided(described.shape, described.strides, described.offset)

    def copy(self, to, source, kind):
        size = len(self.bytes)
        assert (
            lib.aclrtMemcpy(ffi.cast("void *", to), size, ffi.cast("void *", source), size, kind)
            == 0
        )

    def download(self):
        now = torch.empty_like(self.bytes)
        self.copy(now.data_ptr(), self.descriptor.address, lib.ACL_MEMCPY_DEVICE_TO_HOST)
        return now

    def is_unchanged(self):
        return torch.equal(self.download(), self.bytes)

    def read(self):
        """The view's elements, having checked that nothing else was written."""
        now = self.download()
        if self.dtype == "int4":
            now = torch.stack([now << 4, now], dim=1).flatten().view(torch.int8) >> 4
        now = now.view(self.storage.dtype)
        value = self.window(now).clone()
        self.window(now).copy_(self.window(self.storage))
        assert torch.equal(now.view(torch.uint8), self.storage.view(torch.uint8)), (
            "a gap was written"
        )
        return value

    def free(self):
        lib.aclrtFree(self.descriptor.address)

"""The blocked formats in NumPy, and descriptors over raw device memory."""

import numpy as np

import aclshim
from aclshim import ffi, lib

ND, NZ = 2, 29
DTYPES = {
    "int8": 2,
    "uint8": 4,
    "float16": 1,
    "bfloat16": 27,
    "int16": 6,
    "float32": 0,
    "int32": 3,
}


def bits_type(dtype):
    return np.dtype(f"u{2 if dtype == 'bfloat16' else np.dtype(dtype).itemsize}")


def random_bits(shape, dtype, seed=0):
    """Any bit pattern, so NaN payloads too, but never zero, which is what padding holds."""
    bits = bits_type(dtype)
    return np.random.default_rng(seed).integers(1, np.iinfo(bits).max, shape, bits, endpoint=True)


def pad(x, axis, unit):
    widths = [(0, 0)] * x.ndim
    widths[axis] = (0, -x.shape[axis] % unit)
    return np.pad(x, widths)


def to_nz(x, width=None):
    """[..., m, n] as [..., n1, m_padded, width]."""
    width = width or 32 // x.itemsize
    padded = pad(pad(x, -1, width), -2, 16)
    return np.ascontiguousarray(np.moveaxis(padded.reshape(*padded.shape[:-1], -1, width), -2, -3))


class Described:
    """An aclTensor over a copy of `storage` on the device."""

    def __init__(self, storage, dtype, shape=None, strides=None, offset=0, format=ND, stored=None):
        self.memory = aclshim.tensor(storage)
        shape = list(storage.shape if shape is None else shape)
        stored = list(shape if stored is None else stored)
        self.handle = ffi.gc(
            lib.aclCreateTensor(
                shape,
                len(shape),
                DTYPES.get(dtype, dtype),
                ffi.NULL if strides is None else list(strides),
                offset,
                format,
                stored,
                len(stored),
                ffi.cast("void *", self.memory.data_ptr),
            ),
            lib.aclDestroyTensor,
        )

    def read(self):
        return self.memory.numpy()


def get_shape(getter, handle):
    dims, count = ffi.new("int64_t **"), ffi.new("uint64_t *")
    assert getter(handle, dims, count) == 0
    shape = tuple(dims[0][0 : count[0]])
    lib.aclshimFreeArray(dims[0])
    return shape


def get_format(handle):
    value = ffi.new("aclFormat *")
    assert lib.aclGetFormat(handle, value) == 0
    return value[0]


def take(handle, dtype):
    """Reads a tensor that TransdataOp made, and releases it."""
    result = np.empty(get_shape(lib.aclGetViewShape, handle), bits_type(dtype))
    address = ffi.new("void **")
    assert lib.aclGetRawTensorAddr(handle, address) == 0
    host = ffi.cast("void *", result.ctypes.data)
    kind = lib.ACL_MEMCPY_DEVICE_TO_HOST
    assert lib.aclrtMemcpy(host, result.nbytes, address[0], result.nbytes, kind) == 0
    assert lib.aclrtFree(address[0]) == 0
    assert lib.aclDestroyTensor(handle) == 0
    return result


def message():
    text = lib.aclGetRecentErrMsg()
    return ffi.string(text).decode() if text else ""

"""Data in and out: NumPy, ml_dtypes, DLPack, and the raw C interfaces."""

import copy
import ctypes
import pickle
import sys

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import aclshim
from aclshim import ffi, lib
from aclshim._library import find_function

CODES = {
    np.float32: 0,
    np.float16: 1,
    np.int8: 2,
    np.int32: 3,
    np.uint8: 4,
    np.int16: 6,
    np.uint16: 7,
    np.uint32: 8,
    np.int64: 9,
    np.longlong: 9,
    np.uint64: 10,
    np.float64: 11,
    np.bool_: 12,
    np.complex64: 16,
    np.complex128: 17,
    ml_dtypes.bfloat16: 27,
    ml_dtypes.int4: 29,
    ml_dtypes.float8_e5m2: 35,
    ml_dtypes.float8_e4m3fn: 36,
    ml_dtypes.float8_e8m0fnu: 37,
    ml_dtypes.float6_e3m2fn: 38,
    ml_dtypes.float6_e2m3fn: 39,
    ml_dtypes.float4_e2m1fn: 40,
}


@pytest.mark.parametrize(("dtype", "code"), CODES.items())
def test_every_dtype_goes_there_and_back(dtype, code):
    array = (np.arange(24) % 7).astype(np.float32).astype(dtype).reshape(3, 8)
    x = aclshim.tensor(array)
    seen = ffi.new("aclDataType *")
    assert (lib.aclGetDataType(x.handle, seen), seen[0]) == (0, code)
    assert x.dtype == x.numpy().dtype == aclshim.empty((1,), code).dtype == array.dtype
    assert x.numpy().tobytes() == array.tobytes()
    assert x[1:, ::3].T.numpy().tobytes() == array[1:, ::3].T.tobytes()


def test_int4_is_packed_low_half_first():
    x = aclshim.tensor(np.array([1, -2, 7, -8], ml_dtypes.int4))
    assert x.view(np.uint8).tolist() == [0xE1, 0x87]
    assert x.nbytes == 2
    with pytest.raises(ValueError, match="whole byte"):
        x[1:]
    with pytest.raises(ValueError, match="whole byte"):
        x[:1] = 0


@pytest.mark.parametrize(
    "source",
    [
        np.arange(12.0).reshape(3, 4).T,
        np.arange(12)[::-3],
        np.arange(6, dtype=">i4"),
        np.broadcast_to(np.float16(2), (2, 3)),
        np.zeros((2, 0, 3), np.float32),
        np.frombuffer(bytes(range(9)), np.int32, 2, 1),
        np.float16(1.5),
        [[1, 2], [3, 4]],
        True,
    ],
)
def test_any_host_layout_uploads_contiguous(source):
    x = aclshim.tensor(source)
    assert (x.shape, x.offset, x.is_contiguous) == (np.shape(source), 0, True)
    assert x.dtype == np.asarray(source).dtype.newbyteorder("=")
    assert_array_equal(x.numpy(), source)


def test_both_directions_copy():
    source = np.ones(3)
    x = aclshim.tensor(source)
    source[0] = x.numpy()[1] = 5
    assert x.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: aclshim.tensor(["text"]), TypeError, "no aclDataType"),
        (lambda: aclshim.tensor(None), TypeError, "no aclDataType"),
        (lambda: aclshim.empty(1, ml_dtypes.float8_e4m3fnuz), TypeError, "no aclDataType"),
        (lambda: aclshim.empty((1,), lib.ACL_HIFLOAT8), TypeError, "ACL_HIFLOAT8"),
        (lambda: aclshim.empty(1, None), TypeError, "not a dtype"),
        (lambda: aclshim.empty((2, -1)), ValueError, "negative"),
        (lambda: aclshim.empty((2.0,)), TypeError, "integer"),
        (lambda: aclshim.empty((2**40, 2**40)), ValueError, "too large"),
        (lambda: aclshim.empty(2**50), aclshim.AclError, "207001"),
        (lambda: aclshim.Tensor(np.ones(2)), TypeError, "aclshim.tensor"),
        (lambda: bool(aclshim.zeros(2)), ValueError, "not one number"),
        (lambda: np.asarray(aclshim.zeros(2), copy=False), ValueError, "copy"),
        (lambda: np.from_dlpack(aclshim.zeros(2), copy=False), BufferError, "copy"),
    ],
)
def test_bad_input(make, error, words):
    with pytest.raises(error, match=words):
        make()


def test_numpy_reads_a_tensor():
    array = np.arange(6, dtype=np.float16).reshape(2, 3)
    view = aclshim.tensor(array).T
    assert_array_equal(np.asarray(view), array.T, strict=True)
    assert_array_equal(np.from_dlpack(view), array.T, strict=True)
    assert_array_equal(np.array(view, np.int8), array.T.astype(np.int8), strict=True)
    assert (float(view[2, 1]), int(view[1, 0]), bool(view[0, 0]), len(view)) == (5.0, 1, False, 3)


@pytest.mark.parametrize("name", ["float32", "bool", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_pytorch_both_ways(name):
    import torch

    source = torch.arange(12.0).reshape(3, 4).to(getattr(torch, name))[1:].T
    x = aclshim.tensor(source)
    assert x.dtype.name == name
    assert_array_equal(x.numpy().astype(np.float32), source.float().numpy())
    for back in (torch.from_dlpack(x), torch.from_dlpack(x.__dlpack__())):
        assert back.dtype == source.dtype
        assert torch.equal(back.float(), source.float())


def test_repr_and_pickle():
    view = aclshim.tensor(np.arange(8, dtype=np.float16).reshape(2, 4))[1:, ::2]
    assert repr(view) == "Tensor(shape=(1, 2), strides=(4, 2), offset=4, dtype=float16, format=ND)"
    for twin in (pickle.loads(pickle.dumps(view)), copy.deepcopy(view)):
        assert twin.tolist() == [[4, 6]]
        assert twin.data_ptr != view.data_ptr


def test_properties_follow_the_handle():
    x = aclshim.tensor(np.arange(8, dtype=np.int32))
    assert lib.aclInitTensor(x.handle, [2, 2], 2, 8, [1, 4], 1, 0, [2, 4], 2, ffi.NULL) == 0
    assert (x.shape, x.strides, x.offset, x.storage_shape) == ((2, 2), (1, 4), 1, (2, 4))
    assert (x.dtype, x.format, x.tolist()) == (np.uint32, aclshim.Format.NCHW, [[1, 5], [2, 6]])


def test_an_error_has_the_latest_sentence_alone():
    lib.aclrtFree(ffi.NULL)
    with pytest.raises(aclshim.AclError) as caught:
        aclshim.set_device(99)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.code == 107001
    assert error.message.startswith("aclrtSetDevice: ")
    assert "99" in error.message
    assert "aclrtFree" not in str(error)


def test_ctypes_has_types_and_shares_the_state():
    library = aclshim.cdll()
    x = aclshim.tensor(np.float32([1, 2, 3]))
    host = (ctypes.c_float * 3)()
    assert library.aclrtMemcpy(host, 12, x.data_ptr, 12, lib.ACL_MEMCPY_DEVICE_TO_HOST) == 0
    assert list(host) == [1, 2, 3]

    shape = (ctypes.c_int64 * 2)(2, 4)
    handle = library.aclCreateTensor(shape, 2, 1, None, -(2**40), 2, shape, 2, None)
    offset = ctypes.c_int64()
    assert library.aclGetViewOffset(handle, ctypes.byref(offset)) == 0
    assert offset.value == -(2**40)
    assert library.aclDestroyTensor(handle) == 0
    assert library.aclFloat16ToFloat(library.aclFloatToFloat16(1.5)) == 1.5
    assert library.aclrtGetSocName().startswith(b"Ascend910B")
    assert library._name == aclshim.library_path()


def test_ctypes_types_every_function():
    library = aclshim.cdll()
    exported = [name for name in dir(lib) if callable(find_function(name))]
    assert len(exported) > 2000
    for name in exported:
        declared = ffi.typeof(getattr(lib, name)).args
        sizes = [ctypes.sizeof(kind) for kind in getattr(library, name).argtypes]
        assert sizes == [ffi.sizeof(kind) for kind in declared], name


def test_imports_wait_until_they_are_needed(toolkit):
    program = """if True:
        import sys, aclshim
        assert not {"numpy", "_cffi_backend"} & set(sys.modules)
        aclshim.tensor([1.0]).numpy()
        assert not {"ml_dtypes", "cffi", "aclshim.ops._catalogue"} & set(sys.modules)
        print(aclshim.zeros(1, "bfloat16").numpy().dtype)
    """
    assert toolkit.run(sys.executable, "-c", program).stdout == "bfloat16\n"


def test_the_library_can_be_inspected_though_it_withholds_names():
    assert any(find_function(name) is None for name in dir(lib))
    assert lib.aclrtMalloc is vars(lib)["aclrtMalloc"]

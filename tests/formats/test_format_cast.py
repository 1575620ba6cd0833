"""aclnnNpuFormatCast, aclnnTransMatmulWeight, and the functions that size their outputs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aclshim import AclError, ffi, lib, ops
from formats.blocking import (
    DTYPES,
    ND,
    NZ,
    Described,
    get_format,
    get_shape,
    message,
    pad,
    random_bits,
    to_nz,
)

PLAIN = {"nchw": 0, "nhwc": 1, "hwcn": 16, "ndhwc": 27, "ncdhw": 30, "dhwcn": 31}
NC1HWC0, FRACTAL_Z, NDC1HWC0, FRACTAL_Z_3D, NCL = 3, 4, 32, 33, 47
CASTABLE = st.sampled_from([dtype for dtype in DTYPES if dtype != "int16"])


def nz_storage(x, width=None):
    packed = to_nz(x, width)
    return packed.reshape(*packed.shape[:-2], -1, 16, packed.shape[-1])


def channels_blocked(x, axes, blocked):
    width = 32 // x.itemsize
    if "d" not in axes:
        x, axes = x[None], f"d{axes}"
    x = pad(np.einsum(f"{axes}->ndhwc", x), -1, width)
    x = x.reshape(*x.shape[:-1], -1, width)
    if blocked in (FRACTAL_Z, FRACTAL_Z_3D):
        x = np.einsum("ndhwCc->dChwnc", pad(x, 0, 16))
        return x.reshape(-1, x.shape[-2] // 16, 16, width)
    x = np.einsum("ndhwCc->ndChwc", x)
    return x[:, 0] if blocked == NC1HWC0 else x


def calculate(handle, format, additional=-1):
    shape, rank, actual = ffi.new("int64_t **"), ffi.new("uint64_t *"), ffi.new("int *")
    status = lib.aclnnNpuFormatCastCalculateSizeAndFormat(
        handle, format, additional, shape, rank, actual
    )
    if status:
        assert message()
        assert not shape[0]
        return status
    assert actual[0] == format
    result = tuple(shape[0][0 : rank[0]])
    lib.aclshimFreeArray(shape[0])
    return result


def check_round_trip(values, dtype, plain, blocked, expected, additional=-1):
    source = Described(values, dtype, format=plain)
    assert calculate(source.handle, blocked, additional) == expected.shape
    junk = np.full_like(expected, 77)
    packed = Described(junk, dtype, values.shape, format=blocked, stored=expected.shape)
    ops.npu_format_cast(source.handle, packed.handle)
    np.testing.assert_array_equal(packed.read(), expected)
    assert get_format(packed.handle) == (-1 if plain == PLAIN["dhwcn"] else plain)  # no aclFormat
    assert get_shape(lib.aclGetStorageShape, packed.handle) == expected.shape

    assert calculate(packed.handle, ND if blocked == NZ else plain) == values.shape
    back = Described(np.zeros_like(values), dtype, format=plain)
    ops.npu_format_cast(packed.handle, back.handle)
    np.testing.assert_array_equal(back.read(), values)


@pytest.mark.parametrize(
    ("axes", "blocked"),
    [
        ("nchw", NC1HWC0),
        ("nhwc", NC1HWC0),
        ("ncdhw", NDC1HWC0),
        ("ndhwc", NDC1HWC0),
        ("nchw", FRACTAL_Z),
        ("hwcn", FRACTAL_Z),
        ("ncdhw", FRACTAL_Z_3D),
        ("dhwcn", FRACTAL_Z_3D),
    ],
)
@settings(max_examples=20)
@given(dtype=CASTABLE, data=st.data())
def test_images_and_filters(axes, blocked, dtype, data):
    largest = {"n": 20, "c": 70, "d": 3, "h": 4, "w": 4}
    values = random_bits([data.draw(st.integers(1, largest[axis])) for axis in axes], dtype)
    check_round_trip(values, dtype, PLAIN[axes], blocked, channels_blocked(values, axes, blocked))


@pytest.mark.parametrize(("plain", "rank"), [(ND, 2), (ND, 6), (NCL, 3), (0, 4), (30, 5)])
@settings(max_examples=15)
@given(dtype=CASTABLE, rows=st.integers(1, 40), columns=st.integers(1, 70))
def test_matrices(plain, rank, dtype, rows, columns):
    values = random_bits((*(2, 1, 3, 2)[: rank - 2], rows, columns), dtype)
    check_round_trip(values, dtype, plain, NZ, nz_storage(values))


def test_the_width_comes_from_additional_dtype():
    values = random_bits((18, 20), "float32")
    check_round_trip(values, "float32", ND, NZ, nz_storage(values, 16), DTYPES["float16"])


def test_the_target_takes_the_view_of_the_source():
    values = random_bits((18, 20), "float16")
    packed = Described(np.zeros((2, 2, 16, 16), np.uint16), "float16", format=NZ)
    source = Described(values, "float16")
    ops.npu_format_cast(source.handle, packed.handle)
    assert get_shape(lib.aclGetViewShape, packed.handle) == (18, 20)
    np.testing.assert_array_equal(packed.read(), nz_storage(values))


@pytest.mark.parametrize(("label", "rank"), [(ND, 2), (NCL, 3), (0, 4), (30, 5)])
def test_a_cast_to_the_same_label_copies_as_torch_npu_expects(label, rank):
    values = random_bits((2, 1, 2, 3, 5)[-rank:], "float16")
    source, target = (Described(v, "float16", format=label) for v in (values, values * 0))
    assert calculate(source.handle, ND) == values.shape
    ops.npu_format_cast(source.handle, target.handle)
    np.testing.assert_array_equal(target.read(), values)


def described(shape=(4, 8), dtype="float16", **options):
    return Described(np.zeros(4096, np.uint16), dtype, shape, **options)


@pytest.mark.parametrize(
    ("source", "format", "additional", "status"),
    [
        ({}, NC1HWC0, -1, 361001),
        ({"shape": (1, 2, 3, 4), "format": 1}, NZ, -1, 361001),
        ({"shape": (1, 2, 3, 4), "format": 0}, NZ, 2, 361001),
        ({"format": NZ}, NCL, -1, 361001),
        ({"shape": (0, 8)}, NZ, -1, 361001),
        ({"dtype": 9}, NZ, -1, 161002),
        ({}, NZ, 99, 161002),
        ({"shape": (8,)}, NZ, -1, 161002),
        ({"shape": (-1, 8)}, NZ, -1, 161002),
        ({"shape": (4, 8), "format": 0}, NC1HWC0, -1, 161002),
    ],
)
def test_sizing_refusals(source, format, additional, status):
    tensor = described(**source)
    assert calculate(tensor.handle, format, additional) == status


def test_null_arguments():
    assert calculate(ffi.NULL, NZ) == 161002
    tensor = described()
    with pytest.raises(AclError) as refusal:
        ops.npu_format_cast(None, tensor.handle)
    assert refusal.value.code == 561103


@pytest.mark.parametrize(
    ("source", "target", "words"),
    [
        ({}, {"format": NC1HWC0}, "from ND to NC1HWC0"),
        ({}, {"format": NZ, "stored": (2, 1, 16, 16)}, r"is \[1, 1, 16, 16\]"),
        ({"strides": (1, 4)}, {"format": NZ, "stored": (1, 1, 16, 16)}, "contiguous"),
        ({}, {"format": NZ, "stored": (1, 1, 16, 16), "dtype": "bfloat16"}, "bfloat16"),
    ],
)
def test_cast_refusals(source, target, words):
    source, target = described(**source), described(**target)
    format = get_format(target.handle)
    with pytest.raises(AclError, match=words) as refusal:
        ops.npu_format_cast(source.handle, target.handle)
    assert refusal.value.code == 161002
    assert get_format(target.handle) == format


def weight_size(shape, dtype=None):
    array = ffi.gc(lib.aclCreateIntArray(list(shape), len(shape)), lib.aclDestroyIntArray)
    count = ffi.new("uint64_t *")
    if dtype is None:
        return lib.aclnnCalculateMatmulWeightSize(array, count) or count[0]
    return lib.aclnnCalculateMatmulWeightSizeV2(array, DTYPES[dtype], count) or count[0]


@pytest.mark.parametrize(
    ("shape", "dtype", "expected"),
    [
        ((510, 510), None, 262144),
        ((3, 1, 17), None, 3 * 16 * 32),
        ((510, 270), "int8", 147456),
        ((510, 270), "bfloat16", 512 * 272),
        ((16, 16), "float32", 16 * 32),
        ((16,), None, 161002),
        ((1,) * 7, "int8", 161002),
        ((16, 0), "float16", 161002),
        ((16, -1), None, 161002),
        ((2**62, 2**62), None, 161002),
    ],
)
def test_weight_sizes(shape, dtype, expected):
    assert weight_size(shape, dtype) == expected


def test_weight_size_of_null():
    assert lib.aclnnCalculateMatmulWeightSize(ffi.NULL, ffi.new("uint64_t *")) == 161001


@pytest.mark.parametrize("dtype", ["float16", "int8", "float32"])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_weight_is_packed_in_place(dtype, transposed):
    values = random_bits((2, 21, 37), dtype)
    expected = nz_storage(values, 32 if dtype == "int8" else 16)
    stored = values.swapaxes(1, 2) if transposed else values
    storage = np.resize(stored.ravel(), expected.size)
    strides = (21 * 37, 1, 21) if transposed else (21 * 37, 37, 1)
    weight = Described(storage, dtype, values.shape, strides, stored=(storage.size,))

    ops.trans_matmul_weight(weight.handle)
    np.testing.assert_array_equal(weight.read(), expected.ravel())
    assert get_shape(lib.aclGetStorageShape, weight.handle) == expected.shape
    assert get_shape(lib.aclGetViewStrides, weight.handle) == strides
    assert get_format(weight.handle) == ND
    with pytest.raises(AclError) as refusal:
        ops.trans_matmul_weight(weight.handle)
    assert refusal.value.code == 161002

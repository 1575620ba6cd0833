"""The C exports of <aclshim/transdata.h>."""

import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aclshim
from aclshim import ffi, lib
from formats.blocking import (
    DTYPES,
    ND,
    NZ,
    Described,
    get_format,
    message,
    random_bits,
    take,
    to_nz,
)

PARAM, DIM, SIZE, INI_MATCH, DIM_NUM = 1, 8, 9, 13, 16


def transdata(handle, dtype, shape=None):
    out = ffi.new("aclTensor **")
    shape_arguments = (ffi.NULL, 0) if shape is None else (list(shape), len(shape))
    code = DTYPES.get(dtype, dtype)
    return lib.TransdataOp(ffi.NULL, ffi.NULL, handle, code, out, *shape_arguments), out[0]


def convert(tensor, dtype, shape, expected_format):
    status, out = transdata(tensor.handle, dtype, shape)
    assert status == 0, message()
    assert get_format(out) == expected_format
    return take(out, dtype)


@st.composite
def placements(draw, rank):
    """An order of the axes in memory, a step along each, and an offset."""
    steps = draw(st.lists(st.sampled_from([1, 1, 2, 3]), min_size=rank, max_size=rank))
    order = draw(st.just(list(range(rank))) | st.permutations(range(rank)))
    return order, steps, draw(st.integers(0, 9))


def place(values, dtype, placement, format):
    order, steps, offset = placement
    strides, size = [0] * values.ndim, 1
    for axis in reversed(order):
        strides[axis] = size * steps[axis]
        size = strides[axis] * values.shape[axis]
    storage = random_bits(offset + size, dtype, seed=1)
    in_bytes = [stride * storage.itemsize for stride in strides]
    np.lib.stride_tricks.as_strided(storage[offset:], values.shape, in_bytes)[...] = values
    return Described(storage, dtype, values.shape, strides, offset, format)


matrices = st.tuples(
    st.lists(st.integers(1, 3), max_size=1), st.integers(1, 70), st.integers(1, 99)
)


@settings(max_examples=150)
@given(st.sampled_from(list(DTYPES)), matrices, st.data())
def test_round_trip_of_any_view_is_bit_exact(dtype, sizes, data):
    shape = (*sizes[0], *sizes[1:])
    values = random_bits(shape, dtype)
    expected = to_nz(values.reshape(-1, *shape[-2:]))

    plain = place(values, dtype, data.draw(placements(len(shape))), ND)
    np.testing.assert_array_equal(convert(plain, dtype, None, NZ), expected, strict=True)
    blocked = place(expected, dtype, data.draw(placements(4)), NZ)
    np.testing.assert_array_equal(convert(blocked, dtype, shape, ND), values, strict=True)


def test_the_worked_example():
    values = np.arange(1, 37, dtype=np.uint16).reshape(2, 18)
    packed = convert(Described(values, "float16"), "float16", (1, 2, 16, 16), NZ).ravel()
    assert list(packed[:32]) == [*range(1, 17), *range(19, 35)]
    assert list(packed[[256, 257, 272, 273]]) == [17, 18, 35, 36]
    assert np.count_nonzero(packed) == 36


def test_a_broadcast_input():
    row = random_bits(40, "int8")
    packed = convert(Described(row, "int8", (5, 40), (0, 1)), "int8", None, NZ)
    np.testing.assert_array_equal(packed[0], to_nz(np.tile(row, (5, 1))))


def test_four_byte_elements_may_be_cut_16_wide():
    values = random_bits((5, 20), "float32")
    packed = convert(Described(values, "float32"), "float32", (1, 2, 16, 16), NZ)
    np.testing.assert_array_equal(packed[0], to_nz(values, 16))
    back = convert(Described(packed, "float32", format=NZ), "float32", (5, 20), ND)
    np.testing.assert_array_equal(back, values)


LARGE = """
import numpy as np, aclshim
from formats.blocking import random_bits, to_nz
for shape, dtype in [((2304, 2048), "int16"), ((2101, 2051), "int16"), ((3, 1031, 3001), "int8")]:
    values = random_bits(shape, dtype)
    packed = aclshim.to_nz(aclshim.tensor(values))
    assert np.array_equal(packed.numpy().ravel(), to_nz(values).ravel())
    assert np.array_equal(aclshim.to_nd(packed, shape).numpy(), values)
"""


@pytest.mark.unsanitized
@pytest.mark.parametrize("env", [{}, {"ACLSHIM_ISA": "baseline", "ACLSHIM_THREADS": "3"}])
def test_outputs_large_enough_to_bypass_the_cache(toolkit, pytestconfig, env):
    toolkit.run(sys.executable, "-c", LARGE, env=env, cwd=pytestconfig.rootpath / "tests")


def test_into_a_strided_tensor_leaves_the_gaps():
    values = random_bits((20, 40), "float16")
    packed = Described(to_nz(values)[None], "float16", format=NZ)
    target = Described(np.zeros((20, 45), np.uint16), "float16", (20, 40), (45, 1), 3)
    assert lib.aclshimTransdata(packed.handle, target.handle, aclshim.current_stream().handle) == 0
    np.testing.assert_array_equal(target.read(), np.pad(values, [(0, 0), (3, 2)]))


@pytest.mark.parametrize(
    ("described", "dtype", "shape", "status", "words"),
    [
        ({"shape": (32,)}, "float16", None, DIM, "rank 1"),
        ({"shape": (1, 2, 4, 4)}, "float16", None, DIM, "rank 4"),
        ({"shape": (4, 0)}, "float16", None, SIZE, "positive"),
        ({"shape": (-4, 8)}, "float16", None, SIZE, "positive"),
        ({"shape": (2**40, 2**40)}, "float16", None, SIZE, "256 GiB"),
        ({"shape": (4, 8), "strides": (2**62, 1)}, "float16", None, PARAM, "strides"),
        ({"shape": (4, 8)}, "int8", None, INI_MATCH, "tensorType is int8"),
        ({"shape": (4, 8), "dtype": 9}, 9, None, INI_MATCH, "1, 2 or 4 bytes"),
        ({"shape": (4, 8), "dtype": 99}, 99, None, INI_MATCH, "1, 2 or 4 bytes"),
        ({"shape": (4, 8), "format": 3}, "float16", None, INI_MATCH, "format 3"),
        ({"shape": (4, 20)}, "float16", (1, 1, 4, 16), DIM, "[1, 2, 16, 16]"),
        ({"shape": (1, 1, 16, 16), "format": NZ}, "float16", None, PARAM, "crop"),
        ({"shape": (1, 1, 16, 16), "format": NZ}, "float16", (17, 16), PARAM, "[1, 1, 32, 16]"),
        ({"shape": (1, 1, 16, 16), "format": NZ}, "float16", (2, 4, 4), PARAM, "[2, 1, 16, 16]"),
        ({"shape": (16, 16), "format": NZ}, "float16", (16, 16), DIM, "rank 2"),
    ],
)
def test_refusals_leave_the_output_alone(described, dtype, shape, status, words):
    tensor = Described(np.ones(256, np.uint16), **{"dtype": "float16", **described})
    assert transdata(tensor.handle, dtype, shape) == (status, ffi.NULL)
    assert words in message()


def test_null_arguments():
    tensor = Described(np.ones((4, 4), np.uint16), "float16")
    assert transdata(ffi.NULL, "float16") == (PARAM, ffi.NULL)
    assert lib.TransdataOp(ffi.NULL, ffi.NULL, tensor.handle, 1, ffi.NULL, ffi.NULL, 0) == PARAM
    assert "outTensor is null" in message()


@pytest.mark.parametrize(
    ("dtype", "shape", "expected"),
    [
        ("float16", (8, 100, 30), ((8, 100, 30), (8, 2, 112, 16))),
        ("int8", (1, 33), ((1, 33), (1, 2, 16, 32))),
        ("float32", (16, 9), ((16, 9), (1, 2, 16, 8))),
        ("float16", (3, 2, 32, 16), ((3, 32, 32), (3, 2, 32, 16))),
        ("float16", (5,), DIM_NUM),
        ("float16", (1, 1, 1, 1, 1), DIM_NUM),
        ("float16", (4, -1), SIZE),
        ("float16", (2**62, 2**62), SIZE),
    ],
)
def test_get_shape(dtype, shape, expected):
    nd, rank, nz = ffi.new("int64_t[3]"), ffi.new("uint64_t *"), ffi.new("int64_t[4]")
    status = lib.aclshimGetShape(DTYPES[dtype], shape, len(shape), nd, rank, nz)
    assert (status or (tuple(nd[0 : rank[0]]), tuple(nz))) == expected
    assert status == 0 or (message() and not any(nz))

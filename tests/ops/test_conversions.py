"""Casts, bit for bit against NumPy and ml_dtypes."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import aclshim
from aclshim import ops

HALVES = [np.float16, ml_dtypes.bfloat16]
INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]


def cast(values, dtype, step=1):
    """A step of 1 converts in vectors, and leaves a tail for the scalar code."""
    out = aclshim.empty((len(values) * step,), dtype)[::step]
    ops.cast(aclshim.tensor(values), dtype, out)
    return out.numpy()


def assert_same_bits(got, expected):
    numbers = ~np.isnan(expected)
    assert np.array_equal(np.isnan(got), ~numbers)
    assert got[numbers].tobytes() == expected[numbers].tobytes()


@pytest.mark.parametrize("half", HALVES)
def test_every_half_widens_exactly(half):
    every = np.arange(65536, dtype=np.uint16).view(half)
    with np.errstate(invalid="ignore"):
        for wide in (np.float32, np.float64):
            assert_same_bits(cast(every, wide), every.astype(wide))


@pytest.mark.parametrize("half", HALVES)
@pytest.mark.parametrize("wide", [np.float32, np.float64])
def test_narrowing_rounds_to_even_at_every_tie(half, wide):
    with np.errstate(all="ignore"):
        every = np.arange(65536, dtype=np.uint16).view(half).astype(np.float64)
        ties = np.append((every[:-1] + every[1:]) / 2, [65520, 3.4e38]).astype(np.float32)
        near = [ties, np.nextafter(ties, np.float32(0)), np.nextafter(ties, np.float32(np.inf))]
        values = np.concatenate(near)
        assert_same_bits(cast(values.astype(wide), half), values.astype(half))


@pytest.mark.parametrize("source", INTEGERS)
def test_integers_wrap_and_round(source):
    limits = np.iinfo(source)
    values = np.array([limits.min, limits.max, limits.max // 3, 0, 1, 100], source)
    for target, step in itertools.product([*INTEGERS, np.bool_, np.float32, np.float64], (1, 2)):
        assert np.array_equal(cast(values, target, step), values.astype(target)), target


def test_floats_out_of_range_saturate_to_int64():
    values = np.array([np.nan, np.inf, -np.inf, 1e30, -2.9, 2.9], np.float32)
    highest, lowest = 2**63 - 1, -(2**63)
    assert cast(values, np.int64).tolist() == [0, highest, lowest, highest, -2, 2]


@pytest.mark.parametrize("source", [np.float32, np.float64])
def test_floats_out_of_range_saturate_to_int32(source):
    """As a 910B's Cast instruction does."""
    values = np.array([np.nan, np.inf, -np.inf, 3e9, -2.9, 2.9], source)
    highest, lowest = 2**31 - 1, -(2**31)
    assert cast(values, np.int32).tolist() == [0, highest, lowest, highest, -2, 2]


def test_a_copy_keeps_the_payload_of_nan():
    bits = np.array([[0x7F800001, 0xFFC12345], [1, 0x80000000]], np.uint32)
    out = aclshim.empty((2, 2), np.float32)
    ops.inplace_copy(out, aclshim.tensor(bits.view(np.float32)).T)
    assert np.array_equal(out.numpy().view(np.uint32), bits.T)

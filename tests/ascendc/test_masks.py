"""Each instruction's own rule for the mask, and what it leaves in the mask for the next."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ascendc.rig import Snippets

K = Snippets()
COUNTING = "SetMaskCount(); SetVectorMask<float, MaskMode::COUNTER>"
BITS = "b.ReinterpretCast<uint8_t>()"


@pytest.fixture(autouse=True)
def nothing_is_reported(findings):
    yield
    assert findings() == []


def then_fill(code):
    return K.add(f"{code}; Duplicate<float, false>(d, 1, MASK_PLACEHOLDER, 2, 1, 8)")


@pytest.mark.parametrize(
    ("kernel", "lanes"),
    [
        (then_fill("SetVectorMask<float>(5); Brcb(b, a, 1, {1, 8})"), 128),
        (then_fill(f"SetVectorMask<float>(5); Compare({BITS}, a, a, CMPMODE::EQ, 64)"), 10),
        (then_fill(f"{COUNTING}(5); Compares({BITS}, a, 0, CMPMODE::EQ, 64, 1, {{}})"), 5),
        (then_fill("Gather(b, a, a.ReinterpretCast<uint32_t>(), 0, 70)"), 12),
        (then_fill("SetVectorMask<float>(5); CreateVecIndex(b, 0, 8)"), 10),
        (then_fill("CreateVecIndex(b, 0, 64)"), 16),
        (then_fill("CreateVecIndex(b, 0, 70)"), 12),
        (then_fill("Arange(b, 0, 1, 70)"), 16),
        (then_fill("ReduceMax(b, a, b[64], 9)"), 18),
        (then_fill(f"{COUNTING}(5); ReduceSum(b, a, b, 0)"), 5),
        (then_fill(f"{COUNTING}(5); ReduceSum(b, a, b, 9)"), 128),
        (then_fill(f"{COUNTING}(5); TPipe another"), 128),
        (K.add("SetVectorMask<float>(5); Adds<float, false>(d, a, 1, 200)"), 5),
        (K.add("SetVectorMask<float>(5); Exp<float, false>(d, a, 200)"), 200),
        (K.add(f"{COUNTING}(70); Adds<float, false>(d, a, 1, 1)"), 70),
        (K.add("SetMaskCount(); uint64_t n[] = {130, 0}; Adds(d, a, 1, n, 1, {})"), 130),
        (
            K.add(
                "uint64_t kept; SetMaskCount(); GatherMask(b, a, 2, true, 16, {1, 1, 8, 0}, kept);"
                "Duplicate(d, 1, 10, 3, 1, 8)"
            ),
            30,
        ),
        (
            K.add(
                "SetVectorMask<float>(5); Select<float, uint8_t, false>("
                f"d, {BITS}, a, 1, SELMODE::VSEL_TENSOR_SCALAR_MODE, 20, 1, {{}})"
            ),
            20,
        ),
    ],
)
def test_lanes_that_are_written(kernel, lanes):
    assert kernel().sum() == lanes


COUNTED_ROWS = K.add(f"{COUNTING}(76); Copy<int32_t, false>(d, a, 0, 3, {{1, 3, 10, 1}})", "int32")
COUNTED_COMPARE = K.add(
    f"{COUNTING}(3); Compares(d, a, 0, CMPMODE::EQ, MASK_PLACEHOLDER, 2, {{}})", "uint8", "float32"
)
WIDE_LOGIC = K.add("And(d, a, b, 10); Or(d[8], a, b, 4)", "int32")
STRIDED_MAX = K.add("ReduceMax(d, a, b, 8, 3, 2, true)")


def test_in_counter_mode_copy_counts_each_repeat():
    expected = np.zeros((4, 80))
    expected[:3, :76] = np.arange(240).reshape(10, 24)[:, :8].ravel()[:76] + np.c_[0:24:8]
    assert_array_equal(COUNTED_ROWS(a=range(512))[:320], expected.ravel())


def test_in_counter_mode_compare_takes_its_repeats():
    assert list(COUNTED_COMPARE()[:17]) == [255] * 16 + [0]


def test_logic_on_32_bits_counts_halves():
    result = WIDE_LOGIC(a=[0x50005] * 8, b=[0x30006] * 8)
    assert list(result[:11]) == [0x10004] * 5 + [0] * 3 + [0x70007] * 2 + [0]


def test_an_index_counts_the_gaps_between_repeats():
    assert STRIDED_MAX(a=np.eye(64)[35]).view("uint32")[1] == 35

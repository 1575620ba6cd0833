"""Saturation mode and the overflow status."""

import math

import numpy as np
import pytest
from ml_dtypes import bfloat16, finfo

import aclshim
from aclshim import ascendc, atb, ops
from aclshim._library import ffi, lib

SATURATION, INF_NAN = 0, 1


def halves(*values):
    return aclshim.tensor(np.float16(values))


def overflow():
    return (halves(6e4) + halves(6e4)).item()


def status(stream):
    words = aclshim.tensor(np.full(16, 7, np.int32))
    assert lib.aclrtGetOverflowStatus(ffi.cast("void *", words.data_ptr), 64, stream.handle) == 0
    flag, *rest = words.numpy()
    assert not any(rest)
    return flag


@pytest.fixture
def stream():
    """A current stream that saturates, since it keeps the mode that it was created in."""
    assert lib.aclrtSetDeviceSatMode(SATURATION) == 0
    made = aclshim.Stream()
    assert lib.aclrtSetDeviceSatMode(INF_NAN) == 0
    with made:
        yield made
        assert lib.aclrtResetOverflowStatus(made.handle) == 0
        made.synchronize()


@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
def test_infinities_become_the_largest_value_and_nan_zero(stream, dtype):
    quotient = aclshim.tensor(np.array([1, -1, 0, 6], dtype)) / aclshim.tensor(
        np.array([0, 0, 0, 2], dtype)
    )
    assert quotient.numpy().tolist() == [finfo(dtype).max, -finfo(dtype).max, 0, 3]


def test_float32_does_not_saturate(stream):
    assert (aclshim.tensor(np.float32([3e38])) * 2).item() == math.inf


def test_other_streams_do_not_saturate(stream):
    assert overflow() == 65504
    with aclshim.Stream():
        assert overflow() == math.inf


def test_products_conversions_and_scattered_sums_saturate(stream):
    square = aclshim.tensor(np.full((2, 2), 300, np.float16))
    assert (square @ square).numpy().tolist() == [[65504] * 2] * 2
    (narrow := halves(0)).copy_from(aclshim.tensor(np.float32([-1e6])))
    assert narrow.item() == -65504
    first = aclshim.tensor(np.int64([0]))
    assert ops.scatter_add(halves(6e4), 0, first, halves(6e4), halves(0)).item() == 65504


def test_atb_operations_saturate(stream):
    add = atb.Operation(atb.ElewiseParam(elewiseType=atb.ElewiseParam.ElewiseType.ELEWISE_ADD))
    assert add(halves(6e4), halves(6e4)).item() == 65504


def test_an_ascend_c_kernel_is_refused(stream):
    source = '#include "kernel_operator.h"\n__global__ __aicore__ void idle(GM_ADDR x) {}'
    with pytest.raises(aclshim.AclError, match="saturation mode"):
        ascendc.compile(source, options=["-O0"]).idle[1](halves(0))


def test_moved_and_untouched_elements_stay_as_they_are(stream):
    x = halves(math.inf, 6e4, -math.inf)
    assert ops.cat([x, x]).numpy().tolist() == [math.inf, 6e4, -math.inf] * 2
    chosen = ops.s_where(aclshim.tensor([True] * 3), x, x)
    assert chosen.numpy().tolist() == [math.inf, 6e4, -math.inf]
    ops.inplace_muls(x[1:2], 2)
    assert x.numpy().tolist() == [math.inf, 65504, -math.inf]
    ops.inplace_scatter(x, 0, aclshim.tensor(np.int64([1])), halves(1), 0)
    assert x.numpy().tolist() == [math.inf, 1, -math.inf]
    ops.inplace_fill_scalar(x, math.inf)
    assert x.numpy().tolist() == [math.inf] * 3


def test_the_status_needs_the_switch_and_lasts_until_it_is_reset(stream):
    overflow()
    assert status(stream) == 0
    assert lib.aclrtSetStreamOverflowSwitch(stream.handle, 1) == 0
    halves(1) + halves(1)
    assert status(stream) == 0
    overflow()
    with aclshim.Stream() as other:
        assert status(other) == 1
    assert status(stream) == 1
    assert lib.aclrtResetOverflowStatus(stream.handle) == 0
    assert status(stream) == 0

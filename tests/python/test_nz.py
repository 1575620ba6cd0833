"""to_nz and to_nd. The conversion itself is tested with the C functions."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import aclshim
from aclshim import Format


def blocked(matrices):
    batch = matrices.reshape(-1, *matrices.shape[-2:])
    n0 = 32 // batch.itemsize
    padded = np.pad(batch, [(0, 0), (0, -batch.shape[1] % 16), (0, -batch.shape[2] % n0)])
    return padded.reshape(*padded.shape[:2], -1, n0).transpose(0, 2, 1, 3)


def random(shape, dtype=np.float16):
    return np.random.default_rng(0).integers(-4, 5, shape).astype(dtype)


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32])
@pytest.mark.parametrize("shape", [(1, 1), (18, 35), (3, 32, 64)])
def test_a_view_goes_there_and_back(shape, dtype):
    array = random(shape, dtype).mT
    nz = aclshim.to_nz(aclshim.tensor(array.mT).mT)
    assert nz.format is Format.FRACTAL_NZ
    assert_array_equal(nz.numpy(), blocked(array), strict=True)
    assert_array_equal(aclshim.to_nd(nz, array.shape).numpy(), array, strict=True)
    assert_array_equal(aclshim.to_nd(nz).numpy(), array, strict=True)


def test_into_tensors_that_exist():
    array = random((18, 35))
    nz = aclshim.empty((1, 3, 32, 16), np.float16)
    assert aclshim.to_nz(aclshim.tensor(array), out=nz) is nz
    assert nz.format is Format.FRACTAL_NZ
    assert_array_equal(nz.numpy(), blocked(array))

    whole = aclshim.zeros((18, 70), np.float16)
    aclshim.to_nd(nz, (18, 35), out=whole[:, ::2])
    assert_array_equal(whole.numpy()[:, ::2], array)
    assert not whole.numpy()[:, 1::2].any()


def test_blocks_from_the_host_need_a_shape():
    array = random((18, 35))
    nz = aclshim.tensor(blocked(array), format=Format.FRACTAL_NZ)
    assert_array_equal(aclshim.to_nd(nz, (18, 35)).numpy(), array)
    with pytest.raises(ValueError, match="needs its shape"):
        aclshim.to_nd(nz)


def test_refusals_leave_out_as_it_was():
    x = aclshim.tensor(random((18, 35)))
    small = aclshim.zeros((1, 2, 32, 16), np.float16)
    with pytest.raises(aclshim.AclError):
        aclshim.to_nz(x, small)
    assert small.format is Format.ND
    assert not small.numpy().any()
    with pytest.raises(aclshim.AclError):
        aclshim.to_nd(aclshim.to_nz(x), (40, 35))
    with pytest.raises(aclshim.AclError):
        aclshim.to_nz(aclshim.zeros((2, 2), np.float64))
    with pytest.raises(aclshim.AclError):
        aclshim.to_nz(x[0])
    with pytest.raises(ValueError, match="FRACTAL_NZ"):
        aclshim.to_nd(x, x.shape)
    with pytest.raises(ValueError, match="FRACTAL_NZ"):
        aclshim.to_nz(aclshim.to_nz(x))
    with pytest.raises(TypeError, match="must be a Tensor"):
        aclshim.to_nz(np.ones((2, 2)))

"""Tests the kernels beside this file against NumPy:  pytest --aclshim test_kernels.py"""

from pathlib import Path

import numpy as np

import aclshim

HERE = Path(__file__).parent
random = np.random.default_rng(0)


def test_add() -> None:
    x, y = random.normal(size=(2, 4_200_003)).astype("float16")
    z = aclshim.empty(x.shape, x.dtype)
    kernels = aclshim.ascendc.compile(HERE / "add.cpp")
    kernels.add(aclshim.tensor(x), aclshim.tensor(y), z, x.size, blocks=8)
    np.testing.assert_array_equal(z.numpy(), x + y)


def test_softmax() -> None:
    x = random.normal(scale=5, size=(7, 4099)).astype("float32")
    y = aclshim.empty(x.shape, x.dtype)
    aclshim.ascendc.compile(HERE / "softmax.cpp").softmax(aclshim.tensor(x), y, *x.shape, blocks=3)
    powers = np.exp(x.astype(float))
    np.testing.assert_allclose(y.numpy(), powers / powers.sum(1, keepdims=True), rtol=1e-5)


def test_rms_norm() -> None:
    x, gamma = (random.normal(size=shape).astype("float16") for shape in [(9, 9799), 9799])
    y = aclshim.empty(x.shape, x.dtype)
    kernel = aclshim.ascendc.compile(HERE / "rms_norm.cpp").rms_norm
    kernel(aclshim.tensor(x), aclshim.tensor(gamma), y, *x.shape, 1e-6, blocks=4)
    wide = x.astype(float)
    expected = wide / np.sqrt((wide**2).mean(1, keepdims=True) + 1e-6) * gamma
    np.testing.assert_allclose(y.numpy(), expected, rtol=1e-3, atol=1e-7)


def test_tensor_trait() -> None:
    x, bias = (random.normal(size=shape).astype("float16") for shape in [(48, 64), 64])
    y = aclshim.empty(x.shape, x.dtype)
    kernel = aclshim.ascendc.compile(HERE / "tensor_trait.cpp").add_bias
    kernel(aclshim.tensor(x), aclshim.tensor(bias), y, blocks=3)
    np.testing.assert_array_equal(y.numpy(), x + bias)


def test_tiled_product() -> None:
    kernel = aclshim.ascendc.compile(HERE / "tiled_product.cpp").tiled_product
    for m, n, k in [(129, 300, 150), (250, 17, 65), (5, 3, 1)]:
        a, b = (random.normal(size=shape).astype("float16") for shape in [(m, k), (k, n)])
        c = aclshim.empty((m, n), "float32")
        kernel(aclshim.tensor(a), aclshim.tensor(b), c, m, n, k, blocks=3)
        np.testing.assert_allclose(c.numpy(), a.astype(float) @ b.astype(float), atol=1e-4)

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


def test_matmul_gelu() -> None:
    m, n, k = 203, 301, 70
    a, b = (random.normal(scale=0.4, size=shape).astype("float16") for shape in [(m, k), (k, n)])
    bias = random.normal(size=n).astype("float32")
    y = aclshim.empty((m, n), "float32")
    workspace = aclshim.empty(16 << 20, "uint8")  # for the messages between cores
    tiling = aclshim.ascendc.matmul_tiling(m, n, k, cores=4, bias=True, tile=(32, 64))
    kernel = aclshim.ascendc.compile(HERE / "matmul_gelu.cpp", options=["-O0", "-g0"]).matmul_gelu
    kernel(*map(aclshim.tensor, (a, b, bias)), y, workspace, tiling, blocks=2)
    x = a.astype(float) @ b + bias
    expected = x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    np.testing.assert_allclose(y.numpy(), expected, rtol=1e-5, atol=1e-5)


def test_attention() -> None:
    heads, queries, keys, depth, band, blocks = 2, 100, 333, 64, 48, 4
    q, k, v = (
        random.normal(size=(heads, length, depth)).astype("float16")
        for length in (queries, keys, keys)
    )
    out = aclshim.empty(q.shape, q.dtype)
    scratch = (aclshim.empty((blocks, band, keys), dtype) for dtype in ("float32", "float16"))
    scoring = aclshim.ascendc.matmul_tiling(band, keys, depth, transpose_b=True)
    mixing = aclshim.ascendc.matmul_tiling(band, depth, keys)
    kernel = aclshim.ascendc.compile(HERE / "attention.cpp", options=["-O0", "-g0"]).attention[
        blocks
    ]
    scale = depth**-0.5
    kernel(*map(aclshim.tensor, (q, k, v)), out, *scratch, heads, queries, scale, scoring, mixing)
    powers = np.exp(q.astype(float) @ k.swapaxes(1, 2) * scale)
    expected = powers / powers.sum(2, keepdims=True) @ v
    np.testing.assert_allclose(out.numpy(), expected, rtol=1e-3, atol=2e-4)

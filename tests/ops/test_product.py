"""The matrix product at awkward sizes, in every way that a weight is stored.

Operands are small integers, so that every sum is exact and must equal NumPy's.
"""

import ml_dtypes
import numpy as np
import pytest

import aclshim
from aclshim import AclError, Format, ops
from ops.calling import DTYPE_CODES

SIZES = (1, 2, 4, 5, 7, 16, 24, 31, 32, 50, 64, 97, 200, 330, 650)
STORAGES = ("rows", "columns", "nz rows", "nz columns")
ROUNDS = 25


def nz_form(values, width):
    rows, columns = values.shape
    padded = np.pad(values, ((0, -rows % 16), (0, -columns % width)))
    return padded.reshape(len(padded), -1, width).swapaxes(0, 1)


def stored(values, dtype, storage):
    """As llama.cpp passes it: an NZ weight has one number for its storage shape."""
    kept = values.T if "columns" in storage else values
    is_nz = "nz" in storage
    width = {"int4": 64, "int8": 32}.get(dtype, 16)
    flat = (nz_form(kept, width) if is_nz else kept).ravel()
    if dtype == "int4":
        pairs = np.pad(flat, (0, len(flat) % 2)).astype(np.uint8).reshape(-1, 2)
        base = aclshim.tensor(pairs[:, 0] & 15 | pairs[:, 1] << 4)
    else:
        base = aclshim.tensor(flat.astype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype))
    strides = (1, len(values)) if "columns" in storage else (values.shape[1], 1)
    handle = aclshim.lib.aclCreateTensor(
        values.shape,
        2,
        DTYPE_CODES[dtype],
        strides,
        0,
        Format.FRACTAL_NZ if is_nz else Format.ND,
        [len(flat)],
        1,
        aclshim.ffi.cast("void *", base.data_ptr),
    )
    return aclshim.ffi.gc(handle, lambda _, keep=base: aclshim.lib.aclDestroyTensor(handle))


def draw_sizes(generator, storage):
    m, k, n = generator.choice(SIZES, 3).tolist()
    m = m if generator.random() < 0.5 else m % 4 + 1
    return (m, max(k, 2), max(n, 2)) if "nz" in storage else (m, k, n)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_floating_weights(dtype, storage):
    generator = np.random.default_rng(0)
    sizes = [draw_sizes(generator, storage) for _ in range(ROUNDS)]
    for turn, (m, k, n) in enumerate([*sizes, (1, 4200, 40), (2, 20, 4200), (1100, 9, 40)]):
        x = generator.integers(-8, 8, (m, k)).astype(np.float32)
        weight = generator.integers(-8, 8, (k, n))
        bias = generator.integers(-8, 8, n).astype(np.float32)
        left = aclshim.tensor(x.T.copy()).T if turn % 2 else aclshim.tensor(x.astype(np.float16))
        out = aclshim.empty((n, m), "float32").T if turn % 3 else aclshim.empty((m, n), "float32")
        beta = turn % 5 // 2
        ops.addmm(aclshim.tensor(bias), left, stored(weight, dtype, storage), beta, 0.5, out, 0)
        expected = beta * bias + 0.5 * (x @ weight.astype(np.float32))
        assert np.array_equal(out.numpy(), expected), (m, k, n)


def quantised_sizes(generator, dtype, storage, k, n):
    """The nearest sizes that a 910B takes, and a size for the groups."""
    if dtype == "int4":
        k, n = k + k % 2, n + n % 2
    if "nz" not in storage:
        return k, n, generator.choice([size for size in (0, 32, 32, 96, 128) if size < k]).item()
    if dtype == "int8" or storage == "nz columns":
        return k, n, 0
    group = generator.choice([64, 128]).item()
    return (k // group + 2) * group, n + -n % 64, group


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("dtype", ["int8", "int4"])
def test_quantised_weights(dtype, storage):
    generator = np.random.default_rng(1)
    sizes = [draw_sizes(generator, storage) for _ in range(ROUNDS)]
    for turn, (m, k, n) in enumerate([*sizes, (1, 4320, 40), (3, 4320, 130), (1, 576, 300)]):
        k, n, group = quantised_sizes(generator, dtype, storage, k, n)
        x = generator.integers(-2, 3, (m, k)).astype(np.float32)
        weight = generator.integers(-8, 8, (k, n))
        groups = -(-k // (group or k))
        scale = generator.choice([0.25, 0.5, 1], (groups, n))
        offset = generator.integers(-2, 3, (groups, n)) * (turn % 3 == 0)
        order = "columns" if turn % 2 and "columns" in storage else "rows"
        out = aclshim.empty((m, n), "float16")
        ops.weight_quant_batch_matmul_v2(
            aclshim.tensor(x.astype(np.float16)),
            stored(weight, dtype, storage),
            stored(scale, "float16", order),
            None if turn % 3 else stored(offset, "float16", order),
            *(None, None, None, group, out),
        )
        rows = np.arange(k) // (group or k)
        expected = x @ ((weight + offset[rows]) * scale[rows])
        assert np.array_equal(out.numpy(), expected.astype(np.float16)), (m, k, n, group)


def test_padding_of_an_nz_weight_is_not_read():
    packed = np.full((2, 32, 16), np.nan, np.float16)
    packed[0, :18] = 1
    packed[1, :18, :3] = 1
    weight = aclshim.tensor(packed).as_strided(
        (18, 19), (19, 1), 0, format=Format.FRACTAL_NZ, storage_shape=(2, 2, 16, 16)
    )
    for rows in (1, 9):
        out = aclshim.empty((rows, 19), "float16")
        ops.mm(aclshim.tensor(np.ones((rows, 18), np.float16)), weight, out, 0)
        assert (out.numpy() == 18).all()


def test_an_nz_weight_with_too_little_storage_is_refused():
    weight = aclshim.zeros((1024,), "float16").as_strided(
        (18, 19), (19, 1), 0, format=Format.FRACTAL_NZ, storage_shape=(1, 2, 16, 16)
    )
    with pytest.raises(AclError, match="needs 1024 elements"):
        ops.mm(aclshim.zeros((2, 18), "float16"), weight, aclshim.empty((2, 19), "float16"), 0)

"""A softmax over rows, as written for Triton-Ascend. Run: aclshim run python softmax.py"""

import numpy as np
import triton
import triton.language as tl

import aclshim


@triton.jit
def softmax(x_ptr, out_ptr, columns, BLOCK: tl.constexpr):
    lanes = tl.arange(0, BLOCK)
    offsets = tl.program_id(0) * columns + lanes
    x = tl.load(x_ptr + offsets, mask=lanes < columns, other=-float("inf"))
    powers = tl.exp(x - tl.max(x))
    tl.store(out_ptr + offsets, powers / tl.sum(powers), mask=lanes < columns)


if __name__ == "__main__":
    x = np.random.default_rng(0).normal(size=(4, 90)).astype(np.float32)
    out = aclshim.empty(x.shape, np.float32)
    softmax[(4,)](aclshim.tensor(x), out, 90, BLOCK=96)
    expected = np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(out.numpy(), expected, rtol=1e-5)
    print("softmax agrees with NumPy")

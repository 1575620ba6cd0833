"""Tiles to test on, and the comparison of one with a PyTorch tensor."""

import torch

from aclshim import pypto

wrap = pypto.from_torch


def random(*shape, dtype=torch.float32, seed=0):
    return (torch.randn(shape, generator=torch.Generator().manual_seed(seed)) * 3).to(dtype)


def ragged(x):
    """x as the valid part of a larger tile. Axes of size 1 stay so, to broadcast."""
    return wrap(x).view([size + 2 * (size > 1) for size in x.shape], [0] * x.dim())


def check(result, expected, **tolerance):
    assert result.valid_shape == list(expected.shape)
    out = torch.empty(expected.shape, dtype=expected.dtype)
    wrap(out)[:] = result
    torch.testing.assert_close(out, expected, equal_nan=True, **tolerance)

"""An aclScalar that is stored in a tensor follows the vendor's rules, which are not C's."""

import numpy as np
import pytest

import aclshim
from aclshim import ops


def first():
    return aclshim.tensor(np.int64([0]))


def padded(x, value):
    ops.constant_pad_nd(x[:, 1:], [1, 0], value, out := aclshim.empty(x.shape, x.dtype))
    x.copy_from(out)


STORES = {
    "fill": ops.inplace_fill_scalar,
    "masked": lambda x, value: ops.inplace_masked_fill_scalar(x, aclshim.tensor([True]), value),
    "diagonal": lambda x, value: ops.inplace_fill_diagonal(x, value, False),
    "index": lambda x, value: ops.inplace_index_fill(x, 0, first(), value),
    "listed": lambda x, value: ops.inplace_index_fill_tensor(x, 0, [0], value),
    "scatter": lambda x, value: ops.inplace_scatter_value(x, 0, first()[None], value, 0),
    "pad": padded,
}


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize(
    ("value", "truth"),
    [
        (np.float32(1e-8), False),
        (np.float32("nan"), False),
        (np.float32(-(2**-23)), True),
        (np.float64(1e-8), True),
        (np.float64(1e-17), False),
        (np.int64(256), True),
    ],
)
def test_a_float_is_true_from_its_epsilon_up(store, value, truth):
    x = aclshim.tensor(np.full((2, 2), not truth))
    STORES[store](x, value)
    assert x[0, 0].item() is truth


@pytest.mark.parametrize(("dtype", "stored"), [("float32", 0), ("complex64", 2 + 3j)])
def test_a_complex_number_is_zero_in_a_real_type(dtype, stored):
    x = aclshim.tensor([1], dtype)
    ops.inplace_fill_scalar(x, np.complex64(2 + 3j))
    assert x.item() == stored

"""What only large operands reach: vectorised searches, and temporaries outside malloc."""

import resource

import numpy as np
import pytest

import aclshim
from aclshim import ops


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_long_line_gives_its_first_extreme_or_its_first_nan(dtype):
    rows = np.random.default_rng(0).integers(-50, 50, (7, 1003)).astype(dtype)
    rows[1, [400, 77, 1002]] = np.nan
    rows[2, [1001, 1002]] = np.inf, -np.inf
    rows[3], rows[4] = -np.inf, np.inf
    rows[5] = 0.0
    rows[5, ::2] = -0.0
    x = aclshim.tensor(rows)
    assert ops.arg_max(x, 1).numpy().tolist() == rows.argmax(1).tolist()
    assert ops.arg_min(x, 1).numpy().tolist() == rows.argmin(1).tolist()


def reverse_in_place(x):
    """The input overlaps the output, so it is first copied to a temporary."""
    ops.flip(x, [0], x)


@pytest.mark.parametrize("kibibytes", [255, 256, 5000, 65537])
def test_a_temporary_of_any_size_holds_its_data(kibibytes):
    values = np.arange(kibibytes * 256, dtype=np.int32)
    x = aclshim.tensor(values)
    reverse_in_place(x)
    assert np.array_equal(x.numpy(), values[::-1])


def test_a_temporary_reuses_the_pages_of_the_last():
    x = aclshim.tensor(np.ones(40 << 18, np.int32))
    for _ in range(2):
        reverse_in_place(x)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    reverse_in_place(x)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 1000

"""Distances between rows that hold NaN."""

import math

import numpy as np
import pytest

import aclshim
from aclshim import ops


@pytest.mark.parametrize("order", [0.0, 0.5, 1.0, 2.0, math.inf])
def test_a_distance_keeps_nan(order):
    rows = aclshim.tensor(np.float32([[1, math.nan], [2, 3], [2, 4]]))
    ops.pdist(rows, order, pairs := aclshim.empty(3))
    ops.cdist(rows[:2], rows[2:], order, 2, table := aclshim.empty((2, 1)))
    np.testing.assert_array_equal(pairs.numpy(), [math.nan, math.nan, 1])
    np.testing.assert_array_equal(table.numpy(), [[math.nan], [1]])


@pytest.mark.parametrize(("near", "expected"), [(0.25, 0), (0.75, 1)])
def test_gradient_at_infinity_needs_a_gap_to_reach_the_saved_distance(near, expected):
    """In float16, 2048 - 0.25 is rounded up, and 2048 - 0.75 down."""
    grad, far, close, saved = (
        aclshim.tensor(np.full((1, 1), value, np.float16)) for value in (1, 2048, near, 2048 - near)
    )
    assert ops.cdist_backward(grad, far, close, saved, -1.0).numpy().item() == expected

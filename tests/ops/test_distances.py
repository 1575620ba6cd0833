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

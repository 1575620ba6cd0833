"""The vector core's less common instructions and forms, against NumPy."""

import numpy as np
from numpy.testing import assert_array_equal

from ascendc.rig import Snippets

snippets = Snippets()
add = snippets.add
RAMP = np.arange(1, 65, dtype=np.float32)

THROUGH_POINTERS = add("""
    using Tensor = const LocalTensor<float> &;
    void (*unary)(Tensor, Tensor, const int32_t &) = Sqrt;
    void (*scaled)(Tensor, Tensor, const float &, const int32_t &) = Muls<float>;
    void (*masked)(Tensor, Tensor, Tensor, uint64_t, uint8_t, const BinaryRepeatParams &) = Sub;
    unary(d, a, 64); scaled(d, d, 2, 64); masked(d, d, a, 8, 1, {})""")


def test_instructions_are_passed_as_function_pointers():
    assert_array_equal(THROUGH_POINTERS(a=RAMP**2)[:64], 2 * RAMP - RAMP**2 * (RAMP <= 8))

"""Where a 910B is less exact than float arithmetic, and what it does with zeros and overflow."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ascendc.rig import Snippets

K = Snippets()
REALS = ["float16", "float32"]
EDGES = [0.0, -0.0, np.inf, -np.inf, np.nan]


@pytest.fixture(autouse=True)
def nothing_is_reported(findings):
    with np.errstate(all="ignore"):
        yield
    assert findings() == []


def assert_same(result, expected):
    """Signs of zero count too."""
    expected = np.asarray(expected, result.dtype)
    assert_array_equal(result[: expected.size], expected)
    zeros = np.flatnonzero(expected == 0)
    assert_array_equal(np.signbit(result[zeros]), np.signbit(expected[zeros]))


def halves(count, seed=0):
    return np.random.default_rng(seed).uniform(-3, 3, count).astype("float16")


ESTIMATES = [K.add("Reciprocal(d, a, 1024); Rsqrt(d[1024], b, 1024)", dtype) for dtype in REALS]


def test_estimates_are_those_that_the_vendor_prints():
    result = ESTIMATES[0](a=[-7.152, 1.771, -1.339, 4.473], b=[0.8335, 2.2, 2.672, 5.36])
    assert_same(result, [-0.1396, 0.5645, -0.748, 0.2231])
    assert_same(result[1024:], [1.094, 0.676, 0.6113, 0.4316])


@pytest.mark.parametrize("kernel", ESTIMATES)
def test_estimates_have_nine_digits(kernel):
    x = np.linspace(0.5, 9, 1024).astype(kernel.dtypes[0])
    result, exact = kernel(a=x, b=x), x.astype(float)
    for error in result[:1024] * exact - 1, result[1024:2048] * exact**0.5 - 1:
        assert 2e-3 < abs(error).max() < 2**-8
    result = kernel(a=EDGES, b=EDGES)
    assert_same(result, [np.inf, -np.inf, 0.0, -0.0, np.nan])
    assert_same(result[1024:], [np.inf, -np.inf, 0.0, np.nan, np.nan])


ZEROS = (
    "Max(d, a, b, 4); Min(d[16], a, b, 4); Relu(d[32], a, 4); LeakyRelu(d[48], a, -2, 4);"
    "ReduceSum(d[64], a[128], b, 128)"
)
ROUNDED_ZERO = K.add("Cast(d, a, RoundMode::CAST_FLOOR, 1)")


@pytest.mark.parametrize("kernel", [K.add(ZEROS, dtype) for dtype in REALS])
def test_signs_of_zero(kernel):
    result = kernel(a=[0.0, -0.0] * 64 + [-0.0] * 128, b=[-0.0, 0.0, 0.0, -0.0])
    assert_same(result, [0.0, 0.0, 0.0, -0.0])
    assert_same(result[16:], [-0.0, -0.0, 0.0, -0.0])
    assert_same(result[32:], [0.0] * 4)
    assert_same(result[48:], [0.0] * 4)
    assert_same(result[64:], [-0.0])
    assert_same(ROUNDED_ZERO(a=[-0.0]), [0.0])


MULTIPLY_ADDS = "MulAddDst(d, a, b, 2); Axpy(d[16], a, 2, 2); FusedMulAdd(d[32], a, b[16], 2)"


@pytest.mark.parametrize("kernel", [K.add(MULTIPLY_ADDS, dtype) for dtype in REALS])
def test_a_product_overflows_before_it_is_added(kernel):
    top = np.finfo(kernel.dtypes[0]).max
    addends = [-top, -np.inf] * 8
    result = kernel(d=addends * 2 + [2, 2], a=[top, top], b=[2] * 16 + addends)
    assert_same(result[[0, 1, 16, 17, 32, 33]], [np.inf, np.nan] * 3)


def pairwise(x):
    while x.shape[-1] > 1:
        x = x[..., ::2] + x[..., 1::2]
    return x[..., 0]


SUMS = K.add(
    "BlockReduceSum(d, a, 1, 128, 1, 1, 8); WholeReduceSum(d[16], a, 128, 1, 1, 1, 8);"
    "ReduceSum(d[17], a, b, 4096); ReduceSum(d[18], a, b, 128, 27, 8);"
    "Sum(d[32], a, {1, 4096, 4096})",
    "float16",
)


def test_half_sums_round_every_pair():
    a = abs(halves(4096))
    result, repeats = SUMS(a=a), pairwise(a.reshape(32, 128))
    assert_same(result, pairwise(a[:128].reshape(8, 16)))
    masked = pairwise(np.pad(repeats[:27], (0, 5)))
    assert_same(result[16:], [repeats[0], np.add.accumulate(repeats)[-1], masked])
    assert_same(result[32:], [pairwise(a)])
    assert_same(SUMS(a=[40000, 40000, -30000, -30000])[[0, 16, 17, 18, 32]], [np.inf] * 5)


RAMP = K.add("Arange(d, 1, 0.1, 1000)", "float16")


def test_a_progression_adds_up_its_errors_and_fills_its_last_block():
    step = np.float16(0.1)
    first = (1 + np.float32(step) * np.arange(16)).astype("float16")
    repeat = np.add.accumulate([first, *[np.full(16, 16 * step)] * 7]).ravel()
    whole = np.add.accumulate([repeat, *[np.full(128, 128 * step)] * 7]).ravel()
    assert_same(RAMP(), [*whole[:1008], 0])


ACTIVATIONS = K.add(
    "Sigmoid(d, a, 1024); Silu(d[1024], a, 1024); Gelu(d[2048], a, 1024)", "float16"
)
FAST_GELU = K.add("Gelu<float, false, true>(d, a, 1024); Gelu(d[1024], a, 1024)")


def test_half_activations_round_every_step():
    def exp(x):
        return np.exp(x.astype(float)).astype("float16")

    x = 5 * halves(1024)
    y = (x + x * (x * x) * np.float16(0.044715)) * np.float16(1.5957691)
    gelu = x / (1 + exp(-abs(y))) * exp(np.minimum(y, 0))
    expected = np.r_[1 / (1 + exp(-x)), x / (1 + exp(-x)), gelu]
    assert_allclose(ACTIVATIONS(a=x)[:3072], expected, rtol=1e-3)
    assert not ACTIVATIONS(a=[-12])[[0, 1024]].any()


def test_high_performance_gelu_uses_the_estimate():
    fast, usual = FAST_GELU(a=np.linspace(0.1, 3, 1024)).reshape(2, 1024)
    assert 1e-3 < abs(fast / usual - 1).max() < 2**-8


POWERS = K.add("Power(d, a, b, 8)", "int32")


def test_integer_powers_are_exact():
    result = POWERS(a=[3, -2, 3, 0, 2, -1, 1, 0], b=[19, 5, 21, 0, -1, -3, -2, -1])
    assert list(result[:8]) == [3**19, -32, 3**21 % 2**32, 1, 0, -1, 1, 0]

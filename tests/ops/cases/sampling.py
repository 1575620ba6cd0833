"""Random operators, judged by their distributions. test_sampling.py follows the bits."""

import math

import numpy as np
import torch
from torch.distributions import Exponential, Normal, Uniform

from ops.case import FLOATS, INTEGERS, ROWS, SIGNED, TESTED, Out, Refused, T, case, vary

SHAPE = (40, 100)
SEED = vary(1, 77)
OFFSET = vary(0, 12)
HOST_SEED = (SEED, OFFSET)
DEVICE_SEED = (T(values=[5], dtype="int64"), T(values=[8], dtype="int64"), OFFSET)


def random_case(name, reference, *arguments, **options):
    """The operator, and its twin whose seed is on the device."""
    case(name, reference, *arguments, *HOST_SEED, **options)
    case(f"{name}Tensor", reference, *arguments, *DEVICE_SEED, **options)


def assert_uniform(units):
    """Kolmogorov and Smirnov's test, at a level of about one in a million."""
    ordered = units.flatten().sort().values
    distance = (ordered - torch.linspace(0, 1, len(ordered))).abs().max()
    assert distance < 2.7 / math.sqrt(len(ordered))


def assert_share(hits, chance):
    """Within five standard deviations."""
    spread = math.sqrt(chance * (1 - chance) / hits.numel())
    assert abs(hits.double().mean() - chance) <= 5 * spread


def drawn(shape, check, dtype=TESTED):
    return Out(torch.zeros(shape), dtype, check=check)


def following(distribution, shape=SHAPE):
    return drawn(shape, lambda got: assert_uniform(distribution.cdf(got)))


def uniform(x, low, high, *_):
    def check(got):
        assert low <= got.min() <= got.max() < high
        assert_uniform(Uniform(low, high).cdf(got))

    return drawn(x.shape, check)


def integers(x, low, high, *_):
    def check(got):
        assert got.real.unique().tolist() == list(range(low, high))
        for value in range(low, high):
            assert_share(got == value, 1 / (high - low))

    return Out(x, check=check)


def bernoulli(x, chance, *_):
    chances = torch.as_tensor(chance).expand(x.shape)

    def check(got):
        assert ((got == 0) | (got == 1)).all()
        for value in chances.unique():
            assert_share(got[chances == value], value.item())

    return Out(x, TESTED, check=check)


def permutation(count, *_):
    def check(got):
        assert got.sort().values.tolist() == list(range(count))
        assert (got == torch.arange(count)).sum() < 10

    return drawn((count,), check)


def multinomial(weights, samples, replacement, *_):
    def check(got):
        free = got if replacement else got[:, 0]
        for category, chance in enumerate((weights[0] / weights[0].sum()).tolist()):
            assert_share(free == category, chance)
        assert replacement or (got.sort().values.diff() > 0).all()
        assert (weights.gather(1, got) > 0).all()

    return drawn((len(weights), samples), check, "int64")


def normal(mean, deviation, *_):
    return following(Normal(mean, deviation))


def normal_like(x, mean, deviation, *_):
    return following(Normal(mean, deviation), x.shape)


def truncated(distribution):
    """Integers hold the whole part of a sample, which is far above zero."""

    def check(got):
        for edge in distribution.icdf(torch.tensor([0.2, 0.5, 0.8])).round():
            assert_share(got < edge, distribution.cdf(edge).item())

    return lambda x, *_: drawn(x.shape, check)


def true_with(chance):
    return lambda x, *_: drawn(x.shape, lambda got: assert_share(got, chance))


MEAN = vary(0.0, -2.5)
DEVIATION = vary(1.0, 3.0)
random_case("InplaceUniform", uniform, T(*SHAPE), vary(0.0, -3.0), vary(1.0, -1.0), dtypes=FLOATS)
case("InplaceUniform", uniform, T(300, 700), 0.0, 1.0, 3, 0, large=True)
random_case("InplaceRandom", integers, T(*SHAPE), vary(0, -3), vary(2, 4), dtypes=FLOATS + SIGNED)
random_case("InplaceNormal", normal_like, T(*SHAPE), MEAN, DEVIATION, dtypes=FLOATS)
random_case("InplaceUniform", truncated(Uniform(10, 20)), T(*SHAPE), 10.0, 20.0, dtypes=INTEGERS)
random_case("InplaceNormal", truncated(Normal(50, 4)), T(*SHAPE), 50.0, 4.0, dtypes=INTEGERS)
random_case("InplaceNormal", true_with(1), T(*SHAPE), 50.0, 4.0, dtypes=("bool",))
random_case("InplaceRandom", true_with(0.5), T(*SHAPE), 0, 1, dtypes=("bool",))
case("InplaceNormal", normal_like, T(300, 700), 0.0, 1.0, 3, 0, large=True)
case("NormalFloatFloat", normal, MEAN, DEVIATION, *HOST_SEED)
case("NormalFloatTensor", normal, MEAN, T(*SHAPE, low=1), *HOST_SEED)
case("NormalTensorFloat", normal, T(*SHAPE), DEVIATION, *HOST_SEED)
case("NormalTensorTensor", normal, T(100), T(40, 1, low=1), *HOST_SEED)
case(
    "SimThreadExponential",
    lambda x, _count, rate, *_: following(Exponential(rate), x.shape),
    vary(T(*SHAPE), T(3000)),
    vary(4000, 3000),
    vary(1.0, 0.25),
    *HOST_SEED,
)
CHANCE = vary(0.3, 1.0, 0.0, Refused(1.5))
case("Bernoulli InplaceBernoulli", bernoulli, T(*SHAPE), CHANCE, *HOST_SEED)
case("InplaceBernoulli", bernoulli, T(4), 1.0, 1, vary(4, 6), dtypes=("float32",))
CHANCES = T(values=[0, 0.25, 0.875, 1] * 25, dtype="float32")
case("BernoulliTensor InplaceBernoulliTensor", bernoulli, T(*SHAPE), CHANCES, *HOST_SEED)
case("Randperm", permutation, vary(100, 0, 1), *HOST_SEED)
WEIGHTS = T(values=[[0, 1, 4, 0, 2, 1, 0]] * 1000)
random_case("Multinomial", multinomial, WEIGHTS, vary(9, 4, 1), vary(True, False, False))
for wrong in ([0, 0], [1, -1], [1, math.nan]):
    case("Multinomial", lambda *_: torch.tensor([0]), T(values=wrong), 1, True, 0, 0, fault=True)


def bits_of(mask):
    return torch.from_numpy(np.unpackbits(mask.numpy().astype(np.uint8), bitorder="little"))


def mask_of(shape, chance, *_):
    size = -(-math.prod(shape) // 128) * 16
    return drawn((size,), lambda got: assert_share(bits_of(got), 1 - chance), "uint8")


def scaled(x, mask, scale):
    return x * bits_of(mask)[: x.numel()].view(x.shape) * scale


def masked(x, mask, chance):
    return scaled(x, mask, 1 / (1 - chance) if chance < 1 else 0)


def dropout(x, chance, train, *_):
    results = []

    def check_against_mask(mask):
        assert_share(bits_of(mask), 1 - chance * train)
        torch.testing.assert_close(results[0], masked(x, mask, chance * train), rtol=1e-2, atol=0)

    return drawn(x.shape, results.append), drawn((512,), check_against_mask, "uint8")


MASKS = (vary([40, 100], [3001]), CHANCE)
CHANCE_TYPE = vary("float32", "bfloat16")
MASK = T(32, low=0, high=255, dtype="uint8")
case("DropoutGenMask", mask_of, *MASKS, *HOST_SEED)
case("DropoutGenMaskV2", mask_of, *MASKS, *HOST_SEED, CHANCE_TYPE)
case("DropoutGenMaskV2Tensor", mask_of, *MASKS, *DEVICE_SEED, CHANCE_TYPE)
case("DropoutDoMask", masked, T(ROWS, 47), MASK, CHANCE)
case("DropoutBackward", scaled, T(3, 47), MASK, vary(1.25, 0.0, 1.0))
case("Dropout", dropout, T(*SHAPE, low=1), vary(0.25, 0.5, 1.0), vary(True, False), *HOST_SEED)


def random_relu(x, lower, upper, training, *_):
    """The noise and the result."""
    if not training:
        return Out(x, check=lambda got: None), torch.rrelu(x, lower, upper)

    def check_slopes(got):
        assert (got[x > 0] == 1).all()
        assert_uniform(((got - lower) / (upper - lower))[x < 0])

    return Out(x, check=check_slopes), Out(x, check=lambda got: check_slopes(got / x))


RRELU = (T(*SHAPE, nonzero=True), vary(0.1, 0.25), vary(0.3, 0.75), vary(True, False), *HOST_SEED)
case("RReluWithNoise", random_relu, *RRELU)
case("InplaceRReluWithNoise", lambda *arguments: random_relu(*arguments)[::-1], *RRELU)

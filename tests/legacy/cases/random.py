"""The same seed and offset must draw what the aclnn operator draws, whose tests judge it."""

import torch

from aclshim import empty, ops, tensor
from legacy.case import T, case

SINGLE = [torch.float32]
SEED, OFFSET = 7, 12
COUNTER = [0, OFFSET]
BITS = torch.tensor([0b10100110] + [0] * 15, dtype=torch.uint8)


def drawn(operator, *arguments):
    return torch.from_numpy(operator(*arguments, SEED, OFFSET).numpy())


def uniform(shape, *_):
    return drawn(ops.inplace_uniform, empty(shape), 0, 1)


def normal(shape, *_):
    return drawn(ops.inplace_normal, empty(shape), 0, 1)


def bernoulli(shape, chance, *_):
    return drawn(ops.bernoulli, empty(shape), chance.item())


def multinomial(weights, *_, numsamples, replacement):
    return drawn(ops.multinomial, tensor(weights.float().numpy()), numsamples, replacement)


def mask(shape, keep, *_):
    return drawn(ops.dropout_gen_mask, shape, 1 - keep.item())


case("StatelessRandomUniformV2", uniform, [3, 5], [SEED], COUNTER, 1, dtypes=SINGLE)
case("StatelessRandomNormalV2", normal, [3, 5], [SEED], COUNTER, 1, dtypes=SINGLE)
case("StatelessBernoulli", bernoulli, [3, 9], 0.25, SEED, OFFSET, dtypes=SINGLE)
case("StatelessRandperm", lambda n, *_: drawn(ops.randperm, n), 9, SEED, OFFSET, dtypes=SINGLE)
case(
    "MultinomialWithReplacement",
    multinomial,
    *(T(2, 6, low=0), SEED, OFFSET),
    numsamples=9,
    replacement=True,
    dtypes=SINGLE,
)
case("StatelessDropOutGenMask", mask, [4, 32], 0.75, SEED, 0, COUNTER, dtypes=SINGLE)
case(
    "DropOutDoMask",
    lambda x, _, keep: x * (BITS[0] >> torch.arange(8) & 1) / keep,
    T(8),
    BITS,
    0.75,
)

"""Sampling tokens from logits."""

import math

import torch

from ops.case import Out, T, case, vary


def survivors(row, k, mass, share, largest_k, are_logits):
    """The tokens that the filters leave, and their probabilities."""
    uses_k = 1 <= k <= min(largest_k, len(row))
    tokens = torch.arange(len(row))
    if uses_k or mass < 1 or share >= 1:
        tokens = row.argsort(descending=True, stable=True)
    tokens = tokens[: 1 if mass <= 0 else k if uses_k else None]
    chances = row[tokens].softmax(0) if are_logits else row[tokens]
    kept = chances >= share * chances.max() if share < 1 else torch.arange(len(tokens)) == 0
    if 0 < mass < 1:
        kept &= chances.cumsum(0) - chances < mass
    return tokens[kept], chances[kept]


def sample(x, ks, masses, noise, shares, eps, needs_logits, _guess, largest_k, are_logits, lists):
    choices, order = torch.zeros_like(ks), torch.zeros_like(x).long()
    logits, listed = torch.full_like(x, -math.inf if are_logits else 0), torch.zeros_like(x)
    for i, row in enumerate(x):
        share = 0 if shares is None else shares[i]
        tokens, chances = survivors(
            row, ks[i], masses[i], share, -(-largest_k // 8) * 8, are_logits
        )
        count = len(tokens)
        scores = chances if noise is None else chances / (noise[i, :count].abs() + eps)
        choices[i], logits[i, tokens] = tokens[scores.argmax()], row[tokens]
        order[i, :count], listed[i, :count] = tokens, chances
    results = (choices, "int64"), (logits, "float32"), (order, "int64"), (listed, "float32")
    wanted = not lists, needs_logits, lists, lists
    return tuple(
        Out(value if is_wanted else value.new_zeros(0), dtype)
        for (value, dtype), is_wanted in zip(results, wanted, strict=True)
    )


def first_version(x, ks, masses, noise, eps, needs_logits, guess):
    masses = masses.where(masses > 0, 1)
    choices, logits, *_ = sample(x, ks, masses, noise, None, eps, True, guess, 1024, True, False)
    logits.check = None if needs_logits else lambda _: None
    return choices, logits


KS = T(values=[5, 0, 7, 12, 40, 3], dtype="int32")
MASSES = T(values=[0.75, 0.625, 1, 0.875, 1, 0])
NOISE = T(6, 21, dtype="float32")
SHARES = T(values=[0, 0.125, 1, 0.3125, 0.1875, 0.5])
case(
    "TopKTopPSample",
    first_version,
    *(T(6, 21), KS, MASSES, vary(NOISE, NOISE, None), vary(1e-8, 0.5), vary(True, False), 32),
)
case(
    "TopKTopPSampleV2",
    sample,
    vary(T(6, 21), T(6, 21), T(6, 21, low=0, high=0.2), T(6, 21)),
    *(KS, MASSES, vary(NOISE, None, None, NOISE), vary(SHARES, SHARES, None, None)),
    *(vary(1e-8, 0.5), vary(True, False, True), 32, vary(1024, 5, 9)),
    vary(True, True, False),
    vary(False, True, True, False),
)

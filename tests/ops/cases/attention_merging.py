"""Joining partial results of attention, and attention over paths."""

import math
from itertools import pairwise

import torch

from ops.case import Out, Refused, T, case, gradients, vary


def single(*shape, low=0.5, high=3):
    return T(*shape, low=low, high=high, dtype="float32")


def ring_update(first, top1, sum1, second, top2, sum2, starts, layout, softmax_layout=""):
    top = torch.maximum(top1, top2)
    shares = [sum1 * (top1 - top).exp(), sum2 * (top2 - top).exp()]
    total = sum(shares)

    def weights(share):
        share = (share / total)[..., 0]
        if layout == "SBH":
            return share.permute(2, 0, 1).repeat_interleave(first.shape[2] // share.shape[1], 2)
        if softmax_layout != "TND":
            blocks = [share[i:j].reshape(share.shape[1], j - i).T for i, j in pairwise(starts)]
            share = torch.cat(blocks)
        return share[..., None]

    out = first * weights(shares[0]) + second * weights(shares[1])
    return out, Out(top, "float32"), Out(total, "float32")


def halves(shape, statistics):
    """The eight copies of a statistic are equal."""
    generator = torch.Generator().manual_seed(1)
    drawn = torch.rand(4, *statistics, 1, generator=generator).expand(4, *statistics, 8) * 3 + 0.5
    top1, sum1, top2, sum2 = (T(values=x, dtype="float32", layout="gapped") for x in drawn)
    return T(*shape), top1, sum1, T(*shape), top2, sum2


BATCHED = (*halves((5, 2, 12), (2, 3, 5)), None, "SBH")
PACKED = (*halves((5, 2, 64), (5, 2)), T(values=[0, 2, 2, 5], dtype="int64", layout="dense"), "TND")
case("RingAttentionUpdate", ring_update, *BATCHED)
case("RingAttentionUpdate", ring_update, *PACKED)
case("RingAttentionUpdateV2", ring_update, *BATCHED, "")
case("RingAttentionUpdateV2", ring_update, *PACKED, vary("SBH", "TND", Refused("NTD")), large=True)
STRAY = T(values=[0, 6, 5], dtype="int64", layout="dense")
case(
    "RingAttentionUpdate",
    lambda *given: ring_update(*given[:6], [0, 5], "TND"),
    *PACKED[:6],
    STRAY,
    "TND",
    fault=True,
)


def update(lses, parts, gives_lse):
    lses = torch.stack(lses).nan_to_num(posinf=-math.inf)
    out = (lses.softmax(0)[..., None] * torch.stack(parts)).sum(0)
    return out, Out(lses.logsumexp(0), "float32") if gives_lse else None


LSES = [single(3), T(values=[1.0, math.inf, -2.0], dtype="float32"), single(3)]
case("AttentionUpdate", update, LSES, [T(3, 408)] * 3, vary(0, 1, Refused(2)), lead=1)


def floyd(query, key1, value1, key2, value2, mask, scale):
    scores = query @ key1.mT + torch.einsum("bhnmd,bhkmd->bhnmk", query, key2)
    scores = (scores * scale).masked_fill(torch.tensor(False) if mask is None else mask, -math.inf)
    weights = scores.softmax(-1)
    out = weights @ value1 + torch.einsum("bhnmk,bhkmd->bhnmd", weights, value2)
    top = scores.amax(-1, keepdim=True)
    total = (scores - top).exp().sum(-1, keepdim=True)
    return *(x.expand(*x.shape[:4], 8) for x in (top, total)), out


def floyd_backward(query, key1, value1, key2, value2, dy, mask, _top, _total, _out, scale):
    return gradients(lambda *x: floyd(*x, mask, scale)[2], dy, query, key1, value1, key2, value2)


def saved(at):
    return T(of=lambda values: floyd(*values[:5], values[6], values[10])[at])


NEAR, FAR = (T(1, 1, rows, 128, 32, low=-1, high=1) for rows in (16, 128))
PATHS = (NEAR, NEAR, NEAR, FAR, FAR)
MASK = vary(T(1, 1, 16, 1, 128, dtype="bool"), None)
OPTIONS = {"dtypes": ("float16",), "broadcasts": False}
case("FusedFloydAttention", floyd, *PATHS, MASK, vary(0.25, 0.125), **OPTIONS)
SAVED = [saved(at) for at in range(3)]
case(
    "FusedFloydAttentionGrad",
    floyd_backward,
    *PATHS,
    NEAR,
    MASK,
    *SAVED,
    vary(0.25, 0.125),
    **OPTIONS,
)

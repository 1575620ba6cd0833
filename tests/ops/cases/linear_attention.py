"""The gated delta rule, and the decays between tokens."""

import torch

from ops.case import Out, T, case, gradients, vary
from ops.cases.paged_cache import ints


def decays(x):
    totals = x.cumsum(-1)
    return (totals[..., :, None] - totals[..., None, :]).tril().exp().tril()


def decay_gradient(grad, result):
    """With the stored result as a factor, the exponent's gradient is all that is left."""
    return gradients(decays, grad * result, torch.zeros_like(result[..., 0]))


case("ExpSegsum", decays, vary(T(2, 3, 9, low=-1, high=0.2), T(2, 1, 2, 1)))
case("ExpSegsum", decays, T(1, 2, 520, low=-0.01, high=0), large=True)
case("ExpSegsumBackward", decay_gradient, T(2, 1, 3, 9, 9), T(2, 1, 3, 9, 9, low=0, high=1))
case("ExpSegsumBackward", decay_gradient, *[T(1, 1, 520, 520, low=0, high=1)] * 2, large=True)


def delta_step(state, t, query, key, value, beta, g, gk):
    group = value.shape[1] // key.shape[1]
    q, k = (x[t].repeat_interleave(group, 0)[:, :, None] for x in (query, key))
    state = state if g is None else state * g[t, :, None, None].exp()
    state = state if gk is None else state * gk[t, :, None, :].exp()
    state = state + beta[t, :, None, None] * (value[t, :, :, None] - state @ k) @ k.mT
    return state, (state @ q)[..., 0]


def recurrent(query, key, value, beta, states, lengths, slots, g, gk, accepted, scale):
    out = torch.zeros_like(value)
    for i, tokens in enumerate(torch.arange(int(lengths.sum())).split(lengths.tolist())):
        state = states[slots[tokens[0 if accepted is None else accepted[i] - 1]]].clone()
        for t in tokens:
            state, out[t] = delta_step(state, t, query, key, value, beta, g, gk)
            states[slots[t]] = state
    return states, Out(out * scale, dtype="bfloat16")


def chunked(query, key, value, beta, states, lengths, g, scale):
    out = torch.zeros_like(value)
    for i, tokens in enumerate(torch.arange(len(query)).split(lengths.tolist())):
        for t in tokens:
            states[i], out[t] = delta_step(states[i], t, query, key, value, beta, g, None)
    return out * scale, states


UNIT = T(5, 2, 19, low=-0.4, high=0.4)
TOKENS = UNIT, UNIT, T(5, 4, 6), T(5, 4, low=0, high=1)
GATE, SCALE = T(5, 4, low=-1, high=0), vary(0.25, 1.0)
case(
    "RecurrentGatedDeltaRule",
    recurrent,
    *TOKENS,
    vary(T(7, 4, 6, 19), T(7, 4, 6, 19, dtype="float32")),
    ints(2, 3),
    ints(6, 0, 3, 1, 4),
    vary(GATE, GATE, None),
    vary(None, T(5, 4, 19, low=-1, high=0)),
    vary(None, ints(2, 2)),
    SCALE,
)
case(
    "RecurrentGatedDeltaRule",
    recurrent,
    *TOKENS,
    T(7, 4, 6, 19),
    ints(2, 3),
    ints(6, 0, 3, 1, -1),
    *[None] * 3,
    1.0,
    fault=True,
)
case(
    "ChunkGatedDeltaRule", chunked, *TOKENS, T(3, 4, 6, 19), ints(1, 0, 4), vary(GATE, None), SCALE
)

"""Choosing experts, sorting tokens by expert, and adding up the results."""

import torch
import torch.nn.functional as F

from ops.case import TESTED, Out, Refused, T, case, gradients, vary


def indices(values, dtype="int32"):
    return T(values=values, dtype=dtype)


def single(*shape, **limits):
    return T(*shape, dtype="float32", **limits)


def untouched(dtype):
    return Out(torch.zeros(0), dtype)


def partly(value, rows, dtype=None):
    """An output of `rows` rows, of which only the first are written."""
    whole = torch.cat([value, value.new_zeros(rows - len(value), *value.shape[1:])])
    slack = 1 if dtype == "int8" else 0

    def check(got):
        assert torch.allclose(got[: len(value)].to(value.dtype), value, 1e-5, slack)

    return Out(whole, dtype, check=check if rows > len(value) else None, steps=slack)


def rows_at(x, places):
    """Zeros for a place that is no row."""
    inside = (places >= 0) & (places < len(x))
    return torch.cat([x, x.new_zeros(1, *x.shape[1:])])[places.where(inside, len(x))]


def best(scores, k):
    return scores.argsort(dim=-1, descending=True, stable=True)[..., :k]


# Five tokens, each with two of four experts. The third expert has no tokens.
TOKENS, WEIGHTS = T(5, 18), T(5, 2)
CHOICES = [[3, 0], [1, 3], [0, 3], [3, 1], [0, 1]]
EXPERTS = indices(CHOICES)
PLACE_LIST = [6, 0, 3, 7, 1, 8, 9, 4, 2, 5]
PLACES = indices(PLACE_LIST)
PADDED_PLACES = indices([6, 0, 2, 7, 1, -1, -1, 3, -1, -1])  # for a capacity of 2


def gate(x, bias, ids, table, k, kept, groups, ranking, renorm, scoring, keeps, factor, epsilon):
    scores = x.sigmoid() if scoring else x.softmax(-1)
    ranks = (scores + bias).unflatten(-1, (groups, -1))
    order = best(ranks.topk(ranking + 1).values.sum(-1), groups)
    ranks = ranks.masked_fill((order.argsort() >= kept)[..., None], -torch.inf).flatten(1)
    chosen = best(ranks, k) if table is None else table[ids]
    picked = scores.gather(1, chosen)
    total = picked.sum(-1, keepdim=True) + epsilon if scoring or renorm else 1
    return picked / total * factor, chosen, scores if keeps else None


GATING = (
    *(vary(3, 4), vary(1, 2), vary(1, 4), vary(0, 1), vary(0, 1, 0, 1), vary(0, 0, 1, 1)),
    *(vary(True, False), vary(1.0, 2.5), vary(1e-20, 0.5)),
)
case("MoeGatingTopK", lambda x, b, *rest: gate(x, b, None, None, *rest), T(3, 16), T(16), *GATING)
case(
    "MoeGatingTopKV2",
    gate,
    *(T(3, 16), T(16), vary(indices([1, 0, 1], "int64"), None)),
    *(vary(indices([[4, 15, 0], [7, 2, 9]]), None), *GATING),
)
case(
    "MoeGatingTopK",
    lambda x, b, *rest: gate(x, b, None, None, *rest),
    *(T(3, 96), T(96), 2, 2, vary(4, Refused(5)), 1, 0, 1, False, 1.0, 0.0),
    dtypes=("float32",),
)


def gate_backward(scores, grad, experts, _renorm, _scoring, factor, epsilon):
    def forward(x):
        picked = x.sigmoid().gather(1, experts)
        return factor * picked / (picked.sum(1, keepdim=True) + epsilon)

    return gradients(forward, grad, scores.logit())


case(
    "MoeGatingTopKBackward",
    gate_backward,
    *(single(5, 4, low=0.1, high=0.9), WEIGHTS, EXPERTS, 0, 1, vary(1.0, 2.5), vary(1e-20, 0.5)),
    lead=1,
    broadcasts=False,
)


def softmax_gate(x, finished, k, renorm=0, keeps=None):
    chosen = best(x, k)
    weights = x.gather(-1, chosen).softmax(-1) if renorm else x.softmax(-1).gather(-1, chosen)
    if finished is not None:
        chosen = chosen.masked_fill(finished[..., None], x.shape[-1])
    if keeps is None:
        return weights, chosen, torch.arange(chosen.numel()).view(k, -1).T.reshape(chosen.shape)
    return weights, chosen, x.softmax(-1) if keeps and not renorm else None


SCORED = vary(T(5, 9), T(2, 3, 9)), vary(None, T(2, 3, dtype="bool")), vary(1, 3, 4)
case("MoeGatingTopKSoftmax", softmax_gate, *SCORED)
case("MoeGatingTopKSoftmaxV2", softmax_gate, *SCORED, vary(0, 0, 1), vary(False, True, True))


def sinkhorn(cost, tolerance):
    weights, by_column, change = cost.exp(), torch.ones(cost.shape[1]), torch.inf
    while change > (tolerance or 1e-4):
        by_row = 1 / len(cost) / (weights @ by_column + 1e-8)
        earlier, by_column = by_column, 1 / cost.shape[1] / (by_row @ weights + 1e-8)
        change = (earlier - by_column).abs().mean()
    return by_row[:, None] * weights * by_column


case("Sinkhorn", sinkhorn, T(6, 4, low=0, high=1), vary(None, 0.5))


def whole(x):
    return x.round().clamp(-128, 127)


def numbered_routing(x, numbers, experts, active, scale=None, offset=None):
    ordered, order = experts.flatten().sort(stable=True)
    numbers = numbers.flatten()[order]
    rows = x[numbers % len(x)][: active * experts.shape[1]]
    return Out(whole(rows * scale + offset), steps=1) if scale else rows, numbers.argsort(), ordered


NUMBERS = indices([[token, token + 5] for token in range(5)])
FAR_APART = indices([[9_000_000, 0], [2048, 3], [0, 2048], [-7, 1], [4096, 1]])
case("MoeInitRouting", numbered_routing, TOKENS, NUMBERS, vary(EXPERTS, FAR_APART), vary(9, 3))
case("MoeInitRouting", numbered_routing, TOKENS, FAR_APART, EXPERTS, 5, fault=True)
case(
    "MoeInitRoutingQuant",
    numbered_routing,
    *(TOKENS, NUMBERS, EXPERTS, vary(5, 3), vary(20.0, 60.0), vary(0.0, 3.0)),
)


def routed(x, experts, scale, offset, active, capacity, pads, mode, first, end):
    """The written rows and their scales, each slot's row, and the counts."""
    flat = experts.flatten().tolist()
    queues = [[slot for slot, e in enumerate(flat) if e == expert] for expert in range(first, end)]
    counts = torch.tensor(list(map(len, queues)))
    if pads:
        queues = [(queue + [-1] * capacity)[:capacity] for queue in queues]
    slots = [slot for queue in queues for slot in queue]
    places = torch.tensor([slots.index(s) if s in slots else -1 for s in range(len(flat))])
    slots = torch.tensor(slots[:active] if active > 0 and not pads else slots)
    rows, tokens, scales = x.repeat_interleave(2, 0), slots // 2, None
    if mode == 0:
        rows = whole(rows * scale + offset)
    elif mode == 1:
        if scale is not None:
            rows = rows * scale[(experts.flatten() - first) % len(scale)]
        scales = rows.abs().amax(1) / 127
        rows, scales = whole(rows / scales[:, None]), rows_at(scales, slots)
    elif scale is not None:
        scales = rows_at(scale, tokens)
    rows = rows_at(rows, slots)
    return rows.unflatten(0, (-1, capacity)) if pads else rows, scales, places, counts


def routing(x, experts, scale, offset, active, capacity, count, pads, counting, before, mode=-1):
    rows, scales, places, counts = routed(
        x, experts, scale, offset, active, capacity, pads, mode, 0, count
    )
    totals = None if pads else [None, counts.cumsum(0), counts][counting]
    tallies = places, totals, counts if pads and before else None
    return (rows, *tallies) if mode < 0 else (Out(rows, "int8", steps=1), *tallies, scales)


ROUTING = (
    *(vary(0, 7, 0, 0), vary(0, 0, 2, 4), vary(4, 5), vary(0, 0, 1, 1), vary(1, 2, 0, 0)),
    vary(False, False, True, False),
)
case(
    "MoeInitRoutingV2",
    lambda x, experts, *rest: routing(x, experts, None, None, *rest),
    *(TOKENS, EXPERTS, *ROUTING),
)
case(
    "MoeInitRoutingV2",
    lambda x, experts, *_: (x.repeat(2, 1), experts.flatten(), experts[0, :1].repeat(3), None),
    *(TOKENS, EXPERTS, 0, 0, 3, 0, 1, False),
    fault=True,
)
STEP = single(1, low=20, high=50)
case(
    "MoeInitRoutingQuantV2",
    routing,
    *(TOKENS, EXPERTS, vary(None, single(1, 18), single(4, 18), STEP)),
    *(vary(None, None, None, single(1)), *ROUTING, vary(1, 1, 1, 0)),
)


def ranged_routing(x, experts, scale, offset, active, capacity, count, pads, *rest):
    tally, tallies, mode, window, scatters = rest
    first, end = window or (0, count)
    rows, scales, places, counts = routed(
        x, experts, scale, offset, active, capacity, pads, mode, first, end
    )
    pairs = [[first + i, n] for i, n in enumerate(counts.tolist()) if n] + [[0, 0]] * count
    room = count * capacity if pads else active if active > 0 else 10
    return (
        partly(rows, len(rows) if pads else room, "int8" if mode >= 0 else TESTED),
        experts.where(experts >= first, count).flatten().argsort(stable=True)
        if scatters
        else places,
        [counts.cumsum(0), counts, torch.tensor(pairs[:count])][tally]
        if tallies
        else untouched("int64"),
        untouched("float32") if scales is None else partly(scales, room),
    )


case(
    "MoeInitRoutingV3",
    ranged_routing,
    *(TOKENS, EXPERTS, vary(single(5), None, single(3, 18), STEP, None)),
    *(vary(None, None, None, single(1), None), vary(-1, 10, 0, 6, 0), vary(0, 0, 0, 0, 2)),
    *(vary(4, 4, 6, 4, 4), vary(0, 0, 0, 0, 1), vary(0, 1, 2, 0, 1)),
    *(vary(True, True, True, False, True), vary(-1, -1, 1, 0, 1)),
    *(vary(None, [1, 3], [1, 4], [], [0, 4]), vary(0, 1, 0, 0, 0)),
    dtypes=("float32", "float16", "bfloat16"),
)
case(
    "MoeInitRoutingV2Grad",
    lambda grad, places, k, *_: rows_at(grad.flatten(0, -2), places).unflatten(0, (-1, k)).sum(1),
    *(vary(T(10, 18), T(7, 18), T(4, 2, 18)), vary(PLACES, PLACES, PADDED_PLACES)),
    *(vary(2, 5, 2), vary(0, 0, 1), vary(0, 7, 0)),
)
case(
    "MoeComputeExpertTokens",
    lambda experts, count: torch.searchsorted(experts, torch.arange(count), right=True),
    *(indices([0, 0, 1, 3, 3, 3, 4]), vary(4, 7)),
)


def rerouting(tokens, sizes, scales, *_):
    blocks = torch.arange(len(tokens)).split(sizes.flatten().tolist())
    width = sizes.shape[1]
    order = torch.cat([block for expert in range(width) for block in blocks[expert::width]])
    moved = untouched("float32") if scales is None else scales[order]
    return tokens[order], moved, order, Out(sizes.sum(0), "int64")


GRID = indices([[2, 0, 1], [1, 2, 3]], "int64")
case("MoeReRouting", rerouting, T(9, 18), GRID, vary(single(9), None), 1, 0)
case(
    "MoeReRouting",
    lambda x, *rest: (x, x[:, 0], x[:, 0].long(), rest[0].sum(0)),
    T(10, 18),
    GRID,
    None,
    1,
    0,
    fault=True,
)


def finalise(rows, places, x1, x2, bias, scales, experts, mode, k=1):
    k = k if scales is None else scales.shape[1]
    terms = rows_at(rows.flatten(0, -2), places.view(-1, k) if mode & 2 else places.view(k, -1).T)
    if bias is not None:
        terms = terms + bias[experts]
    if scales is not None:
        terms = terms * scales[..., None]
    return terms.sum(1) + sum(x for x in (x1, x2) if x is not None)


case(
    "MoeFinalizeRouting",
    lambda rows, x1, x2, bias, scales, at, ids: finalise(rows, at, x1, x2, bias, scales, ids, 0),
    *(T(10, 18), TOKENS, vary(TOKENS, None), T(4, 18), WEIGHTS, PLACES, EXPERTS),
)
FINALISING = (
    *(vary(T(10, 18), T(4, 2, 18)), vary(PLACES, PADDED_PLACES), vary(TOKENS, TOKENS, None, None)),
    *(vary(TOKENS, None, None, None), vary(T(4, 18), T(4, 18), None, None)),
    *(vary(WEIGHTS, WEIGHTS, None, WEIGHTS), vary(EXPERTS, EXPERTS, None, None)),
)
MODES = vary(0, 1, 2, 3)
SPECIAL = (*[None] * 4, MODES, *[vary(None, [-1, -1])] * 3)
case("MoeFinalizeRoutingV2", finalise, *FINALISING, MODES)
case("MoeFinalizeRoutingV3", lambda *a: finalise(*a[:7], a[11]), *FINALISING, *SPECIAL)
case(
    "MoeFinalizeRoutingV4",
    lambda *a: finalise(*a[:7], a[11], a[15]),
    *(*FINALISING, *SPECIAL, vary(1, 2, 5, 1)),
)
case("MoeFinalizeRoutingV2", finalise, T(10, 18), indices([0, 10]), *[None] * 5, 0, fault=True)


def finalise_backward(grad, places, rows, scales, experts, bias, *_):
    if scales is None:
        return grad[places.argsort()], untouched(TESTED)
    return gradients(
        lambda rows, scales: finalise(rows, places, None, None, bias, scales, experts, 2),
        *(grad, rows, scales),
    )


case(
    "MoeFinalizeRoutingV2Grad",
    finalise_backward,
    *(vary(TOKENS, TOKENS, T(10, 18)), vary(PLACES, PADDED_PLACES, PLACES)),
    *(vary(T(7, 18), T(4, 2, 18), None), vary(WEIGHTS, WEIGHTS, None), vary(EXPERTS, None, None)),
    *(vary(T(4, 18), None, None), vary(0, 1, 0), vary(7, 0, 0), vary(0, 4, 0), vary(0, 2, 0)),
)


def permute(tokens, experts, probs, window, kept, _pads):
    order = experts.flatten().argsort(stable=True)
    slots = order[slice(*window or [kept or None])]
    moved = probs.flatten()[slots] if window and probs is not None else None
    return tokens[slots // experts[0].numel()], order.argsort(), moved


case(
    "MoeTokenPermute",
    lambda tokens, experts, *rest: permute(tokens, experts, None, None, *rest)[:2],
    *(vary(TOKENS, T(5, 2, 3), TOKENS), vary(EXPERTS, EXPERTS, indices([2, 0, 2, 1, 0], "int64"))),
    *(vary(0, 7, -1), False),
)
WINDOWS = vary([2, 8], [0, 10], None)
case("MoeTokenPermuteWithEp", permute, TOKENS, EXPERTS, WEIGHTS, WINDOWS, vary(0, 0, 4), False)


def unpermute(rows, places, probs, k=1, window=None):
    places = places.view(-1, k if probs is None else probs.shape[1])
    terms = rows_at(rows, places - (window[0] if window else 0))
    return (terms if probs is None else terms * probs[..., None]).sum(1)


def permute_backward(grad, places, probs, k, window, _pads):
    moved = rows_at(probs, places - window[0]).view(-1, k) if window else None
    return unpermute(grad, places, None, k, window), moved


def unpermute_backward(grad, places, rows, probs, k=1, window=None):
    if probs is None:
        return gradients(lambda rows: unpermute(rows, places, None, k, window), grad, rows), None
    return gradients(
        lambda rows, probs: unpermute(rows, places, probs, k, window), grad, rows, probs
    )


ROWS = vary(T(6, 18), T(10, 18), T(10, 18))
PROBS = vary(WEIGHTS, None, single(5, 2))
case(
    "MoeTokenPermuteGrad",
    lambda grad, places, k, _: unpermute(grad, places, None, k),
    *(ROWS, PLACES, vary(2, 1, 5, Refused(3)), False),
)
case(
    "MoeTokenPermuteWithEpGrad",
    permute_backward,
    *(ROWS, PLACES, vary(T(6), T(10), None), vary(2, 5), WINDOWS, False),
)
case(
    "MoeTokenPermuteWithEpGrad",
    lambda *given: (permute_backward(*given)[0], permute_backward(*given)[1].flatten()),
    *(ROWS[0], PLACES, T(6), 2, WINDOWS[0], False),
    dtypes=("float32",),
    inferred=False,
)
case("MoeTokenUnpermute", lambda *a: unpermute(*a[:3]), ROWS, PLACES, PROBS, False, None)
case(
    "MoeTokenUnpermute",
    lambda *a: unpermute(*a[:3]),
    *(T(8, 18), PADDED_PLACES, None, False, None),
    fault=True,
)
# Rows that routing did not write may hold anything.
case(
    "MoeTokenUnpermute",
    lambda rows, *_: 2 * rows[:1],
    *(T(values=[[1.0, 2.0], [torch.nan] * 2]), indices([1, 0, -1]), T(values=[[0.0, 2.0, 0.0]])),
    *(False, None),
    dtypes=("float32",),
)
case(
    "MoeTokenUnpermuteWithEp",
    lambda *a: unpermute(*a[:5]),
    *(ROWS, PLACES, PROBS, vary(2, 5, 2), WINDOWS, False, None),
)
case(
    "MoeTokenUnpermuteGrad",
    lambda rows, grad, places, probs, *_: unpermute_backward(grad, places, rows, probs),
    *(ROWS, vary(TOKENS, T(10, 18), TOKENS), PLACES, vary(WEIGHTS, None, WEIGHTS), False, None),
)
case(
    "MoeTokenUnpermuteWithEpGrad",
    lambda *a: unpermute_backward(*a[:4], a[7], a[6]),
    *(vary(TOKENS, T(2, 18), TOKENS), PLACES, ROWS, vary(WEIGHTS, None, WEIGHTS), False, None),
    *(WINDOWS, vary(2, 5, 2)),
)

MARKS = F.one_hot(torch.tensor(CHOICES), 4).sum(1)
MAP = T(values=MARKS.tolist(), dtype="bool")
MAP_PLACES = indices([0, 6, 3, 7, 1, 8, 4, 9, 2, 5])
MAP_TOKENS = indices([0, 2, 1, 3, 0, 1, 0, 1])  # for a capacity of 2
PADS = vary(False, True)
MAP_PROBS = vary(T(5, 4), T(5, 4), None, None)


def chosen_cells(marks, rows, pads):
    """The expert and the token of each row."""
    if not pads:
        return marks.T.nonzero().T
    capacity = rows // marks.shape[1]
    experts = torch.arange(marks.shape[1]).repeat_interleave(capacity)
    return experts, best(marks.T.long(), capacity).flatten()


def permute_by_map(tokens, marks, probs, rows, pads):
    experts, owners = chosen_cells(marks, rows, pads)
    moved = None if probs is None else probs[owners, experts]
    return tokens[owners], moved, owners if pads else owners.argsort(stable=True)


def permute_by_map_backward(grad, probs_grad, _places, marks, _experts, count, pads):
    experts, owners = chosen_cells(marks, len(grad), pads)
    tokens_grad = torch.zeros(count, grad.shape[1]).index_add(0, owners, grad)
    if probs_grad is None:
        return tokens_grad, None
    return tokens_grad, torch.zeros(marks.shape).index_put((owners, experts), probs_grad)


def unpermute_by_map(rows, _places, marks, probs, pads, _shape=None):
    experts, owners = chosen_cells(marks, len(rows), pads)
    weighted = rows if probs is None else rows * probs[owners, experts, None]
    total = torch.zeros(len(marks), rows.shape[1]).index_add(0, owners, weighted)
    moved = None if probs is None else probs[owners, experts] if pads else probs[marks]
    order = owners.sort(stable=True)[::-1] if pads else [untouched("int32")] * 2
    return total, *order, moved


def unpermute_by_map_backward(grad, _order, _owners, marks, rows, probs, pads, _shape):
    def forward(rows, probs=None):
        return unpermute_by_map(rows, None, marks, probs, pads)[0]

    if probs is None:
        return gradients(forward, grad, rows), None
    return gradients(forward, grad, rows, probs)


case("MoeTokenPermuteWithRoutingMap", permute_by_map, TOKENS, MAP, MAP_PROBS, vary(10, 9), PADS)
case(
    "MoeTokenPermuteWithRoutingMap",
    lambda x, *_: (x, None, x[:, 0].long()),
    TOKENS,
    MAP,
    None,
    5,
    False,
    fault=True,
)
case(
    "MoeTokenPermuteWithRoutingMap",
    lambda x, *_: (torch.cat([x[[1, 0, 1]], 0 * x[:1]]), None, torch.tensor([1, -1, 0, 2])),
    *(T(2, 18), indices([[0, 1, 0], [1, 0, 1]], "int8"), None, 4, False),
    dtypes=("float32",),
)
MAP_ROWS = vary(T(10, 18), T(8, 18))
case(
    "MoeTokenPermuteWithRoutingMapGrad",
    permute_by_map_backward,
    *(MAP_ROWS, vary(T(10), T(8), None, None), vary(MAP_PLACES, MAP_TOKENS), MAP),
    *(vary(4, 4, 7, 4), vary(5, 5, 5, 6), PADS),
)
# With no probabilities, their gradient may be any placeholder.
case(
    "MoeTokenPermuteWithRoutingMapGrad",
    lambda *given: (
        permute_by_map_backward(*given)[0],
        Out(torch.zeros(1), "int64", check=lambda _: None),
    ),
    *(T(10, 18), None, MAP_PLACES, MAP, 4, 5, False),
    dtypes=("float32",),
    inferred=False,
)
case(
    "MoeTokenUnpermuteWithRoutingMap",
    unpermute_by_map,
    *(MAP_ROWS, vary(MAP_PLACES, MAP_TOKENS), MAP, MAP_PROBS, PADS, vary(None, *[[5, 18]] * 3)),
)
case(
    "MoeTokenUnpermuteWithRoutingMapGrad",
    unpermute_by_map_backward,
    *(TOKENS, vary(MAP_PLACES, indices([0, 4, 6, 2, 5, 7, 1, 3]))),
    *(vary(MAP_PLACES, indices([0, 0, 0, 1, 1, 1, 2, 3])), MAP, MAP_ROWS, MAP_PROBS, PADS, None),
)

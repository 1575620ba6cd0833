"""Arguments are given by name, and a case goes to each version that has those names."""

import math
from itertools import accumulate, pairwise

import torch

from ops.calling import OPERATORS
from ops.case import Out, Refused, T, case, gradients, vary

ALIASES = {"keyIn": "key", "keyInRope": "keyRope", "realShift": "pseShift", "headNum": "numHeads"}
ALIASES |= {"blocktable": "blockTable", "softmaxInLayout": "softmaxOutLayout", "sinkIn": "sink"}
DEFAULTS = {"scaleValue": 0.25, "keepProb": 1.0, "pseType": 1, "softmaxLseFlag": False}
DEFAULTS |= {"preTokens": 2**31 - 1, "nextTokens": 2**31 - 1, "inputLayout": "BNSD", "numHeads": 4}
TRIANGLE = T(values=torch.ones(2048, 2048, dtype=torch.bool).triu(1), dtype="bool", layout="dense")
BAND = {"preTokens": 3, "nextTokens": 1}
FLOAT_MAX = torch.finfo(torch.float32).max


def small(*shape):
    return T(*shape, low=-1, high=1)


def by_heads(x, layout, heads):
    if "H" in layout:
        x, layout = x.unflatten(-1, (heads, -1)), layout.replace("H", "ND")
    if "B" not in layout:
        x, layout = x[None], "B" + layout.replace("T", "S")
    return torch.einsum(f"{layout}->BNSD", x)


def in_layout(x, layout):
    if "T" in layout:
        return x[0].transpose(0, 1)
    x = torch.einsum(f"BNSD->{layout.replace('H', 'ND')}", x)
    return x.flatten(-2) if "H" in layout else x


def hidden_keys(a, batch, queries, keys):
    mode, mask = a.get("sparseMode", 0), a.get("attenMask")
    if mode == 9:
        sizes = [(end - start) ** 2 for start, end in pairwise([0, *a["actualSeqLengths"]])]
        tree = mask.split(sizes)[batch].view(queries, queries)
        return torch.nn.functional.pad(tree, (keys - queries, 0))
    if mode == 6:
        causal = hidden_keys(a | {"sparseMode": 3}, batch, queries, keys)
        return causal & (torch.arange(keys) >= a["prefix"][batch])
    if mode in (7, 8):
        banded = 0 if mode == 8 else len(a["actualSeqQLen"]) - 1
        mode = 4 if batch == banded else 3 if mode == 7 else 2
    mode = 1 if mode == 5 else mode
    distance = torch.arange(keys) - torch.arange(queries)[:, None]
    distance = distance - (keys - queries if mode > 2 else 0)
    outside = (distance < -a["preTokens"]) | (distance > a["nextTokens"])
    if mode >= 2:
        return outside if mode == 4 else distance > 0
    if mask is None:
        return torch.tensor(False)
    return (mask[batch] if mask.dim() > 2 else mask)[..., :queries, :keys]


def shift_of(a, batch, heads, queries, keys):
    shift = a["pseShift"]
    distance = torch.arange(keys) - torch.arange(queries)[:, None]
    if a["pseType"] >= 2:
        origin = (a["kvStartIdx"] or [0])[0] - (a["qStartIdx"] or [0])[0]
        slopes = shift[batch] if shift.dim() == 2 else shift
        return -slopes.view(-1, 1, 1) * (distance + origin).abs() ** (1 / (a["pseType"] - 1))
    if shift.dim() == 1:
        ends = (pairwise([0, *a[name]]) for name in ("actualSeqQLen", "actualSeqKvLen"))
        by_key = len(shift) == heads * a["actualSeqKvLen"][-1]
        sizes = [
            heads * (1 if by_key else j - i) * (n - m) for (i, j), (m, n) in zip(*ends, strict=True)
        ]
        return shift.split(sizes)[batch].view(heads, -1, keys)
    if shift.shape[2] == 1024:
        return shift[0, :, -queries:, -keys:]
    return shift[batch, :, :queries, :keys]


def attend(a, batch, query, key, value, shift_factor, kept=1):
    """Returns the output and the scores."""
    key, value = (x.repeat_interleave(len(query) // len(key), 0) for x in (key, value))
    scores = a["scaleValue"] * query @ key.mT
    _, queries, keys = scores.shape
    if a.get("pseShift") is not None:
        scores = scores + shift_factor * shift_of(a, batch, *scores.shape)
    scores = scores.masked_fill(hidden_keys(a, batch, queries, keys), -math.inf)
    if (sink := a.get("learnableSink", a.get("sink"))) is not None and sink.dim() > 0:
        scores = torch.cat([scores, sink.view(-1, 1, 1).expand(-1, queries, 1)], -1)
    blind = (scores == -math.inf).all(-1, keepdim=True)
    weights = scores.masked_fill(blind, 0).softmax(-1) * ~blind
    if a.get("quantScale1") is not None:
        powers = (scores - scores.amax(-1, keepdim=True)).exp()
        weights = (
            (powers * a["quantScale1"]).round() / powers.sum(-1, keepdim=True) * a["deqScale2"]
        )
    return (weights[..., :keys] * kept) @ value, scores


def spans(packed, lengths, batch, size):
    if packed:
        return [(0, slice(*ends)) for ends in pairwise(accumulate([0, *lengths], max))]
    return [(b, slice(0, lengths[b % len(lengths)] if lengths else size)) for b in range(batch)]


def cache_of(a, name, layout):
    cache = a[name][0] if isinstance(a[name], list) else a[name]
    table = a.get("blockTable")
    if cache.dim() == 5:
        cache = cache.transpose(2, 3).flatten(3)
    if not cache.is_floating_point() and cache.abs().max() > 128:
        cache = ((cache[..., None] >> torch.arange(0, 32, 4) & 15 ^ 8) - 8).flatten(-2)
    if a.get(f"{name}SharedPrefix") is not None:
        prefix = a[f"{name}SharedPrefix"][:, :, : a["actualSharedPrefixLen"][0]]
        cache = torch.cat([prefix.expand(len(cache), -1, -1, -1), cache], 2)
    layout = layout if table is None else "BSH" if cache.dim() == 3 else "BNSD"
    cache = by_heads(cache, layout, a["numKeyValueHeads"] or a["numHeads"]).double()
    if a.get("antiquantScale") is not None:
        which = int(name == "value")
        cache = (cache + a["antiquantOffset"][which]) * a["antiquantScale"][which]
    scale, mode = a.get(f"{name}AntiquantScale"), a.get(f"{name}AntiquantMode")
    if scale is not None and mode not in (1, 3):
        axes = {0: "nd", 2: "n", 4: "bs", 5: "bns"}[mode] if scale.numel() > 1 else "x"
        cache = torch.einsum(f"bnsd,{axes}->bnsd", cache, scale)
    if table is not None:
        cache = cache[table % len(cache)].transpose(1, 2).flatten(2, 3)
    if scale is not None and mode in (1, 3):
        cache = torch.einsum(f"bnsd,{'xbs' if mode == 1 else 'bns'}->bnsd", cache, scale)
    return cache


def aligned_right(places, padding, room):
    end = room - max(0, int(padding))
    return [(b, slice(end - span.stop, end)) for b, span in places]


def infer(name, a):
    layout, out_layout = (a["inputLayout"].split("_") * 2)[:2]
    query = by_heads(a["query"], layout, a["numHeads"])
    key, value = cache_of(a, "key", layout), cache_of(a, "value", layout)
    if a.get("queryRope") is not None:
        query = torch.cat([query, by_heads(a["queryRope"], layout, a["numHeads"])], -1)
        scale = 1 if a.get("dequantScaleQuery") is None else a["keyAntiquantScale"]
        key = torch.cat([key, cache_of(a, "keyRope", layout) * scale], -1)
    if a.get("dequantScaleQuery") is not None:
        query = query * by_heads(a["dequantScaleQuery"][..., None], layout, a["numHeads"])
    if a.get("deqScale1") is not None:
        query = query * a["deqScale1"]
    decodes = query.shape[2] == 1
    if decodes and a.get("queryRope") is None:
        a["sparseMode"] = 1
    packed = "T" in layout
    rows = spans(packed, a.get("actualSeqLengths"), len(query), query.shape[2])
    packed_keys = packed and a.get("blockTable") is None
    columns = spans(packed_keys, a.get("actualSeqLengthsKv"), len(rows), key.shape[2])
    if a.get("queryPaddingSize") is not None:
        rows = aligned_right(rows, a["queryPaddingSize"], query.shape[2])
    if a.get("kvPaddingSize") is not None:
        columns = aligned_right(columns, a["kvPaddingSize"], key.shape[2])
    out = torch.zeros(*query.shape[:3], value.shape[3])
    lse = torch.full([*query.shape[:3], 1], -math.inf)
    for n, ((b, i), (c, j)) in enumerate(zip(rows, columns, strict=True)):
        own = a
        if a.get("kvPaddingSize") is not None:
            own = a | {"attenMask": a["attenMask"][..., i, j]}
        out[b, :, i], scores = attend(own, n, query[b, :, i], key[c, :, j], value[c, :, j], 1)
        lse[b, :, i] = scores.logsumexp(-1, keepdim=True)
    lse[lse == -math.inf] = -3.4e38 if decodes else math.inf
    out = in_layout(out, out_layout)
    if a.get("quantScale2") is not None:
        out = (out * a["quantScale2"] + a["quantOffset2"]).round().clamp(-128, 127)
        out = Out(out, "int8", steps=1)
    elif not a["query"].is_floating_point():
        out = Out(out, "float16" if a.get("queryRope") is None else "bfloat16")
    lse = Out(in_layout(lse, "TND" if packed else "BNSD"), "float32")
    return (out, lse if a["softmaxLseFlag"] else None) if "Fused" in name else out


def train(a):
    layout, heads = a["inputLayout"], a["numHeads"]
    query = by_heads(a["query"], layout, heads)
    key_heads = a["key"].shape[-1] // query.shape[3]
    key, value = (by_heads(a[name], layout, key_heads) for name in ("key", "value"))
    if a.get("queryRope") is not None:
        query = torch.cat([query, by_heads(a["queryRope"], layout, heads)], -1)
        key = torch.cat([key, by_heads(a["keyRope"], layout, key_heads)], -1)
    rows = spans(layout == "TND", a.get("actualSeqQLen"), len(query), query.shape[2])
    columns = spans(layout == "TND", a.get("actualSeqKvLen"), len(key), key.shape[2])
    out = torch.zeros(*query.shape[:3], value.shape[3])
    largest, total = torch.zeros(2, *query.shape[:3], 8)
    used = 0
    for n, ((b, i), (c, j)) in enumerate(zip(rows, columns, strict=True)):
        if j.start == j.stop:
            continue
        kept = 1
        if a["keepProb"] < 1:
            bits = (a["dropMask"][:, None] >> torch.arange(8) & 1).flatten()[used:]
            shape = (heads, i.stop - i.start, j.stop - j.start)
            kept = bits[: math.prod(shape)].view(shape) / a["keepProb"]
            used += kept.numel()
        factor = a["scaleValue"] if a["pseType"] == 1 else 1
        out[b, :, i], scores = attend(
            a, n, query[b, :, i], key[c, :, j], value[c, :, j], factor, kept
        )
        top = scores.detach().amax(-1, keepdim=True)
        largest[b, :, i] = top
        total[b, :, i] = (scores.detach() - top).exp().nan_to_num().sum(-1, keepdim=True)
        blind = top == -math.inf
        if torch.is_tensor(a.get("attentionIn")):
            # The softmax's gradient uses the result as it was saved, with its rounding.
            rounding = out[b, :, i].detach() - by_heads(a["attentionIn"], layout, heads)[b, :, i]
            lse = scores.masked_fill(blind, 0).logsumexp(-1, keepdim=True)
            out[b, :, i] += rounding * (lse - lse.detach())
        largest[b, :, i] = largest[b, :, i].masked_fill(blind, -FLOAT_MAX)
        total[b, :, i] = total[b, :, i].masked_fill(blind, FLOAT_MAX)
    if layout == "TND" and a.get("softmaxOutLayout"):
        largest, total = (in_layout(x, "TND") for x in (largest, total))
    elif layout == "TND":
        blocks = [i for _, i in rows] + [slice(rows[-1][1].stop, None)]
        largest, total = (
            torch.cat([x[0, :, i].flatten() for i in blocks]).view(-1, heads, 8)
            for x in (largest, total)
        )
    return largest, total, None, in_layout(out, layout)


def train_backward(a):
    order = [
        name for name in ("query", "queryRope", "key", "keyRope", "value", "sink") if name in a
    ]
    given = [name for name in order if a[name] is not None]

    def forward(*leaves):
        return train(a | dict(zip(given, leaves, strict=True)))[3]

    found = dict(zip(given, gradients(forward, a["dy"], *(a[name] for name in given)), strict=True))
    sink = [Out(found["sink"], "float32") if "sink" in found else None] * ("sink" in a)
    return *(found.get(name) for name in order if name != "sink"), None, *sink


def add_case(operator, named, options):
    inputs = [p for p in OPERATORS[operator]["parameters"] if p["direction"] != "out"]
    names = [p["name"].removesuffix("Optional") for p in inputs]
    names = [ALIASES.get(name, name) for name in names]
    if "Incre" in operator:
        names[names.index("actualSeqLengths")] = "actualSeqLengthsKv"
    if operator.endswith("UnpaddingScoreGradV3") and "queryRope" not in named:
        return
    if not set(named) <= set(names):
        return

    def by_name(values):
        return DEFAULTS | dict(zip(names, values, strict=True))

    def reference(*values):
        if "Grad" in operator:
            return train_backward(by_name(values))
        trains = operator.startswith("aclnnFlash")
        return train(by_name(values)) if trains else infer(operator, by_name(values))

    if "Grad" in operator:
        saved = {"softmaxMax": 0, "softmaxSum": 1, "attentionIn": 3}
        named = named | {"dy": small(*named["query"].shape)}
        for name, at in saved.items():
            named[name] = T(of=lambda values, at=at: train(by_name(values))[at])
    arguments = []
    for name, parameter in zip(names, inputs, strict=True):
        value = named.get(name, DEFAULTS.get(name, None if "*" in parameter["type"] else 0))
        arguments.append([value] if "TensorList" in parameter["type"] else value)
    case(operator, reference, *arguments, **options)


def cases_of(*stems, dtypes):
    def add(options=None, only="", **named):
        for stem in stems:
            for operator in (f"aclnn{stem}{version}" for version in ("", "V2", "V3", "V4", "V5")):
                if OPERATORS.get(operator, {}).get("implemented") and operator.endswith(only):
                    add_case(operator, named, {"dtypes": dtypes} | (options or {}))

    return add


def tensors(query, key, dtype=None):
    cache = T(*key, dtype=dtype, low=-9, high=9) if dtype else small(*key)
    # Broadcast along the tokens, keys would be equal and the query's gradient mere rounding.
    if len(key) == 3 and not dtype:
        cache.layout = "gapped"
    return {"query": small(*query), "key": cache, "value": cache}


def mask(*shape):
    return T(*shape, dtype="bool")


def band_mask(*shape, hidden_row=None):
    """Hides what BAND does, and every third key besides, but not a query's own."""
    distance = torch.arange(shape[-1]) - torch.arange(shape[-2])[:, None]
    hidden = (torch.arange(math.prod(shape)).view(shape) % 3 == 0) & (distance != 0)
    hidden |= (distance < -BAND["preTokens"]) | (distance > BAND["nextTokens"])
    if hidden_row is not None:
        hidden[..., hidden_row, :] = True
    return T(values=hidden, dtype="bool")


HALVES = ("float16", "bfloat16")
LARGE = {"large": True}
prompt = cases_of("FusedInferAttentionScore", "PromptFlashAttention", dtypes=HALVES)
decode = cases_of("FusedInferAttentionScore", "IncreFlashAttention", dtypes=HALVES)
fused = cases_of("FusedInferAttentionScore", dtypes=HALVES)
PROMPT = tensors((2, 4, 5, 16), (2, 2, 7, 16)) | {"numKeyValueHeads": 2}
STEP = tensors((2, 4, 1, 24), (2, 2, 21, 24)) | {"numKeyValueHeads": 2}
BY_WIDTH = {"numHeads": 2, "inputLayout": "BSH", "scaleValue": 0.1}

prompt(**PROMPT, **BAND, pseShift=small(2, 4, 6, 9), attenMask=band_mask(2, 5, 8))
prompt(**PROMPT, attenMask=band_mask(5, 7, hidden_row=1), innerPrecise=2, softmaxLseFlag=True)
prompt(**PROMPT, actualSeqLengths=[5, 2], actualSeqLengthsKv=[0, 6], softmaxLseFlag=True)
prompt(**tensors((2, 5, 32), (2, 7, 32)), **BY_WIDTH, actualSeqLengths=[5, 2])
prompt(**PROMPT, actualSeqLengthsKv=[0, 6], inputLayout="BNSD_BSND", sparseMode=vary(0, Refused(2)))
prompt(LARGE, **PROMPT, **BAND, attenMask=TRIANGLE, sparseMode=vary(2, 3, 4), innerPrecise=2)
prompt(
    **tensors((2, 4, 5, 32), (2, 4, 7, 32)),
    quantScale2=T(values=[90.0], dtype="float32"),
    quantOffset2=T(1, dtype="float32"),
    only="V2",
)
fused(
    **tensors((9, 4, 16), (12, 4, 16)),
    inputLayout="TND",
    actualSeqLengths=vary([2, 2, 9], [2, 2, 8], Refused([2, 2, 10])),
    actualSeqLengthsKv=[4, 5, 12],
    softmaxLseFlag=True,
)
WIDE = tensors((2, 4, 5, 128), (2, 2, 7, 128)) | {"numKeyValueHeads": 2}
prompt(LARGE, **WIDE, queryRope=small(2, 4, 5, 64), keyRope=small(2, 2, 7, 64))
prompt(**PROMPT, learnableSink=small(4), softmaxLseFlag=True, queryQuantMode=vary(0, Refused(2)))
# As llama.cpp calls it: the mask is a shift, which here hides whole tiles and some whole rows.
CAUSAL = torch.full([130, 900], -math.inf).triu(-3).roll(400, 1).expand(1, 4, -1, -1)
prompt(
    LARGE,
    "V2",
    **tensors((1, 130, 4, 32), (1, 900, 2, 32)),
    numKeyValueHeads=2,
    inputLayout="BSND",
    pseShift=T(values=CAUSAL),
)

decode(**STEP, actualSeqLengthsKv=[21, 3], pseShift=small(2, 4, 1, 21), attenMask=mask(2, 1, 21))
decode(**tensors((2, 1, 32), (2, 7, 32)), **BY_WIDTH)
decode(LARGE, "V4", **tensors((2, 4, 1, 64), (2, 1, 1000, 64)), numKeyValueHeads=1)
PAGED = {"numKeyValueHeads": 2, "blockSize": 16, "actualSeqLengthsKv": [40, 16], "innerPrecise": 1}
TABLE = T(values=[[3, 0, 2], [1, -1, -1]])
decode(**tensors((2, 4, 1, 16), (4, 16, 32)), **PAGED, blockTable=TABLE)
decode(only="V4", **tensors((2, 4, 1, 16), (4, 2, 16, 16)), **PAGED, blockTable=TABLE)
decode({"fault": True}, **tensors((2, 4, 1, 16), (3, 16, 32)), **PAGED, blockTable=TABLE)
decode(**STEP, actualSeqLengthsKv=[0, 3], softmaxLseFlag=True)
decode(
    **tensors((2, 1, 64), (4, 16, 32)), **PAGED, blockTable=TABLE, inputLayout="BSH", preTokens=19
)
ROPE = {"queryRope": small(2, 4, 1, 64), "keyRope": small(2, 2, 21, 64)}
decode(
    LARGE,
    **STEP | tensors((2, 4, 1, 128), (2, 2, 21, 128)),
    **ROPE,
    **BAND,
    attenMask=TRIANGLE,
    sparseMode=4,
)
INT8 = STEP | tensors((2, 4, 1, 24), (2, 2, 21, 24), "int8")
BY_CHANNEL = T(2, 2, 1, 24, low=0.1, high=0.2)
BY_TOKEN = T(1, 2, 21, low=0.1, high=0.2, dtype="float32")
decode(**INT8, antiquantScale=BY_CHANNEL, antiquantOffset=BY_CHANNEL)
decode(**STEP, antiquantMode=vary(0, Refused(2)))
decode(
    **INT8,
    keyAntiquantScale=BY_TOKEN,
    valueAntiquantScale=BY_TOKEN,
    keyAntiquantMode=1,
    valueAntiquantMode=1,
)

INT8_PAGED = tensors((2, 4, 1, 16), (4, 32, 32), "int8") | PAGED | {"blockSize": 32}
INT8_PAGED |= {"blockTable": TABLE}
for mode, shape in {2: (2,), 3: (2, 2, 21), 4: (4, 32), 5: (4, 2, 32)}.items():
    scale = T(*shape, low=0.1, high=0.2, dtype=None if mode == 2 else "float32")
    decode(
        **(INT8 if mode < 4 else INT8_PAGED),
        keyAntiquantScale=scale,
        valueAntiquantScale=scale,
        keyAntiquantMode=mode,
        valueAntiquantMode=vary(mode, Refused(0)),
    )


def one(value, dtype="float32"):
    return T(values=[value], dtype=dtype)


def scaled(scale, mode=0):
    both = {"AntiquantScale": scale, "AntiquantMode": mode}
    return {side + name: value for side in ("key", "value") for name, value in both.items()}


ONCE = LARGE | {"dtypes": ("float16",)}
BRAIN = LARGE | {"dtypes": ("bfloat16",)}
for mode, shape in {1: (1, 2, 96), 3: (2, 2, 96)}.items():
    fused(ONCE, **INT8_PAGED, **scaled(T(*shape, low=0.1, high=0.2, dtype="float32"), mode))
WORDS = T(2, 2, 21, 8, dtype="int32", low=-(2**31), high=2**31 - 1)
INT4 = STEP | {"query": small(2, 4, 1, 64), "key": WORDS, "value": WORDS}
fused(ONCE, "V2", **INT4, **scaled(T(2, 64, low=0.1, high=0.2)))
fused(only="V4", **tensors((2, 4, 1, 64), (4, 2, 4, 16, 16)), **PAGED, blockTable=TABLE)
fused(
    ONCE | {"fault": True}, **tensors((2, 4, 1, 64), (3, 2, 4, 16, 16)), **PAGED, blockTable=TABLE
)
SHARED = {"keySharedPrefix": small(1, 2, 4, 16), "valueSharedPrefix": small(1, 2, 4, 16)}
SHARED |= {"actualSharedPrefixLen": vary([3], [0], Refused([5]))}
fused(ONCE, **PROMPT, **SHARED, attenMask=TRIANGLE, sparseMode=3)
LEFT = {"actualSeqLengths": [4, 2], "actualSeqLengthsKv": [5, 3], "innerPrecise": 2}
LEFT |= {"attenMask": mask(2, 5, 7), "queryPaddingSize": one(1, "int64"), "softmaxLseFlag": True}
fused(ONCE, **PROMPT, **LEFT, kvPaddingSize=one(2, "int64"))
fused(ONCE, "V4", **PROMPT, **LEFT, kvPaddingSize=one(-2, "int64"))
fused(ONCE | {"fault": True}, "V4", **PROMPT, **LEFT, kvPaddingSize=one(3, "int64"))
TREES = {"inputLayout": "TND", "actualSeqLengths": [2, 5], "actualSeqLengthsKv": [4, 9]}
TREES |= {"attenMask": T(values=[0, 1, 0, 0, 0, 1, 1, 0, 0, 1, 0, 1, 0], dtype="bool")}
fused(ONCE, "V4", **tensors((5, 4, 64), (9, 4, 64)), **TREES, sparseMode=9)
ROUNDED = {"quantScale2": one(90.0), "quantOffset2": one(1.0), "attenMask": TRIANGLE}
ROUNDED |= {"sparseMode": 3, "actualSeqLengthsKv": vary([5], Refused([4]))}
fused(ONCE, "V4", **tensors((2, 4, 5, 32), (2, 4, 7, 32)), **ROUNDED)
INTEGER = LARGE | {"dtypes": ("int8",)}
WHOLE = tensors((), (2, 4, 7, 32), "int8") | {"query": T(2, 4, 5, 32, low=-9, high=9)}
WHOLE |= {"deqScale1": one(1 / 32), "quantScale1": one(127.0), "deqScale2": one(1 / 128)}
fused(INTEGER, **WHOLE)
prompt(INTEGER, "AttentionV2", **WHOLE, quantScale2=one(9.0), quantOffset2=one(1.0))
fused(
    INTEGER,
    **tensors((), (2, 1, 16, 128, 32), "int8") | {"query": T(1, 1, 4, 512, low=-9, high=9)},
    **scaled(one(0.125)),
    queryRope=T(1, 1, 4, 64, dtype="bfloat16"),
    keyRope=T(2, 1, 4, 128, 16, dtype="bfloat16"),
    dequantScaleQuery=T(1, 1, 4, low=0.01, high=0.05, dtype="float32"),
    queryQuantMode=3,
    inputLayout="BSND",
    numKeyValueHeads=1,
    blockSize=128,
    blockTable=T(values=[[1, 0]]),
    actualSeqLengthsKv=[130],
)

FLOAT = {"dtypes": ("float32",)}
batched = cases_of("FlashAttentionScore", "FlashAttentionScoreGrad", dtypes=HALVES)
packed = cases_of("FlashAttentionVarLenScore", "FlashAttentionUnpaddingScoreGrad", dtypes=HALVES)
BATCH = tensors((2, 4, 5, 8), (2, 2, 7, 8))
DROPOUT = {"keepProb": 0.75, "dropMask": T(48, low=0, high=255), "innerPrecise": 2}
PACKED = tensors((9, 4, 8), (12, 2, 8)) | {"inputLayout": "TND"}
PACKED |= {"actualSeqQLen": [2, 9], "actualSeqKvLen": [5, 12]}

batched(
    FLOAT, **BATCH, **BAND, **DROPOUT, pseShift=small(2, 4, 5, 7), attenMask=band_mask(2, 1, 5, 7)
)
batched(FLOAT, **BATCH, attenMask=band_mask(5, 7, hidden_row=2), innerPrecise=2)
batched(**tensors((5, 2, 16), (7, 2, 8)), numHeads=2, inputLayout="SBH", scaleValue=0.5)
batched(
    FLOAT | LARGE,
    **tensors((1, 4, 130, 24), (1, 2, 410, 24)),
    attenMask=TRIANGLE,
    sparseMode=vary(2, 3),
    prefix=[0],
)
batched(**BATCH, pseType=0, pseShift=small(2, 4, 1, 7), qStartIdx=[0], kvStartIdx=[0])
packed(**PACKED, **BAND, **DROPOUT, attenMask=band_mask(7, 7))
OTHER = PACKED | {"actualSeqQLen": [9], "actualSeqKvLen": [12], "scaleValue": 0.5}
packed(LARGE, **OTHER, attenMask=TRIANGLE, sparseMode=3, prefix=[0])
packed(**PACKED, pseType=vary(1, Refused(0)), qStartIdx=[0], kvStartIdx=[0])
PADDED = {"actualSeqQLen": [2, 7, 0], "actualSeqKvLen": vary([5, 9, 0], Refused([5, 9, 9]))}
packed(FLOAT, **PACKED | PADDED)
packed(**PACKED | {"actualSeqQLen": vary([9, 0], Refused([2, 10]))})
packed(FLOAT, **PACKED, softmaxOutLayout=vary("same_as_input", ""))
packed(LARGE, **PACKED, numHeads=vary(4, Refused(2)))
packed(LARGE, **PACKED | {"inputLayout": vary("TND", Refused("BSH"))})

SINGLE = FLOAT | LARGE
SLOPES = {"pseType": vary(2, 3), "qStartIdx": vary([3], None), "kvStartIdx": vary([1], None)}
batched(SINGLE, **tensors((2, 4, 5, 8), (2, 2, 5, 8)), **SLOPES, pseShift=small(2, 4))
packed(SINGLE, **PACKED, **SLOPES, pseShift=T(4, low=-1, high=1, dtype="float32"))
batched(FLOAT, **BATCH, **DROPOUT, sink=small(4))
cases_of("FlashAttentionScore", dtypes=HALVES)(**BATCH, sink=small())
packed(FLOAT, **PACKED, sink=small(4), softmaxOutLayout=vary("same_as_input", ""))
batched(SINGLE, **BATCH, attenMask=band_mask(2, 1, 5, 7), sparseMode=5, prefix=[2, 3])
HALF_OPEN = (torch.arange(2048) >= 1024).expand(1024, -1)
PREFIX_MASK = T(values=torch.cat([TRIANGLE.values, HALF_OPEN]), dtype="bool", layout="dense")
PREFIXES = {"attenMask": PREFIX_MASK, "sparseMode": 6, "prefix": vary([5, 4], Refused([1, 4]))}
batched(SINGLE, "V3", **BATCH, **PREFIXES)
packed(SINGLE, "V5", **PACKED, **PREFIXES)
CUT = PACKED | {"actualSeqQLen": [4, 9], "attenMask": TRIANGLE, "preTokens": 7}
packed(SINGLE, "V5", **CUT, sparseMode=vary(7, 8, 7), nextTokens=vary(-1, 1, Refused(1)))
packed(SINGLE, **PACKED, pseShift=vary(small(4 * (2 * 5 + 7 * 7)), small(4 * 12)))
DISTANCES = torch.arange(7) - torch.arange(-1017, 7)[:, None]
packed(
    SINGLE,
    "V5",
    **tensors((9, 4, 8), (9, 2, 8)),
    inputLayout="TND",
    actualSeqQLen=[2, 9],
    actualSeqKvLen=[2, 9],
    attenMask=TRIANGLE,
    sparseMode=2,
    pseShift=T(values=(DISTANCES * torch.arange(1.0, 5).view(4, 1, 1) / 4)[None]),
)
PARTS = {"queryRope": small(9, 4, 8), "keyRope": small(12, 2, 8)}
PARTS["keyRope"].layout = "gapped"
STARTS = {"qStartIdx": [0], "kvStartIdx": [0], "innerPrecise": 2, "scaleValue": 0.5}
packed({"dtypes": ("bfloat16",)}, **PACKED, **PARTS, **BAND, **STARTS, attenMask=band_mask(7, 7))
ROTATED = PACKED | PARTS | {"attenMask": TRIANGLE, "sparseMode": 2}
packed(BRAIN, **ROTATED | {"actualSeqQLen": [9], "actualSeqKvLen": [12]}, prefix=[0])
packed(BRAIN, **ROTATED | DROPOUT | {"keepProb": vary(Refused(0.75))})
for name, (good, bad) in {
    "pseType": (1, 0),
    "numHeads": (4, 2),
    "inputLayout": ("TND", "BSH"),
}.items():
    packed(BRAIN, "GradV3", **ROTATED | {name: vary(good, Refused(bad))})


def split_heads(joined, bias, heads):
    return torch._transform_bias_rescale_qkv(joined, bias, heads)


case("TransformBiasRescaleQkv", split_heads, T(2, 5, 48), T(48), vary(2, 4))

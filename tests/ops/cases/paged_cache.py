"""Caches in blocks, and what is done to tokens on their way in."""

import torch

from ops.case import Out, Refused, T, case, vary
from ops.cases.rope import rope, rope_into_halves


def ints(*values, dtype=None):
    return T(values=list(values), dtype=dtype)


def rms_norm(x, gamma, epsilon):
    return x * (x.square().mean(-1, keepdim=True) + epsilon).rsqrt() * gamma


def int8(x):
    return x.round().clamp(-128, 127).long()


def written(values):
    return values if values.is_floating_point() else Out(values, dtype="int8", steps=1)


def store(cache, tokens, slots, block_size=None, panels=False):
    """Tokens as rows of each block's memory, or cut into panels of 32 bytes."""
    block_size = block_size or cache.shape[1]
    width = (16 if cache.is_floating_point() else 32) if panels else tokens.shape[1:].numel()
    blocks = cache.view(len(cache), -1, block_size, width)
    for token, slot in zip(tokens, slots, strict=True):
        if slot >= 0:
            blocks[slot // block_size, :, slot % block_size] = token.reshape(-1, width)
    return cache


def slots_of(blocks, lengths, block_size):
    blocks, slots = iter(blocks), []
    for length in lengths:
        for start in range(0, length, block_size):
            first = int(next(blocks)) * block_size
            slots += [
                first + i if first >= 0 else -1 for i in range(min(block_size, length - start))
            ]
    return slots


def gather(key_cache, value_cache, tables, lengths, key, value, offsets, mode, totals):
    lengths = lengths.diff() if totals else lengths
    for cache, out in ((key_cache, key), (value_cache, value)):
        pages, rows = cache.transpose(1, 2) if mode == "PA_NZ" else cache, []
        for i, length in enumerate(lengths):
            first = 0 if offsets is None else offsets[i] // pages.shape[1]
            rows += list(pages[tables[i, first:] % len(pages)].flatten(0, 1)[:length])
        out[: len(rows)] = torch.stack(rows).view(-1, *out.shape[1:])[: len(out)]
    return key, value


TABLES = ints([2, 0, -1], [3, 1, 4])
CACHES, ROWS_OUT = (T(5, 4, 2, 8), T(5, 4, 2, 4)), (T(12, 2, 8), T(12, 2, 4))
LENGTHS, TOTALS = vary(ints(5, 6), ints(0, 5, 11)), vary(False, True)
case(
    "GatherPaKvCache",
    gather,
    *CACHES,
    TABLES,
    LENGTHS,
    *ROWS_OUT,
    vary(None, ints(0, 5)),
    "Norm",
    TOTALS,
)
case(
    "GatherPaKvCache",
    gather,
    *CACHES,
    TABLES,
    ints(9, 1),
    *ROWS_OUT,
    None,
    "Norm",
    False,
    fault=True,
)
PANELS = T(5, 2, 4, 16), T(5, 1, 4, 16), TABLES, ints(5, 6), T(11, 32), T(11, 16)
case("GatherPaKvCache", gather, *PANELS, None, "PA_NZ", False, dtypes=("float16",))


def compress(head, mode, size, start):
    if mode == "Alibi":
        return head[len(head) - size :]
    if size == 0 or start == -1:
        return head
    means = [head[start : start + size].mean(0, keepdim=True)] if mode == "Rope" else []
    return torch.cat([head[:start], *means, head[start + size :]])


def scatter(
    key, key_cache, slots, value, value_cache, sizes, starts, lengths, layout, mode, *where
):
    for i, (tokens, cache) in enumerate(((key, key_cache), (value, value_cache))):
        if cache.dim() == 0 or slots.max() > 99:
            continue
        if mode == "Nct":
            tokens = tokens.as_strided(tokens.shape, (where[0][i], tokens.shape[2], 1), where[1][i])
        if mode == "NHSD":
            cache[slots // cache.shape[2], :, slots % cache.shape[2]] = tokens
        elif lengths is None:
            in_panels = layout == "PA_NZ"
            store(cache, tokens, slots, cache.shape[-2] if in_panels else None, in_panels)
        else:
            heads = [head for part in tokens.split(lengths.tolist()) for head in part.unbind(1)]
            for k, head in enumerate(heads):
                kept = compress(head, mode, sizes[k], None if starts is None else starts[k])
                store(cache, kept, range(slots[k], slots[k] + len(kept)))
    return key_cache, value_cache


def scatter_case(
    key,
    key_cache,
    slots,
    value,
    value_cache,
    layout,
    mode,
    windows=(None,) * 3,
    where=(None, None),
    **options,
):
    operands = key, key_cache, slots, value, value_cache, *windows
    case("ScatterPaKvCache", scatter, *operands, layout, mode, *where, **options)


HALF = {"dtypes": ("float16",)}
KEY, SLOTS, CACHE = T(4, 2, 16), ints(3, 4, -1, 9), T(3, 4, 2, 16)
scatter_case(KEY, CACHE, SLOTS, T(4, 2, 8), T(3, 4, 2, 8), vary("Norm", Refused("NZ")), None)
scatter_case(KEY, CACHE, ints(0, 1, 2, 100), KEY, CACHE, None, "None", fault=True)
scatter_case(KEY, CACHE, SLOTS, T(), T(), None, "None", **HALF)
scatter_case(KEY, T(3, 2, 4, 16), SLOTS, KEY, T(3, 2, 1, 4, 16), "PA_NZ", "None", **HALF)
scatter_case(KEY, T(3, 2, 4, 16), ints(3, 4, 0, 9), KEY, T(3, 2, 4, 16), "Norm", "NHSD", **HALF)
DENSE = T(4, 2, 16, layout="dense")
scatter_case(DENSE, CACHE, SLOTS, DENSE, CACHE, "Norm", "Nct", where=([16, 24], [8, 0]), **HALF)
FIRSTS, *WINDOWS = (
    ints(*values, dtype="int32") for values in ([0, 6, 12, 17], [2, 0, 3, 1], [1, 2, -1, 0], [5, 3])
)
HEADS, ONE_HEAD = T(8, 2, 16), T(5, 4, 1, 16)
scatter_case(
    HEADS, ONE_HEAD, FIRSTS, HEADS, ONE_HEAD, "Norm", vary("Alibi", "Rope", "Omni"), WINDOWS, **HALF
)


def kv_rope_cache(kv, gamma, cos, sin, index, k_cache, v_cache, *rest):
    scales, offsets, (*v, epsilon, mode, gives) = rest[:2], rest[2:4], rest[4:]
    normed = rms_norm(kv[..., : len(gamma)], gamma, epsilon)
    if v and v[0] is not None:
        tokens = torch.cat([rope_into_halves(normed[..., :64], cos, sin), normed[..., 64:]], -1), *v
    else:
        tokens = rope_into_halves(kv[..., 512:], cos, sin), normed
    batch, _, length, _ = kv.shape
    slots = index.flatten()
    if "BLK" in mode:
        slots = slots_of(slots // k_cache.shape[1], [length] * batch, k_cache.shape[1])
    for x, cache, scale, offset in zip(tokens, (k_cache, v_cache), scales, offsets, strict=True):
        rows = x.transpose(1, 2).flatten(0, 1)
        rows = rows if scale is None else int8(rows * scale + (0 if offset is None else offset))
        if mode != "Norm":
            store(cache, rows, slots, panels="NZ" in mode)
            continue
        for i, slot in enumerate(slots):
            if slot >= 0:
                cache[i // length, :, slot] = rows[i]
    return written(k_cache), written(v_cache), *(tokens if gives else (None, None))


def paged(*shape, dtype=None):
    return T(*shape, dtype=dtype, layout="dense")


JOINT = T(2, 1, 3, 576), T(512), T(2, 1, 3, 64), T(2, 1, 3, 64)
KV_SLOTS, NO_SCALES = ints(0, 1, 7, -1, 4, 2), [None] * 4
for name, no_v in (("KvRmsNormRopeCache", ()), ("KvRmsNormRopeCacheV2", (None,))):
    unpaged = ints([0, 3, -1], [2, 1, 0]), T(2, 1, 4, 64), T(2, 1, 4, 512)
    case(name, kv_rope_cache, *JOINT, *unpaged, *NO_SCALES, *no_v, 0.5, "Norm", False)
    int8_latents = KV_SLOTS, paged(4, 2, 1, 64), paged(4, 2, 1, 512, dtype="int8"), None, T(512)
    case(name, kv_rope_cache, *JOINT, *int8_latents, None, None, *no_v, 1e-5, "PA_NZ", True)
case(
    "KvRmsNormRopeCacheV2",
    kv_rope_cache,
    *(T(2, 2, 3, 192), T(192), T(2, 2, 3, 64), T(2, 2, 3, 64)),
    vary(KV_SLOTS, ints(6, 0, -1, 2), ints(6, 0, -1, 2)),
    *(paged(4, 2, 2, 192, dtype="int8"), paged(4, 2, 2, 128)),
    *(T(2, 192), None, T(2, 192), None, T(2, 2, 3, 128)),
    *(1e-5, vary("PA", "PA_BLK_BNSD", "PA_BLK_NZ"), True),
)


def qkv_rope_cache(qkv, q_gamma, k_gamma, cos, sin, index, k_cache, v_cache, *rest):
    scales, offsets, (sizes, heads, epsilon, _) = rest[:2], rest[2:4], rest[4:]
    q, k, v = qkv.view(sizes).split(heads, 2)
    cos, sin = (table.view(sizes[0], -1, 1, 128) for table in (cos, sin))
    q, k = (rope(rms_norm(x, g, epsilon), cos, sin, 0) for x, g in ((q, q_gamma), (k, k_gamma)))
    for x, cache, scale, offset in zip((k, v), (k_cache, v_cache), scales, offsets, strict=True):
        store(
            cache, (x if scale is None else int8(x / scale + offset)).flatten(0, 1), index, 32, True
        )
    q, k, v = (x.reshape(len(qkv), -1) for x in (q, k, v))
    return q, written(k_cache), written(v_cache), *((q, k, v) if sizes[0] == 1 else [None] * 3)


def scales(*shape):
    return T(*shape, low=0.05, high=0.2)


case(
    "QkvRmsNormRopeCache",
    qkv_rope_cache,
    *(
        vary(T(4, 512), T(4, 384)),
        T(128),
        T(128),
        *[vary(T(4, 128), T(2, 128))] * 2,
        ints(5, -1, 6, 63),
    ),
    vary(T(2, 4, 32, 32, dtype="int8"), T(2, 8, 32, 16)),
    vary(T(2, 8, 32, 16), T(2, 4, 32, 32, dtype="int8")),
    *(
        vary(scales(1, 128), None),
        vary(None, scales(1, 128)),
        vary(T(1, 128), None),
        vary(None, T(1, 128)),
    ),
    *(vary([1, 4, 4, 128], [2, 2, 3, 128]), vary([2, 1, 1], [1, 1, 1]), vary(1e-6, 0.5), "PA_NZ"),
)


def dequantised_rope_cache(x, cos, sin, k_cache, v_cache, indices, *rest):
    weight_scale, token_scale, bias, widths, _, _, gives, mode = rest[4:]
    if weight_scale is not None:
        early, late = (0, bias) if bias.is_floating_point() else (bias, 0)
        x = (x + early) * weight_scale * token_scale.view(*x.shape[:-1], 1) + late
    q, k, v = (part.unflatten(-1, (-1, 16)) for part in x.split(widths, -1))
    q, k = (rope(part, *(t.view(*x.shape[:-1], 1, 16) for t in (cos, sin)), 0) for part in (q, k))
    if mode != "page":
        length = x.shape[1]
        indices = [i * 5 + first + j for i, first in enumerate(indices) for j in range(length)]
    for part, cache, scale, offset in zip(
        (k, v), (k_cache, v_cache), rest[:2], rest[2:4], strict=True
    ):
        store(cache, int8(part / scale + offset).view(-1, 2, 16), indices)
    return written(k_cache), written(v_cache), q, *((k, v) if gives else (None, None))


INT8_CACHES, FACTORS = [T(2, 5, 2, 16)] * 2, [scales(2, 16)] * 2 + [T(2, 16)] * 2
case(
    "DequantRopeQuantKvcache",
    dequantised_rope_cache,
    *(T(2, 3, 112), T(2, 3, 1, 16), T(2, 3, 1, 16), *INT8_CACHES, ints(2, 0), *FACTORS),
    *(None, None, None, [48, 32, 32], "static", "BSND", True, "contiguous"),
    lead=1,
)
case(
    "DequantRopeQuantKvcache",
    dequantised_rope_cache,
    *(T(3, 80, dtype="int32"), T(3, 16), T(3, 16), *INT8_CACHES, ints(9, 0, 4), *FACTORS),
    *(T(80), T(3), vary(T(80, dtype="int32"), T(80)), [16, 32, 32], None, None, False, "page"),
    lead=1,
)


def with_merged_heads(*given):
    k_cache, v_cache, *parts = dequantised_rope_cache(*given)
    return k_cache, v_cache, *(part.flatten(-2) for part in parts)


case(
    "DequantRopeQuantKvcache",
    with_merged_heads,
    *(T(2, 3, 112), T(2, 3, 1, 16), T(2, 3, 1, 16), *INT8_CACHES, ints(2, 0), *FACTORS),
    *(None, None, None, [48, 32, 32], "static", "BSND", True, "contiguous"),
    lead=1,
    dtypes=("float16",),
    inferred=False,
)

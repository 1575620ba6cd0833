"""MultiLatentAttention, RingMLA and FaUpdate."""

import pytest
import torch

from aclshim import AclError, atb
from atb.comparing import HALVES, assert_close, draw, labelled_nz, pack, run, upload
from atb.test_attention import (
    HEADS,
    HK,
    SCALE,
    H,
    Pages,
    as_mask,
    attend,
    attend_all,
    band,
    causal,
    changed,
    corner,
    scores_of,
)

pytestmark = pytest.mark.usefixtures("seeded")

Latent = atb.MultiLatentAttentionParam
DECODING = Latent(headNum=8, kvHeadNum=1, qkScale=SCALE, cacheMode=1)


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("mode", ["KROPE_CTKV", "NZCACHE", "INT8_NZCACHE"])
def test_multi_latent_attention(dtype, mode):
    pages = Pages([140, 9], sizes=[(1, 512), (1, 64)], block=128, dtype=dtype)
    q, q_rope = draw(2, 8, 512, dtype=dtype, low=-0.5, high=0.5), draw(2, 8, 64, dtype=dtype)
    scales, descales = [], torch.ones(2, 8)
    if mode == "INT8_NZCACHE":
        q, pages.caches[0] = (q * 200).to(torch.int8), (pages.caches[0] * 50).to(torch.int8)
        scales = descales = draw(2, 8, dtype=torch.float32, low=1e-4, high=2e-4) * torch.tensor(
            [[1], [99]]
        )
    latents, ropes = pages.seen()
    keys = [torch.cat([a.double(), b.double()], -1) for a, b in zip(latents, ropes, strict=True)]
    whole = torch.cat([q.double() * descales[0, :, None], q_rope.double()], -1)
    expected = attend_all(whole, keys, latents, [1, 1]) * descales[1, :, None]

    caches = [labelled_nz(pack(c.flatten(2))) if "NZ" in mode else c for c in pages.caches]
    cache_mode = atb.MultiLatentAttentionParam.CacheMode[mode]
    param = atb.MultiLatentAttentionParam(
        headNum=8, kvHeadNum=1, qkScale=SCALE, cacheMode=cache_mode
    )
    assert_close(run(param, q, q_rope, *caches, pages.tables, pages.contexts, *scales), expected)


def check_decoding(param, contexts, lengths, extra, adjust, dtype=torch.float16):
    """Checks the result, and the log-sum-exp if there is one."""
    pages = Pages(contexts, sizes=[(1, 512), (1, 64)], dtype=dtype, block=128)
    q = draw(sum(lengths), param.headNum, 576, dtype=dtype, low=-0.3, high=0.3)
    got = run(param, *q.split([512, 64], -1), *pages.caches, pages.tables, contexts, *extra)
    latents, ropes = pages.seen()
    keys = [torch.cat(parts, -1) for parts in zip(latents, ropes, strict=True)]
    if isinstance(got, list):
        got, lse = got
        scores = [scores_of(*pair) * SCALE for pair in zip(q.split(lengths), keys, strict=True)]
        sums = [adjust(i, part).logsumexp(-1) for i, part in enumerate(scores)]
        assert_close(lse, torch.cat(sums, 1).T[..., None])
    assert_close(got, attend_all(q, keys, latents, lengths, adjust))


def test_a_ring_step_gives_its_log_sum_exp():
    check_decoding(changed(DECODING, calcType=2), [130, 5], [1, 1], [], lambda _, scores: scores)


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("calculation", [1, 3])
def test_a_speculative_mask_is_added(dtype, calculation):
    mask = draw(5, 130, dtype=dtype)
    param = changed(DECODING, calcType=calculation, maskType=1)
    check_decoding(
        param,
        [130, 9],
        [3, 2],
        [mask, [3, 2]],
        lambda i, scores: scores + corner(mask[3 * i :], scores),
        dtype,
    )


def test_a_mask_free_mask_is_read_for_the_last_two_blocks():
    mask = torch.full((125 + 2 * 4, 128), -1e4).triu(2 - 4).half()
    param, contexts = changed(DECODING, calcType=1, maskType=2), [129, 128, 7]
    check_decoding(param, contexts, [4] * 3, [mask, [4] * 3], lambda _, scores: causal(scores))
    extra = [torch.stack([mask, mask * 0, mask]), [4] * 3]
    check_decoding(param, contexts, [4] * 3, extra, lambda i, s: s if i == 1 else causal(s))


@pytest.mark.parametrize("statuses", [[0, 1], None])
def test_128_heads_are_causal_unless_the_status_is_0(statuses):
    param = changed(DECODING, headNum=128, calcType=3, maskType=1, maskUseStatusType=1)
    extra = [draw(4, 5), [2, 2], statuses]
    check_decoding(
        param, [5, 3], [2, 2], extra, lambda i, s: s if statuses and i == 0 else causal(s)
    )


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("mask_type", ["UNDEFINED", "MASK_FREE", "CAUSAL_MASK", "SWA_NORM"])
def test_prefill(dtype, mask_type):
    lengths, window = [270, 2], 9 if mask_type == "SWA_NORM" else 0
    key_lengths, key_heads = ([270, 130], 1) if mask_type == "CAUSAL_MASK" else (lengths, 2)
    q = draw(272, 2, 192, dtype=dtype, low=-1, high=1)
    k, v = (draw(sum(key_lengths), key_heads, size, dtype=dtype) for size in (192, 128))
    keys = [*k.split([128, 64], -1), v]
    if mask_type == "CAUSAL_MASK":
        keys = [x.reshape(2, 200, -1) for x in keys]
    masks = [as_mask(band(512, window or 512), dtype)] * (mask_type in ("MASK_FREE", "SWA_NORM"))
    number = Latent.MaskType[mask_type if mask_type == "UNDEFINED" else f"MASK_TYPE_{mask_type}"]
    param = changed(
        DECODING, headNum=2, kvHeadNum=key_heads, calcType=4, maskType=number, windowSize=window
    )
    got = run(param, *q.split([128, 64], -1), *keys, lengths, key_lengths, *masks)
    expected = attend_all(
        q,
        k.split(key_lengths),
        v.split(key_lengths),
        lengths,
        lambda _, scores: causal(scores, window or 9999) if number else scores,
    )
    assert_close(got, expected)


def test_latent_blocks_are_of_128():
    pages = Pages([9], sizes=[(1, 512), (1, 64)])
    with pytest.raises(AclError, match=r"\[1, 128, 1, 512\]"):
        run(DECODING, draw(1, 8, 512), draw(1, 8, 64), *pages.caches, pages.tables, [9])


def test_an_empty_latent_sequence_keeps_its_row():
    pages = Pages([0, 1], sizes=[(1, 512), (1, 64)], block=128)
    param = atb.MultiLatentAttentionParam(headNum=8, kvHeadNum=1, cacheMode=1)
    inputs = draw(2, 8, 512), draw(2, 8, 64), *pages.caches, pages.tables, pages.contexts
    got = run(param, *inputs, out=upload(torch.zeros(2, 8, 512).half()))
    assert not got[0].any()
    assert_close(got[1], pages.seen()[0][1][0].expand(8, 512))


@pytest.mark.parametrize("dtype", HALVES)
def test_ring_mla_over_two_rings_is_attention_over_both(dtype):
    q = draw(7, H, 192, dtype=dtype, low=-1, high=1)
    k, v = draw(22, HK, 192, dtype=dtype), draw(22, HK, 128, dtype=dtype)

    def ring(rows, key_lengths, *previous, **fields):
        parts = [*q.split([128, 64], -1), *k[rows].split([128, 64], -1), v[rows]]
        inputs = *parts, as_mask(band(512), dtype), [[3, 4], key_lengths], *previous
        param = atb.RingMLAParam(calcType=0 if previous else 1, **HEADS, **fields)
        return run(param, *inputs, out=previous or None)

    def first_ring_is_causal(i, scores):
        key = torch.arange(scores.shape[2])
        hidden = (key > torch.arange(scores.shape[1])[:, None]) & (key < (5, 6)[i])
        return scores.masked_fill(hidden, -torch.inf)

    first = ring(slice(0, 11), [5, 6])
    y, lse = ring(slice(11, 22), [4, 7], *map(upload, first), maskType=0)
    rows = [[*range(5), *range(11, 15)], [*range(5, 11), *range(15, 22)]]
    keys = [k[own] for own in rows]
    assert_close(y, attend_all(q, keys, [v[own] for own in rows], [3, 4], first_ring_is_causal))
    scores = [scores_of(*pair) * SCALE for pair in zip(q.split([3, 4]), keys, strict=True)]
    sums = [first_ring_is_causal(i, part).logsumexp(-1) for i, part in enumerate(scores)]
    assert_close(lse, torch.cat(sums, 1))

    y, lse = ring(slice(0, 11), [0, 11])
    assert not y[:3].any()
    assert not lse[:, :3].any()


def test_ring_mla_reads_its_mask_on_the_diagonal():
    q, k = draw(2, 140, 1, 192, low=-1, high=1)
    v, corner_mask = draw(140, 1, 128), draw(512, 512)
    bias = torch.full((140, 140), -torch.inf)
    bias[128:], bias[:128, :128] = 0, corner_mask[:128, :128]
    bias[128:, 128:] = corner_mask[:12, :12]
    corner_mask[128:] = 0
    param = atb.RingMLAParam(calcType=1, headNum=1, qkScale=SCALE)
    y, _ = run(param, *q.split([128, 64], -1), *k.split([128, 64], -1), v, corner_mask, [140])
    assert_close(y, attend(q, k, v, lambda scores: scores + bias))
    with pytest.raises(AclError, match="too small"):
        run(param, *q.split([128, 64], -1), *k.split([128, 64], -1), v, draw(140, 140), [140])


def test_fa_update():
    lse, partial = draw(3, 10, dtype=torch.float32) * 50, draw(3, 10, 24, dtype=torch.float32)
    expected = (lse.double().softmax(0)[..., None] * partial.double()).sum(0)
    assert_close(run(atb.FaUpdateParam(sp=3), lse, partial), expected)

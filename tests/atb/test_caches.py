"""Rope, and the operations that store and load keys and values."""

import numpy as np
import pytest
import torch

from aclshim import AclError, atb
from atb.comparing import (
    HALVES,
    assert_close,
    assert_equal,
    download,
    draw,
    ints,
    labelled_nz,
    pack,
    run,
    upload,
)

pytestmark = pytest.mark.usefixtures("seeded")

STORED = [*HALVES, torch.int8]


def rotated(x, cos, sin, pieces):
    heads = x.double().reshape(len(cos), -1, cos.shape[1])
    a, b = heads.unflatten(-1, (pieces // 2, 2, -1)).unbind(-2)
    turned = torch.stack([-b, a], -2).flatten(2)
    return (heads * cos.double()[:, None] + turned * sin.double()[:, None]).reshape(x.shape)


@pytest.mark.parametrize("pieces", [2, 4, 32])
@pytest.mark.parametrize(
    ("dtype", "angle_dtype"),
    [(torch.float16,) * 2, (torch.bfloat16,) * 2, (torch.float16, torch.float32)],
)
def test_rope(pieces, dtype, angle_dtype):
    q, k = draw(6, 4 * 32, dtype=dtype), draw(2, 3, 2, 32, dtype=dtype)
    cos, sin = draw(2, 6, 32, dtype=angle_dtype)
    got = run(atb.RopeParam(rotaryCoeff=pieces), q, k, cos, sin, ints([-99]))
    for result, x in zip(got, (q, k), strict=True):
        assert_close(result, rotated(x, cos, sin, pieces))

    positions = [0, 1, 0, 1, 2, 3]
    got = run(atb.RopeParam(rotaryCoeff=pieces, cosFormat=1), q, k, cos[:4], sin[:4], ints([2, 4]))
    for result, x in zip(got, (q, k), strict=True):
        assert_close(result, rotated(x, cos[positions], sin[positions], pieces))


def as_nz(cache):
    return pack(cache.flatten(2))


def stored_at(cache, slots, tokens):
    rows = cache.flatten(0, 1).clone()
    for slot, token in zip(slots, tokens, strict=True):
        if 0 <= slot < len(rows):
            rows[slot] = token
    return rows.reshape(cache.shape)


SLOTS = [14, 15, 16, 17, -1, 40, 3]


@pytest.mark.parametrize("dtype", STORED)
def test_reshape_and_cache(dtype):
    key, value = draw(7, 2, 32, dtype=dtype), draw(7, 2, 48, dtype=dtype)
    caches = [draw(3, 16, 2, size, dtype=dtype) for size in (32, 48)]
    expected = [stored_at(c, SLOTS, x) for c, x in zip(caches, (key, value), strict=True)]
    on_device = list(map(upload, caches))
    in_place = run(atb.ReshapeAndCacheParam(), key, value, *on_device, SLOTS, out=on_device)
    assert_equal(in_place, expected)

    # The tokens go to the output, whatever is given as the cache.
    other = upload(torch.zeros_like(caches[0]))
    got = run(atb.ReshapeAndCacheParam(kvCacheCfg=1), key, other, SLOTS, out=upload(caches[0]))
    assert_equal(got, expected[0])
    assert not download(other).any()

    value, caches[1], expected[1] = value.half(), caches[1].half(), expected[1].half()
    packed = [labelled_nz(as_nz(cache)) for cache in caches]
    got = run(atb.ReshapeAndCacheParam(kvCacheCfg=2), key, value, *packed, SLOTS, out=packed)
    assert_equal(got, list(map(as_nz, expected)))


def test_a_slot_past_the_end_is_skipped():
    key, cache, slots = draw(3, 1, 8), draw(2, 4, 1, 8), [7, 8, 0]
    got = run(atb.ReshapeAndCacheParam(kvCacheCfg=1), key, cache, slots, out=upload(cache))
    assert_equal(got, stored_at(cache, slots, key))


def test_head_compression_keeps_each_heads_last_tokens():
    key, cache = draw(9, 2, 32), draw(6, 4, 1, 32)
    lengths, windows, slots = [4, 5], [1, 4, 5, 2], [0, 2, 11, 20]
    expected = cache
    for entry, (window, slot) in enumerate(zip(windows, slots, strict=True)):
        end = sum(lengths[: entry // 2 + 1])
        tokens = key[end - window : end, entry % 2]
        expected = stored_at(expected, range(slot, slot + window), tokens)
    param = atb.ReshapeAndCacheParam(compressType=1)
    got = run(
        param,
        key,
        -key,
        cache,
        -cache,
        slots,
        windows,
        lengths,
        out=[upload(cache), upload(-cache)],
    )
    assert_equal(got, [expected, -expected])


@pytest.mark.parametrize("shape", [(6, 32), (2, 3, 2, 16)])
def test_kv_cache(shape):
    tokens, past = draw(*shape), draw(3, 2, 9, 32)
    on_device = upload(past)
    assert run(atb.KvCacheParam(), tokens, [1], on_device, [7, 4], [2, 4]) == []
    past[1, 0, 5:7], past[1, 1, :4] = tokens.reshape(6, 32).split([2, 4])
    assert_equal(download(on_device), past)

    run(atb.KvCacheParam(), tokens, [3], on_device, [7, 4], [2, 4])
    with pytest.raises(AclError, match="past"):
        download(on_device)
    assert_equal(download(on_device), past)


@pytest.mark.parametrize("dtype", STORED)
def test_paged_cache_load(dtype):
    caches = [draw(6, 16, 2, size, dtype=dtype) for size in (32, 16)]
    tables = [[4, 1, 0], [2, 5, 3]]

    def expected(starts):
        return [
            torch.cat(
                [
                    cache[table].flatten(0, 1)[start : start + length]
                    for table, start, length in zip(tables, starts, [20, 7], strict=True)
                ]
            )
            for cache in caches
        ]

    models = [torch.zeros_like(tokens) for tokens in expected([0, 0])]
    got = run(atb.PagedCacheLoadParam(kvCacheCfg=1), *caches, tables, [20, 7], *models, None)
    assert_equal(got, expected([0, 0]))
    param = atb.PagedCacheLoadParam(kvCacheCfg=1, isSeqLensCumsumMode=True, hasSeqStarts=True)
    assert_equal(run(param, *caches, tables, [0, 20, 27], *models, [16, 35]), expected([16, 32]))

    packed = [labelled_nz(as_nz(cache)) for cache in caches]
    got = run(atb.PagedCacheLoadParam(), *packed, tables, [20, 7], *[m.flatten(1) for m in models])
    assert_equal(got, [tokens.flatten(1) for tokens in expected([0, 0])])


@pytest.mark.parametrize("kind", ["averaged", "dropped", "strided"])
def test_a_window_in_the_middle_is_averaged_or_dropped(kind):
    key, cache = draw(11, 2, 32), draw(8, 4, 1, 32)
    windows, offsets, slots = [3, 2, 0, 4], [1, -1, 2, 2], [0, 7, 13, 22]
    a, b, c, d = key[:5, 0], key[:5, 1], key[5:, 0], key[5:, 1]
    means = [x.float().mean(0, keepdim=True).half()[: kind != "dropped"] for x in (a[1:4], d[2:])]
    kept = [torch.cat([a[:1], means[0], a[4:]]), b, c, torch.cat([d[:2], means[1]])]
    expected = cache
    for slot, tokens in zip(slots, kept, strict=True):
        expected = stored_at(expected, range(slot, slot + len(tokens)), tokens)
    param, strides = {
        "averaged": (atb.ReshapeAndCacheParam(compressType=2), []),
        "dropped": (atb.ReshapeAndCacheOmniParam(), []),
        "strided": (atb.ReshapeAndCacheWithStrideParam(compressType=2), [np.array([0])] * 4),
    }[kind]
    inputs = key, -key, cache, -cache, slots, windows, [5, 6], offsets, *strides
    assert_equal(run(param, *inputs, out=[upload(cache), upload(-cache)]), [expected, -expected])


def test_strided_tokens_are_cut_from_wider_rows():
    rows, caches = draw(7, 100), [draw(3, 16, 2, size) for size in (16, 8)]
    parts = rows[:, 20:52].view(7, 2, 16), rows[:, 60:76].view(7, 2, 8)
    expected = [stored_at(cache, SLOTS, x) for cache, x in zip(caches, parts, strict=True)]
    whole = upload(rows)
    key, value = (whole.as_strided(x.shape, x.contiguous().stride(), 0) for x in parts)
    stride, key_offset, value_offset = np.array([100, 16, 1]), np.array([20]), np.array([60])
    on_device = list(map(upload, caches))
    inputs = key, value, *on_device, SLOTS, stride, stride, key_offset, value_offset
    assert_equal(run(atb.ReshapeAndCacheWithStrideParam(), *inputs, out=on_device), expected)

    param, cache = atb.ReshapeAndCacheWithStrideParam(kvCacheCfg=1), upload(caches[0])
    assert_equal(run(param, key, cache, SLOTS, stride, key_offset, out=cache), expected[0])


@pytest.mark.parametrize("dtype", STORED)
def test_block_copy(dtype):
    caches = draw(2, 6, 4, 2, 8, dtype=dtype)
    on_device = list(map(upload, caches))
    run(atb.BlockCopyParam(), *on_device, [4, 0], [1, 5, 2], [2, 3])
    assert_equal(list(map(download, on_device)), list(caches[:, [0, 4, 0, 3, 4, 4]]))


@pytest.mark.parametrize(
    ("sources", "targets", "totals"),
    [
        ([4, 6], [1, 2], [1, 2]),
        ([4, 0], [1, -1], [1, 2]),
        ([4, 0], [1, 2], [1, 3]),
        ([4, 0], [1, 2], [2, 1]),
    ],
)
def test_a_bad_block_copy_faults_and_copies_nothing(sources, targets, totals):
    caches = draw(2, 6, 4, 2, 8)
    on_device = list(map(upload, caches))
    run(atb.BlockCopyParam(), *on_device, sources, targets, totals)
    with pytest.raises(AclError, match="Indices|cumSum"):
        download(on_device[0])
    assert_equal(list(map(download, on_device)), list(caches))

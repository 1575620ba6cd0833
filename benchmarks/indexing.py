"""Copies, gathers, scatters and random numbers, beside PyTorch."""

from collections.abc import Callable, Iterator

import torch

import aclshim
from aclshim import ops
from benchmarks.harness import Result, compare
from benchmarks.peer import against_torch, indices, pair

SIDE = 2048
VOCABULARY = 8192
WIDTH = 512
TOKENS = 2048


def transposing_copy(dtype: str) -> Result:
    x, peer_x = pair(SIDE, SIDE, dtype=dtype)
    y, peer_y = pair(SIDE, SIDE, dtype=dtype)
    turned = x.T
    return against_torch(
        f"transposing copy, {dtype}",
        lambda: ops.inplace_copy(y, turned),
        lambda: peer_y.copy_(peer_x.T),
    )


def rows() -> Iterator[Result]:
    table, peer_table = pair(VOCABULARY, WIDTH)
    ids, peer_ids = indices(VOCABULARY, TOKENS)
    found, peer_found = pair(TOKENS, WIDTH)
    yield against_torch(
        "embedding",
        lambda: ops.embedding(table, ids, found),
        lambda: torch.index_select(peer_table, 0, peer_ids, out=peer_found),
    )
    yield against_torch(
        "embedding backward",
        lambda: ops.embedding_dense_backward(found, ids, VOCABULARY, VOCABULARY, False, table),
        lambda: peer_table.zero_().index_add_(0, peer_ids, peer_found),
    )


def experts() -> Iterator[Result]:
    """Eight of 64 experts for each token."""
    x, peer_x = pair(TOKENS, WIDTH, dtype="float16")
    chosen, peer_chosen = indices(64, TOKENS, 8)
    probs, peer_probs = pair(TOKENS, 8, dtype="float16")
    permuted, peer_permuted = pair(TOKENS * 8, WIDTH, dtype="float16")
    places = aclshim.zeros(TOKENS * 8, "int32")
    peer_places = peer_chosen.flatten().argsort(stable=True).argsort()

    def permute() -> object:
        order = peer_chosen.flatten().argsort(stable=True)
        return order.argsort(), torch.index_select(peer_x, 0, order // 8, out=peer_permuted)

    yield against_torch(
        "tokens sorted by expert",
        lambda: ops.moe_token_permute(x, chosen, 0, False, permuted, places),
        permute,
    )
    yield against_torch(
        "experts' results added up",
        lambda: ops.moe_token_unpermute(permuted, places, probs, False, None, x),
        lambda: (peer_permuted[peer_places].view(TOKENS, 8, -1) * peer_probs[..., None]).sum(1),
    )


def elements() -> Iterator[Result]:
    x, peer_x = pair(SIDE, WIDTH)
    y, peer_y = pair(SIDE, WIDTH)
    index, peer_index = indices(WIDTH, SIDE, WIDTH)
    yield against_torch(
        "gather",
        lambda: ops.gather(x, 1, index, y),
        lambda: torch.gather(peer_x, 1, peer_index, out=peer_y),
    )
    yield against_torch(
        "scatter add",
        lambda: ops.scatter_add(y, 1, index, x, y),
        lambda: peer_y.scatter_add_(1, peer_index, peer_x),
    )
    peer_mask = peer_x < 0
    mask = aclshim.tensor(peer_mask.numpy())
    yield against_torch(
        "masked fill",
        lambda: ops.inplace_masked_fill_scalar(y, mask, 1.0),
        lambda: peer_y.masked_fill_(peer_mask, 1.0),
    )
    both, peer_both = pair(SIDE, 2 * WIDTH)
    yield against_torch(
        "cat",
        lambda: ops.cat([x, y], 1, both),
        lambda: torch.cat([peer_x, peer_y], 1, out=peer_both),
    )
    yield against_torch("fill", lambda: ops.inplace_one(y), lambda: peer_y.fill_(1))


def random_numbers() -> Iterator[Result]:
    x, peer_x = pair(SIDE, WIDTH)
    mask = aclshim.empty((SIDE * WIDTH // 8,), "uint8")
    y = aclshim.empty((SIDE, WIDTH), "float32")
    yield against_torch("uniform", lambda: ops.inplace_uniform(x, 0.0, 1.0, 1, 0), peer_x.uniform_)
    yield against_torch("normal", lambda: ops.inplace_normal(x, 0.0, 1.0, 1, 0), peer_x.normal_)
    yield against_torch(
        "dropout",
        lambda: ops.dropout(x, 0.1, True, 1, 0, y, mask),
        lambda: torch.dropout(peer_x, 0.1, True),
    )


def scatter_growth() -> Iterator[Result]:
    """Four rows go into a cache, and into one a thousand times as long."""
    new, _ = pair(4, 128, dtype="float16")
    index, _ = indices(256, 4)
    short = aclshim.zeros((256, 128), "float16")
    long = aclshim.zeros((256_000, 128), "float16")
    yield compare(
        "index copy into a long cache",
        lambda: ops.inplace_index_copy(long, 0, index, new),
        lambda: ops.inplace_index_copy(short, 0, index, new),
        "a short one",
        at_most=1.5,
    )
    yield compare(
        "index add into a long cache",
        lambda: ops.index_add(long, 0, index, new, 1, long),
        lambda: ops.index_add(short, 0, index, new, 1, short),
        "a short one",
        at_most=1.5,
    )


def over_lists(count: int) -> dict[str, Callable[[], object]]:
    parts = [aclshim.zeros(4) for _ in range(count)]
    whole = aclshim.zeros(4 * count)
    stacked = whole.reshape(count, 4)
    return {
        "foreach": lambda: ops.foreach_neg(parts, parts),
        "cat": lambda: ops.cat(parts, 0, whole),
        "stack": lambda: ops.stack(parts, 0, stacked),
        "split": lambda: ops.split_tensor(whole, 4, 0, parts),
    }


def list_growth() -> Iterator[Result]:
    short = over_lists(1500)
    for name, work in over_lists(15000).items():
        yield compare(f"{name} of 15,000 tensors", work, short[name], "1,500", at_most=15, rounds=3)


def measure() -> Iterator[Result]:
    yield transposing_copy("float16")
    yield from rows()
    yield from experts()
    yield from elements()
    yield from random_numbers()
    yield from scatter_growth()
    yield from list_growth()

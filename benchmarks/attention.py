"""Attention beside PyTorch's: a training step and a decoding step."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

import aclshim
from aclshim import ops
from benchmarks.harness import Result
from benchmarks.peer import against_torch, pair

SCALE = 0.125
NO_LIMIT = 2**31 - 1


def causal(batch: int, heads: int, tokens: int) -> Result:
    shape = (batch, heads, tokens, 64)
    x, peer = pair(*shape)
    mask = aclshim.tensor(np.triu(np.ones((2048, 2048), bool), 1))
    largest, total = (aclshim.empty((*shape[:3], 8), np.float32) for _ in range(2))
    out, *gradients = (aclshim.empty(shape, np.float32) for _ in range(4))
    masks = (None, None, None, mask)
    settings = (None, SCALE, 1.0, NO_LIMIT, 0, heads, "BNSD", 0, 2)
    saved = (largest, total, None, out)
    forward_arguments: list[Any] = [x, x, x, *masks, *settings, *saved]
    backward_arguments: list[Any] = [x, x, x, x, *masks, *saved, *settings, *gradients, None]
    leaves = [peer.clone().requires_grad_() for _ in range(3)]

    def forward() -> None:
        ops.flash_attention_score(*forward_arguments)

    def step() -> None:
        forward()
        ops.flash_attention_score_grad(*backward_arguments)

    def peer_forward() -> torch.Tensor:
        return F.scaled_dot_product_attention(leaves[0], leaves[1], leaves[2], is_causal=True)

    def peer_step() -> None:
        torch.autograd.grad(peer_forward(), leaves, peer)

    return against_torch(
        f"causal attention and its gradient, {shape}", step, peer_step, at_most=1.0
    )


def decoding(heads: int, key_heads: int, keys: int, width: int) -> Result:
    query, peer_query = pair(1, 1, heads, width, dtype="float16")
    cache, peer_cache = pair(1, keys, key_heads, width, dtype="float16")
    out = aclshim.empty(query.shape, np.float16)
    by_head = peer_query.transpose(1, 2), peer_cache.transpose(1, 2), peer_cache.transpose(1, 2)
    masks = (None, None, None)
    return against_torch(
        f"float16 decoding, {heads} on {key_heads} heads of {width}, {keys} keys",
        lambda: ops.incre_flash_attention(
            query, [cache], [cache], *masks, heads, SCALE, "BSND", key_heads, out
        ),
        lambda: F.scaled_dot_product_attention(*by_head, scale=SCALE, enable_gqa=True),
        at_most=1.0,
    )


def measure() -> Iterator[Result]:
    yield causal(1, 8, 1024)
    yield causal(8, 4, 64)
    yield decoding(9, 3, 512, 64)
    yield decoding(32, 8, 4096, 128)

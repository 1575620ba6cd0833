"""The same layer in PyTorch, for one sequence: the samples' reference, and the benchmark's peer."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F


class TorchLayer:
    def __init__(self, weights: Sequence[torch.Tensor], heads: int, kv_heads: int, longest: int):
        self.weights = weights
        self.counts = [heads, kv_heads, kv_heads]
        dtype, head = weights[0].dtype, len(weights[0]) // heads
        self.keys, self.values = torch.zeros(2, 1, kv_heads, longest, head, dtype=dtype)
        rates = 10000 ** -(torch.arange(0, head, 2, dtype=torch.float64) / head)
        angles = torch.outer(torch.arange(longest), rates.repeat(2))
        self.cos, self.sin = angles.cos().to(dtype), angles.sin().to(dtype)

    def __call__(self, x: torch.Tensor, first: int) -> torch.Tensor:
        """`x` is a whole prompt if `first` is 0, or else the one token at that position."""
        norm1, w_qkv, w_out, norm2, w_gate_up, w_down = self.weights
        end = first + len(x)

        def turn(heads: torch.Tensor) -> torch.Tensor:
            a, b = heads.chunk(2, -1)
            return heads * self.cos[first:end] + torch.cat([-b, a], -1) * self.sin[first:end]

        qkv = F.linear(F.rms_norm(x, norm1.shape, norm1, 1e-5), w_qkv)
        q, k, v = qkv.view(1, len(x), sum(self.counts), -1).transpose(1, 2).split(self.counts, 1)
        self.keys[:, :, first:end] = turn(k)
        self.values[:, :, first:end] = v
        keys, values = self.keys[:, :, :end], self.values[:, :, :end]
        heads = F.scaled_dot_product_attention(
            turn(q), keys, values, is_causal=first == 0, enable_gqa=True
        )
        x = x + F.linear(heads.transpose(1, 2).reshape(x.shape), w_out)
        gate, up = F.linear(F.rms_norm(x, norm2.shape, norm2, 1e-5), w_gate_up).chunk(2, -1)
        return x + F.linear(F.silu(gate) * up, w_down)

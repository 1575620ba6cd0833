"""Layers that `op_db` has no entry for, forward and backward, against the CPU."""

import copy
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from clients.torch.agreement import Program, agreement
from clients.torch.workload import publish


def plain(layer: nn.Module, x: Tensor) -> Any:
    return layer(x)


def inference(layer: nn.Module, x: Tensor) -> Any:
    with torch.no_grad():
        return layer.eval()(x)


def self_attention(layer: nn.Module, x: Tensor) -> Any:
    with torch.no_grad():
        return layer.eval()(x, x, x)


def run(layer: nn.Module, use: Callable[[nn.Module, Tensor], Any], device: str) -> list[Any]:
    generator = torch.Generator().manual_seed(0)
    layer = copy.deepcopy(layer).to(device)
    x = torch.randn(5, 3, 16, generator=generator).to(device).requires_grad_()
    outputs = tree_leaves(use(layer, x))
    if not outputs[0].requires_grad:
        return outputs
    weights = [torch.randn(y.shape, generator=generator).to(device) for y in outputs]
    return [*outputs, *torch.autograd.grad(outputs, [x, *layer.parameters()], weights)]


def programs() -> Iterator[tuple[str, Program]]:
    torch.manual_seed(0)
    encoder = nn.TransformerEncoderLayer(16, 2, 32, dropout=0, batch_first=True)
    yield "encoder", partial(run, encoder, plain)
    yield "encoder inference", partial(run, encoder, inference)
    yield "attention", partial(run, nn.MultiheadAttention(16, 2, batch_first=True), self_attention)
    yield (
        "weight norm",
        partial(run, nn.utils.parametrizations.weight_norm(nn.Linear(16, 4)), plain),
    )


if __name__ == "__main__":
    publish([agreement("attention and weight norm layers match the CPU", dict(programs()))])

"""With `jit_compile=True`, torch-npu launches legacy operators in place of most aclnn ones."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import torch
import transformers
from torch import nn

from benchmarks.harness import Result
from clients.torch import encoders, models
from clients.torch.agreement import agreement
from clients.torch.workload import publish

STEPS = 3


def encoder_steps(layer: nn.Module, device: str) -> list[torch.Tensor]:
    """The losses, and the gradients at the last step."""
    generator = torch.Generator().manual_seed(0)
    x, target = torch.randn(2, 2, 9, 32, generator=generator).to(device)
    layer = copy.deepcopy(layer).to(device)
    optimiser = torch.optim.AdamW(layer.parameters(), lr=1e-3)
    losses = []
    for _ in range(STEPS):
        optimiser.zero_grad()
        losses.append(nn.functional.mse_loss(layer(x), target))
        losses[-1].backward()
        optimiser.step()
    return [*losses, *(weight.grad for weight in layer.parameters() if weight.grad is not None)]


def measure() -> Iterator[Result]:
    torch.manual_seed(0)
    layer = nn.TransformerEncoderLayer(32, 4, 48, dropout=0, batch_first=True)
    programs = {"encoder layer with AdamW": partial(encoder_steps, layer)}
    yield agreement("a transformer's training steps match the CPU", {**programs})
    yield from models.measure(["gpt2", "llama"])
    chosen = {name: run for name, run in encoders.programs() if name in ("bert", "t5", "vit")}
    yield agreement("BERT, T5 and ViT: outputs and gradients match the CPU", chosen)


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    torch.get_device_module("npu").set_compile_mode(jit_compile=True)
    for result in measure():
        publish([replace(result, name=f"jit_compile: {result.name}")])

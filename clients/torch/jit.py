"""With `jit_compile=True`, torch-npu launches legacy operators in place of most aclnn ones."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import torch
import transformers
from torch import nn
from torch.testing import assert_close

from benchmarks.harness import Result
from clients.torch import encoders, models
from clients.torch.agreement import Program, agreement
from clients.torch.workload import publish, run_checks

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


def selections(device: str) -> list[torch.Tensor]:
    """Their shapes depend on data."""
    x = torch.randn(5, 7, generator=torch.Generator().manual_seed(0)).to(device)
    return [x.relu().nonzero(), x[x > 0], x.masked_select(x[0] > 0), (x > 9).nonzero()]


def dropout_keeps_its_share() -> None:
    x = torch.ones(100, 100, device="npu", requires_grad=True)
    y = nn.functional.dropout(x, 0.25)
    (gradient,) = torch.autograd.grad(y.sum(), x)
    assert torch.equal(gradient, y)
    assert_close(y.detach().cpu().unique(), torch.tensor([0, 4 / 3]))
    assert abs(y.mean().item() - 1) < 0.03


def measure() -> Iterator[Result]:
    torch.manual_seed(0)
    layer = nn.TransformerEncoderLayer(32, 4, 48, dropout=0, batch_first=True)
    programs: dict[str, Program] = {
        "encoder layer with AdamW": partial(encoder_steps, layer),
        "selections": selections,
    }
    programs |= {name: run for name, run in encoders.programs() if name in ("bert", "vit")}
    yield agreement("an encoder's training, selections, BERT and ViT match the CPU", programs)
    yield run_checks("dropout", [dropout_keeps_its_share])
    # LayerNormGrad is not told the epsilon, and takes this one.
    models.FAMILIES["gpt2"]["layer_norm_epsilon"] = 1e-12
    yield from models.measure(["gpt2", "qwen3"])


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    torch.get_device_module("npu").set_compile_mode(jit_compile=True)
    for result in measure():
        publish([replace(result, name=f"jit_compile: {result.name}")])

"""Healthy float16 steps with causal masks, in which `--non-finite` must find nothing."""

import torch
from torch import nn

from clients.torch.workload import publish, run_checks


def transformer_with_a_scaler() -> None:
    layer = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True).to("npu")
    mask = nn.Transformer.generate_square_subsequent_mask(8).to("npu")
    optimiser = torch.optim.AdamW(layer.parameters())
    scaler = torch.GradScaler("npu", init_scale=128)
    for is_causal in (False, True):
        with torch.autocast("npu", torch.float16):
            loss = layer(torch.randn(2, 8, 32).to("npu"), mask, is_causal=is_causal).square().mean()
        optimiser.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
    assert scaler.get_scale() == 128


def attention_by_hand() -> None:
    x = torch.randn(2, 8, 32).half().to("npu").requires_grad_()
    hidden = torch.ones(8, 8, dtype=torch.bool, device="npu").triu(1)
    scores = x @ x.mT / 8
    bias = torch.where(hidden, -torch.inf, 0.0).half()
    for masked in (scores.masked_fill(hidden, -torch.inf), scores + bias):
        (masked.softmax(-1) @ x).mean().backward(retain_graph=True)
    assert x.grad is not None and x.grad.isfinite().all()


if __name__ == "__main__":
    torch.manual_seed(0)
    checks = [transformer_with_a_scaler, attention_by_hand]
    publish([run_checks("float16 steps with a causal mask, under --non-finite", checks)])

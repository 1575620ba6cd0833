"""An ordinary script for an Ascend NPU. docs/pytorch.md says how to run it without one."""

import torch

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(2, 32), torch.nn.Tanh(), torch.nn.Linear(32, 1))
model = model.to("npu")
points = torch.randn(256, 2, device="npu")
products = points.prod(dim=1, keepdim=True)

optimiser = torch.optim.AdamW(model.parameters(), lr=0.02)
for step in range(201):
    loss = torch.nn.functional.mse_loss(model(points), products)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    if step % 50 == 0:
        print(f"step {step:3}: loss {loss.item():.4f} on {loss.device}")

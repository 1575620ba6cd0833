"""Data-parallel training: each rank has its own points, and all keep the same weights.

aclshim run --suppress torch-npu torchrun --nproc-per-node 2 ddp.py
"""

import os

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

torch.accelerator.set_device_index(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("hccl")
torch.manual_seed(dist.get_rank())

layers = torch.nn.Sequential(torch.nn.Linear(2, 32), torch.nn.Tanh(), torch.nn.Linear(32, 1))
model = DistributedDataParallel(layers.to("npu"))
points = torch.randn(128, 2, device="npu")
products = points.prod(dim=1, keepdim=True)

optimiser = torch.optim.AdamW(model.parameters(), lr=0.02)
for step in range(201):
    loss = torch.nn.functional.mse_loss(model(points), products)
    optimiser.zero_grad()
    loss.backward()  # averages the gradients over the ranks
    optimiser.step()
    if step % 50 == 0:
        mean = loss.detach()
        dist.all_reduce(mean, dist.ReduceOp.AVG)
        if dist.get_rank() == 0:
            print(f"step {step:3}: loss {mean.item():.4f} over {dist.get_world_size()} ranks")

dist.destroy_process_group()

"""Only rank 0 logs, and its logging hides a collective. On a cluster, this hangs for half an hour.

aclshim run --python-lines --suppress torch-npu torchrun --nproc-per-node 2 disagree.py
"""

import os

import torch
import torch.distributed as dist


def log(loss: torch.Tensor) -> None:
    dist.all_reduce(loss)  # rank 0 is here
    print(f"loss {loss.item() / dist.get_world_size()}")


torch.accelerator.set_device_index(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("hccl")

for step in range(3):
    gradients = torch.ones(1024, device="npu")
    dist.all_reduce(gradients)  # rank 1 is here
    if step == 1 and dist.get_rank() == 0:
        log(gradients.mean())

dist.destroy_process_group()

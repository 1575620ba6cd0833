"""All that must simply work, in one job, since a rank takes seconds to start."""

import torch
import torch.distributed as dist

from clients.torch.distributed import collectives, parallel
from clients.torch.workload import publish

dist.init_process_group("hccl")
torch.accelerator.set_device_index(dist.get_rank())
for part in (collectives, parallel):
    for result in part.measure():
        if dist.get_rank() == 0:
            publish([result])
dist.destroy_process_group()

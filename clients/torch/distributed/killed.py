"""The last rank is killed, and each of the others must soon be told which."""

import os
import signal
import time

import torch
import torch.distributed as dist

from benchmarks.harness import Result
from clients.torch.workload import publish

# Else torchrun, or torch-npu's watchdog, may end a survivor before it has raised.
signal.signal(signal.SIGTERM, signal.SIG_IGN)
os.environ["TORCH_HCCL_ASYNC_ERROR_HANDLING"] = "0"
dist.init_process_group("hccl")
rank, victim = dist.get_rank(), dist.get_world_size() - 1
torch.accelerator.set_device_index(rank)
x = torch.ones(1, device="npu")
dist.all_reduce(x)
x.item()

if rank == victim:
    time.sleep(0.5)  # the others are waiting by then
    os.kill(os.getpid(), signal.SIGKILL)
start = time.monotonic()
try:
    dist.all_reduce(x)
    x.item()
except RuntimeError as error:
    if f"rank {victim}" in str(error):
        name = f"rank {rank} raises, naming the killed rank"
        publish([Result(name, time.monotonic() - start, "s", at_most=5)])
    raise

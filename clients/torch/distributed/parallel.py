"""Each way to spread a model over ranks follows the loss curve of one process on the CPU."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.distributed import pipelining
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.functional import mse_loss, silu

from benchmarks.harness import Result
from clients.torch.training import curve_gap

STEPS, BATCH, MICROBATCHES, BLOCKS = 12, 32, 4, 4
WIDTH = 14  # which four ranks cannot share evenly
LIMIT = 1e-5

# Takes the whole batch, leaves the gradients in the model, and returns the whole batch's loss.
Step = Callable[[Tensor, Tensor], Tensor]
Strategy = Callable[[nn.Sequential], Step]


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.up, self.down = nn.Linear(WIDTH, 32), nn.Linear(32, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.down(silu(self.up(x)))
        return x + change


def whole_batches(model: nn.Module) -> Step:
    def step(x: Tensor, y: Tensor) -> Tensor:
        loss = mse_loss(model(x), y)
        loss.backward()
        return loss.detach()

    return step


def shared_batches(model: nn.Module, mesh: DeviceMesh) -> Step:
    def step(x: Tensor, y: Tensor) -> Tensor:
        mine = (each.chunk(mesh.size())[mesh.get_local_rank()] for each in (x, y))
        dist.all_reduce(loss := whole_batches(model)(*mine), dist.ReduceOp.AVG, mesh.get_group())
        return loss

    return step


def world() -> DeviceMesh:
    return init_device_mesh("npu", (dist.get_world_size(),))


def ddp(model: nn.Sequential) -> Step:
    return shared_batches(nn.parallel.DistributedDataParallel(model, bucket_cap_mb=0.004), world())


def fsdp(model: nn.Sequential, mesh: DeviceMesh | None = None) -> Step:
    mesh = mesh or world()
    for part in (*model, model):
        fully_shard(part, mesh=mesh)
    return shared_batches(model, mesh)


def tensor_parallel(model: nn.Sequential, mesh: DeviceMesh | None = None) -> Step:
    for block in model:
        parallelize_module(
            block, mesh or world(), {"up": ColwiseParallel(), "down": RowwiseParallel()}
        )
    return whole_batches(model)


def both(model: nn.Sequential) -> Step:
    shape = dist.get_world_size() // 2, 2
    mesh = init_device_mesh("npu", shape, mesh_dim_names=("data", "tensor"))
    tensor_parallel(model, mesh["tensor"])
    return fsdp(model, mesh["data"])


def pipeline(kind: Any, model: nn.Sequential) -> Step:
    rank, size = dist.get_rank(), dist.get_world_size()
    mine = model[rank * BLOCKS // size : (rank + 1) * BLOCKS // size]
    stage = pipelining.PipelineStage(mine, rank, size, torch.device("npu", rank))
    schedule = kind(stage, MICROBATCHES, loss_fn=mse_loss)

    def step(x: Tensor, y: Tensor) -> Tensor:
        losses: list[Tensor] = []
        schedule.step(*[x] * stage.is_first, target=y, losses=losses)
        loss = torch.stack(losses).mean().detach() if stage.is_last else x.new_zeros(())
        dist.broadcast(loss, size - 1)
        return loss

    return step


STRATEGIES: dict[str, Strategy] = {
    "DDP": ddp,
    "FSDP2": fsdp,
    "tensor parallelism": tensor_parallel,
    "FSDP2 over tensor parallelism": both,
    "pipeline, GPipe": partial(pipeline, pipelining.ScheduleGPipe),
    "pipeline, 1F1B": partial(pipeline, pipelining.Schedule1F1B),
}


def loss_curve(strategy: Strategy, device: str) -> Tensor:
    """SGD, since Adam would hide gradients that were summed where they should be averaged."""
    torch.manual_seed(0)
    model = nn.Sequential(*(Block() for _ in range(BLOCKS))).to(device)
    step = strategy(model)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    losses = []
    for x in torch.randn(STEPS, BATCH, WIDTH):
        optimiser.zero_grad()
        losses.append(step(x.to(device), x.roll(1, 1).to(device)).item())
        optimiser.step()
    return torch.tensor(losses)


def measure() -> Iterator[Result]:
    expected = loss_curve(whole_batches, "cpu")
    for name, strategy in STRATEGIES.items():
        title = f"{dist.get_world_size()} ranks: {name}"
        yield curve_gap(title, loss_curve(strategy, "npu"), expected, LIMIT)

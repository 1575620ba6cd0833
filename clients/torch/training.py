"""Small networks trained on `npu` follow the CPU's loss curve."""

import copy
import itertools
import runpy
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import torch
from torch import nn

from benchmarks.harness import Result
from clients.torch.workload import publish, run_checks
from clients.workshop import REPOSITORY

STEPS = 30

Optimiser = Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer]

OPTIMISERS: dict[str, Optimiser] = {
    "SGD": partial(torch.optim.SGD, lr=0.03, momentum=0.9, weight_decay=1e-3),
    "AdamW": partial(torch.optim.AdamW, lr=3e-3, weight_decay=0.1),
}
# How far a loss may be from the CPU's in float32, as a share of the first loss.
PRECISIONS = {torch.float32: 1e-3, torch.float16: 1e-2, torch.bfloat16: 3e-2}


def mlp() -> nn.Module:
    return nn.Sequential(nn.Flatten(), nn.Linear(432, 64), nn.ReLU(), nn.Linear(64, 10))


def convolutional() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(3, 8, 3, padding=1, bias=False), nn.BatchNorm2d(8), nn.ReLU()),
        nn.MaxPool2d(2),
        *(nn.Conv2d(8, 16, 3, bias=False), nn.BatchNorm2d(16), nn.ReLU()),
        *(nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(64, 10)),
    )


def loss_curve(model: nn.Module, make: Optimiser, device: str, dtype: torch.dtype) -> torch.Tensor:
    """The last loss is taken in evaluation mode, so it depends on the running statistics."""
    generator = torch.Generator().manual_seed(0)
    images = torch.randn(32, 3, 12, 12, generator=generator).to(device)
    labels = torch.randint(10, (32,), generator=generator).to(device)
    model = copy.deepcopy(model).to(device)
    optimiser = make(model.parameters())
    scaler = torch.GradScaler(device, init_scale=1024, enabled=dtype == torch.float16)
    losses = []
    for step in range(STEPS + 1):
        model.train(step < STEPS)
        with torch.autocast(device, dtype, enabled=dtype != torch.float32):
            loss = nn.functional.cross_entropy(model(images), labels)
        optimiser.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
        losses.append(loss.item())
    return torch.tensor(losses)


def curve_gap(name: str, ours: torch.Tensor, theirs: torch.Tensor, limit: float) -> Result:
    gap = ((ours - theirs).abs().max() / theirs[0]).item()
    detail = f"{ours[0]:.3f} to {ours[-1]:.3f}; the CPU ends at {theirs[-1]:.3f}"
    return Result(name, gap, "gap in loss", at_most=limit, detail=detail)


def sample_learns() -> None:
    assert runpy.run_path(str(REPOSITORY / "samples/pytorch/train.py"))["loss"].item() < 0.02


def measure() -> Iterator[Result]:
    yield run_checks("training: samples/pytorch/train.py", [sample_learns])
    for network, (name, optimiser) in itertools.product((mlp, convolutional), OPTIMISERS.items()):
        torch.manual_seed(0)
        model = network()
        expected = loss_curve(model, optimiser, "cpu", torch.float32)
        for dtype, limit in PRECISIONS.items():
            title = f"training: {network.__name__}, {name}, {str(dtype).removeprefix('torch.')}"
            yield curve_gap(title, loss_curve(model, optimiser, "npu", dtype), expected, limit)


if __name__ == "__main__":
    publish(measure())

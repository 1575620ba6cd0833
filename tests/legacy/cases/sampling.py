import torch
import torch.nn.functional as F

from legacy.case import T, case

SETTINGS = {"padding_mode": "border", "align_corners": True, "dtypes": [torch.float32]}


def sample(x, grid, interpolation_mode="bilinear"):
    return F.grid_sample(x, grid, interpolation_mode, "border", align_corners=True)


def gradients(dy, x, grid):
    return torch.func.vjp(sample, x, grid)[1](dy)


for axes in (2, 3):
    points = [2] * axes
    x, grid = T(1, 2, *[4] * axes), T(1, *points, axes, low=-1.2, high=1.2)
    case(f"GridSampler{axes}D", sample, x, grid, interpolation_mode="nearest", **SETTINGS)
    case(f"GridSampler{axes}DGrad", gradients, T(1, 2, *points), x, grid, **SETTINGS)

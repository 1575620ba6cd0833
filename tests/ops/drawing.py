"""The values of a case's input tensors."""

import math

import torch

from ops.case import COMPLEXES, FLOATS, ROWS
from ops.placing import torch_dtype

SPECIAL_FLOATS = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 40, -40, 2**-10]


def widen(value):
    if value.is_complex():
        return value.to(torch.complex128)
    return value.to(torch.float64 if value.is_floating_point() else torch.int64)


def as_stored(value, dtype, keep_bool):
    """What the device will hold, in the reference's wide type."""
    stored = value.to(torch_dtype(dtype)).contiguous()
    return stored if keep_bool and dtype == "bool" else widen(stored)


def special_values(dtype, turn):
    """Each pair of values meets in two inputs whose turns differ by one."""
    if dtype in FLOATS:
        values = torch.tensor(SPECIAL_FLOATS)
    else:
        limits = torch.iinfo(torch_dtype(dtype))
        highest = min(limits.max, 2**63 - 1)
        values = torch.tensor([limits.min or 1, highest, highest - 1, 3, -3 if limits.min else 2])
        values = values.repeat(3)[: len(SPECIAL_FLOATS)]
    grid = values.expand(len(values), -1)
    return grid.T if turn % 2 else grid


def draw(spec, dtype, layout, generator):
    if spec.values is not None:
        return torch.as_tensor(spec.values)
    shape = [(0 if layout == "empty" else 3) if size == ROWS else size for size in spec.shape]
    if dtype in FLOATS + COMPLEXES:
        parts = torch.rand([2, *shape], generator=generator) * (spec.high - spec.low) + spec.low
        value = torch.complex(*parts) if dtype in COMPLEXES else parts[0]
        if spec.nonzero:
            value = torch.where(value.abs() < 0.25, spec.high, value)
    else:
        low = math.ceil(spec.low if dtype.startswith("int") else max(spec.low, 0))
        high = 1 if dtype == "bool" else math.floor(spec.high)
        value = torch.randint(min(low, high), high + 1, shape, generator=generator)
        if spec.nonzero:
            value = torch.where(value == 0, high, value)
    return value[:1].expand(shape) if layout == "broadcast" and shape else value

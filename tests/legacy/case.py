"""The language of tests/legacy/cases.

`case(TYPE, reference, INPUT..., ATTRIBUTE=VALUE...)`. An input is one of:

- `T(2, 3)`: random numbers on the device, in the dtype of the run unless it has its own
- a PyTorch tensor: on the device; float64 stands for the dtype of the run
- `Host(tensor)`, a list of integers, or a number: on the host; a float has the dtype of the run
- None: absent

The reference takes the inputs, with floating tensors in float64, and the attributes that it names.
It returns the outputs, of which those in float64 are expected in the dtype of the run, and None for
one that is absent.
"""

from dataclasses import dataclass

import torch

from legacy.launching import Host

__all__ = ["CASES", "Host", "T", "Unchecked", "case", "gradient"]
FLOATS = (torch.float32, torch.float16, torch.bfloat16)
CASES = []


class T:
    def __init__(self, *shape, dtype=None, low=-2, high=2):
        self.shape, self.dtype, self.low, self.high = shape, dtype, low, high

    def draw(self, dtype):
        values = torch.empty(self.shape, dtype=torch.float64).uniform_(self.low, self.high)
        dtype = self.dtype or dtype
        return (values if dtype.is_floating_point else values.floor()).to(dtype)


@dataclass
class Unchecked:
    """An output whose values mean nothing."""

    shape: tuple
    dtype: torch.dtype = torch.float64


@dataclass
class Case:
    name: str
    reference: object
    inputs: tuple
    attributes: dict
    dtypes: tuple
    blocked: bool
    in_place: dict


def case(name, reference, *inputs, dtypes=FLOATS, blocked=True, in_place=None, **attributes):
    """`in_place` maps the position of an output to that of the input whose buffer it is. Unless
    `blocked` is false, the first dtype also runs in FRACTAL_NZ and in NC1HWC0."""
    CASES.append(Case(name, reference, inputs, attributes, dtypes, blocked, in_place or {}))


def gradient(function, x, dy):
    x = x.detach().requires_grad_()
    return torch.autograd.grad(function(x), x, dy)[0]

"""PyTorch's optimisers and the `_foreach` functions under them, which `op_db` leaves out."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import optim

from benchmarks.harness import Result
from clients.torch.agreement import Program, agreement
from clients.torch.workload import publish

UNARY = """abs acos asin atan ceil cos cosh erf erfc exp expm1 floor frac log log10 log1p log2 max
neg norm reciprocal round rsqrt sigmoid sign sin sinh sqrt tan tanh trunc"""
BINARY = "add sub mul div pow maximum minimum clamp_min clamp_max"
SHAPES = [(3, 5), (17,), ()]

OPTIMISERS: dict[str, Callable[..., optim.Optimizer]] = {
    **{
        kind.__name__: partial(kind, lr=0.05, weight_decay=0.1)
        for kind in (
            *(optim.Adadelta, optim.Adafactor, optim.Adagrad, optim.Adam, optim.Adamax),
            *(optim.AdamW, optim.ASGD, optim.NAdam, optim.RAdam, optim.RMSprop),
        )
    },
    "Rprop": optim.Rprop,
    "SGD": partial(optim.SGD, lr=0.1, momentum=0.9, nesterov=True),
    "fused SGD": partial(optim.SGD, lr=0.1, momentum=0.9, dampening=0.2, fused=True),
    "fused Adam": partial(optim.Adam, lr=0.1, weight_decay=0.1, fused=True),
    "fused AdamW": partial(optim.AdamW, lr=0.1, fused=True),
    "fused AdamW with amsgrad": partial(optim.AdamW, amsgrad=True, maximize=True, fused=True),
}


def tensors(device: str, seed: int) -> list[torch.Tensor]:
    generator = torch.Generator().manual_seed(seed)
    return [(torch.randn(shape, generator=generator) * 2).to(device) for shape in SHAPES]


def foreach(name: str, operands: Callable[[str], tuple[Any, ...]], device: str) -> Any:
    """Its results, and those of its in-place form."""
    first = tensors(device, 0)
    results = getattr(torch, f"_foreach_{name}")(first, *operands(device))
    if in_place := getattr(torch, f"_foreach_{name}_", None):
        in_place(first, *operands(device))
    return [*results, *first]


def foreach_programs() -> Iterator[tuple[str, Program]]:
    scalars = [0.5, -1.5, 2.0]
    forms: dict[str, Callable[[str], tuple[Any, ...]]] = {
        "list": lambda device: (tensors(device, 1),),
        "scalar": lambda device: (1.5,),
        "scalars": lambda device: (scalars,),
    }
    for name in UNARY.split():
        yield name, partial(foreach, name, lambda device: ())
    for name, form in itertools.product(BINARY.split(), forms):
        yield f"{name} {form}", partial(foreach, name, forms[form])
    for name, last in itertools.product(("addcmul", "addcdiv"), (0.5, scalars)):
        yield f"{name} {last}", partial(foreach, name, partial(two_lists_and, last))
    yield "lerp scalar", partial(foreach, "lerp", lambda device: (tensors(device, 1), 0.3))
    yield "lerp list", partial(foreach, "lerp", lambda on: (tensors(on, 1), tensors(on, 2)))


def two_lists_and(last: object, device: str) -> tuple[Any, ...]:
    return tensors(device, 1), tensors(device, 2), last


def optimised(make: Callable[..., optim.Optimizer], device: str) -> list[torch.Tensor]:
    weights = [weight.requires_grad_() for weight in tensors(device, 0)]
    optimiser = make(weights)
    for step in range(1, 8):
        for weight, gradient in zip(weights, tensors(device, step), strict=True):
            weight.grad = gradient
        optimiser.step()
    return weights


def measure() -> Iterator[Result]:
    yield agreement("_foreach functions match the CPU", dict(foreach_programs()))
    steps: dict[str, Program] = {
        name: partial(optimised, make) for name, make in OPTIMISERS.items()
    }
    yield agreement("optimisers match the CPU", steps)


if __name__ == "__main__":
    publish(measure())

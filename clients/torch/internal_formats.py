"""Convolutional nets with internal formats, and the old `npu_*` functions, against the CPU."""

import copy
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
import torch_npu
from torch import Tensor, nn
from torch.nn import functional
from torch.utils._pytree import tree_leaves

from benchmarks.harness import Result
from clients.torch import nets
from clients.torch.agreement import agreement
from clients.torch.workload import all_of, publish

# Of the norm of a tensor's error to its own norm. Rounding to 16 bits moves some values across a
# ReLU's corner or a pool's maximum, and a gradient then differs wholly in those places.
TOLERANCES = {"float32": 1e-4, "float16": 5e-2, "autocast": 5e-2}

NETS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "ResNet": (partial(nets.resnet, [10, 10, 20], 5), (4, 3, 24, 20)),
    "MobileNet": (nets.mobilenet, (4, 3, 18, 14)),
    "U-Net": (nets.UNet, (2, 3, 12, 8)),
    "1-D net": (nets.sound_net, (4, 3, 40)),
    "3-D net": (nets.volume_net, (2, 3, 4, 8, 8)),
}


def step(net: nn.Module, shape: tuple[int, ...], device: str, precision: str) -> list[Tensor]:
    """The output, the input's gradient, the parameters' gradients and the running statistics."""
    generator = torch.Generator().manual_seed(0)
    dtype = torch.float16 if precision == "float16" else torch.float32
    net = copy.deepcopy(net).to(device, dtype)
    x = torch.randn(shape, generator=generator).half().to(device, dtype).requires_grad_()
    with torch.autocast(device, torch.float16, enabled=precision == "autocast"):
        y = net(x)
    weights = torch.randn(y.shape, generator=generator).to(device, y.dtype)
    gradients = torch.autograd.grad(y, [x, *net.parameters()], weights)
    # torch-npu updates a float32 copy of float16 statistics, and drops it.
    statistics = [*net.buffers()] if dtype == torch.float32 else []
    groups = [[y], gradients[:1], gradients[1:], statistics]
    return [torch.cat([t.detach().cpu().float().flatten() for t in g]) for g in groups if g]


def nets_agree(precision: str) -> Result:
    failures = []
    for name, (make, shape) in NETS.items():
        torch.manual_seed(0)
        net = make().half().float()
        for mode in ("train", "eval"):
            theirs = step(net.train(mode == "train"), shape, "cpu", "float32")
            try:
                ours = step(net, shape, "npu", precision)
                torch_npu.npu.synchronize()
                errors = [(a - b).norm() / b.norm() for a, b in zip(ours, theirs, strict=False)]
                assert all(error <= TOLERANCES[precision] for error in errors), errors
            except (AssertionError, RuntimeError) as error:
                print(f"{name}, {mode}, {precision} failed: {error}", file=sys.stderr)
                failures.append(f"{name} ({mode})")
    title = f"internal formats, {precision}: convolutional nets match the CPU"
    return all_of(title, 2 * len(NETS) - len(failures), failures)


def flipped(x: Tensor) -> Tensor:
    return x.flip(0).transpose(1, 2)


def labels(x: Tensor) -> Tensor:
    return (x.detach()[0] > 0).sum(1)


def soft_labels(x: Tensor) -> Tensor:
    return x.detach()[1].softmax(1)


# Each function of a [3, 4, 5] tensor, and the same in plain PyTorch.
Function = Callable[[Tensor], Any]
DIFFERENTIABLE: dict[str, tuple[Function, Function]] = {
    "npu_silu": (torch_npu.npu_silu, functional.silu),
    "npu_mish": (torch_npu.npu_mish, functional.mish),
    "npu_bmmV2": (lambda x: torch_npu.npu_bmmV2(x, flipped(x), []), lambda x: x @ flipped(x)),
    "npu_confusion_transpose": (
        lambda x: torch_npu.npu_confusion_transpose(x, (2, 0, 1), (2, 6, 5), False),
        lambda x: x.reshape(2, 6, 5).permute(2, 0, 1),
    ),
    "npu_confusion_transpose, transposing first": (
        lambda x: torch_npu.npu_confusion_transpose(x, (2, 0, 1), (10, 6), True),
        lambda x: x.permute(2, 0, 1).reshape(10, 6),
    ),
    "npu_max": (lambda x: torch_npu.npu_max(x, 1), lambda x: (x.amax(1), x.argmax(1).int())),
    "npu_min": (
        lambda x: torch_npu.npu_min(x, 2, True),
        lambda x: (x.amin(2, True), x.argmin(2, True).int()),
    ),
    "npu_softmax_cross_entropy_with_logits": (
        lambda x: torch_npu.npu_softmax_cross_entropy_with_logits(x[0], soft_labels(x)),
        lambda x: functional.cross_entropy(x[0], soft_labels(x), reduction="none"),
    ),
}
FORWARD_ONLY: dict[str, tuple[Function, Function]] = {
    "npu_pad": (
        lambda x: torch_npu.npu_pad(x, (1, 0, 2, 3)),
        lambda x: functional.pad(x, (0, 0, 2, 3, 1, 0)),
    ),
    "npu_one_hot": (
        lambda x: torch_npu.npu_one_hot(labels(x), -1, 6, 3, 1),
        lambda x: functional.one_hot(labels(x), 6) * 2.0 + 1,
    ),
    "npu_layer_norm_eval": (
        lambda x: torch_npu.npu_layer_norm_eval(x, (4, 5), x[0], x[1], 0.1),
        lambda x: functional.layer_norm(x, (4, 5), x[0], x[1], 0.1),
    ),
    "npu_transpose": (
        lambda x: torch_npu.npu_transpose(x, (2, 0, 1)),
        lambda x: x.permute(2, 0, 1),
    ),
    "npu_slice": (
        lambda x: torch_npu.npu_slice(x, (1, 0, 2), (2, 3, 1)),
        lambda x: x[1:, :3, 2:3],
    ),
    "npu_indexing": (
        lambda x: torch_npu.npu_indexing(x, (0, 1, 0), (3, 4, 5), (2, 1, 3)),
        lambda x: x[::2, 1:, ::3],
    ),
    "npu_broadcast": (
        lambda x: torch_npu.npu_broadcast(x, (2, 3, 4, 5)),
        lambda x: x.expand(2, 3, 4, 5),
    ),
}


def call(name: str, device: str) -> list[Any]:
    generator = torch.Generator().manual_seed(0)
    x = torch.randn(3, 4, 5, generator=generator).to(device).requires_grad_(name in DIFFERENTIABLE)
    old, plain = (DIFFERENTIABLE | FORWARD_ONLY)[name]
    outputs = tree_leaves(old(x) if device == "npu" else plain(x))
    if not x.requires_grad:
        return outputs
    weights = torch.randn(outputs[0].shape, generator=generator).to(device)
    return [*outputs, *torch.autograd.grad(outputs[0], x, weights)]


def measure() -> Iterator[Result]:
    programs = {name: partial(call, name) for name in DIFFERENTIABLE | FORWARD_ONLY}
    yield agreement("old npu_* functions match plain PyTorch", dict(programs))
    torch_npu.npu.config.allow_internal_format = True
    yield from map(nets_agree, TOLERANCES)


if __name__ == "__main__":
    publish(measure())

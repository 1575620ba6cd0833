"""Copies between two devices, casts of formats, and a model that is spread over both devices."""

from collections.abc import Callable
from typing import Any

import torch
import torch_npu
import transformers

from clients.torch.models import Twins
from clients.torch.workload import publish, run_checks

VIEWS: list[Callable[[torch.Tensor], torch.Tensor]] = [
    lambda x: x.permute(2, 0, 1),
    lambda x: x[1:3, 2:],
    lambda x: x[:, ::2, 1::3],
    lambda x: x[:, -1],
    lambda x: x[2, 1, 3],
    lambda x: x.transpose(0, 2)[1:, ::2],
    lambda x: x.diagonal(0, 1, 2),
]
OVERLAPPING_VIEWS: list[Callable[[torch.Tensor], torch.Tensor]] = [
    lambda x: x[:, :1].expand(4, 3, 7),
    lambda x: x.unfold(2, 3, 2),
]
DTYPES = (torch.float32, torch.bfloat16, torch.int64, torch.uint8, torch.bool)


def sample(dtype: torch.dtype) -> torch.Tensor:
    return torch.randint(0, 2 if dtype == torch.bool else 100, (4, 6, 7)).to(dtype)


def from_views() -> None:
    for x in map(sample, DTYPES):
        for view in VIEWS + OVERLAPPING_VIEWS:
            dense = torch.empty(view(x).shape, dtype=x.dtype, device="npu:1")
            assert torch.equal(dense.copy_(view(x.to("npu:0"))).cpu(), view(x))
            assert torch.equal(view(x.to("npu:1")).to("npu:0").cpu(), view(x))


def into_views() -> None:
    for dtype in DTYPES:
        for view in VIEWS:
            x, y = sample(dtype), sample(dtype)
            target = y.to("npu:1")
            view(target).copy_(view(x.to("npu:0")))
            view(y).copy_(view(x))
            assert torch.equal(target.cpu(), y)


def changing_dtype() -> None:
    """torch-npu orders the cast with nothing on the source's device, so this waits first."""
    x = sample(torch.float32)
    source = x.to("npu:0") * 2
    torch_npu.npu.synchronize(0)
    for dtype in DTYPES[1:]:
        assert torch.equal(source.to("npu:1", dtype).cpu(), (x * 2).to(dtype))


def format_casts() -> None:
    """With internal formats off, each is a copy."""
    for shape in ((20,), (3, 20), (2, 3, 20), (2, 3, 4, 5), (2, 1, 3, 4, 5)):
        for dtype in (torch.float16, torch.float32, torch.int64):
            x = (torch.randn(shape) * 9).to(dtype)
            for target in (2, 29) if len(shape) == 5 else (0, 1, 2, 3, 4, 29):
                assert torch.equal(torch_npu.npu_format_cast(x.to("npu"), target).cpu(), x)


def to_own_device(module: Any, args: Any, kwargs: Any) -> Any:
    device = next(module.parameters()).device
    return torch.utils._pytree.tree_map_only(torch.Tensor, lambda x: x.to(device), (args, kwargs))


def generation() -> None:
    """The later half is on the second device, and hooks move tensors, as `device_map` has it."""
    twins = Twins("qwen3")
    model = twins.npu
    for part in (model.model.layers[1], model.model.norm, model.lm_head):
        part.to("npu:1").register_forward_pre_hook(to_own_device, with_kwargs=True)
    model.lm_head.register_forward_hook(lambda _module, _inputs, logits: logits.to("npu:0"))
    twins.forward()
    twins.greedy()
    twins.beams()
    twins.sampling()


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    checks = [from_views, into_views, changing_dtype, format_casts, generation]
    publish([run_checks("two devices: copies, format casts, beam search", checks)])

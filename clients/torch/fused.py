"""The `torch_npu.npu_*` functions against the same mathematics in plain PyTorch on the CPU."""

from collections.abc import Callable
from functools import partial

import torch
import torch_npu
from torch import Tensor
from torch.nn import functional
from torch.testing import assert_close

from clients.torch.workload import publish, run_checks

TOLERANCES = {torch.float32: 1e-4, torch.float16: 5e-3, torch.bfloat16: 4e-2}
HALVES = (torch.float16, torch.bfloat16)
HEADS, KEY_HEADS, WIDTH = 4, 2, 32
SCALE = WIDTH**-0.5


def agree(
    fused: Callable[..., Tensor],
    plain: Callable[..., Tensor],
    *shapes: tuple[int, ...],
    dtypes: tuple[torch.dtype, ...] = tuple(TOLERANCES),
    backward: bool = True,
) -> None:
    for dtype in dtypes:
        torch.manual_seed(0)
        inputs = [torch.randn(shape).to(dtype) for shape in shapes]
        ours = [x.to("npu").requires_grad_(backward) for x in inputs]
        theirs = [x.double().requires_grad_(backward) for x in inputs]
        actual, expected = [fused(*ours)], [plain(*theirs)]
        if backward:
            weight = torch.randn(expected[0].shape).to(dtype)
            actual += torch.autograd.grad(actual[0], ours, weight.to("npu"))
            expected += torch.autograd.grad(expected[0], theirs, weight.double())
        for one, other in zip(actual, expected, strict=True):
            assert one.dtype == dtype
            assert_close(one.cpu().double(), other, rtol=TOLERANCES[dtype], atol=TOLERANCES[dtype])


def rms_norm() -> None:
    agree(
        lambda x, gain: torch_npu.npu_rms_norm(x, gain, 1e-5)[0],
        lambda x, gain: functional.rms_norm(x, gain.shape, gain, 1e-5),
        (2, 5, 48),
        (48,),
    )


def rotary_mul() -> None:
    def plain(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        first, second = x.chunk(2, -1)
        return x * cos + torch.cat((-second, first), -1) * sin

    agree(torch_npu.npu_rotary_mul, plain, (2, 5, 3, 64), (1, 5, 1, 64), (1, 5, 1, 64))


def swiglu() -> None:
    agree(torch_npu.npu_swiglu, lambda x: functional.silu(x[:, :24]) * x[:, 24:], (7, 48))


def causal_mask() -> Tensor:
    return torch.ones(2048, 2048, dtype=torch.bool, device="npu").triu(1)


plain_attention = partial(functional.scaled_dot_product_attention, scale=SCALE, enable_gqa=True)


def attention_shapes(queries: int, keys: int) -> list[tuple[int, ...]]:
    return [(2, HEADS, queries, WIDTH), (2, KEY_HEADS, keys, WIDTH), (2, KEY_HEADS, keys, WIDTH)]


def fusion_attention() -> None:
    attend = partial(
        torch_npu.npu_fusion_attention, head_num=HEADS, input_layout="BNSD", scale=SCALE
    )
    agree(lambda *qkv: attend(*qkv)[0], plain_attention, *attention_shapes(9, 21))
    agree(
        lambda *qkv: attend(*qkv, atten_mask=causal_mask(), sparse_mode=2)[0],
        partial(plain_attention, is_causal=True),
        *attention_shapes(19, 19),
    )


def fused_infer_attention_score() -> None:
    attend = partial(
        torch_npu.npu_fused_infer_attention_score,
        num_heads=HEADS,
        num_key_value_heads=KEY_HEADS,
        input_layout="BNSD",
        scale=SCALE,
    )
    inference = partial(agree, dtypes=HALVES, backward=False)
    inference(lambda *qkv: attend(*qkv)[0], plain_attention, *attention_shapes(1, 40))
    inference(
        lambda *qkv: attend(*qkv, atten_mask=causal_mask(), sparse_mode=3)[0],
        partial(plain_attention, is_causal=True),
        *attention_shapes(19, 19),
    )


if __name__ == "__main__":
    checks = [rms_norm, rotary_mul, swiglu, fusion_attention, fused_infer_attention_score]
    publish([run_checks("torch_npu.npu_* functions match references", checks)])

import pytest
import torch
import torch.nn.functional as F

from aclshim import atb
from atb.comparing import (
    HALVES,
    assert_close,
    assert_equal,
    assert_quantised,
    draw,
    ints,
    labelled_nz,
    pack,
    run,
    updated,
)

pytestmark = pytest.mark.usefixtures("seeded")


@pytest.mark.parametrize("terms", [1, 2])
def test_group_topk(terms):
    scores = draw(9, 24, low=0, high=1)
    param = atb.GroupTopkParam(groupNum=6, k=2, groupMultiFlag=terms - 1, n=2)
    got = updated(param, scores, torch.arange(1024).int())
    groups = scores.view(9, 6, 4)
    ranks = (
        groups.float().topk(terms).values.sum(-1).argsort(descending=True, stable=True).argsort()
    )
    assert_equal(got, (groups * (ranks < 2)[..., None]).view(9, 24))


def test_gating():
    experts, slots = ints([3, 0, 1, 3, 0, 2]), torch.arange(6).int()
    got = run(atb.GatingParam(topkExpertNum=2, cumSumNum=5), experts, slots)
    assert [x.tolist() for x in got] == [[0, 2, 1, 2, 0, 1], [2, 3, 4, 6, 6], [1, 4, 2, 5, 0, 3]]
    param = atb.GatingParam(topkExpertNum=2, cumSumNum=5, cumSumInt64=True, deviceExpert=[3, 1])
    got = run(param, experts, slots)
    assert [x.tolist() for x in got] == [[1, 0, 1, 0, 0, 0], [1, 3], [2, 0, 3, 0, 0, 0], [3]]
    assert got[1].dtype == torch.int64
    assert run(atb.GatingParam(), experts, slots)[2].tolist() == [1, 4, 2, 5, 0, 3]


def quantised_swiglu(gate, value):
    y = F.silu(gate.double()) * value.double()
    scale = y.abs().amax(-1, keepdim=True) / 127
    return y / scale, scale


@pytest.mark.parametrize("dtype", HALVES)
def test_swiglu_quant(dtype):
    x = draw(3, 66, dtype=dtype)
    levels, scale = run(atb.SwigluQuantParam(), x)
    expected = quantised_swiglu(*x.chunk(2, -1))
    assert_quantised(levels, expected[0])
    assert_close(scale, expected[1].flatten())


def mostly_zero(rows, shape):
    """An NZ weight of which only the first rows are set."""
    packed = torch.zeros(shape[-1] // 32, shape[-2], 32, dtype=torch.int8)
    packed[:, : len(rows)] = pack(rows)
    return labelled_nz(packed, shape)


@pytest.mark.parametrize("experts", [(), (1,)])
def test_feed_forward(experts):
    x = draw(2, 7168, dtype=torch.int8)
    up, down = draw(16, 4096, dtype=torch.int8), draw(16, 2048, dtype=torch.int8)
    scale1, token_scale, scale2 = (torch.rand(size) / 2 for size in (4096, 2, 7168))
    kind = atb.GmmDeqSwigluQuantGmmDeqParam if experts else atb.MmDeqSwigluQuantMmDeqParam
    got = run(
        kind(weightUpPermuteType=1),
        x,
        mostly_zero(up, (*experts, 7168, 4096)),
        scale1.view(*experts, -1),
        token_scale,
        *([torch.tensor([2])] if experts else []),
        mostly_zero(down, (*experts, 7168, 2048)),
        scale2.view(*experts, -1),
    )
    tiles = (x[:, :16].double() @ up.double() * scale1 * token_scale[:, None]).view(2, 32, 2, 64)
    levels, scale = quantised_swiglu(tiles[:, :, 0].flatten(1), tiles[:, :, 1].flatten(1))
    assert_close(got[:, :16], levels.round() @ down.double().T * scale * scale2[:16])
    assert not got[:, 16:].any()


def test_grouped_matmul_inplace_add():
    x, weight, accum = draw(7, 3), draw(7, 5), draw(6, 5, dtype=torch.float32)
    param = atb.GroupedMatmulInplaceAddParam(transposeA=True)
    got = updated(param, x, weight, torch.tensor([2, 7]), accum, position=3)
    parts = [x[rows].double().T @ weight[rows].double() for rows in (slice(2), slice(2, 7))]
    assert_close(got, accum + torch.cat(parts))


@pytest.mark.parametrize("is_down", [False, True])
@pytest.mark.parametrize("dtype", [torch.float16, torch.int8])
def test_grouped_matmul_with_routing(is_down, dtype):
    experts, slots = torch.randint(128, (256,)).sort()
    tokens, ends = slots // 2, experts.bincount(minlength=128).cumsum(0)
    x, weight = draw(256 if is_down else 128, 32, dtype=dtype), draw(128, 32, 32, dtype=dtype)
    rows = torch.arange(256) if is_down else tokens
    expected = (x[rows, None].double() @ weight[experts].double())[:, 0]
    fields, scales = {"transposeB": False}, ()
    if dtype == torch.int8:
        fields, scales = {"outDataType": "float16"}, (torch.rand(128, 32), torch.rand(len(x)))
        expected *= scales[0][experts] * scales[1][rows, None]
        weight = labelled_nz(pack(weight.mT), weight.shape)
    if is_down:
        expected = torch.zeros(128, 32).double().index_add(0, tokens, expected)
    param = atb.GroupedMatmulWithRoutingParam(topK=2, groupedMatmulType=int(is_down), **fields)
    assert_close(run(param, x, weight, ends.int(), tokens.int(), *scales), expected)

"""ATB's collectives on two ranks, each a thread. Values are small, so that every sum is exact."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import aclshim
from aclshim import AclError, atb
from atb.comparing import download, labelled_nz, pack, upload

RANKS = (0, 1)
REDUCTIONS = {"sum": np.sum, "prod": np.prod, "max": np.max, "min": np.min}
PARALLEL = atb.LinearParallelParam
TYPE, QUANT = PARALLEL.ParallelType, PARALLEL.QuantType


def draw(*shape, dtype=np.float16):
    """An array for each rank."""
    return np.random.default_rng(shape).integers(-3, 4, (2, *shape)).astype(dtype)


def longs(*values):
    return np.array(values, np.int64)


def on_ranks(body):
    def enter(rank):
        aclshim.set_device(rank)
        return body(rank)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(enter, RANKS))


def member(kind, rank, **fields):
    """The domain keeps apart the test processes that run side by side."""
    common = {"rankSize": 2, "commMode": 1, "commDomain": f"tests {os.getpid()}"}
    return atb.Operation(kind(rank=rank, **common | fields))


def run(kind, *inputs, **fields):
    """Each rank's output. An input holds each rank's, and is None if it is empty."""

    def body(rank):
        given = [None if value is None else value[rank] for value in inputs]
        return member(kind, rank, **fields)(*given).numpy()

    return on_ranks(body)


def assert_equal(got, expected):
    np.testing.assert_array_equal(got, np.asarray(expected, np.float64))
    assert np.shape(got) == np.shape(expected)


@pytest.mark.parametrize(
    ("backend", "reduction", "dtype"),
    [
        ("hccl", "sum", np.int64),
        ("hccl", "prod", np.float32),
        ("lccl", "max", np.float16),
        ("lccl", "min", np.int8),
    ],
)
def test_all_reduce(backend, reduction, dtype):
    x = draw(3, 5, dtype=dtype)
    got = run(atb.AllReduceParam, x, backend=backend, allReduceType=reduction)
    assert_equal(got, [REDUCTIONS[reduction](x, 0)] * 2)


@pytest.mark.parametrize(("kind", "scale"), [(1, [0.5]), (2, [np.arange(16) / 4])])
def test_quantised_all_reduce(kind, scale):
    x, scale, offset = draw(3, 16, dtype=np.int8), np.float16(scale), np.float16([2])
    fields = {"backend": "lccl", "quantType": kind, "outDataType": np.float16}
    got = run(atb.AllReduceParam, x, [scale] * 2, [offset] * 2, **fields)
    assert_equal(got, [((x + offset) * scale).sum(0)] * 2)


@pytest.mark.parametrize("backend", ["hccl", "lccl"])
def test_all_gather_and_reduce_scatter(backend):
    x = draw(4, 3)
    assert_equal(run(atb.AllGatherParam, x, backend=backend), [x, x])
    got = run(atb.ReduceScatterParam, x, backend=backend, reduceType="max")
    assert_equal(got, np.split(x.max(0), 2))


def test_broadcast_changes_its_input():
    x = draw(5)

    def body(rank):
        own = aclshim.tensor(x[rank])
        assert member(atb.BroadcastParam, rank, rankRoot=1)(own) == ()
        return own.numpy()

    assert_equal(on_ranks(body), [x[1], x[1]])


def test_send_and_recv():
    x = draw(2, 3)

    def body(rank):
        if rank == 1:
            member(atb.SendParam, 1, destRank=0)(x[1])
            return aclshim.synchronize()
        return member(atb.RecvParam, 0, srcRank=1)(x[0]).numpy()

    assert_equal(on_ranks(body)[0], x[1])


def test_all_to_all():
    x = draw(2, 6)
    assert_equal(run(atb.AllToAllParam, x), x.swapaxes(0, 1))
    got = run(atb.AllToAllParam, x, backend="lccl", transpose=True)
    assert_equal(got, np.split(x.reshape(4, 6), 2, axis=1))


def test_all_gather_v():
    x = draw(2, 2)
    lists = [longs(4), longs(2)], [longs(4, 2)] * 2, [longs(0, 4)] * 2
    got = run(atb.AllGatherVParam, x, *lists, draw(3))
    assert_equal(got, [np.concatenate([x[0], x[1][:1]])] * 2)


def test_reduce_scatter_v():
    x = draw(4, 2)
    lists = [longs(4, 2)] * 2, [longs(4, 0)] * 2, [longs(4), longs(2)]
    got = run(atb.ReduceScatterVParam, x, *lists, [draw(2)[0], draw(1)[0]], reduceType="min")
    assert_equal(got[0], x.min(0)[2:])
    assert_equal(got[1], x.min(0)[:1])


@pytest.mark.parametrize("version", [1, 2])
def test_all_to_all_v(version):
    x = np.arange(12, dtype=np.int32).reshape(2, 6)
    lists = {
        "sendCounts": [(1, 3), (2, 0)],
        "sdispls": [(5, 1), (3, 0)],
        "recvCounts": [(1, 2), (3, 0)],
        "rdispls": [(2, 0), (0, 3)],
    }

    def body(rank):
        own = {name: values[rank] for name, values in lists.items()}
        if version == 1:
            return member(atb.AllToAllVParam, rank, **own)(x[rank]).numpy()
        inputs = *(longs(*values) for values in own.values()), np.zeros(3, np.int8)
        return member(atb.AllToAllVV2Param, rank)(x[rank], *inputs).numpy()

    assert_equal(on_ranks(body), [[[9, 10, 5]], [[1, 2, 3]]])


@pytest.mark.parametrize(
    ("backend", "kind"),
    [
        ("hccl", TYPE.LINEAR_ALL_REDUCE),
        ("lccl", TYPE.PURE_LINEAR),
        *(("lcoc", kind) for kind in range(4)),
    ],
)
def test_linear_parallel(backend, kind):
    x, weight, residual = draw(2, 3, 8), draw(8, 5), draw(1, 5)
    own = x @ weight[:, None]
    expected = [
        [own.sum(0)] * 2,
        np.split(own.sum(0), 2),
        np.concatenate(x) @ weight[:, None],
        own,
    ][kind if backend == "lcoc" else 0]
    fields = {"backend": backend, "type": kind, "transWeight": False, "hasResidual": True}
    assert_equal(run(PARALLEL, x, weight, residual, **fields), expected + residual[:, None])


def test_mc2():
    x, weight = draw(4, 256), draw(3, 256)
    got = run(PARALLEL, x, weight, backend="mc2", type=TYPE.LINEAR_REDUCE_SCATTER)
    assert_equal(got, np.split((x @ weight.swapaxes(1, 2)).sum(0), 2))


def test_the_gathered_input_is_kept():
    x, weight = draw(2, 8), draw(5, 8)
    fields = {"backend": "lcoc", "type": TYPE.ALL_GATHER_LINEAR, "keepIntermediate": True}

    def body(rank):
        y, gathered = member(PARALLEL, rank, **fields)(x[rank], weight[rank])
        assert_equal(y.numpy(), np.concatenate(x) @ weight[rank].T)
        assert_equal(gathered.numpy(), np.concatenate(x))

    on_ranks(body)


def test_an_nz_weight_in_bfloat16():
    x, weight = (torch.tensor(draw(*shape)).bfloat16() for shape in ((2, 16), (32, 16)))

    def body(rank):
        inputs = upload(x[rank]), labelled_nz(pack(weight[rank][None]))
        return download(member(PARALLEL, rank, backend="lcoc")(*inputs)).float().numpy()

    assert_equal(on_ranks(body), [(x @ weight.mT).sum(0).float().numpy()] * 2)


@pytest.mark.parametrize(("gathering", "summing"), [(2, 1), (1, 2)])
def test_linear_parallel_on_a_line(gathering, summing):
    x, weight = draw(2, 8), draw(8, 5)
    grid = PARALLEL.TwoDimTPInfo(agDim=gathering, rsDim=summing)
    got = run(PARALLEL, x, weight, backend="lcoc", type=4, transWeight=False, twoDimTPInfo=grid)
    assert_equal(
        got, np.split((x @ weight).sum(0), 2) if summing == 2 else np.concatenate(x) @ weight
    )


@pytest.mark.parametrize(
    ("kind", "shape", "group"),
    [
        (QUANT.QUANT_TYPE_PER_TENSOR, (1,), 0),
        (QUANT.QUANT_TYPE_PER_CHANNEL, (1, 5), 0),
        (QUANT.QUANT_TYPE_PER_GROUP, (3, 5), 3),
    ],
)
def test_an_int8_weight(kind, shape, group):
    x, weight = draw(2, 8), draw(5, 8, dtype=np.int8)
    bias, scale = draw(*shape), draw(*shape)[::-1] + np.float16(0.5)
    offsets, scales = (
        np.repeat(v, group, 1)[:, :8] if group else v.reshape(2, 1, -1) for v in (bias, scale)
    )
    fields = {"backend": "lcoc", "quantType": kind, "quantGroupSize": group}
    got = run(PARALLEL, x, weight, bias, scale, **fields)
    assert_equal(got, [(x @ ((weight.swapaxes(1, 2) + offsets) * scales)).sum(0)] * 2)


def as_words(scale):
    return scale.astype(np.float32).view(np.uint32).astype(np.int64)


@pytest.mark.parametrize("per_token", [False, True])
def test_int8_inputs(per_token):
    x, weight = draw(3, 8, dtype=np.int8), draw(8, 5, dtype=np.int8)
    scale, tokens = draw(5) / 2, draw(3, dtype=np.float32)
    bias = None if per_token else draw(1, 5, dtype=np.int32)
    fields = {"backend": "lcoc", "transWeight": False, "outDataType": np.float16}
    inputs = x, weight, bias, as_words(scale), *[tokens] * per_token
    got = run(PARALLEL, *inputs, quantType=3 if per_token else 1, **fields)
    own = (x @ weight) * tokens[..., None] if per_token else x @ weight + bias
    assert_equal(got, [(own * scale[:, None]).sum(0)] * 2)


@pytest.mark.parametrize("quantised", [False, True])
@pytest.mark.parametrize("room", [4, 8])
def test_tokens_go_to_their_experts_and_come_back(quantised, room):
    counts = np.int32([[1, 2, 0, 3], [2, 1, 2, 1]])
    experts = [np.repeat(range(4), row) for row in counts]
    # On each rank, (expert, rank, token) for the rows that there is room for.
    held = [
        sorted((e, r, t) for r in RANKS for t, e in enumerate(experts[r]) if e // 2 == rank)[:room]
        for rank in RANKS
    ]
    dtype = np.int8 if quantised else np.float16
    weight, scale = draw(2, 8, 5, dtype=dtype), draw(10) / 2
    moe = PARALLEL.MoeInfo(localExpertNums=2, epSize=2)
    fields = {"backend": "lcoc", "transWeight": False, "moeInfo": moe}
    if quantised:
        fields |= {"quantType": QUANT.QUANT_TYPE_PER_TOKEN, "outDataType": np.float16}

    def multiply(kind, x, rows):
        tokens = draw(x.shape[1], dtype=np.float32)
        scales = [as_words(scale), tokens] * quantised
        size = np.zeros((2, rows), np.int32)
        got = run(PARALLEL, x, weight, *scales, [counts] * 2, size, type=kind, **fields)

        def expected(expert, rank, row):
            factor = scale.reshape(4, 5)[expert] * tokens[rank, row] if quantised else 1
            return x[rank, row] @ weight.reshape(4, 8, 5)[expert] * factor

        return got, expected

    got, expected = multiply(TYPE.ALLTOALLVC_ALL_GATHER_GMM, draw(6, 8, dtype=dtype), room)
    for rank in RANKS:
        assert_equal(got[rank][: len(held[rank])], [expected(*token) for token in held[rank]])

    got, expected = multiply(TYPE.GMM_REDUCE_SCATTER_ALLTOALLVC, draw(room, 8, dtype=dtype), 6)
    returned = np.zeros((2, 6, 5))
    for rank in RANKS:
        for row, (expert, owner, token) in enumerate(held[rank]):
            returned[owner, token] = expected(expert, rank, row)
    assert_equal(got, returned)


@pytest.mark.parametrize(
    ("kind", "fields", "x", "status", "words"),
    [
        (atb.AllReduceParam, {"backend": "lccl"}, longs(1), 6, "does not reduce int64"),
        (atb.AllReduceParam, {"allReduceType": "prod"}, np.int16([1]), 6, "prod does not take"),
        (atb.AllReduceParam, {"allReduceType": "SUM"}, longs(1), 1, "must be prod, sum"),
        (atb.AllReduceParam, {"rankSize": 3}, longs(1), 1, "ACLSHIM_DEVICES"),
        (atb.AllReduceParam, {"hcclComm": aclshim.ffi.cast("void *", 8)}, longs(1), 28, "hcclComm"),
        (atb.ReduceScatterParam, {}, np.int32([1, 2, 3]), 8, "multiple of 2"),
        (atb.ReduceScatterParam, {"commMode": 0, "commDomain": "x"}, np.int32([1, 2]), 28, "65535"),
        (atb.AllToAllParam, {"backend": "lccl"}, longs(1, 2), 1, "need each other"),
    ],
)
def test_refusals(kind, fields, x, status, words):
    with pytest.raises(AclError, match=words) as refusal:
        member(kind, 0, **fields)(x)
    assert refusal.value.code == status


def test_a_domain_keeps_its_first_size():
    assert_equal(run(atb.AllReduceParam, [longs(1), longs(2)]), [[3], [3]])
    with pytest.raises(AclError, match="rankSize is 1, but the communicator has 2 ranks"):
        member(atb.AllReduceParam, 0, rankSize=1)(longs(1))

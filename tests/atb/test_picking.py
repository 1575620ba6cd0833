import ctypes

import pytest
import torch
import torch.nn.functional as F

from aclshim import AclError, atb
from atb.comparing import (
    HALVES,
    assert_close,
    assert_equal,
    download,
    draw,
    ints,
    run,
    updated,
    upload,
)

pytestmark = pytest.mark.usefixtures("seeded")


def test_as_strided():
    x = draw(4, 6)
    param = atb.AsStridedParam(size=[3, 2], stride=[1, 7], offset=[14])
    assert_equal(run(param, x), x.as_strided([3, 2], [1, 7], 14))
    with pytest.raises(AclError, match="reach over 25 elements"):
        run(atb.AsStridedParam(size=[3, 2], stride=[1, 7], offset=[15]), x)


def test_set_value():
    target, source = draw(4, 6), draw(2, 3)
    got = updated(atb.SetValueParam(starts=[1, 2], ends=[3, 5], strides=[1, 1]), target, source)
    target[1:3, 2:5] = source
    assert_equal(got, target)


@pytest.mark.parametrize("dtype", HALVES)
def test_index_add(dtype):
    var, updates = draw(2, 4, 4, dtype=dtype)
    indices = ints([3, 0, 3, 1])
    param = atb.IndexAddParam(indexType=1, axis=1)
    got = updated(param, var, indices, updates, torch.tensor([0.5], dtype=dtype))
    assert_close(got, var.double().index_add(1, indices, updates.double(), alpha=0.5))
    got = updated(atb.IndexAddParam(indexType=2), var, ints([3, 0, 3, -9]), updates, ints([3]))
    assert_close(got, var.double().index_add(0, indices[:3], updates[:3].double()))


def test_scatter_elements():
    x, updates, indices = draw(3, 5), draw(2, 2), torch.tensor([[4, 0], [1, 2]])
    got = updated(atb.ScatterElementsV2Param(), x, indices, updates)
    assert_equal(got, x.scatter(1, indices, updates))
    got = updated(atb.ScatterElementsV2Param(reduction=1), x, indices, updates)
    assert_close(got, x.double().scatter_add(1, indices, updates.double()))


def test_onehot():
    x = ints([[0, 3, 1], [2, 2, 0]])
    got = run(atb.OnehotParam(axis=1, depth=4), x, ints([1]), ints([0]))
    assert_equal(got, F.one_hot(x.long(), 4).transpose(1, 2).int())


@pytest.mark.parametrize("high", [0, 1])
def test_nonzero(high):
    x = draw(2, 3, 4, dtype=torch.int64, low=0, high=high)
    coordinates, count = run(atb.NonzeroParam(), x)
    assert count.tolist() == [x.count_nonzero()]
    assert_equal(coordinates, F.pad(x.nonzero().T, (0, 24 - count.item())))


def test_unpad_and_pad():
    ids, lengths = torch.arange(1, 10).view(3, 3), ints([[2], [1], [3]])
    packed, offsets, shifts = run(
        atb.UnpadParam(), ids, ints([[1], [3], [3]]), torch.tensor([[6]]), lengths
    )
    assert packed.tolist() == [[1, 2, 4, 7, 8, 9, 0, 0, 0]]
    assert offsets.tolist() == [[0], [1], [3]]
    assert shifts.tolist() == [[0, 0, 1, 3, 3, 3, 0, 0, 0]]
    x = draw(6, 16)
    assert_equal(run(atb.PadParam(), x, shifts[:, :6], lengths, ids), x[[1, 2, 5]])


def test_sort():
    x = draw(2, 3, 40, low=0, high=9).round()
    values, indices = run(atb.SortParam(num=[7]), x)
    expected = x.sort(descending=True, stable=True)
    assert_equal(values, expected.values[..., :7])
    assert_equal(indices, expected.indices[..., :7].int())


def c_draws(seed, count):
    libc = ctypes.CDLL(None)
    libc.srand(seed)
    return torch.tensor([libc.rand() / 0x7FFFFFFF for _ in range(count)])


def test_multinomial():
    probs = draw(3, 20).softmax(-1)
    got = run(atb.MultinomialParam(numSamples=9, randSeed=7), probs)
    assert_equal(got, (probs.cumsum(-1)[:, None] <= c_draws(7, 9)[:, None]).sum(-1).int())


# In falling order the tokens are 2, 0, 4, 1, 3, with the totals 0.375, 0.625, 0.8125, 0.9375, 1.
PROBS = (torch.tensor([4, 2, 6, 1, 3]) / 16).half().repeat(8, 1)
TOKENS = ints([2, 0, 4, 1, 3])
TOP_P = torch.full((8, 1), 0.95).half()


def sample(kind, *inputs, **fields):
    param = atb.TopkToppSamplingParam(topkToppSamplingType=kind, **fields)
    tokens, probs, *logs = atb.Operation(param)(*map(upload, (PROBS, *inputs)))
    assert_equal(download(probs), PROBS.gather(1, download(tokens).long()))
    return download(tokens).flatten(), *logs


def among_the_best_three(draws):
    return TOKENS[torch.bucketize(draws * 0.8125, torch.tensor([0.375, 0.625]))]


def test_sampling_by_seeds():
    assert_equal(*sample(0, TOP_P, topk=3, randSeed=5), among_the_best_three(c_draws(5, 8)))
    draws = torch.cat([c_draws(seed, 1) for seed in range(8)])
    got = sample(1, ints([[4]] * 8), TOP_P - 0.1, randSeeds=range(8))
    assert_equal(*got, among_the_best_three(draws))


@pytest.mark.parametrize("kind", [2, 3, 4])
def test_sampling_by_given_draws(kind):
    if kind == 3:
        draws = torch.rand(8, 1)
        expected = among_the_best_three(draws.flatten())
    else:
        draws = draw(8, 5, low=0.1, high=2)
        expected = TOKENS[(PROBS[:, TOKENS] / draws)[:, :3].argmax(-1)]
    inputs = ints([[2]] * 4 + [[4]] * 4), torch.cat([TOP_P[:4], TOP_P[4:] - 0.1]), draws
    tokens, *logs = sample(kind, *inputs, logProbsSize=4)
    assert_equal(tokens, expected)
    assert_equal(sample(kind, *inputs)[0], expected)
    if kind > 2:
        shares = F.pad((torch.tensor([6, 4, 3]) / 13).log(), (0, 1), value=-9999)
        expected = shares.repeat(8, 1)
        if kind == 3:  # Its range ends only where topp is reached, which three tokens do not do.
            expected[:4, 3] = torch.tensor(2 / 13).log()
        assert_close(download(*logs), expected)

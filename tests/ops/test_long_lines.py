"""Lines of several blocks: their values, and the memory that they take."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import aclshim
from aclshim import ops

pytestmark = pytest.mark.slow

LENGTH = 2 * 2**18 + 12345


def drawn(dtype, seed=0):
    """Few distinct values, so that ties span the blocks."""
    return np.random.default_rng(seed).integers(-100, 100, LENGTH).astype(dtype)


def gapped(values):
    return aclshim.tensor(np.repeat(values, 2))[::2]


@pytest.mark.parametrize("dtype", [np.int8, np.float16])
def test_extremes_are_the_first_of_any_block(dtype):
    values = drawn(dtype)
    values[[300000, LENGTH - 1]] = 101
    values[[LENGTH - 9, LENGTH - 2]] = -101
    x = gapped(values)
    assert ops.arg_max(x, 0).numpy() == 300000
    assert ops.arg_min(x, 0).numpy() == LENGTH - 9


def test_a_late_nan_is_the_extreme_and_the_median():
    values = drawn(np.float16)
    values[[300000, LENGTH - 1]] = np.nan
    x, out = aclshim.tensor(values), aclshim.empty((), np.float16)
    assert ops.arg_min(x, 0).numpy() == 300000
    ops.median(x, out)
    assert np.isnan(out.numpy())
    ops.nan_median(x, out)
    assert out.numpy() == np.sort(values)[(LENGTH - 3) // 2]


@pytest.mark.parametrize("k", [5, 1000, 300000, LENGTH])
def test_ranking_is_stable(k):
    values = drawn(np.float32) / 7
    x = aclshim.tensor(values)
    order = np.argsort(-values, kind="stable")[:k]
    found, places = ops.topk(x, k)
    assert np.array_equal(places.numpy(), order)
    assert np.array_equal(found.numpy(), values[order])
    kth, place = aclshim.empty((), np.float32), aclshim.empty((), np.int64)
    ops.kthvalue(x, k, 0, False, kth, place)
    assert place.numpy() == np.argsort(values, kind="stable")[k - 1]
    assert kth.numpy() == values[place.numpy()]


def test_top_k_keeps_every_tie():
    values = drawn(np.float32)
    x, out = aclshim.tensor(values[None]), aclshim.empty((1, LENGTH))
    ops.apply_top_k_top_p(x, None, aclshim.tensor(np.int32([5000])), out)
    assert np.array_equal(
        out.numpy()[0], np.where(values < np.sort(values)[-5000], -np.inf, values)
    )


def test_scans_and_products_carry_across_blocks():
    values = drawn(np.int32)
    x, out, places = gapped(values), gapped(values), aclshim.empty(LENGTH, np.int64)
    ops.cumsum(x, 0, np.int32, out)
    assert np.array_equal(out.numpy(), values.cumsum())
    ops.cummax(x, 0, out, places)
    wanted = torch.tensor(values).cummax(0)
    assert np.array_equal(out.numpy(), wanted.values)
    assert np.array_equal(places.numpy(), wanted.indices)
    assert ops.dot(x, x).numpy() == values @ values


def test_searching_and_counting():
    values, sequence = drawn(np.float32), np.sort(drawn(np.float32, 1))
    x, places = aclshim.tensor(values), aclshim.empty(LENGTH, np.int32)
    ops.search_sorted(aclshim.tensor(sequence), x, True, False, None, places)
    assert np.array_equal(places.numpy(), np.searchsorted(sequence, values))
    bins = aclshim.empty(7, np.float32)
    ops.histc(x, 7, 0.0, 0.0, bins)
    assert np.array_equal(bins.numpy(), np.histogram(values, 7)[0])


def assert_close(got, wanted):
    np.testing.assert_allclose(
        got.numpy(), wanted.detach(), rtol=1e-4, atol=1e-5 * wanted.abs().max().item()
    )


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax_and_its_gradient(name):
    values, grad = drawn(np.float32) / 50, drawn(np.float32, 1)
    peer = torch.tensor(values, dtype=torch.float64, requires_grad=True)
    wanted = getattr(torch, name)(peer, 0)
    wanted.backward(torch.tensor(grad))
    x, y = gapped(values), gapped(values)
    getattr(ops, name)(x, 0, y)
    assert_close(y, wanted)
    getattr(ops, f"{name}_backward")(gapped(grad), y, 0, x)
    assert_close(x, peer.grad)


def test_layer_norm_and_its_gradient():
    arrays = [drawn(np.float32, seed) + 20 for seed in range(4)]
    peers = [torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in arrays]
    wanted = F.layer_norm(peers[0], [LENGTH], peers[1], peers[2])
    wanted.backward(peers[3])
    x, gamma, beta, grad = map(gapped, arrays)
    y, mean, rstd = gapped(arrays[0]), aclshim.empty(1), aclshim.empty(1)
    ops.layer_norm(x, [LENGTH], gamma, beta, 1e-5, y, mean, rstd)
    assert_close(y, wanted)
    mask = [True, False, False]
    ops.layer_norm_backward(grad, x, [LENGTH], mean, rstd, gamma, beta, mask, y, None, None)
    assert_close(y, peers[0].grad)


@pytest.mark.parametrize("axes", [[0], [1], [0, 1]])
@pytest.mark.parametrize("order", [1, 3, np.inf])
def test_vector_norms_of_several_blocks(order, axes):
    values = np.stack([drawn(np.float32, seed) for seed in range(5)])
    wanted = torch.linalg.vector_norm(torch.tensor(values).double(), order, axes)
    out = aclshim.empty(tuple(wanted.shape))
    ops.norm(aclshim.tensor(values), float(order), axes, False, out)
    assert_close(out, wanted)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_deviation_keeps_each_centre_with_its_block(axis):
    values = np.stack([drawn(np.float32, seed) + 50 * seed for seed in range(5)])
    wanted = torch.tensor(values).double().std(axis)
    out = aclshim.empty(tuple(wanted.shape))
    ops.std(aclshim.tensor(values), [axis], 1, False, out)
    assert_close(out, wanted)


def several_blocks_of_terms(seed=0):
    return np.stack([drawn(np.float32, seed + row) for row in range(5)])


@pytest.mark.parametrize("axes", [[0], [1], [0, 1]])
def test_every_block_is_cast_before_it_is_reduced(axes):
    values = several_blocks_of_terms() + np.float32(0.75)
    wanted = values.astype(np.int32).sum(tuple(axes))
    out = aclshim.empty(wanted.shape, np.int32)
    ops.reduce_sum(aclshim.tensor(values), axes, False, np.int32, out)
    assert np.array_equal(out.numpy(), wanted)
    values = np.zeros_like(values)
    values[-1, -1] = 0.5
    out = aclshim.empty(wanted.shape, bool)
    ops.any(aclshim.tensor(values), axes, False, out)
    assert np.array_equal(out.numpy(), values.any(tuple(axes)))


def test_a_loss_broadcasts_across_blocks():
    column, row = np.float32([[1], [2], [3], [4], [50]]), drawn(np.float32)
    ops.mse_loss(aclshim.tensor(column), aclshim.tensor(row), 1, out := aclshim.empty(()))
    assert_close(out, torch.tensor(column - row).double().square().mean())


def test_the_gradient_of_gamma_over_several_blocks():
    x, grad, rstd = (
        several_blocks_of_terms(),
        several_blocks_of_terms(5),
        np.float32([1, 2, 3, 4, 5]),
    )
    given = map(aclshim.tensor, (grad, x, rstd[:, None], x[0]))
    ops.rms_norm_grad(*given, aclshim.empty(x.shape), out := aclshim.empty(LENGTH))
    assert np.array_equal(out.numpy(), rstd @ (x * grad))


def test_bins_count_every_block():
    values, weights = np.abs(drawn(np.int8)), drawn(np.float32, 1)
    ops.bincount(gapped(values), gapped(weights), 0, out := aclshim.empty(101))
    assert np.array_equal(out.numpy(), np.bincount(values, weights))


@pytest.mark.parametrize(("samples", "replacement"), [(500, True), (6, False)])
def test_multinomial_finds_the_few_possible_categories(samples, replacement):
    possible = {0, 4, 5, 2**18, 300001, LENGTH - 1}
    weights = np.zeros(LENGTH, np.float16)
    weights[list(possible)] = 1
    out = aclshim.empty(samples, np.int64)
    ops.multinomial(aclshim.tensor(weights), samples, replacement, 1, 0, out)
    assert set(out.numpy()) == possible


def resident(key):
    return int(re.search(rf"{key}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) << 10


def peak_growth(work):
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    work()
    aclshim.synchronize()
    return resident("VmHWM") - before


HUGE = 2**23
ALONG_ONE_AXIS = {
    "argmax": lambda x, _: ops.arg_max(x, 0),
    "topk": lambda x, _: ops.topk(x, 5),
    "median": lambda x, y: ops.median(x, y[0]),
    "cumsum": lambda x, y: ops.cumsum(x, 0, np.float16, y),
    "softmax": lambda x, y: ops.softmax(x, 0, y),
    "rms norm": lambda x, y: ops.rms_norm(x, x, 1e-5, y, aclshim.empty(1)),
    "std": lambda x, y: ops.std(x, [0], 1, False, y[0]),
    "logsumexp": lambda x, y: ops.log_sum_exp(x, [0], False, y[0]),
    "norm": lambda x, y: ops.norm(x, 2.0, [0], False, y[0]),
    "all": lambda x, _: ops.all(x, [0], False, aclshim.empty((), bool)),
    "narrowing sum": lambda x, _: ops.reduce_sum(
        x, [0], False, np.int32, aclshim.empty((), np.int32)
    ),
    "nansum": lambda x, y: ops.reduce_nansum(x, [0], False, np.float16, y[0]),
    "mean loss": lambda x, y: ops.mse_loss(x, x, 1, y[0]),
    "unreduced loss": lambda x, y: ops.l1_loss(x, x, 0, y),
    "divergence": lambda x, y: ops.kl_div(x, x, 2, False, y[0]),
    "top-k filter": lambda x, y: ops.apply_top_k_top_p(
        x.reshape(1, -1), None, aclshim.tensor(np.int32([50])), y.reshape(1, -1)
    ),
    "multinomial": lambda x, _: ops.multinomial(x, 1, True, 1, 0, aclshim.empty(1, np.int64)),
}


@pytest.mark.parametrize("name", ALONG_ONE_AXIS)
@pytest.mark.unsanitized
def test_scratch_is_less_than_the_line(name):
    x, y = (aclshim.tensor(np.ones(HUGE, np.float16)) for _ in range(2))
    assert peak_growth(lambda: ALONG_ONE_AXIS[name](x, y)) < 2 * HUGE


@pytest.mark.unsanitized
def test_the_gradient_of_gamma_takes_less_than_its_terms():
    x, y, gamma = (aclshim.tensor(np.ones(HUGE, np.float16)) for _ in range(3))
    out, rstd = aclshim.tensor(np.ones(HUGE, np.float32)), aclshim.tensor(np.float32([1]))
    assert peak_growth(lambda: ops.rms_norm_grad(x, x, rstd, gamma, y, out)) < 2 * HUGE


@pytest.mark.unsanitized
def test_counting_takes_less_than_the_line():
    x, bins = aclshim.tensor(np.ones(HUGE, np.int8)), aclshim.empty(2, np.int64)
    assert peak_growth(lambda: ops.bincount(x, None, 0, bins)) < HUGE


@pytest.mark.unsanitized
def test_a_sort_takes_less_than_twice_its_output():
    x, y = (aclshim.tensor(np.ones(HUGE, np.float16)) for _ in range(2))
    places = aclshim.tensor(np.ones(HUGE, np.int64))
    assert peak_growth(lambda: ops.sort(x, True, 0, False, y, places)) < 2 * 10 * HUGE

"""What the cases cannot say of attention and its kin: statuses, warnings, and numbers by hand."""

import numpy as np
import pytest

from aclshim import AclError, ops, tensor, zeros
from aclshim.checker.suppressions import Policy
from aclshim.pytest_plugin import Watch
from ops.calling import OPERATORS, Call
from ops.case import cases
from ops.harness import prepared, runs

NO_LIMIT = 2**31 - 1
TRIANGLE = np.triu(np.ones((2048, 2048), bool), 1)
warns = pytest.mark.usefixtures("warning")


@pytest.fixture
def checker(tmp_path):
    watch = Watch(tmp_path / "findings.jsonl", Policy.load([], [], tmp_path), set())
    yield watch
    watch.close()


@pytest.fixture
def warning(checker):
    yield
    assert "ignored-argument" in {finding.kind for finding in checker.findings}


def counting(*shape):
    """Values whose token, the axis before the last, is its own number."""
    return tensor(np.broadcast_to(np.arange(shape[-2])[:, None], shape).astype(np.float16))


def train(
    mask=None, mode=0, after=NO_LIMIT, precise=0, shift=None, padding=None, drop=None, out=None
):
    """All scores are equal, so each of 4 queries gets the mean number of the keys that it sees."""
    x = zeros((2, 2, 4, 16), np.float16)
    largest, total = (zeros((2, 2, 4, 8), np.float32) for _ in range(2))
    out = zeros(x.shape, np.float16) if out is None else out
    mask = None if mask is None else tensor(mask)
    settings = (1.0, 1.0, NO_LIMIT, after, 2, "BNSD", precise, mode)
    operands = (x, x, counting(*x.shape), shift, drop, padding, mask, None)
    ops.flash_attention_score(*operands, *settings, largest, total, None, out)
    return out.numpy()[0, 0, :, 0].tolist()


def infer(queries, cache=None, **given):
    x = zeros((1, 2, queries, 16), np.float16)
    cache = counting(1, 2, 4, 16) if cache is None else cache
    arguments = {"num_heads": 2, "scale_value": 1.0, "input_layout": "BNSD", "attention_out": x}
    arguments |= {"pre_tokens": NO_LIMIT, "next_tokens": NO_LIMIT, "softmax_lse_flag": False}
    arguments |= dict.fromkeys(("num_key_value_heads", "sparse_mode", "inner_precise"), 0)
    arguments |= dict.fromkeys(("antiquant_mode", "key_antiquant_mode", "value_antiquant_mode"), 0)
    arguments |= {"block_size": 0, "softmax_lse": zeros((1,), np.float16)}
    ops.fused_infer_attention_score_v2(query=x, key=[cache], value=[cache], **arguments | given)
    return x.numpy()[0, 0, :, 0].tolist()


def test_sound_calls_are_silent(checker):
    assert train(TRIANGLE, 3) == train(TRIANGLE[:4, :4], after=0) == [0, 0.5, 1, 1.5]
    assert train(np.ones((4, 4), bool), precise=2) == [0] * 4
    assert infer(1, atten_mask_optional=tensor(TRIANGLE), sparse_mode=3) == [1.5]
    assert not checker.findings


@warns
@pytest.mark.parametrize(
    ("given", "means"),
    [
        ({"mode": 3}, [1.5] * 4),
        ({"after": 0}, [1.5] * 4),
        ({"mask": np.zeros((4, 4), bool), "after": 0}, [0, 0.5, 1, 1.5]),
        ({"mask": np.triu(np.ones((4, 4), bool))}, [0, 0, 0.5, 1]),
    ],
    ids=["causal without a mask", "a band without one", "keys outside the band", "a hidden row"],
)
def test_training_warns_where_a_card_goes_on(given, means):
    assert train(**given) == means


@warns
def test_a_padding_mask_is_not_read():
    assert train(padding=tensor(np.ones((4, 4), np.float16))) == [1.5] * 4


@warns
@pytest.mark.parametrize(
    ("queries", "mask", "mode", "means"),
    [(1, TRIANGLE, 2, [1.5]), (2, np.triu(np.ones((2, 4), bool)), 0, [0, 0])],
    ids=["one query has no sparse mode", "a hidden row"],
)
def test_inference_warns_where_a_card_goes_on(queries, mask, mode, means):
    assert infer(queries, atten_mask_optional=tensor(mask), sparse_mode=mode) == means


@warns
@pytest.mark.parametrize("mode", [2, 3, 4])
@pytest.mark.parametrize(("row", "column"), [(0, 0), (2, 1), (2, 3)])
def test_another_mask_than_the_triangle_faults(mode, row, column):
    mask = TRIANGLE.copy()
    mask[row, column] ^= True
    out = tensor(np.full((2, 2, 4, 16), 7, np.float16))
    with pytest.raises(AclError, match=f"row {row}, column {column}"):
        train(mask, mode, out=out)
    assert (out.numpy() == 7).all()
    with pytest.raises(AclError, match=f"row {row}, column {column}"):
        infer(2, atten_mask_optional=tensor(mask), sparse_mode=mode)


@pytest.mark.parametrize("shape", [(2, 1, 1, 4), (1, 2, 4, 4), (2, 4, 4), (5, 4), (4, 8)])
def test_training_broadcasts_no_other_mask(shape):
    with pytest.raises(AclError, match="561103"):
        train(np.zeros(shape, bool))


def test_training_takes_a_triangle_of_rank_2_and_a_band_that_is_not_empty():
    with pytest.raises(AclError, match="561103"):
        train(TRIANGLE[None, None], 2)
    with pytest.raises(AclError, match="leave no key"):
        train(TRIANGLE, 4, after=-(2**31))


def test_the_forward_pass_obeys_a_drop_mask_though_it_keeps_everything():
    assert train(drop=tensor(np.full(8, 0b1000_1000, np.uint8))) == [0.75] * 4


def test_the_gradients_need_the_forward_results():
    x, *gradients = (zeros((1, 1, 4, 16), np.float16) for _ in range(4))
    settings = (1.0, 1.0, NO_LIMIT, NO_LIMIT, 1, "BNSD", 0, 0)
    with pytest.raises(AclError, match="softmaxMaxOptional"):
        ops.flash_attention_score_grad(x, x, x, x, *[None] * 9, *settings, *gradients, None)


def test_a_shift_needs_every_head():
    with pytest.raises(AclError, match="B or 1, N"):
        train(shift=zeros((2, 1, 4, 4), np.float16))
    with pytest.raises(AclError, match="all 2 heads"):
        infer(1, pse_shift_optional=zeros((1, 1, 1, 4), np.float16))


def test_a_prompt_needs_a_row_of_mask_for_each_query():
    with pytest.raises(AclError, match="does not cover"):
        infer(2, atten_mask_optional=zeros((1, 1, 1, 4), bool))


def test_a_wanted_lse_is_float32():
    with pytest.raises(AclError, match="softmaxLse is float16"):
        infer(1, softmax_lse_flag=True, softmax_lse=zeros((1, 2, 1, 1), np.float16))


@pytest.mark.parametrize(("queries", "good", "bad"), [(1, 16, 8), (1, 1024, 1040), (2, 64, 72)])
def test_block_sizes(queries, good, bad):
    def paged(size):
        lists = {"block_table_optional": zeros((1, 1), np.int32), "block_size": size}
        return infer(queries, counting(1, size, 32), actual_seq_lengths_kv_optional=[4], **lists)

    assert paged(good) == [1.5] * queries
    with pytest.raises(AclError, match=f"blockSize is {bad}"):
        paged(bad)


@pytest.mark.parametrize(
    ("queries", "given", "words"),
    [
        (2, {"sparse_mode": 1}, "without attenMask"),
        (1, {"input_layout": "BNSD_BSND"}, "64 or 128"),
        (1, {"input_layout": "BNSD_NBSD"}, "without a rope part"),
        (2, {"sparse_mode": 9}, "without attenMask"),
    ],
)
def test_what_the_fused_kernels_lack_is_refused(queries, given, words):
    with pytest.raises(AclError, match=words):
        infer(queries, **given)


@pytest.mark.parametrize(
    "name",
    [
        *(f"aclnnFusedInferAttentionScoreV{version}" for version in (2, 3, 4)),
        "aclnnFlashAttentionVarLenScoreV5",
        "aclnnFlashAttentionUnpaddingScoreGradV5",
    ],
)
def test_the_largest_workspace_does_not_depend_on_lengths(name):
    case = cases()[name][0]
    arguments, dtype, _ = next(iter(runs(name, case)))
    names = [parameter["name"] for parameter in OPERATORS[name]["parameters"]]
    at = next(i for i, each in enumerate(names) if each.startswith("actualSeq"))
    with prepared(name, case, arguments, dtype, "dense") as run:
        given = run.c_arguments()
        with Call(name, given) as usual:
            assert usual.status == 0
        given[at] = [999, 999]
        with Call(name, given) as exact, Call(name, given, "GetMaxWorkspaceSize") as largest:
            assert exact.status != 0
            assert (largest.status, largest.workspace_size) == (0, usual.workspace_size)


def test_packed_sequences_take_their_own_blocks_of_a_joint_mask_and_of_the_statistics():
    x = zeros((5, 2, 16), np.float16)
    mask = np.zeros((5, 5), bool)
    mask[3, 2] = mask[4, 2:4] = True
    largest, total, out = zeros((5, 2, 8), np.float32), zeros((5, 2, 8), np.float32), x.copy()
    operands = (x, x, x, None, None, None, tensor(mask), None, [2, 5], [2, 5])
    settings = (1.0, 1.0, NO_LIMIT, NO_LIMIT, 2, "TND", 0, 0)
    ops.flash_attention_var_len_score(*operands, *settings, largest, total, None, out)
    assert total.numpy()[..., 0].ravel().tolist() == [2, 2, 2, 2, 3, 2, 1, 3, 2, 1]


@warns
@pytest.mark.parametrize("mode", [2, 3])
def test_later_rotary_modes_turn_halves(mode):
    x = tensor(np.float32([[[[1, 2, 3, 4]]]]))
    cos, sin, out = zeros(x.shape, np.float32), tensor(np.ones(x.shape, np.float32)), x.copy()
    ops.rotary_position_embedding(x, cos, sin, mode, out)
    assert out.numpy().ravel().tolist() == [-3, -4, 1, 2]


@warns
@pytest.mark.parametrize("mode", ["interleave", "quarter"])
def test_rotation_in_place_always_turns_halves(mode):
    query, key = (tensor(np.arange(64, dtype=np.float32).reshape(1, 1, 64)) for _ in range(2))
    cos, sin = zeros(key.shape, np.float32), tensor(np.ones(key.shape, np.float32))
    ops.apply_rotary_pos_emb_v2(query, key, cos, sin, 4, mode)
    assert query.numpy().ravel().tolist() == [*range(-32, -64, -1), *range(32)]


def test_the_heads_of_a_token_must_fit_in_a_core():
    def rotate(heads):
        query, key, table = (zeros((1, 1, n, 128), "bfloat16") for n in (heads, 8, 1))
        ops.apply_rotary_pos_emb(query, key, table, table, 1)

    rotate(64)
    with pytest.raises(AclError, match="88 heads"):
        rotate(80)


def filled(value, *shape):
    return tensor(np.full(shape, value, np.float32))


@warns
def test_no_dropout_falls_between_recurrent_layers():
    def run(dropout):
        out, weights = filled(0, 3, 1, 2), [filled(0.5, 6, 2) for _ in range(4)]
        saved = [[filled(0, 3, 1, 2) for _ in range(2)] for _ in range(5)]
        settings = (False, 2, dropout, True, False, False)
        ops.gru(filled(1, 3, 1, 2), weights, None, None, *settings, out, filled(0, 2, 1, 2), *saved)
        return out.numpy().tolist()

    assert run(0.9) == run(0.0)


@warns
def test_lstm_writes_gradients_that_its_mask_leaves_out():
    def one():
        return filled(0.5, 1, 1, 1)

    weights, gradients = ([filled(1, 4, 1) for _ in range(2)] for _ in range(2))
    operands = (one(), [one(), one()], weights, one(), one(), one(), *[[one()] for _ in range(7)])
    settings = (None, False, 1, 0.0, True, False, False, [False] * 4)
    ops.lstm_backward(*operands, *settings, one(), one(), memory := one(), gradients)
    # (dc + (dy + dh) * o * (1 - tanh(c) ** 2)) * f
    assert memory.item() == (0.5 + 1 * 0.5 * 0.75) * 0.5

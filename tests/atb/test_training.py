import pytest
import torch
import torch.nn.functional as F

from aclshim import atb
from atb.comparing import (
    assert_close,
    assert_equal,
    draw,
    run,
)

pytestmark = pytest.mark.usefixtures("seeded")


LENGTHS = [3, 5]


def test_fast_softmax():
    x, grad = draw(2, 68)
    scores = x.double().requires_grad_()
    parts = zip(scores.split([18, 50]), LENGTHS, strict=True)
    expected = torch.cat([part.view(-1, length).softmax(-1).flatten() for part, length in parts])
    y = run(atb.FastSoftMaxParam(headNum=2, qSeqLen=LENGTHS), x)
    assert_close(y, expected.detach())
    got = run(atb.FastSoftMaxGradParam(headNum=2, qSeqLen=LENGTHS), y, grad)
    assert_close(got, *torch.autograd.grad(expected, scores, grad.double()))


def test_gen_attention_mask():
    mask = draw(2, 1, 6, 6)
    got = run(atb.GenAttentionMaskParam(headNum=2, seqLen=LENGTHS), mask)
    assert_equal(
        got, torch.cat([mask[i, 0, :n, :n].flatten().repeat(2) for i, n in enumerate(LENGTHS)])
    )


def test_hidden_states():
    x = draw(8, 16)
    padded = run(atb.PadWithHiddenStateParam(qSeqLen=LENGTHS, maxSeqLen=6), x)
    assert_equal(
        padded, torch.stack([F.pad(rows, (0, 0, 0, 6 - len(rows))) for rows in x.split(LENGTHS)])
    )
    assert_equal(run(atb.UnpadWithHiddenStateParam(qSeqLen=LENGTHS, maxSeqLen=6), padded), x)


def test_rope_grad():
    grads, (cos, sin) = draw(2, 8, 256), draw(2, 6, 128)
    factors = (cos + torch.cat([sin[:, 64:], -sin[:, :64]], -1))[[0, 1, 2, 0, 1, 2, 3, 4]]
    got = run(atb.RopeGradParam(qSeqLen=LENGTHS), *grads, cos, sin)
    assert_close(torch.stack(got), grads.double() * factors.repeat(1, 2))


@pytest.mark.parametrize("transposes", [False, True])
def test_strided_batch_matmul(transposes):
    """Two heads lie side by side in each row."""
    m, n, k = [3, 5], [4, 2], [6, 7]
    a, b = ([draw(2, r, c) for r, c in zip(*sizes, strict=True)] for sizes in ((m, k), (k, n)))
    widths = {"A": m if transposes else k, "B": k if transposes else n, "C": n}
    param = atb.StridedBatchMatmulParam(
        transposeA=transposes,
        transposeB=transposes,
        batch=2,
        headNum=2,
        m=m,
        n=n,
        k=k,
        **{f"stride{name}": row for name, row in widths.items()},
        **{f"ld{name.lower()}": [2 * width for width in row] for name, row in widths.items()},
    )

    def stored(matrices, flips):
        return torch.cat([(x.mT if flips else x).transpose(0, 1).flatten() for x in matrices])

    expected = stored([x.double() @ y.double() for x, y in zip(a, b, strict=True)], False)
    assert_close(run(param, stored(a, transposes), stored(b, transposes)), expected)


@pytest.mark.parametrize(("layout", "length", "size"), [("SBH", 256, 192), ("BNSD", 512, 128)])
def test_laser_attention(layout, length, size):
    shapes = (2, size), (1, 128 if size == 128 else 256), (1, 128), (2, 128)
    *operands, grad = (draw(1, n, length, width, dtype=torch.bfloat16) for n, width in shapes)
    q, k, v = (x.float().requires_grad_() for x in operands)
    seen = torch.ones(length, length).tril().triu(-256).bool()
    scores = (q @ k[..., :size].mT / 32).masked_fill(~seen, -torch.inf)
    y = scores.softmax(-1) @ v

    def laid_out(x):
        return x.detach().permute(2, 0, 1, 3).flatten(2) if layout == "SBH" else x.detach()

    fields = {"headNum": 2, "inputLayout": layout, "scaleValue": 1 / 32, "preTokens": 256}
    operands, mask, unused = (
        [*map(laid_out, operands)],
        torch.ones(length, length).triu(1),
        [None] * 3,
    )
    largest, total, _, got = run(
        atb.LaserAttentionParam(**fields), *operands, *unused, mask.bfloat16(), *unused
    )
    assert_close(got, laid_out(y))
    assert_close(largest + total.log(), scores.detach().logsumexp(-1))
    saved = largest, total, torch.zeros(1).bfloat16(), got
    got = run(
        atb.LaserAttentionGradParam(**fields),
        *operands,
        laid_out(grad),
        *unused,
        mask.half(),
        *saved,
        *unused,
    )
    for ours, expected in zip(
        got[:3], torch.autograd.grad(y, (q, k, v), grad.float()), strict=True
    ):
        # The saved output is rounded, which small gradients feel as much as large ones.
        assert (ours - laid_out(expected)).abs().max() < expected.abs().max() / 128

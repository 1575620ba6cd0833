import pytest
import torch

from aclshim import atb
from atb.comparing import HALVES, assert_close, assert_equal, draw, labelled_nz, pack, run

pytestmark = pytest.mark.usefixtures("seeded")


def stored(matrices, transposed):
    return matrices.mT.contiguous() if transposed else matrices


def weight_in(layout, weight):
    if layout == "nd":
        return weight
    packed = pack(weight.reshape(-1, *weight.shape[-2:]))
    return labelled_nz(packed, weight.shape if layout == "logical nz" else None)


def operands(layout, batches, dtype, **limits):
    k, n = (64, 96) if layout == "nz" else (37, 21)
    return [
        draw(*batch, *shape, dtype=dtype, **limits)
        for batch, shape in zip(batches, [(5, k), (k, n)], strict=True)
    ]


LAYOUTS = pytest.mark.parametrize("layout", ["nd", "nz", "logical nz"])
SHAPES = pytest.mark.parametrize(
    ("batches", "transpose_a", "transpose_b"),
    [
        ([(), ()], False, True),
        ([(), ()], True, False),
        ([(3,), ()], False, False),
        ([(3,), (3,)], True, True),
    ],
)


@LAYOUTS
@SHAPES
@pytest.mark.parametrize("dtype", HALVES)
def test_float(layout, batches, transpose_a, transpose_b, dtype):
    x, w = operands(layout, batches, dtype)
    inputs = stored(x, transpose_a), weight_in(layout, stored(w, transpose_b))
    flags = {"transposeA": transpose_a, "transposeB": transpose_b}
    product = x.double() @ w.double()
    y = run(atb.LinearParam(hasBias=False, **flags), *inputs)
    assert_close(y, product)

    bias = draw(*batches[1], w.shape[-1], dtype=dtype)
    assert_equal(run(atb.LinearParam(**flags), *inputs, bias), y + bias.unsqueeze(-2))
    if layout == "nd":
        with_bias = run(atb.LinearParam(**flags), *inputs, bias.float())
        assert_close(with_bias, product + bias.unsqueeze(-2).double())
        accum = draw(*product.shape, dtype=torch.float32)
        total = run(atb.LinearParam(hasBias=False, enAccum=True, **flags), *inputs, accum)
        assert_close(total, product + accum.double())


def test_float32():
    x, w = operands("nd", [(), ()], torch.float32)
    assert_close(run(atb.LinearParam(hasBias=False), x, w.mT), x.double() @ w.double())


@LAYOUTS
@SHAPES
@pytest.mark.parametrize("out_dtype", ["float16", "bfloat16"])
def test_int8(layout, batches, transpose_a, transpose_b, out_dtype):
    x, w = operands(layout, batches, torch.int8, low=-128, high=127)
    inputs = stored(x, transpose_a), weight_in(layout, stored(w, transpose_b))
    flags = {"transposeA": transpose_a, "transposeB": transpose_b, "outDataType": out_dtype}
    product = x.double() @ w.double()
    row = (*(batches[1] or (1,)), w.shape[-1])
    bias = draw(*row, dtype=torch.int32, low=-9999, high=9999)
    scale = draw(*row, dtype=torch.float32, low=0.001, high=0.002)
    # The high half is not part of the scale.
    given = scale if out_dtype == "bfloat16" else scale.view(torch.int32).long() | 1 << 46
    factor = scale.double().view(*batches[1], 1, -1)

    assert_close(run(atb.LinearParam(hasBias=False, **flags), *inputs, given), product * factor)
    expected = (product + bias.view(factor.shape)) * factor
    assert_close(run(atb.LinearParam(**flags), *inputs, bias, given), expected)
    if layout == "nd" and batches[0] == batches[1]:
        tokens = draw(5, dtype=torch.float32)
        param = atb.LinearParam(
            hasBias=False, quantMode=atb.LinearParam.QuantMode.PER_TOKEN, **flags
        )
        expected = product * scale[0].double() * tokens[:, None].double()
        assert_close(run(param, *inputs, scale[0], tokens), expected)


@pytest.mark.parametrize("layout", ["nd", "nz"])
@pytest.mark.parametrize("transpose_b", [False, True])
def test_einsum(layout, transpose_b):
    x, w = draw(5, 3, 32), draw(3, 32, 48)
    param = atb.LinearParam(hasBias=False, transposeB=transpose_b, matmulType=1)
    got = run(param, x, weight_in(layout, stored(w, transpose_b)))
    assert_close(got, torch.einsum("mbk,bkn->mbn", x.double(), w.double()))

"""What operations share: rounding, result types, broadcasting and valid shapes."""

import operator

import ml_dtypes
import numpy as np
import pytest
import torch

from aclshim import pypto
from aclshim.pypto.error import FeError
from tests.pypto.tiles import check, ragged, random, wrap

FLOATS = [torch.float32, torch.float16, torch.bfloat16]


UNARY = "abs neg reciprocal exp exp2 expm1 log sqrt rsqrt sigmoid erfc ceil floor trunc round"
FORMULAS = {
    **{name: lambda lib, x, y, name=name: getattr(lib, name)(x) for name in UNARY.split()},
    **{
        name: lambda lib, x, y, name=name: getattr(lib, name)(x, y)
        for name in ["add", "sub", "mul", "div", "pow", "maximum", "minimum", "remainder"]
    },
    "+": lambda lib, x, y: 0.125 + x,
    "-": lambda lib, x, y: 2 - x,
    "*": lambda lib, x, y: x * y,
    "/": lambda lib, x, y: 4 / x,
    "**": lambda lib, x, y: x**2,
    "negate": lambda lib, x, y: -x,
    "decimals": lambda lib, x, y: x.round(decimals=1),
    "clip": lambda lib, x, y: lib.clip(x, -1, 2),
    "clip below": lambda lib, x, y: x.clip(min=y),
    "clip above": lambda lib, x, y: x.clip(max=0.5),
    "sum": lambda lib, x, y: lib.sum(x, 1),
    "amax": lambda lib, x, y: x.amax(-1, keepdim=True),
    "amin": lambda lib, x, y: lib.amin(x, 0, True),
    "softmax": lambda lib, x, y: lib.softmax(x, 1),
    "transpose": lambda lib, x, y: x.transpose(0, -1),
    "concat": lambda lib, x, y: lib.concat([x, -x, x], 1),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FORMULAS)
def test_formula_is_computed_in_fp32_and_rounded_once(name):
    formula = FORMULAS[name]
    for dtype in FLOATS:
        if (name, dtype) == ("sum", torch.float16):
            continue  # Refused, as test_refusals shows
        x = random(3, 4, 5, dtype=dtype)
        x[0, 0, :4] = torch.tensor([0, torch.inf, -torch.inf, torch.nan])
        y = random(4, 1, dtype=dtype, seed=1)
        expected = formula(torch, x.float(), y.float()).to(dtype)
        for make in wrap, ragged:
            check(formula(pypto, make(x), make(y)), expected)


def test_both_shapes_are_carried_forward():
    x = ragged(random(3, 4))
    assert (x.exp() + 1).shape == [5, 6]
    assert x.sum(0).shape == [6]
    assert x.sum(0).sum(0).shape == [1]
    assert (x @ x.transpose(0, 1)).shape == [5, 5]
    assert pypto.concat([x, x], -1).shape == [5, 12]
    assert not x.exp().numpy()[3:].any()


def test_one_valid_row_is_not_broadcast():
    x = random(4, 4)
    check(wrap(x)[3:7] + wrap(x), x[3:] + x[:1])
    check(wrap(x)[3:4] + wrap(x), x[3:] + x)
    assert (wrap(x)[4:5] + wrap(x)).valid_shape == [0, 4]


def test_an_empty_tile_passes_through_everything():
    x = wrap(random(4, 4))[:, 4:8]
    assert x.softmax(1).erfc().reshape([2, 8]).numpy().tolist() == [[0] * 8] * 2
    check(x.sum(1), torch.zeros(4))
    check(x.amax(1), torch.full([4], -torch.inf))
    check(x.cast(pypto.DT_INT16).amin(1), torch.full([4], 32767, dtype=torch.int16))
    check(x @ wrap(random(4, 4)), torch.zeros(4, 4))


def test_augmented_assignment_makes_a_new_tensor():
    data = torch.ones(2)
    x = wrap(data)
    x += np.float32(1)
    check(np.float32(2) * x * ml_dtypes.bfloat16(2), torch.full([2], 8.0))
    assert data.tolist() == [1, 1]


def test_integers_are_exact_and_wrap():
    big = torch.tensor([2**30 + 1, -7, 7, 1], dtype=torch.int32)
    check(wrap(big) + 2, big + 2)
    check(wrap(big) % -2, big % -2)
    check(wrap(big) ** -1, torch.tensor([0, 0, 0, 1], dtype=torch.int32))
    check(wrap(big).floor().amax(0), big[:1])
    check(wrap(big).maximum(1.5), big.clamp(min=1))
    small = torch.tensor([20000, -128], dtype=torch.int16)
    check(wrap(small) * 3, small * 3)


def of(dtype, *values):
    return pypto.from_torch(torch.tensor(values, dtype=dtype))


I16, I32, F16, BF16, F32 = torch.int16, torch.int32, torch.half, torch.bfloat16, torch.float


@pytest.mark.parametrize(
    ("call", "dtype", "values"),
    [
        (lambda: of(I32, 9, -9, 1) / of(I32, 4, 4, 0), F32, [2.25, -2.25, torch.inf]),
        (lambda: of(I16, 9) / 4, F32, [2.25]),
        (lambda: of(I32, 9, -9) // 4, F32, [2, -3]),
        (lambda: of(I32, 9) ** 0.5, F32, [3]),
        (lambda: of(I32, 3) ** 2, I32, [9]),
        (lambda: of(I32, 9) ** of(F16, 0.5), F16, [3]),
        (lambda: of(BF16, 3) ** of(I32, 2), BF16, [9]),
        (lambda: of(F16, 512) ** of(F32, 2), F32, [2**18]),
        (lambda: of(F16, 512) ** of(BF16, 2), F32, [2**18]),
        (lambda: of(F16, -1) ** 2049, F16, [-1]),
        (lambda: of(torch.int8, 3).exp2(), F32, [8]),
        (lambda: of(I16, 0).expm1(), F32, [0]),
        (lambda: of(F16, 2**-10) * 1e5, F16, [torch.inf]),
        (lambda: +of(F16, 2), F16, [2]),
    ],
)
def test_result_types(call, dtype, values):
    check(call(), torch.tensor(values, dtype=dtype))


@pytest.mark.parametrize("name", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_comparisons_go_element_by_element(name):
    x, y = random(4, 5).round(), random(4, 1, seed=1).round()
    compare = getattr(operator, name)
    check(compare(ragged(x), ragged(y)), compare(x, y))
    check(compare(1.0, wrap(x)), compare(1.0, x))
    check(getattr(pypto, name)(wrap(x.half()), 1.0), compare(x, 1.0))
    with pytest.raises(TypeError, match="no truth value"):
        bool(compare(wrap(x), wrap(x)))


def test_symbolic_scalars_compute_as_c_does():
    n = pypto.SymbolicScalar(7)
    assert [n / 2, -n / 2, -n // 2, -n % 4, -15 // n, 15 % -n] == [3, -3, -3, -3, -2, 1]
    assert [n & 8, n | 8, ~n, ~(n < 3), ~(n == 7), (n > 3) & (n != 9)] == [1, 1, 0, 1, 0, 1]
    assert [i for i in pypto.loop(3) if ~pypto.is_loop_begin(i)] == [1, 2]


def test_only_dynamic_sizes_are_symbolic():
    @pypto.jit
    def halves(x: pypto.Tensor([pypto.DYNAMIC, ...]), seen):
        rows, columns = x.shape
        seen += [rows / 2, columns / 2, -(-columns // 2), columns / rows]

    halves(torch.zeros(3, 7), seen := [])
    assert seen == [1, 3.5, 4, 2]


def test_a_long_sum_down_columns_stays_accurate():
    x = torch.full([100_000, 2], 0.1)
    check(wrap(x).sum(0), x.double().sum(0).float())


@pytest.mark.parametrize(
    ("source", "targets"),
    [
        (F32, {"FP16": F16, "BF16": BF16, "INT16": I16, "INT64": torch.int64}),
        (F16, {"FP32": F32, "INT8": torch.int8}),
        (BF16, {"FP32": F32, "INT32": I32}),
        (torch.int64, {"FP32": F32, "INT32": I32}),
        (torch.int8, {"FP16": F16}),
    ],
)
def test_cast(source, targets):
    x = random(4, 5).to(source)
    for name, target in targets.items():
        check(pypto.cast(ragged(x), pypto.DataType["DT_" + name]), x.to(target), rtol=0, atol=0)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("make", [wrap, ragged])
def test_matmul(dtype, make):
    a, b, bias = random(2, 1, 3, 4, dtype=dtype), random(1, 5, 4, 6, dtype=dtype), random(1, 6)
    expected = a.double() @ b.double()
    check(make(a) @ make(b), expected.to(dtype))
    result = pypto.matmul(
        make(a.mT.contiguous()),
        make(b.mT.contiguous()),
        pypto.DT_FP32,
        a_trans=True,
        b_trans=True,
        extend_params={"bias_tensor": make(bias)},
    )
    check(result, (expected + bias).float())


def test_matmul_sums_over_what_is_valid_in_both():
    a, b = random(3, 4), random(4, 2)
    b[3] = torch.nan
    check(wrap(a).view([3, 4], [0, 0], valid_shape=[3, 3]) @ wrap(b), a[:, :3] @ b[:3])


def test_int8_matmul_is_exact_in_int32():
    a = torch.full([1, 2001], 127, dtype=torch.int8)
    check(wrap(a) @ wrap(a.reshape(-1, 1)), torch.tensor([[2001 * 127 * 127]], dtype=torch.int32))


def test_reshape():
    x = random(3, 2, 4)
    check(pypto.reshape(wrap(x), [-1, 8]), x.reshape(3, 8))
    check(wrap(x)[1:5].reshape([8, 4]), x[1:].reshape(4, 4))
    check(wrap(x)[1:5].reshape([32]), x[1:].reshape(16))
    check(wrap(x).reshape([6, 4], valid_shape=[5, 3]), x.reshape(6, 4)[:5, :3])
    scattered = torch.cat([x[..., 1:], torch.full([3, 2, 1], torch.nan)], -1)
    check(wrap(x)[..., 1:5].reshape([24]), scattered.ravel())
    wrap(x).reshape([24])[23] = 7
    assert x[2, 1, 3] != 7
    wrap(x).reshape([24], inplace=True)[23] = 7
    assert x[2, 1, 3] == 7


@pytest.mark.parametrize("dim", [0, -1])
@pytest.mark.parametrize("make", [wrap, ragged])
def test_gather_and_scatter(dim, make):
    x, source = random(4, 5), random(3, 3, seed=1)
    index = torch.tensor([[3, 0, 1], [1, 2, 3]])
    check(pypto.gather(make(x), dim, make(index.int())), x.gather(dim, index))
    check(pypto.scatter(make(x), dim, make(index), make(source)), x.scatter(dim, index, source))
    check(pypto.scatter(make(x), dim, make(index.int()), 2.5), x.scatter(dim, index, 2.5))
    assert torch.equal(x, random(4, 5))


def test_full():
    x = pypto.full([2, 3], pypto.SymbolicScalar(7), pypto.DT_BF16, valid_shape=[1, 2])
    check(x, torch.full([1, 2], 7, dtype=torch.bfloat16))
    assert x.shape == [2, 3]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x + x.transpose(0, 1), "do not broadcast"),
        (lambda x: x.sum(2), "dim is 2"),
        (lambda x: x @ x, "inner sizes"),
        (lambda x: x[0] @ x, "2 to 4 axes"),
        (lambda x: x.matmul(x, x.dtype, b_trans=True, extend_params={"shift": 2}), "no .shift"),
        (lambda x: x.reshape([4, -1]), "number of elements"),
        (lambda x: pypto.concat([x, x[:, :2]]), "only on axis 0"),
        (lambda x: pypto.concat([x, x.cast(pypto.DT_FP16)]), "cannot join"),
        (lambda x: x.gather(0, x), "DT_INT32 or DT_INT64"),
        (lambda x: x[0:4].gather(0, pypto.full([1, 1], 2, pypto.DT_INT32)), "index holds 2"),
        (lambda x: x.scatter(0, pypto.full([1, 1], -1, pypto.DT_INT32), 0), "index holds -1"),
        (lambda x: x.view(dtype=pypto.DT_HF8) + 1, "not DT_HF8"),
        (lambda x: x.cast(pypto.DT_HF8), "cannot cast DT_FP32 to DT_HF8"),
        (lambda x: x.cast(pypto.DT_FP16).cast(pypto.DT_BF16), "only to DT_FP32"),
        (lambda x: x.cast(pypto.DT_INT32) + 1.5, "1.5 is a float"),
        (lambda x: x.cast(pypto.DT_INT32) / 2.0, "2.0 is a float"),
        (lambda x: x.cast(pypto.DT_INT16) ** 0.5, "0.5 is a float"),
        (lambda x: 2 / x.cast(pypto.DT_INT32), "not DT_INT32"),
        (lambda x: x.cast(pypto.DT_INT32).sqrt(), "not DT_INT32"),
        (lambda x: x.cast(pypto.DT_INT32) == 1, "not DT_INT32"),
        (lambda x: x.cast(pypto.DT_INT64) + 1, "not DT_INT64"),
        (lambda x: x.cast(pypto.DT_FP16).sum(0), "not DT_FP16"),
        (lambda x: x.cast(pypto.DT_FP16) + x, "DT_FP16 and DT_FP32"),
        (lambda x: x.cast(pypto.DT_FP16) < x, "DT_FP16 and DT_FP32"),
        (lambda x: x.cast(pypto.DT_FP16) @ x.transpose(0, 1), "DT_FP16 and DT_FP32"),
        (lambda x: x @ x.reshape([1, 3, 2]), "same rank"),
        (lambda x: x.matmul(x, pypto.DT_INT8, b_trans=True), "without a scale"),
        (lambda x: x.matmul(x, x.dtype, b_trans=True, c_matrix_nz=True), "c_matrix_nz"),
        (lambda x: pypto.full([1], -1, pypto.DT_UINT8), "negative"),
        (lambda x: x.cast(pypto.DT_INT32) + 2**70, "out of range"),
        (lambda x: pypto.full([2**20, 2**20], 0, x.dtype), "at most"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(FeError, match=message):
        call(pypto.tensor([2, 3]))


def test_operands_of_the_wrong_type():
    x = pypto.tensor([2])
    for operands in (x, np.ones(2)), (x, "1"), (1, 2), (x, None):
        with pytest.raises(TypeError, match="must be a pypto.Tensor"):
            pypto.add(*operands)

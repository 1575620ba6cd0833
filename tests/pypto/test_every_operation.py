"""A case for each operation, against PyTorch, on a whole tile and on a ragged one."""

import inspect

import pytest
import torch
from torch.nn import functional

from aclshim import pypto
from aclshim.pypto import experimental
from aclshim.pypto.error import FeError
from tests.pypto.tiles import check, ragged, random, wrap

X, Y, ROW = random(3, 4), random(3, 4, seed=1), random(4, seed=2)
CUBE = random(2, 3, 4)
SPECIAL = torch.tensor([0.0, -0.0, -1, torch.inf, -torch.inf, torch.nan])
TIES = torch.tensor([[2.0, 7, 2, 7, 1], [0, 0, 3, -1, -1]])
A = torch.tensor([[12, -9, 7], [-30, 0, 32767]], dtype=torch.int16)
B = torch.tensor([[8, 6, 1], [4, 5, 2]], dtype=torch.int16)
PLACES = torch.tensor([[2, 0, 1, 1], [2, 1, 0, 2]])
PICKS = torch.tensor([2, 0, 2])
BYTES = torch.tensor([[-128, 5, 127], [3, -7, 0]], dtype=torch.int8)
SCALES, ZEROS = torch.tensor([0.5, 40.0, 3.0]), torch.tensor([100.0, 3.0, -2.0])
TOKENS, PAGES = torch.tensor([[3, 0, 2]]).int(), torch.tensor([[2, 0]]).int()
CACHE = random(6, 4)
IMAGE, FILTERS = random(2, 4, 5, 6), random(6, 2, 3, 2, seed=1)

# The arguments, where PyTorch has a function of the same name and meaning.
LIKE_TORCH = {
    "abs neg sign relu ceil floor trunc round exp exp2 expm1 log log2 log10 log1p": (X,),
    "sqrt rsqrt reciprocal sigmoid erf erfc sin cos tan atan sinh cosh tanh asinh acosh": (X,),
    "asin acos atanh clone": (X / 4,),
    "isfinite isnan logical_not": (SPECIAL,),
    "add sub mul div fmod remainder pow maximum minimum hypot atan2 copysign": (X, ROW),
    "eq ne lt le gt ge greater": (TIES, TIES.flip(1)),
    "gcd bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift": (A, B),
    "bitwise_not": (A,),
    "logical_and": (A, B.float() - 1),
    "where": (X > 0, X, Y),
    "clip": (X, -1, 2),
    "prelu": (CUBE, SCALES),
    "sum prod amax amin cumsum cumprod softmax var unsqueeze": (CUBE, 1),
    "tril triu": (CUBE, -1),
    "transpose": (CUBE, 0, 2),
    "permute": (CUBE, [1, 2, 0]),
    "concat": ([X, Y], 1),
    "gather": (X, 0, PLACES),
    "index_select": (X, 1, PICKS),
    "scatter": (X, 0, PLACES[:1], Y),
    "index_add": (X, 0, PICKS, Y),
    "zeros ones": (2, 3),
    "arange": (1, -2.0, -0.75),
}
# The arguments, and what they give.
CASES = {
    name: (arguments, getattr(torch, name)(*arguments))
    for names, arguments in LIKE_TORCH.items()
    for name in names.split()
} | {
    "cbrt": ((torch.tensor([27.0, -0.125]),), torch.tensor([3, -0.5])),
    "signbit": ((torch.cat([SPECIAL, -SPECIAL[5:]]),), torch.tensor([0, 1, 1, 0, 1, 0, 0]).bool()),
    "floor_div": ((A.int(), -B.int()), A.int() // -B),
    "ceil_div": ((A.int(), 4), (A / 4).ceil().int()),
    "expand_exp_dif": ((X, ROW), (X - ROW).exp()),
    "lrelu": ((X, 0.25), functional.leaky_relu(X, 0.25)),
    "axpy_": ((X, Y.half(), 3), X + 3 * Y.half().float()),
    "argmax": ((TIES,), TIES.argmax(1).int()),
    "argmin": ((TIES, 0, True), TIES.argmin(0, True).int()),
    "argsort": ((TIES, 1, True), TIES.argsort(descending=True, stable=True).int()),
    "topk": ((X, 2, -1, False), X.topk(2, largest=False).values),
    "rms_norm": ((random(3, 1), ROW[:1]), functional.rms_norm(random(3, 1), [1], ROW[:1], 1e-6)),
    "cast": ((X, pypto.DT_INT32, pypto.CastMode.CAST_CEIL), X.ceil().int()),
    "quantize": (
        (X, SCALES, pypto.DT_UINT8, -1, ZEROS),
        (X * SCALES[:, None] + ZEROS[:, None]).round().clamp(0, 255).byte(),
    ),
    "dequantize": ((BYTES, SCALES, pypto.DT_FP32, -2, ZEROS), (BYTES - ZEROS) * SCALES),
    "full": (([2], pypto.Element(pypto.DT_INT8, 3), pypto.DT_INT8), torch.full([2], 3).char()),
    "one_hot": ((PLACES, 4), functional.one_hot(PLACES, 4)),
    "pad": ((CUBE, (0, 1, 0, 2), "constant", 9), functional.pad(CUBE, (0, 1, 0, 2), value=9)),
    "gathermask": ((random(2, 6), 2), random(2, 6)[:, 1::2]),
    "pack": ((A,), A.ravel().view(torch.uint8)),
    "unpack": ((BYTES.ravel().byte(), pypto.DT_INT16), BYTES.ravel().view(torch.int16)),
    "scatter_": ((X, 0, PLACES, 5), X.scatter(0, PLACES, 5)),
    "index_add_": ((X, 0, PICKS, Y), X.index_add(0, PICKS, Y)),
    "index_add__ub": ((X, 1, PICKS, Y[:, :3]), X.index_add(1, PICKS, Y[:, :3])),
    "index_add_ub": ((A, -1, PICKS, B), A.index_add(1, PICKS, B)),
    "index_put_": ((X, [PICKS, PICKS], SCALES, True), X.index_put([PICKS, PICKS], SCALES, True)),
    "scatter_update": ((CACHE, -2, TOKENS, Y), CACHE.index_copy(0, TOKENS[0].long(), Y)),
    "view": ((X, [2, 9], [1, 1]), X[1:, 1:]),
    "assemble": ((X, [2, 0], CACHE), torch.cat([CACHE[:2], X, CACHE[5:]])),
    "atomic_add": ((X, [2, 0], CACHE), CACHE + functional.pad(X, (0, 0, 2, 1))),
    "matmul": ((X, Y.T, pypto.DT_FP32), X @ Y.T),
    "conv": (
        (IMAGE[:, :2], FILTERS, pypto.DT_FP32, [2, 1], [2, 0, 1, 1], [1, 2]),
        functional.conv2d(
            functional.pad(IMAGE[:, :2], (1, 1, 2, 0)), FILTERS, None, (2, 1), 0, (1, 2)
        ),
    ),
    "gather_in_ub": ((CACHE, TOKENS, PAGES, 2, -2), CACHE[[1, 4, 0]]),
    "gather_in_l1": ((CACHE, TOKENS, PAGES, 2, 3, True, False), CACHE[[1, 4, 0], :3]),
    "transposed_batchmatmul": (
        (CUBE.half(), IMAGE[0, :3, :4].half(), pypto.DT_FP16),
        torch.einsum("mbk,bkn->mbn", CUBE.half().float(), IMAGE[0, :3, :4].half().float()).half(),
    ),
    "reshape": ((CUBE, [4, -1]), CUBE.reshape(4, 6)),
    "expand_clone": ((ROW[None], [3, 4]), ROW.expand(3, 4)),
    "fillpad": ((X,), X),
}
# Their arguments name the nominal shape. `test_ragged_tiles` has them, or test_operations.py.
WHOLE_ONLY = {"reshape", "expand_clone", "fillpad", "conv"}
# Where the result is left, for those that work in place.
WRITTEN = {"assemble": 2, "atomic_add": 2, "scatter_update": 0, "index_add": 0, "index_add__ub": 0}
ONLY_ELSEWHERE = [
    "interleave",
    "deinterleave",
    "normal",
    "uniform",
    "quant_mx",
    "scaled_mm",
    "online_softmax",
    "online_softmax_update",
    "shmem_load",
    "shmem_store",
]


def operation(name):
    return getattr(experimental if name in experimental.__all__ else pypto, name)


def tiles(argument, make):
    if isinstance(argument, list):
        return [tiles(item, make) for item in argument]
    if isinstance(argument, torch.Tensor):
        return make(argument.clone(memory_format=torch.contiguous_format))
    return argument


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CASES)
def test_operation(name):
    arguments, expected = CASES[name]
    for make in [wrap] if name in WHOLE_ONLY else [wrap, ragged]:
        given = tiles(list(arguments), make)
        result = operation(name)(*given)
        if name in WRITTEN or name.endswith("_"):
            result = given[WRITTEN.get(name, 0)]
        elif isinstance(given[0], pypto.Tensor):
            check(given[0], arguments[0], rtol=0, atol=0)
        check(result[0] if name == "topk" else result, expected)


def test_no_operation_lacks_a_case():
    elsewhere = {
        "control",
        "dtypes",
        "frontend",
        "passes",
        "scalars",
        "settings",
        "tensors",
        "tuning",
        "verification",
    }
    public = vars(pypto) | {name: operation(name) for name in experimental.__all__}
    operations = {
        name
        for name, value in public.items()
        if inspect.isfunction(value)
        and name[0] != "_"
        and value.__module__.rpartition(".")[2] not in elsewhere
    }
    assert operations == {*CASES, *ONLY_ELSEWHERE}


@pytest.mark.parametrize("name", ONLY_ELSEWHERE)
def test_what_a_910b_lacks_is_refused_by_name(name):
    with pytest.raises(FeError, match=f"^{name}: .*(950|several devices)"):
        operation(name)()


def test_ragged_tiles():
    filled = functional.pad(X, (0, 2, 0, 2), value=-torch.inf)
    check(ragged(X).fillpad(value=-torch.inf), filled)
    column = ragged(SCALES[:, None])
    check(column.expand_clone([5, 2]), SCALES[:, None].expand(3, 2))
    check(column.expand_clone([5, 4], valid_shape=[2, 3]), SCALES[:2, None].expand(2, 3))
    values, places = ragged(X).topk(5)
    assert values.shape == places.shape == [5, 5]
    check(places, X.topk(4).indices.int())
    check(
        pypto.rms_norm(ragged(X)),
        functional.rms_norm(functional.pad(X, (0, 2)), [6], eps=1e-6)[:, :4],
    )
    image = wrap(IMAGE).view([3, 4, 8, 8], [0] * 4)
    result = pypto.conv(image, wrap(FILTERS), image.dtype, [1, 1], [1] * 4, [1, 1], groups=2)
    assert result.shape == [3, 6, 8, 9]
    check(result, functional.conv2d(IMAGE, FILTERS, padding=1, groups=2))


@pytest.mark.parametrize("axes", [1, 3])
def test_conv_with_bias_and_relu(axes):
    x, weight, bias = random(1, 2, *[4] * axes), random(3, 2, *[2] * axes, seed=1), random(3)
    strides = [2, 1, 1][:axes]
    extension = {"bias_tensor": wrap(bias), "relu_type": pypto.ConvReLuType.RELU}
    result = pypto.conv(
        wrap(x),
        wrap(weight),
        pypto.DT_FP32,
        strides,
        [0, 0] * axes,
        [1] * axes,
        extend_params=extension,
    )
    check(result, getattr(functional, f"conv{axes}d")(x, weight, bias, strides).relu())


def test_other_forms():
    x = ragged(X)
    check(pypto.rms_norm(wrap(X), wrap(ROW), 0.5), functional.rms_norm(X, [4], ROW, 0.5))
    check(x.var(), X.var().reshape(1))
    check(ragged(CUBE).var([0, 2], correction=0, keepdim=True), CUBE.var([0, 2], False, True))
    check(ragged(A).cumsum(1), A.cumsum(1))
    check(pypto.argsort(ragged(TIES)), TIES.argsort(stable=True).int())
    check(pypto.bitwise_not(x > 0.0), X <= 0)
    check(pypto.floor_div(x, 0.75), (X / 0.75).floor())
    check(pypto.where(x > 0.0, 1, 0), (X > 0).float())
    check(
        ragged(X.half()).where(x > 0.0, pypto.Element(pypto.DT_FP16, 2)), X.half().where(X > 0, 2)
    )
    check(pypto.index_select(x, 0, ragged(PLACES)), X[PLACES])
    check(x[0 : ragged(PLACES)], X.gather(0, PLACES))
    check(x.gathermask(7), X)
    check(wrap(X).gathermask(5), X[:, 2:3])
    check(pypto.arange(3), torch.arange(3).int())
    check(wrap(X.clone()).tril_().triu_(), X.tril().triu())
    check(wrap(X.clone()).fill_(2), torch.full_like(X, 2))
    for reduce, name in ("add", "sum"), ("multiply", "prod"):
        check(
            x.scatter(0, ragged(PLACES), ragged(Y), reduce=reduce),
            X.scatter_reduce(0, PLACES, Y, name),
        )
    with pytest.warns(UserWarning, match="use scatter_"):
        x[0 : ragged(PLACES)] = 5
    check(x, X.scatter(0, PLACES, 5))


def test_scatter_update_of_a_paged_cache_skips_what_is_not_valid():
    cache = torch.zeros(3, 2, 1, 4)
    index = wrap(torch.tensor([[5, 0], [2, 99]])).view([2, 2], [0, 0], valid_shape=[2, 1])
    wrap(cache).scatter_update(-2, index, wrap(CACHE[:4].reshape(2, 2, 1, 4)))
    assert torch.equal(
        cache.view(6, 4), torch.zeros(6, 4).index_put([torch.tensor([5, 2])], CACHE[[0, 2]])
    )


def test_matmul_scales_keep_ten_bits_and_saturate():
    a, b = wrap(BYTES), wrap(BYTES.T.contiguous())
    product = BYTES.float() @ BYTES.float().T
    extension = {"scale": 0.25 + 2**-13, "relu_type": pypto.ReLuType.RELU}
    check(a.matmul(b, pypto.DT_FP16, extend_params=extension), (product.relu() / 4).half())
    scales = torch.tensor([[0.125, 0.75]])
    extension = {"scale_tensor": wrap(scales.view(torch.int32).long())}
    check(
        a.matmul(b, pypto.DT_INT8, extend_params=extension),
        (product * scales).round().clamp(-128, 127).char(),
    )


@pytest.mark.parametrize(
    ("mode", "wholes", "halves"),
    [
        ("NONE", [2, -2, 3, 0], [2048, -2052, 2050, torch.inf]),
        ("RINT", [2, -2, 4, 0], [2048, -2052, 2050, torch.inf]),
        ("ROUND", [3, -3, 4, 0], [2050, -2052, 2050, torch.inf]),
        ("FLOOR", [2, -3, 3, -1], [2048, -2052, 2050, 65504]),
        ("CEIL", [3, -2, 4, 0], [2050, -2050, 2052, torch.inf]),
        ("TRUNC", [2, -2, 3, 0], [2048, -2050, 2050, 65504]),
        ("ODD", [2, -2, 3, 0], [2050, -2050, 2050, 65504]),
    ],
)
def test_cast_modes(mode, wholes, halves):
    mode = pypto.CastMode["CAST_" + mode]
    x = ragged(torch.tensor([2.5, -2.5, 3.5, -0.49999997]))
    assert x.cast(pypto.DT_INT32, mode).numpy()[:4].tolist() == wholes
    x = ragged(torch.tensor([2049, -2051, 2050.5, 1e6]))
    assert x.cast(pypto.DT_FP16, mode).numpy()[:4].tolist() == halves


def test_cast_saturates_on_request():
    x = wrap(torch.tensor([200, -1000, torch.nan]).half())
    check(
        x.cast(pypto.DT_INT8, satmode=pypto.SaturationMode.ON), torch.tensor([127, -128, 0]).char()
    )
    check(x[:2].cast(pypto.DT_INT8), torch.tensor([-56, 24]).char())
    x = wrap(torch.tensor([1e30, -torch.inf]))
    check(
        x.cast(pypto.DT_INT64, satmode=pypto.SaturationMode.ON), torch.tensor([2**63 - 1, -(2**63)])
    )
    check(wrap(X).cast(pypto.DT_FP32, pypto.CastMode.CAST_FLOOR), X.floor())
    x = wrap(torch.tensor([257.0, -257.0]))
    check(x.cast(pypto.DT_BF16, pypto.CastMode.CAST_CEIL), torch.tensor([258, -256]).bfloat16())


def integers(*values):
    return wrap(torch.tensor(values).int())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.reshape([1, 1, 1, 3, 4]).exp(), "1 to 4 axes"),
        (lambda x: x.reshape([1, 2, 3, 2]).transpose(0, 1), "use permute"),
        (lambda x: wrap(X, tensor_format=pypto.TileOpFormat.TILEOP_NZ)[:2] + 1, "TILEOP_NZ"),
        (lambda x: x.cast(pypto.DT_BF16).sin(), "not DT_BF16"),
        (lambda x: x.maximum(pypto.Element(pypto.DT_FP16, 1)), "DT_FP32 and DT_FP16"),
        (lambda x: pypto.where(x > 0.0, x.cast(pypto.DT_FP16), 0.0), "pypto.Element"),
        (lambda x: pypto.where(x > 0.0, x[0], 0.0), "differ in rank"),
        (lambda x: pypto.where(x, x, x), "must be DT_BOOL"),
        (lambda x: x.clip(x, 1), "both be numbers"),
        (lambda x: x.fmod(torch.inf), "finite"),
        (lambda x: pypto.lrelu(x, -1.0), "not negative"),
        (lambda x: x[:1].axpy_(x), "must broadcast to y"),
        (lambda x: x.topk(5), "k is 5"),
        (lambda x: x.topk(1, 0), "last axis"),
        (lambda x: pypto.topk(x, 1, algo=pypto.TopKAlgo.RADIX_SELECT), "only TopKAlgo.MERGE_SORT"),
        (lambda x: x.var([0, -2]), "twice"),
        (lambda x: x.permute([0, 0]), "each axis"),
        (lambda x: x.pad([1, 0]), "must be .0, columns"),
        (lambda x: x.pad([0, 1], "reflect"), "only 'constant'"),
        (lambda x: integers(1).fillpad(value=0.0), "is a float"),
        (lambda x: x.expand_clone([1, 4]), "cannot shrink"),
        (lambda x: x[:, :3].gathermask(1), "multiple of 2"),
        (lambda x: pypto.one_hot(integers(3), 3), "less than 3"),
        (lambda x: pypto.arange(3, 1), "do not lead"),
        (lambda x: pypto.quantize(x, x[0], pypto.DT_INT8, -1), r"must be \[3\]"),
        (lambda x: x.index_add_(0, integers(0, 1, 3), x), "index holds 3"),
        (lambda x: pypto.index_put_(x, [integers(0, 1, -1)], x), "index holds -1"),
        (lambda x: x.scatter_update(-2, integers([0, 1, 3]), x), "index holds 3"),
        (lambda x: x.scatter(0, integers([0]), 1, reduce="max"), "reduce is 'max'"),
        (lambda x: pypto.atomic_add(x, [1, 0], x), "leaves the destination"),
        (lambda x: experimental.gather_in_ub(x, wrap(TOKENS), wrap(PAGES), 2, -2), "outside"),
        (lambda x: x.matmul(x, pypto.DT_INT32, b_trans=True), "must be DT_FP32"),
        (lambda x: x.reshape([next(pypto.loop(12, 13))]), "inplace=True"),
    ],
)
def test_a_refusal_writes_nothing(call, message):
    data = X.clone()
    with pytest.raises(FeError, match=message):
        call(wrap(data))
    assert torch.equal(data, X)

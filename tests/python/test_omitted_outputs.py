"""Omitted outputs, defaults and Python's operators, against PyTorch's shapes, dtypes and values."""

import itertools
import operator

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import aclshim
from aclshim import ops

generator = torch.Generator().manual_seed(0)


def uniform(*shape):
    return torch.rand(shape, generator=generator) * 0.8 + 0.1


X, ROW, WIDE, BATCH = uniform(4, 6), uniform(6), uniform(6, 5), uniform(2, 4, 6)
INTS = torch.arange(1, 25, dtype=torch.int32).reshape(4, 6)
INDEX = torch.tensor([[2, 0], [1, 3]])
IMAGE, FILTER = uniform(2, 4, 7, 6), uniform(4, 2, 3, 2)

# By operator: its arguments, and the PyTorch function that takes the same ones.
CASES = {}


def case(names, *arguments, like=None):
    for name in names.split():
        name, _, theirs = name.partition("=")
        theirs = theirs or name
        CASES[name] = arguments, like or getattr(F, theirs, None) or getattr(torch, theirs)


case("neg sign ceil floor round trunc frac relu silu mish selu hardswish abs", X - 0.5)
case("acos asin asinh atan atanh cos cosh sin sinc sinh tan tanh exp2 expm1 log2 log10", X)
case("log1p erf erfc erfinv sqrt rsqrt reciprocal hardsigmoid log_sigmoid=logsigmoid", X)
case("is_finite=isfinite is_inf=isinf is_neg_inf=isneginf is_pos_inf=isposinf signbit", X)
case("gelu_v2=gelu leaky_relu elu softplus hardtanh tril triu glu logical_not", X * 4 - 2)
case("exp log acosh sigmoid", INTS.long())
case("bitwise_not", INTS)
case("real", torch.complex(X, -X))
case("round_decimals", X, 1, like=lambda x, decimals: x.round(decimals=decimals))
case("gelu", X, like=lambda x: F.gelu(x, approximate="tanh"))
case("fast_gelu", X, like=lambda x: x * torch.sigmoid(1.702 * x))
case("swish", X, like=F.silu)
case("swi_glu", X, like=lambda x: F.silu(x[:, :3]) * x[:, 3:])
case("softmax", X, like=lambda x: x.softmax(-1))
case("log_softmax", X, like=lambda x: x.log_softmax(-1))
case("threshold", X, 0.5, 2.0)
case("nan_to_num", X / 0, 0.0, 1.0, 2.0)
case("flip", X, [1])
case("roll", X, [1], [1])
case("cast", X, "float16", like=lambda x, _: x.half())

case("add sub rsub mul maximum minimum", INTS, ROW.half())
case("div atan2 log_add_exp=logaddexp log_add_exp2=logaddexp2 x_log_y_tensor=xlogy", X, ROW)
case("floor_divide fmod_tensor=fmod remainder_tensor_tensor=remainder gcd", INTS, INTS[0].long())
case("adds=add subs=sub rsubs=rsub muls=mul", INTS, 2.5)
case("divs=div floor_divides=floor_divide fmod_scalar=fmod", INTS, 4)
case("remainder_tensor_scalar=remainder pow_tensor_scalar=pow clamp_min clamp_max", INTS, 4)
case("remainder_scalar_tensor=remainder pow_scalar_tensor=pow", 2.0, X)
case("pow_tensor_tensor=pow clamp_min_tensor=clamp_min clamp_max_tensor=clamp_max", X, ROW)
case("left_shift=bitwise_left_shift right_shift=bitwise_right_shift", INTS, INTS[0])
case("left_shifts=bitwise_left_shift", INTS, 2)
for word in ("and", "or", "xor"):
    case(f"bitwise_{word}_tensor=bitwise_{word} logical_{word}", INTS, INTS[0] - 1)
    case(f"bitwise_{word}_scalar=bitwise_{word}", INTS, 6)
for word in ("eq", "ne", "lt", "le", "gt", "ge"):
    case(f"{word}_tensor={word}", INTS, INTS[1])
    case(f"{word}_scalar={word}", INTS, 7)
case("div_mod", INTS, INTS[0], 2, like=lambda x, y, _: x // y)
case("div_mods", INTS, 4, 0, like=lambda x, y, _: x / y)
case("is_close=isclose", X, X[0])
case("clamp", X, 0.5)
case("clamp_tensor=clamp", X, ROW / 2, ROW)
case("lerp addcmul addcdiv", X, ROW, X * X)
case("lerps=lerp", X, ROW, 0.25)
case("s_where=where", X > 0.5, ROW, ROW.half())

case("reduce_sum=sum", INTS, [1])
case("mean amax amin log_sum_exp=logsumexp", BATCH, [0, -1], True)
case("all any", X > 0.2)
case("max min var std var_correction=var", X)
case("prod", INTS[0])
case("prod_dim=prod arg_max=argmax arg_min=argmin max_dim=max min_dim=min", X, 1)
case("cumsum", INTS, 0)
case("topk", X, 2)
case("sort argsort", X)

case("cat", [X, X[:1].half()])
case("stack", [X, X], -1)
case("permute", BATCH, [2, 0, -2])
case("repeat", X, [2, 1, 3], like=torch.Tensor.repeat)
case("index_select", BATCH, 1, INDEX[0])
case("gather_v2", BATCH, 1, INDEX, like=lambda x, _, index: x[:, index])
case("gather", X, 1, INDEX)
case("embedding", X, INDEX, like=lambda weight, index: weight[index])
case("nonzero", X > 0.5)
case("masked_select", X, ROW > 0.5)
case("arange", 1, 8)
case("reduce_nansum", INTS, like=torch.nansum)

case("matmul", BATCH, ROW)
case("mm", X, WIDE)
case("mv", X, ROW)
case("dot", ROW, ROW)
case("batch_mat_mul=bmm", BATCH, BATCH.mT)
case("addmm", WIDE[0], X, WIDE)
case("baddbmm", X[:, :4], BATCH, BATCH.mT)
case(
    "layer_norm", BATCH, [6], like=lambda *given: torch.native_layer_norm(*given, None, None, 1e-5)
)
case("convolution", IMAGE, FILTER, None, [2, 1], [1, 0], [1, 2], False, [0, 0], 2)


def rms_norm(x, gamma):
    return F.rms_norm(x, gamma.shape, gamma, 1e-6), (x.square().mean(-1, True) + 1e-6).rsqrt()


case("rms_norm", BATCH, ROW, like=rms_norm)
case("split_tensor=split", BATCH, 4, 2)
case("foreach_exp", [X, ROW], like=lambda tensors: tuple(map(torch.exp, tensors)))
case("adaptive_avg_pool2d", IMAGE, [2, 3])


def upload(value):
    if isinstance(value, list):
        return [upload(item) for item in value]
    return aclshim.tensor(value) if isinstance(value, torch.Tensor) else value


def assert_matches(ours, theirs):
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_matches(*pair)
    else:
        torch.testing.assert_close(torch.from_dlpack(ours), theirs)


@pytest.mark.parametrize("name", CASES)
def test_an_omitted_output(name):
    arguments, reference = CASES[name]
    assert_matches(getattr(ops, name)(*map(upload, arguments)), reference(*arguments))


def test_a_transposed_convolution():
    arguments = IMAGE, FILTER, None, [2, 2], [1, 0], [1, 1], True, [1, 0], 2
    assert_matches(ops.convolution(*map(upload, arguments)), torch.convolution(*arguments))


def test_an_optional_output_is_made_on_request():
    x, shape = upload(X), [6]
    assert ops.fast_layer_norm(x, shape, eps=1e-5)[1:] == (None, None)
    _, mean, rstd = ops.fast_layer_norm(x, shape, eps=1e-5, mean_out_optional=...)
    assert rstd is None
    assert_matches(mean, X.mean(-1, True))


@pytest.mark.parametrize("label", ["ND", "NCHW"])
def test_a_label_is_only_lent(label):
    image = aclshim.tensor(IMAGE, format=aclshim.Format[label])
    pooled = ops.adaptive_avg_pool2d(image, [2, 3])
    assert str(image.format) == str(pooled.format) == label


@pytest.mark.parametrize(("left", "right"), [(X, WIDE), (BATCH, BATCH.mT)])
def test_an_nz_weight(left, right):
    left, right = left.half(), right.half()
    assert_matches(upload(left) @ aclshim.to_nz(upload(right)), left @ right)


def test_promotion_is_pytorchs():
    names = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16"]
    names += ["float32", "float64", "complex64", "complex128"]
    tensors = [torch.ones(1, dtype=getattr(torch, name)) for name in names]
    for left, right in itertools.product(tensors, [*tensors, True, 1, 1.0]):
        assert_matches(upload(left) * upload(right), left * right)


ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
BITWISE = ["and", "or", "xor"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]


@pytest.mark.parametrize("name", ARITHMETIC + BITWISE + COMPARISONS)
def test_binary_operators(name):
    apply = getattr(operator, f"__{name}__")
    small = INTS[0]
    pairs = [(INTS, small), (small, 3), (3, small)]
    pairs += [(small > 2, True)] if name in BITWISE else [(X, 1.5), (1.5, X), (small, 1.5)]
    for left, right in pairs:
        assert_matches(apply(upload(left), upload(right)), apply(left, right))
    assert_matches(apply(small.numpy(), upload(small)), apply(small, small))
    assert_matches(apply(np.int64(3), upload(small)), apply(3, small))


@pytest.mark.parametrize("name", ARITHMETIC + BITWISE)
def test_augmented_assignment_writes_through_a_view(name):
    apply = getattr(operator, f"__i{name}__")
    theirs = (INTS if name in BITWISE else X).clone()
    ours = upload(theirs)
    for other in (2, theirs[0, ::2].clone()):
        ours[1:, ::2] = apply(ours[1:, ::2], upload(other))
        apply(theirs[1:, ::2], other)
        assert_matches(ours, theirs)


def test_the_other_operators():
    x, flags = upload(X), upload(X > 0.5)
    assert_matches(abs(-x) @ upload(WIDE), X @ WIDE)
    assert_matches(ROW.numpy() @ x.T, ROW @ X.T)
    assert_matches(~flags + flags, torch.ones_like(X, dtype=torch.bool))
    assert_matches(1e5 / upload(torch.tensor([100.0]).half()), torch.tensor([1000.0]).half())
    assert_matches(x.T.astype("bfloat16"), X.T.bfloat16())
    assert x != None  # noqa: E711
    assert x in {x}
    with pytest.raises(TypeError):
        x + "text"


@pytest.mark.parametrize(
    ("call", "sentence"),
    [
        (lambda x: ops.arange(*np.int8([0, 5, 1])), "out is int8, but here a 910B takes"),
        (lambda x: ops.reduce_nansum(x, dtype="float64"), "out is float64, but here a 910B takes"),
        (lambda x: ops.reduce_sum(x, dtype=999), "dtype is 999, which names no dtype"),
        (lambda x: ops.split_tensor(x.broadcast_to((10**5, 6)), 1, 0), "would have 100000 members"),
    ],
)
def test_an_output_that_cannot_be_made(call, sentence):
    with pytest.raises(aclshim.AclError, match=sentence):
        call(upload(ROW))


def test_arange_takes_a_numpy_double_for_a_python_float():
    bounds = np.float64(0.5), np.float64(4)
    assert_matches(ops.arange(*bounds), torch.arange(*bounds))

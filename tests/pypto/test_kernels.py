"""`jit`, annotations and loops, on each kind of tensor that a kernel takes."""

import ml_dtypes
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import aclshim
from aclshim import pypto
from aclshim.pypto import DT_FP16, DT_FP32, DYNAMIC, Tensor
from aclshim.pypto.error import FeError


def to_torch(array):
    return torch.from_numpy(array.astype(np.float32)).to(getattr(torch, array.dtype.name))


# How to make each kind of tensor from an array, and how to read it back.
KINDS = {
    "numpy": (np.array, lambda x: x),
    "torch": (to_torch, lambda x: x.float().numpy()),
    "aclshim": (lambda array: aclshim.tensor(array), lambda x: x.numpy()),
}


@pypto.frontend.jit(runtime_options={"run_mode": pypto.RunMode.SIM})
def scaled_product(a: Tensor([DYNAMIC, 5]), b: Tensor[...], out: Tensor(), scale: int = 1):
    for row in pypto.loop(0, a.shape[0], 4, name="rows", idx_name="row", unroll_list=[2, 1]):
        for column in pypto.loop(pypto.ceildiv(b.shape[1], 2)):
            product = a[row : row + 4] @ pypto.view(b, [5, 2], [0, column * 2])
            out[row:, column * 2 :] = product * scale


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_tiled_product(kind, dtype):
    make, read = KINDS[kind]
    a = np.arange(45).reshape(9, 5) % 4
    b = np.arange(35).reshape(5, 7) % 3 - 1
    out = make(np.ones((9, 7), dtype))
    assert scaled_product(make(a.astype(dtype)), make(b.astype(dtype)), out=out, scale=3) is None
    assert_array_equal(read(out), 3 * a @ b)


@pytest.mark.parametrize("kind", KINDS)
def test_from_torch_shares_memory(kind):
    make, read = KINDS[kind]
    data = make(np.zeros((2, 3), np.float32))
    x = pypto.from_torch(data, "x", dynamic_axis=[0])
    assert (x.name, x.dim, x.dtype, x.shape) == ("x", 2, DT_FP32, [2, 3])
    x[1, 2] = 5
    x.reshape([6], inplace=True)[:2] = x[1, 2] + 1
    assert read(data).tolist() == [[6, 6, 0], [0, 0, 5]]
    with pytest.raises(FeError, match="not contiguous"):
        pypto.from_torch(data.T)

    number = make(np.array(2, np.float32))
    x = pypto.from_torch(number)
    x[:] = x * x
    assert x.shape == [1]
    assert read(number) == 4


def test_torch_tensors_in_any_mode():
    with torch.inference_mode():
        out = torch.zeros(2)
    pypto.from_torch(out)[:] = pypto.from_torch(torch.ones(2, requires_grad=True))
    assert out.tolist() == [1, 1]


@pytest.mark.parametrize("array", [np.zeros(2, np.complex64), np.zeros(2, ">f4"), np.array(["a"])])
def test_unsupported_arrays(array):
    with pytest.raises(FeError, match="from_torch"):
        pypto.from_torch(array)


def annotated(annotation):
    @pypto.jit
    def kernel(x: annotation):
        x[:] = x + 1

    return kernel


@pytest.mark.parametrize(
    "annotation",
    [
        Tensor,
        Tensor(),
        Tensor[...],
        Tensor([], DT_FP16),
        Tensor([2, 4]),
        Tensor([DYNAMIC]),
        Tensor([pypto.DYN, pypto.STATIC], DT_FP16),
        Tensor([DYNAMIC, ...], DT_FP16),
        Tensor([2, ..., 4], DT_FP16),
        Tensor[[DYNAMIC, 4], DT_FP16],
        "Tensor[[-1, 4]]",
    ],
    ids=repr,
)
def test_matching_annotations(annotation):
    x = np.zeros((2, 4), np.float16)
    annotated(annotation)(x)
    assert (x == 1).all()


@pytest.mark.parametrize(
    "annotation",
    [
        Tensor([], DT_FP32),
        Tensor([2]),
        Tensor([DYNAMIC] * 3),
        Tensor([DYNAMIC, 128], DT_FP16),
        Tensor([3, ...]),
        Tensor([2, 4, ..., 1]),
        Tensor[[DYNAMIC, 4], pypto.DT_INT4],
        "Tensor([2, 5])",
    ],
    ids=repr,
)
def test_contradicted_annotations(annotation):
    with pytest.raises(FeError, match="kernel: argument x .* annotated"):
        annotated(annotation)(np.zeros((2, 4), np.float16))


def test_misused_kernels():
    with pytest.raises(TypeError, match="must be a tensor, not list"):
        annotated(Tensor())([1.0])
    with pytest.raises(FeError, match="must come before"):
        pypto.jit(lambda count, x: None)(1, np.zeros(1))
    with pytest.warns(UserWarning, match="return value is dropped"):
        assert pypto.jit(lambda x: x)(np.zeros(1)) is None
    with pytest.warns(UserWarning, match="annotation of x is not checked"):
        annotated("Tensor([unknown])")(np.zeros(1, np.float32))


def test_variadic_and_nested_kernels():
    @pypto.jit
    def increment_all(*tensors):
        for tensor in tensors:
            annotated(Tensor([1]))(tensor)

    a, b = np.zeros(1, np.float32), torch.ones(1)
    increment_all(a, b)
    assert (a[0], b[0]) == (1, 2)


def test_loops():
    assert list(pypto.loop(3)) == list(pypto.loop(stop=3)) == [0, 1, 2]
    assert list(pypto.loop(3, 0)) == []
    turns = [
        (i, pypto.is_loop_begin(i), pypto.cond(pypto.is_loop_end(i)))
        for i in pypto.loop(2, 9, 3)
        for _ in pypto.loop(1)
    ]
    assert turns == [(2, True, False), (5, False, False), (8, False, True)]
    for not_an_index in 0, pypto.SymbolicScalar(0), next(pypto.loop(2)) + 0:
        with pytest.raises(FeError, match="not a loop index"):
            pypto.is_loop_end(not_an_index)
    with pytest.raises(FeError, match="step"):
        pypto.loop(0, 4, 0)


def test_symbolic_arithmetic_keeps_its_type():
    n = pypto.symbolic_scalar("n", 7)
    results = [n + 1, 1 - n, 2 * n, n // 2, 9 % n, -n, n**2, n.min(3), n.max(9), pypto.min(n, 8)]
    results += [pypto.max(1, 2), pypto.ceildiv(n, 2), Tensor([4]).valid_shape[0] - 1]
    assert results == [8, -6, 14, 3, 2, -7, 49, 3, 9, 7, 2, 4, 3]
    assert {type(result) for result in results} == {pypto.SymbolicScalar}
    assert n * 0.5 == 3.5


def test_data_type_numbers():
    names = "INT4 INT8 INT16 INT32 INT64 FP8 FP16 FP32 BF16 HF4 HF8 UINT8 UINT16 UINT32 UINT64"
    for number, name in enumerate([*names.split(), "BOOL", "DOUBLE"]):
        assert getattr(pypto, "DT_" + name) is pypto.DataType(number)


def test_a_missing_name_says_so():
    with pytest.raises(AttributeError, match="pypto.verify is not implemented in aclshim"):
        pypto.verify  # noqa: B018


@pytest.mark.parametrize("key", [np.s_[1:2], np.s_[:, 1:3], np.s_[1:, 2:3, 1:4], np.s_[..., 4:]])
def test_windows_of_aclshim_tensors(key):
    expected = np.arange(60, dtype=np.int16).reshape(3, 4, 5)
    data = aclshim.tensor(np.stack([expected, expected]))
    x = pypto.from_torch(data[1])
    x[key] = -x[key]
    assert_array_equal(data[0].numpy(), expected)
    expected[key] *= -1
    assert_array_equal(data[1].numpy(), expected)


def test_blocked_and_packed_aclshim_tensors_are_refused():
    square = aclshim.empty([16, 16], np.float16)
    blocked = square.as_strided([1, 1, 16, 16], [256, 256, 16, 1], format=aclshim.Format.FRACTAL_NZ)
    with pytest.raises(FeError, match="FRACTAL_NZ"):
        pypto.from_torch(blocked)
    with pytest.raises(FeError, match="packed DT_INT4"):
        pypto.from_torch(aclshim.empty([8], ml_dtypes.int4))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda x: pypto.jit(run_mode=1), "jit has no run_mode"),
        (lambda x: pypto.jit(runtime_options=3)(print)(x), "runtime_options must be a dictionary"),
        (lambda x: Tensor([2], DT_FP32, format="NZ"), "must be a TileOpFormat"),
        (lambda x: pypto.from_torch(x.numpy(), tensor_format="NZ"), "must be a TileOpFormat"),
        (lambda x: pypto.matmul(x, x, DT_FP32, extend_params=[1]), "must be a dictionary"),
        (lambda x: pypto.matmul(x, x, DT_FP32, extend_params={"relu_type": "no"}), "a ReLuType"),
    ],
)
def test_mistyped_keywords_are_refused(mistake, message):
    with pytest.raises(TypeError, match=message):
        mistake(Tensor([2, 2], DT_FP32))


@pytest.mark.parametrize("rows", [1, 19])
def test_matmul_sums_in_the_order_of_the_operator(rows):
    random = np.random.default_rng(0)
    a, b = (random.standard_normal(shape, np.float32) for shape in [(rows, 700), (700, 21)])
    product = pypto.from_torch(a) @ pypto.from_torch(b)
    assert_array_equal(product.numpy(), (aclshim.tensor(a) @ aclshim.tensor(b)).numpy())
    np.testing.assert_allclose(product.numpy(), a.astype(float) @ b, atol=1e-3)

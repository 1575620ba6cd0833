"""aclshim.ops: names, arguments and stubs. The operators' own results are tested in tests/ops."""

import ast
import inspect
import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import aclshim
from aclshim import ffi, lib, ops
from aclshim.paths import GENERATED

TABLE = json.loads((GENERATED / "operators.json").read_text())


@pytest.fixture
def x():
    return aclshim.tensor(np.float32([[1, 2, 3], [4, 5, 6]]))


def test_every_operator_has_a_function_that_matches_its_stub():
    stubs = {}
    for node in ast.parse((GENERATED / "operator_functions.pyi").read_text()).body:
        if isinstance(node, ast.FunctionDef):
            stubs.setdefault(node.name, [argument.arg for argument in node.args.args])
    assert sorted(stubs) == dir(ops)
    assert len(stubs) == len(TABLE)
    for c_name, row in TABLE.items():
        function = getattr(ops, c_name)
        assert function is getattr(ops, function.__name__)
        assert f"Queues {c_name}." in function.__doc__
        assert ("not implemented" in function.__doc__) != row["implemented"]
        assert [*inspect.signature(function).parameters] == [*stubs[function.__name__], "stream"]


@pytest.mark.parametrize(
    ("c_name", "name"),
    [
        ("aclnnRmsNorm", "rms_norm"),
        ("aclnnSWhere", "s_where"),
        ("aclnnGatherV2", "gather_v2"),
        ("aclnnNLLLoss2dBackward", "nll_loss2d_backward"),
        ("aclnnGridSampler2DBackward", "grid_sampler2d_backward"),
        ("aclnnLog1p", "log1p"),
        ("aclRfft1D", "rfft1d"),
        ("batch_matmul", "batch_mat_mul"),
    ],
)
def test_names(c_name, name):
    assert getattr(ops, c_name).__name__ == name


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(AttributeError, match="nearest: softmax"):
        ops.sofmax  # noqa: B018


def test_signature_and_docstring():
    signature = "(self, other, alpha=1, out=Ellipsis, *, stream=None)"
    assert str(inspect.signature(ops.add)) == signature
    assert "out: aclTensor, output, allocated if omitted (float32, float16" in ops.add.__doc__


def test_positions_keywords_and_defaults(x):
    out = aclshim.empty((2, 3), np.float16)
    assert ops.add(x, x[0], 2.0, out) is out
    assert out.tolist() == [[3, 6, 9], [6, 9, 12]]
    assert ops.add(out=out, other=x, self=x).tolist() == [[2, 4, 6], [8, 10, 12]]
    assert ops.add(x, x, alpha=-1).tolist() == [[0, 0, 0], [0, 0, 0]]
    assert ops.inplace_copy(selfRef=out, src=x) is ops.inplace_copy(self_ref=out, src=x) is out


@pytest.mark.parametrize(
    "value",
    [True, -(2**63), 2**62 + 1, 2**64 - 1, 0.1, 1 - 2j, np.float16(0.1), np.int8(-3), np.array(7)],
    ids=repr,
)
def test_a_scalar_keeps_its_value(value):
    expected = np.asarray(value)
    filled = ops.inplace_fill_scalar(aclshim.empty(1, expected.dtype), value)
    assert filled.numpy()[0] == expected


def test_lists_leave_their_tensors_alive(x):
    for _ in range(2):
        assert_array_equal(ops.cat([x, x, x[:1]], 0), np.concatenate([x, x, x[:1]]))


def test_raw_handles_and_dtype_codes_pass_through(x):
    alpha = lib.aclCreateScalar(ffi.new("float *", 3), lib.ACL_FLOAT)
    out = aclshim.empty((2, 3))
    ops.add(x.handle, x, alpha, out.handle)
    assert lib.aclDestroyScalar(alpha) == 0
    assert_array_equal(out, x.numpy() * 4)
    assert ops.cast(x, lib.ACL_INT8).dtype == np.int8


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: ops.add(x), TypeError, "needs 'other'"),
        (lambda x: ops.add(x, x, 1, x, x), TypeError, "takes 4 arguments"),
        (lambda x: ops.add(x, x, beta=1), TypeError, "self, other, alpha, out"),
        (lambda x: ops.add(x, x, other=x), TypeError, "two values"),
        (lambda x: ops.add(x, np.ones(3), 1, x), TypeError, "other: expected a Tensor"),
        (lambda x: ops.add(x, "text"), TypeError, "other: expected a Tensor"),
        (lambda x: ops.add(x, 1.0), TypeError, "other: expected a Tensor"),
        (lambda x: ops.add(x, x, "1"), TypeError, "alpha: expected a number"),
        (lambda x: ops.add(x, x, 2**64), OverflowError, "alpha: .* 64 bits"),
        (lambda x: ops.add(x, x, stream=0x10), TypeError, "stream"),
        (lambda x: ops.cat(x, 0, x), TypeError, "tensors: expected a list"),
        (lambda x: ops.softmax(x, 1.5), TypeError, "dim: "),
        (lambda x: ops.cast(x, "text"), TypeError, "dtype: "),
        (lambda x: ops.einsum([x], "ij\0", x), ValueError, "null character"),
        (lambda x: ops.add(x, ...), TypeError, "other: expected a Tensor"),
        (lambda x: ops.softmax(x, 2**63), OverflowError, "dim: "),
        (lambda x: ops.mm(x, x.T, cube_math_type=256), OverflowError, "cube_math_type: "),
        (lambda x: ops.add(x, ffi.cast("aclTensor *", 8)), aclshim.AclError, "other .*no handle"),
        (lambda x: ops.cat([x, None]), aclshim.AclError, r"tensors\[1\] is null"),
        (lambda x: ops.add(x, None), aclshim.AclError, "other .*161001"),
        (lambda x: ops.add(x, x, 1, None), aclshim.AclError, "out .*161001"),
        (lambda x: ops.add(x, x.T), aclshim.AclError, "aclnnAdd.*161002"),
        (lambda x: ops.add(x, x, 1, x.view("int32")), aclshim.AclError, "161002"),
        (lambda x: ops.amax(x, [5]), aclshim.AclError, "aclnnAmax.*161002"),
    ],
)
def test_bad_calls(x, call, error, words):
    with pytest.raises(error, match=words):
        call(x)
    assert x.tolist() == [[1, 2, 3], [4, 5, 6]]


def test_a_missing_operator_says_so():
    assert not TABLE["aclnnDistributeBarrier"]["implemented"]
    with pytest.raises(aclshim.AclError, match="aclnnDistributeBarrier"):
        ops.distribute_barrier(aclshim.zeros(1), "group", 2)


def test_an_output_that_the_operator_reshapes(x):
    out = aclshim.empty((6, 2), np.int64)
    ops.nonzero(x > 4, out)
    assert out.shape == (2, 2)
    assert out.tolist() == [[1, 1], [1, 2]]

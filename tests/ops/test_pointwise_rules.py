"""Rules that relate the operands of elementwise operators, as the vendor's checks have them."""

import numpy as np
import pytest

import aclshim
from aclshim import AclError, ops


def ones(*shape, dtype="float32"):
    return aclshim.tensor(np.ones(shape, dtype))


REFUSED = {
    "gradients do not broadcast": (lambda: ops.silu_backward(ones(2, 3), ones(3)), r"\[3\]"),
    "nor does AddN": (lambda: ops.add_n([ones(2, 3), ones(3)]), r"\[3\]"),
    "nor do lists": (lambda: ops.foreach_mul_list([ones(2, 3)], [ones(3)]), r"\[3\]"),
    "a list has one dtype": (
        lambda: ops.foreach_abs([ones(1), ones(1, dtype="float16")]),
        "float16",
    ),
    "a scalar suits its list": (
        lambda: ops.foreach_add_scalar([ones(1)], ones(1, dtype="float16")),
        "float16",
    ),
    "a scalar for each member": (
        lambda: ops.foreach_addcmul_list(*[[ones(1)]] * 3, ones(2)),
        "scalars",
    ),
    "ForeachCopy converts floats only": (
        lambda: ops.foreach_copy([ones(1)], [ones(1, dtype="int32")]),
        "int32",
    ),
    "no gcd of bytes": (lambda: ops.gcd(*[ones(1, dtype="int8")] * 2), "int8"),
    "no remainder of bytes": (
        lambda: ops.remainder_tensor_tensor(*[ones(1, dtype="int8")] * 2),
        "int8",
    ),
    "no Addcmul in int16": (
        lambda: ops.addcmul(ones(1, dtype="int8"), *[ones(1, dtype="uint8")] * 2, 1, ones(1)),
        "int16",
    ),
    "Log10 keeps its type": (lambda: ops.log10(ones(1), ones(1, dtype="float16")), "float16"),
    "GeluMul's rows": (lambda: ops.gelu_mul(aclshim.empty((200001, 2)), "tanh"), "200001 rows"),
    "SwigluClamp's blocks": (lambda: ops.swiglu_clamp(ones(2, 24)), "12 elements"),
    "SwigluClamp's buffer": (lambda: ops.swiglu_clamp(ones(1, 8208)), "at most 4096"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_call_that_a_910b_refuses(name):
    call, sentence = REFUSED[name]
    with pytest.raises(AclError, match=sentence):
        call()


@pytest.mark.parametrize(("counts", "rows"), [([1, 1], 2), ([-5], 0), ([2**40], 3)])
def test_rows_after_the_last_group_keep_their_values(counts, rows):
    out = ones(3, 2)
    groups = aclshim.tensor(np.int64(counts))
    ops.clipped_swiglu(aclshim.zeros((3, 4)), groups, -1, 1.702, 7.0, 1.0, True, out)
    assert out.numpy().tolist() == [[0, 0]] * rows + [[1, 1]] * (3 - rows)

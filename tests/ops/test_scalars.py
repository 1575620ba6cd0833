"""Which type a scalar, or the input of a reduction, is cast to first on a 910B."""

import math

import numpy as np
import pytest
from ml_dtypes import bfloat16

import aclshim
from aclshim import ops

HALF = np.float16


def into(dtype, operator):
    """Calls it with an output of one element."""

    def call(*arguments):
        operator(*arguments, out := aclshim.empty(1, dtype))
        return out

    return call


def foreach(operator):
    def call(x, scalar):
        operator([x], scalar, [out := aclshim.empty(1, x.dtype)])
        return out

    return call


def divided(mode, dtype):
    return lambda x, scalar: into(dtype, ops.div_mods)(x, scalar, mode)


def contained(copies):
    def call(x, scalar):
        many = aclshim.tensor(x.numpy().repeat(copies))
        ops.is_in_scalar_tensor(scalar, many, False, False, out := aclshim.empty((), bool))
        return out

    return call


# float16 holds 2049 as 2048, and bfloat16 holds 257 as 256.
CASES = {
    "adds": (ops.adds, HALF(-2048), 2049.0, 0),
    "subs": (ops.subs, bfloat16(256), 257, 0),
    "rsubs": (ops.rsubs, HALF(2048), 2049.0, 0),
    "muls": (ops.muls, HALF(1024), 1e-8, 0),
    "muls overflows": (ops.muls, HALF(0.125), 1e5, math.inf),
    "muls bfloat16": (into("float32", ops.muls), bfloat16(1), 257.0, 257),
    "divs": (ops.divs, HALF(1024), 1e5, 0),
    "divs by float32": (ops.divs, HALF(1024), np.float32(2**17), 2**-7),
    "divs bfloat16": (into("float32", ops.divs), bfloat16(1), 257.0, np.float32(1 / 257)),
    "divs of integers": (into("int32", ops.divs), np.int32(-7), 2.0, -3),
    "trunc": (divided(1, bfloat16), bfloat16(256), 257.0, 1),
    "floor": (divided(2, bfloat16), bfloat16(256), 257.0, 0),
    "floor in float64": (ops.floor_divides, np.float32(2**24), 2**24 + 1.0, 0),
    "floor by an integer": (ops.floor_divides, HALF(2048), 2049, 1),
    "fmod": (ops.fmod_scalar, np.float32(2**24), 2**24 + 1.0, 2**24),
    "fmod by an integer": (ops.fmod_scalar, HALF(2048), 2049, 0),
    "remainder": (ops.remainder_tensor_scalar, HALF(2048), 2049.0, 0),
    "remainder wraps": (ops.remainder_tensor_scalar, np.int32(7), 2**32 + 4, 3),
    "remainder of": (lambda x, s: ops.remainder_scalar_tensor(s, x), HALF(2), 2049.0, 0),
    "exponent": (ops.pow_tensor_scalar, bfloat16(-1), 257.0, 1),
    "base": (lambda x, s: ops.pow_scalar_tensor(s, x), bfloat16(8), 257.0, 2**64),
    "xlogy": (into("float32", ops.x_log_y_scalar_other), HALF(1), 70000, math.inf),
    "xlogy of": (
        lambda x, s: into(HALF, ops.x_log_y_scalar_self)(s, x),
        HALF(1.5),
        70000,
        math.inf,
    ),
    "xlogy of a float": (lambda x, s: into(HALF, ops.x_log_y_scalar_self)(s, x), HALF(1), 7e4, 0),
    "eq": (ops.eq_scalar, np.int8(44), 300, True),
    "ne": (ops.ne_scalar, np.uint8(255), -1, False),
    "lt does not wrap": (ops.lt_scalar, np.int8(100), 300, True),
    "lt rounds": (ops.lt_scalar, HALF(2048), 2049.0, False),
    "le in float32": (ops.le_scalar, np.int32(2**24 + 1), 2.0**24, True),
    "gt in float64": (ops.gt_scalar, np.int32(2**24 + 1), 2.0**24, True),
    "ge does not round": (ops.ge_scalar, HALF(2048), 2049.0, False),
    "ge rounds what is close": (ops.ge_scalar, np.float32(0.7), 0.7, True),
    "ge rounds an integer": (ops.ge_scalar, HALF(2048), 2049, True),
    "among few": (contained(9), np.int8(44), 300, True),
    "among many": (contained(10), np.int8(44), 300, False),
    "clamp": (ops.clamp_max, np.int8(100), 300, 44),
    "hardtanh": (lambda x, s: into("int8", ops.hardtanh)(x, 0, s), np.int8(100), 300, 44),
    "shift": (into("int32", ops.left_shifts), np.int8(64), 2, 256),
    "addcmul": (lambda x, s: into(HALF, ops.addcmul)(x, x, x, s), HALF(64), 1e-8, 64),
    "addcdiv": (lambda x, s: into(HALF, ops.addcdiv)(x, x, x, s), HALF(-2048), 2049.0, 0),
    "lerp": (lambda x, s: into(HALF, ops.lerps)(x - x, x, s), HALF(1024), 1e-8, 0),
    "add rounds alpha": (lambda x, s: ops.add(x, -x, s), bfloat16(1), 1 + 2**-9, 0),
    "rsub rounds alpha": (lambda x, s: ops.rsub(x, x, s), HALF(1), 1 + 2**-12, 0),
    "trunc in float32": (divided(1, "int64"), np.int64(2**24 + 1), 1, 2**24),
    "muls truncates": (into("int32", ops.muls), np.int32(3), 2.5, 7),
    "floor truncates": (into("int32", ops.floor_divides), np.int32(8), 2.5, 3),
    "clamp casts to out": (into("int32", ops.clamp_min), np.int32(-7), -2.5, -2),
    "foreach": (foreach(ops.foreach_sub_scalar_v2), HALF(2048), 2049.0, 0),
    "foreach bfloat16": (foreach(ops.foreach_sub_scalar_v2), bfloat16(256), 257.0, -1),
}


@pytest.mark.parametrize("name", CASES)
def test_a_scalar_is_cast_as_its_operator_casts_it(name):
    operator, element, scalar, expected = CASES[name]
    assert operator(aclshim.tensor(np.array([element])), scalar).item() == expected


def test_a_quotient_of_integers_is_truncated_into_an_integer_output():
    dividends, divisors = aclshim.tensor(np.int32([7, -7])), aclshim.tensor(np.int32([2, 2]))
    assert ops.div(dividends, divisors, aclshim.empty(2, "int32")).numpy().tolist() == [3, -3]
    with pytest.raises(aclshim.AclError, match="can't be cast to the desired output type"):
        ops.div(dividends, aclshim.tensor(np.float32([2, 2])), aclshim.empty(2, "int32"))


@pytest.mark.parametrize(
    ("operator", "values", "dtype", "expected"),
    [
        (ops.reduce_sum, np.float32([2049, -2048]), HALF, 0),
        (ops.reduce_sum, np.int32([257, -256]), bfloat16, 0),
        (ops.reduce_sum, np.float64([2**24 + 1, -(2**24)]), np.float32, 0),
        (ops.reduce_nansum, np.float32([2049, -2048, math.nan]), HALF, 0),
        (ops.mean, np.float32([2049, -2048]), HALF, 0),
        (ops.prod_dim, np.float32([1e5, 0.125]), HALF, math.inf),
    ],
)
def test_a_reduction_casts_its_input_first(operator, values, dtype, expected):
    dim = 0 if operator is ops.prod_dim else [0]
    result = operator(aclshim.tensor(values), dim, False, dtype, aclshim.empty((), dtype))
    assert result.item() == expected


@pytest.mark.parametrize("dtype", [HALF, bfloat16, np.int32])
def test_a_list_of_scalars_multiplies_tensors_of_other_types(dtype):
    tensors = [aclshim.tensor(np.array([value], dtype)) for value in (2, 5)]
    ops.foreach_mul_scalar_list(tensors, [3, 4], tensors)
    assert [x.item() for x in tensors] == [6, 20]


def test_python_does_not_truncate_a_quotient_in_place():
    x = aclshim.tensor(np.int32([7]))
    with pytest.raises(TypeError, match="int32"):
        x /= 2
    with pytest.raises(TypeError, match="int32"):
        x *= 2.5
    with pytest.raises(TypeError, match="int32"):
        x //= aclshim.tensor(np.float32([2]))

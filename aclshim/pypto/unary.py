"""Functions of each element. Parameters are named as in the vendor's source."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from aclshim.pypto.dtypes import Array
from aclshim.pypto.elementwise import (
    combine,
    in_fp32,
    real_dtype,
)
from aclshim.pypto.enums import (
    PrecisionType,
)

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor

__all__ = [
    "abs",
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "cbrt",
    "ceil",
    "cos",
    "cosh",
    "erf",
    "erfc",
    "exp",
    "exp2",
    "expm1",
    "floor",
    "log",
    "log1p",
    "log2",
    "log10",
    "neg",
    "reciprocal",
    "relu",
    "round",
    "rsqrt",
    "sigmoid",
    "sign",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
    "trunc",
]


def _real(call: str, formula: Callable[[Array], Array], input: Tensor) -> Tensor:
    """A function that gives FP32 for integers, if it takes them."""
    return combine(call, in_fp32(formula), input, result=real_dtype(call, input))


def _whole(call: str, formula: Callable[[Array], Array], input: Tensor) -> Tensor:
    """A rounding, which leaves integers as they are."""
    return combine(call, lambda x: formula(x) if x.dtype.kind == "f" else x, input)


def abs(a: Tensor) -> Tensor:
    return combine("abs", np.abs, a)


def neg(a: Tensor) -> Tensor:
    return combine("neg", np.negative, a)


def sign(a: Tensor) -> Tensor:
    return combine("sign", np.sign, a)


def relu(a: Tensor) -> Tensor:
    return combine("relu", lambda x: np.maximum(x, 0), a)


def ceil(input: Tensor) -> Tensor:
    return _whole("ceil", np.ceil, input)


def floor(input: Tensor) -> Tensor:
    return _whole("floor", np.floor, input)


def trunc(input: Tensor) -> Tensor:
    return _whole("trunc", np.trunc, input)


def round(input: Tensor, decimals: int = 0) -> Tensor:
    """Rounds halves to even."""
    return combine("round", lambda x: x.round(operator.index(decimals)), input)


def exp2(input: Tensor) -> Tensor:
    return _real("exp2", np.exp2, input)


def expm1(input: Tensor) -> Tensor:
    return _real("expm1", np.expm1, input)


def exp(input: Tensor, precision_type: PrecisionType = PrecisionType.INTRINSIC) -> Tensor:
    return combine("exp", np.exp, input)


def log(input: Tensor, precision_type: PrecisionType = PrecisionType.INTRINSIC) -> Tensor:
    return combine("log", np.log, input)


def log2(input: Tensor, precision_type: PrecisionType = PrecisionType.INTRINSIC) -> Tensor:
    return combine("log2", np.log2, input)


def log10(input: Tensor, precision_type: PrecisionType = PrecisionType.INTRINSIC) -> Tensor:
    return combine("log10", np.log10, input)


def sqrt(input: Tensor, precision_type: PrecisionType = PrecisionType.INTRINSIC) -> Tensor:
    return combine("sqrt", np.sqrt, input)


def rsqrt(input: Tensor, precision_type: PrecisionType = PrecisionType.INTRINSIC) -> Tensor:
    return combine("rsqrt", lambda x: 1 / np.sqrt(x), input)


def reciprocal(a: Tensor, precision_type: PrecisionType = PrecisionType.HIGH_PRECISION) -> Tensor:
    return combine("reciprocal", np.reciprocal, a)


def log1p(input: Tensor) -> Tensor:
    return combine("log1p", np.log1p, input)


def cbrt(self: Tensor) -> Tensor:
    return combine("cbrt", np.cbrt, self)


def sigmoid(input: Tensor) -> Tensor:
    return combine("sigmoid", lambda x: 1 / (1 + np.exp(-x)), input)


def erf(self: Tensor) -> Tensor:
    return combine("erf", np.vectorize(math.erf, otypes=[np.float64]), self)


def erfc(input: Tensor) -> Tensor:
    return combine("erfc", np.vectorize(math.erfc, otypes=[np.float64]), input)


def sin(self: Tensor) -> Tensor:
    return combine("sin", np.sin, self)


def cos(self: Tensor) -> Tensor:
    return combine("cos", np.cos, self)


def tan(x: Tensor) -> Tensor:
    return combine("tan", np.tan, x)


def asin(self: Tensor) -> Tensor:
    return combine("asin", np.arcsin, self)


def acos(self: Tensor) -> Tensor:
    return combine("acos", np.arccos, self)


def atan(self: Tensor) -> Tensor:
    return combine("atan", np.arctan, self)


def sinh(input: Tensor) -> Tensor:
    return combine("sinh", np.sinh, input)


def cosh(input: Tensor) -> Tensor:
    return combine("cosh", np.cosh, input)


def tanh(a: Tensor) -> Tensor:
    return combine("tanh", np.tanh, a)


def asinh(input: Tensor) -> Tensor:
    return combine("asinh", np.arcsinh, input)


def acosh(input: Tensor) -> Tensor:
    return combine("acosh", np.arccosh, input)


def atanh(input: Tensor) -> Tensor:
    return combine("atanh", np.arctanh, input)

"""Elementwise functions that the language itself lacks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from aclshim.triton.interpreter import elementwise

_AS_IN_NUMPY = (
    "ceil copysign cos cosh exp exp2 expm1 floor fmod hypot isinf isnan log log10 log1p log2 "
    "nextafter reciprocal rint signbit sin sinh sqrt tan tanh trunc"
)
_FORMULAS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _AS_IN_NUMPY.split()},
    "acos": np.arccos,
    "acosh": np.arccosh,
    "asin": np.arcsin,
    "asinh": np.arcsinh,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "atanh": np.arctanh,
    "div_rn": np.divide,
    "finitef": np.isfinite,
    "isfinited": np.isfinite,
    "nearbyint": np.rint,
    "pow": np.power,
    "relu": lambda x: np.maximum(x, 0),
    "rsqrt": lambda x: 1 / np.sqrt(x),
}


def __getattr__(name: str) -> Callable[..., Any]:
    if name not in _FORMULAS:
        raise AttributeError(f"aclshim has no libdevice.{name}")
    return elementwise(_FORMULAS[name])

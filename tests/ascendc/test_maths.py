"""The high-level elementwise functions, against NumPy and Python's own mathematics."""

import math

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import aclshim
from ascendc.rig import PRELUDE, Snippets

K = Snippets(f"{PRELUDE}\nconstexpr int N = 1100;\n#define T(x) x.ReinterpretCast<uint8_t>()\n")
N = 1100  # more than a chunk of the library's, and ragged


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu(x):
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def parabolic_gelu(x):
    return x * (
        np.sign(x) * (0.5 - 0.1444 * (np.minimum(abs(0.7071 * x), 1.769) - 1.769) ** 2) + 0.5
    )


def digamma(x):
    return (math.lgamma(x + 1e-6) - math.lgamma(x - 1e-6)) / 2e-6


def series(x, terms):
    return np.exp(x // 1) * sum((x % 1) ** n / math.factorial(n) for n in range(terms + 1))


UNARY = {
    "Sin(d, a, N)": np.sin,
    "Cos(d, a, T(b), N)": np.cos,
    "Tan(d, a)": np.tan,
    "Asin(d, a, T(b))": np.arcsin,
    "Acos(d, a)": np.arccos,
    "Atan(d, a)": np.arctan,
    "Sinh(d, a)": np.sinh,
    "Cosh(d, a)": np.cosh,
    "Tanh(d, a)": np.tanh,
    "Asinh(d, a)": np.arcsinh,
    "Acosh(d, a)": np.arccosh,
    "Atanh(d, a)": np.arctanh,
    "Exp<E, 0, false>(d, a, N)": np.exp,
    "Exp<E, 1>(d, a, N)": lambda x: series(x, 1),
    "Exp<E, 3>(d, a, T(b), N)": lambda x: series(x, 3),
    "Exp<E, 12>(d, a, N)": np.exp,
    "Log(d, a)": np.log,
    "Log2(d, a, T(b))": np.log2,
    "Log10(d, a, N)": np.log10,
    "Power(d, a, 3.0f, N)": lambda x: x**3,
    "Power(d, 2.0f, a)": np.exp2,
    "Erf(d, a)": np.vectorize(math.erf),
    "Erfc(d, a)": np.vectorize(math.erfc),
    "Lgamma(d, a, N)": np.vectorize(math.lgamma),
    "Digamma(d, a, T(b), N)": np.vectorize(digamma),
    "Floor(d, a, N)": np.floor,
    "Ceil(d, a, N)": np.ceil,
    "Round(d, a, N)": np.rint,
    "Trunc(d, a)": np.trunc,
    "Frac(d, a)": lambda x: np.modf(x)[0],
    "Sign(d, a)": np.sign,
    "ClampMin(d, a, 0.5f, N)": lambda x: np.maximum(x, 0.5),
    "ClampMax(d, a, T(b), 0.5f, N)": lambda x: np.minimum(x, 0.5),
    "Sigmoid(d, a)": sigmoid,
    "Silu(d, a, N)": lambda x: x * sigmoid(x),
    "Swish(d, a, N, 0.5f)": lambda x: x * sigmoid(x / 2),
    "Gelu<E, true>(d, a, N)": gelu,
    "FasterGelu<E, true>(d, a, N)": lambda x: x * sigmoid(1.702 * x),
    "FasterGeluV2<E, true>(d, a, N)": parabolic_gelu,
    "void (*f)(const LocalTensor<E> &, const LocalTensor<E> &, uint32_t) = Erf; f(d, a, N)": (
        np.vectorize(math.erf)
    ),
}
FORMULAS = {code: lambda d, a, b, f=formula: f(a) for code, formula in UNARY.items()} | {
    "Power(d, a, b)": lambda d, a, b: a**b,
    "Fmod(d, a, b)": lambda d, a, b: np.fmod(a, b),
    "Axpy(d, a, 0.75f, T(b), N)": lambda d, a, b: d + 0.75 * a,
    "SwiGLU(d, a, b, 1.5f)": lambda d, a, b: a * b * sigmoid(1.5 * b),
    "GeGLU(d, a, b)": lambda d, a, b: a * gelu(b),
    "ReGlu(d, a, b, N)": lambda d, a, b: a * np.maximum(b, 0),
}
CASES = "".join(f"case {i}: {{ {code}; }} break;\n" for i, code in enumerate(FORMULAS))
EVERY = {
    dtype: K.add(f"using E = {name}; a.SetSize(N); switch (mode) {{ {CASES} }}", dtype)
    for dtype, name in [("float16", "half"), ("float32", "float")]
}


@pytest.mark.parametrize("dtype", EVERY)
@pytest.mark.parametrize(("mode", "code"), list(enumerate(FORMULAS)))
def test_formula(mode, code, dtype, findings):
    operands = np.random.default_rng(0).uniform(-3, 3, (3, 2048)).astype(dtype)
    operands[1, operands[1] % 1 == 0] = 0.25  # the gamma function's poles
    result = EVERY[dtype](*operands, mode=mode)[:2048]
    with np.errstate(all="ignore"):
        expected = FORMULAS[code](*operands.astype(float)).astype(dtype)
    rtol, atol = (2e-3, 1e-6) if dtype == "float16" else (3e-6, 1e-6)
    if code.startswith(("Asin(", "Acos(")):
        atol = 1e-4  # the series is cut short
    assert_allclose(result[:N], expected[:N], rtol=rtol, atol=atol)
    assert_array_equal(result[N:], operands[0, N:])
    assert findings() == []


XOR = K.add("Xor(d, a, b, 3)", "int16")
REGLU = K.add("ReGlu(d, a, b, 2)", "bfloat16")
WIDENING = K.add("Axpy(d, a, 3, T(b), 1)", "float32", "float16")
ROUGH = K.add("Fmod(d, a, b, 1); Sinh(d[8], b[8], 1); Tanh(d[16], b[8], 1); Asin(d[24], a[8], 1)")
HALF_STEPS = K.add("FasterGelu(d, a, 1024); FasterGeluV2(d[1024], a, 1024)", "float16")


def test_other_types():
    assert list(XOR(a=[3, -1, 7], b=[5, 1, 7])[:3]) == [6, -2, 0]
    assert_array_equal(REGLU(a=[3, 3], b=[2, -2])[:2], np.array([6, 0], ml_dtypes.bfloat16))
    assert WIDENING(d=[0.5], a=[60000])[0] == 180000.5


def test_the_vendors_formulas_lose_what_they_lose_on_a_card():
    big, divisor = np.float32(1e8), np.float32(3.3)
    remainder, sinh, tanh, arcsine = ROUGH(
        a=np.repeat([big, 0.7], 8), b=np.repeat([divisor, 1e-9], 8)
    )[:32:8]
    assert remainder == big - np.trunc(big / divisor) * divisor != np.fmod(big, divisor)
    assert sinh == tanh == 0
    terms = (math.comb(2 * n, n) / 4**n / (2 * n + 1) * 0.7 ** (2 * n + 1) for n in range(8))
    assert arcsine == pytest.approx(sum(terms), rel=1e-6)


def test_the_faster_gelus_round_every_step_in_half():
    x = np.r_[0, np.linspace(-8, 8, 1023) + 0.001].astype("float16")
    faster, parabolic = HALF_STEPS(a=x)[:2048].reshape(2, -1)
    with np.errstate(all="ignore"):
        growth = np.exp((x * np.float16(-1.702)).astype(float)).astype("float16")
        assert_allclose(faster, x / (1 + growth), rtol=1e-3)
    assert np.isnan(parabolic[0])
    assert_array_equal(parabolic[1:], parabolic_gelu(x)[1:])


def twins(guilty, innocent, dtype="float32"):
    return K.add(f"if (mode) {{ {guilty}; }} else {{ {innocent}; }}", dtype)


FILLS_UB = "TBuf<> rest; rig.pipe.InitBuffer(rest, 168 * 1024)"
MISTAKES = [
    (twins("Asin(a, a, 8)", "Atanh(a, a, 8)"), "dst is also src,"),
    (twins("Frac(a, a, 8)", "Trunc(a, a, 8)"), "dst is also src,"),
    (twins("Fmod(b, a, b, 8)", "Fmod(d, a, b, 8)"), "dst is also src1"),
    (twins("ReGlu(a, a, b, 8)", "ReGlu(b, a, b, 8)"), "dst is also src0"),
    (twins("Swish(a, a, 16, 1)", "GeGLU(a, a, b, 16)", "float16"), "dst is also src,"),
    (twins("Xor(a, a, b, 16)", "Xor(d, a, b, 16)", "uint16"), "dst is also src0"),
    (twins("Erf(d, a, T(d), 8)", "Erf(d, a, T(d[8]), 8)"), "overlaps dst"),
    (twins("Gelu(d, a, T(a), 8)", "Sigmoid(d, a, T(a), 8)"), "overlaps src"),
    (twins(f"{FILLS_UB}; Cosh(d, a, 8)", f"{FILLS_UB}; Floor(d, a, 8)"), "leave only 0 bytes"),
    (twins("Log2(d, a, T(b), 16); b.GetValue(0)", "Log2(d, a, T(b), 16)", "float16"), "never"),
    (
        twins(
            "Exp<float, 4, true>(d, a, 8); a.GetValue(0)", "Exp<float, 4>(d, a, 8); a.GetValue(0)"
        ),
        "never written",
    ),
    (
        twins(*(f"DataCopy(g, b, 8); {name}(d, a, T(b), 8)" for name in ("Erfc", "Ceil"))),
        "writes sharedTmpBuffer",
    ),
]


@pytest.mark.parametrize(("kernel", "words"), MISTAKES, ids=[words for _, words in MISTAKES])
def test_mistake(kernel, words, findings):
    memory = aclshim.zeros(8, "float32")
    kernel(g=memory)
    assert findings() == []
    kernel(g=memory, mode=1)
    assert [words in finding.message for finding in findings()] == [True]

from functools import reduce

import torch

from ops.case import FLOATS, INTEGERS, TESTED, Number, Out, T, case, vary

ALPHA = vary(1, Number(-1.5, 3))
OTHER = vary(Number(2.5, 2), Number(-0.75, 3))


def scaled(sign):
    def reference(a, b, alpha):
        return a + sign * alpha * b

    return reference


case("Add InplaceAdd", scaled(1), T(3, 37), vary(T(37), T(3, 1)), ALPHA, elementwise=True)
case("Add", scaled(1), T(300, 700), T(700), 1, large=True)
case("Adds InplaceAdds", scaled(1), T(3, 37), OTHER, ALPHA, elementwise=True)
case("Mul InplaceMul", torch.mul, T(2, 3, 19), T(3, 1), elementwise=True)
case("Muls InplaceMuls", torch.mul, T(3, 37), OTHER, elementwise=True)
case("Sub InplaceSub", scaled(-1), T(3, 37), T(37), ALPHA, elementwise=True)
case("Subs InplaceSubs", scaled(-1), T(3, 37), OTHER, ALPHA, elementwise=True)
case("Rsub", lambda a, b, alpha: b - alpha * a, T(3, 37), T(37), ALPHA, elementwise=True)
case("Rsubs", lambda a, b, alpha: b - alpha * a, T(3, 37), OTHER, ALPHA, elementwise=True)

# Promotion: the sum of two int8 wraps before it is widened, and other types meet in the wider one.
case(
    "Add",
    lambda a, b, alpha: Out((a + b).to(torch.int8), "int32"),
    T(values=[100, -100]),
    T(values=[100, -100]),
    1,
    dtypes=("int8",),
    inferred=False,
)
for other in ("int8", "int32", "float16", "bfloat16"):
    case("Mul", torch.mul, T(3, 37), T(37, dtype=other), dtypes=("float32", "float64"))
case("Adds", lambda a, b, alpha: a + b, T(3, 37), 1.5, 1, dtypes=("int32", "int64"))
case("Adds", scaled(1), T(values=[2**62 + 1]), 2**53 + 1, 1, dtypes=("int64",))

THREE = (T(3, 37), T(37), T(3, 1, nonzero=True))
case("Addcmul InplaceAddcmul", lambda x, a, b, k: x + k * a * b, *THREE, OTHER, elementwise=True)
case("Addcdiv InplaceAddcdiv", lambda x, a, b, k: x + a / b * k, *THREE, OTHER, elementwise=True)
case(
    "AddMatMatElementsPlus",
    lambda c, a, b, beta, alpha: beta * c + alpha * a * b,
    *THREE,
    T(1),
    T(),
)
case("FusedMulAddN", lambda a, b, k: a * k + b, T(3, 37), T(3, 37), T(1))
case("Lerp InplaceLerp", torch.lerp, *THREE, elementwise=True, specials=False)
case("Lerps InplaceLerps", torch.lerp, T(3, 37), T(37), vary(0.25, 0.75, 1.0))

ORDERED = {"elementwise": True, "zero_signs": False}
LOW, HIGH = Number(-1.5, 0), Number(1.25, 1)
case("Maximum ClampMinTensor InplaceClampMinTensor", torch.maximum, T(3, 37), T(37), **ORDERED)
case("Minimum ClampMaxTensor InplaceClampMaxTensor", torch.minimum, T(3, 37), T(37), **ORDERED)
case("ClampMin", torch.clamp_min, T(3, 37), vary(LOW, HIGH), **ORDERED)
case("ClampMax InplaceClampMax", torch.clamp_max, T(3, 37), vary(LOW, HIGH), **ORDERED)
case(
    "Clamp",
    torch.clamp,
    T(3, 37),
    vary(LOW, None, LOW, HIGH),
    vary(HIGH, HIGH, None, LOW),
    **ORDERED,
)
case("ClampTensor", torch.clamp, T(3, 37), vary(T(37), None), vary(T(3, 1), T(37), None), **ORDERED)
case("SWhere", torch.where, T(3, 1, dtype="bool"), T(37), T(2, 3, 37), lead=1, elementwise=True)

for names, function in (("AddN Sum", torch.add), ("MaxN", torch.maximum), ("MinN", torch.minimum)):
    case(
        names,
        lambda tensors, function=function: reduce(function, tensors),
        vary([T(3, 37)], [T(3, 37), T(3, 37), T(3, 37)]),
        dtypes=FLOATS + INTEGERS,
    )

case("InplaceCopy", lambda to, source: source.expand(to.shape), T(3, 37), T(37), elementwise=True)
case("InplaceCopy", lambda to, source: source, T(130, 70), T(130, 70, layout="transposed"))
for target in ("float32", "float16", "bfloat16", "float64", "int8", "int64", "bool", "complex64"):
    case(
        "Cast",
        lambda x, dtype: Out(
            x if dtype == "complex64" else x != 0 if dtype == "bool" else x.real, dtype
        ),
        T(3, 37, low=-100, high=100),
        target,
    )
case("Cast", lambda x, dtype: Out(x, dtype), T(3, 37, dtype="int32", low=0), TESTED)

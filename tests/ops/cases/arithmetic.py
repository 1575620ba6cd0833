import torch

from ops.case import TESTED, Number, Out, T, case, vary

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

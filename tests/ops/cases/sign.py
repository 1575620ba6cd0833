import torch

from ops.case import COMPLEXES, FLOATS, SIGNED, Out, T, case, vary

X = T(3, 37, low=-9, high=9)
TIES = T(values=[0.5, 1.5, 2.5, -0.5, -2.5])

case("Abs", torch.abs, X, elementwise=True)
case("Neg InplaceNeg", torch.neg, X, elementwise=True)
case("Sign", torch.sgn, X, elementwise=True, zero_signs=False)
case("AngleV2", torch.angle, X, elementwise=True, zero_signs=False)
case("Real", torch.real, X, elementwise=True)
case("Complex", torch.complex, X, T(37), dtypes=("float32", "float64"))
case("Polar", torch.polar, T(3, 37, low=0), T(37))
for name in ("Ceil", "Floor", "Trunc", "Round"):
    case(f"{name} Inplace{name}", getattr(torch, name.lower()), X, elementwise=True)
case("Round", torch.round, TIES, dtypes=FLOATS)
case("Frac InplaceFrac", lambda x: x - x.trunc(), X, elementwise=True)
case(
    "RoundDecimals InplaceRoundDecimals",
    lambda x, decimals: x.double().round(decimals=decimals).to(x.dtype),
    T(3, 37, low=-90, high=90),
    vary(0, 1, -1),
    dtypes=FLOATS + SIGNED,
)
case(
    "NanToNum InplaceNanToNum",
    torch.nan_to_num,
    X,
    vary(0.0, 2.0),
    vary(1000.0, 5.0),
    vary(-1000.0, -7.0),
    elementwise=True,
)
case("Abs", lambda x: Out(x.abs()), T(values=[3 + 4j, -5 - 12j]), dtypes=COMPLEXES)

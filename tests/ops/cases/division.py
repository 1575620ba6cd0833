import torch

from ops.case import (
    FLOATS,
    INTEGERS,
    INTEGRAL,
    REALS,
    SIGNED,
    TESTED,
    Number,
    Out,
    Refused,
    T,
    case,
    vary,
)

X = T(3, 37, low=-20, high=20)
DIVISOR = T(37, nonzero=True)
BY = vary(Number(2.5, 3), Number(-0.75, 2))
MODES = vary(0, 1, 2, Refused(3))


def divide(a, b, mode=0):
    return torch.div(a, b, rounding_mode=(None, "trunc", "floor")[mode])


def divide_in_place(a, b, mode=0):
    if mode == 0 and a.dtype == torch.int64:  # integers are divided in float32
        a, b = a.float(), torch.as_tensor(b).float()
    return Out(divide(a, b, mode), TESTED)


def floor_divide(a, b):
    return divide(a, b, 2)


def mostly_in_single(function):
    """Only a floor, or two int32, keeps more than float32's precision."""

    def reference(a, b, mode, *, tested):
        is_wide = tested in ("float64", "int64") or (tested == "int32" and not torch.is_tensor(b))
        if mode == 2 or not is_wide:
            return function(a, b, mode)
        quotient = divide(a.float(), torch.as_tensor(b).float(), mode)
        return Out(quotient.double(), TESTED if mode or function is divide_in_place else None)

    return reference


for prefix, function in (("", divide), ("Inplace", divide_in_place)):
    rounding = mostly_in_single(function)
    case(f"{prefix}DivMod", rounding, X, DIVISOR, MODES, elementwise=True, dtypes=REALS)
    case(f"{prefix}DivMods", rounding, X, BY, MODES, elementwise=True, dtypes=REALS)
    case(f"{prefix}Div", function, X, DIVISOR, elementwise=True)
    case(f"{prefix}Divs", function, X, BY, elementwise=True)
for tensor, scalar, function in (
    ("FloorDivide", "FloorDivides", floor_divide),
    ("FmodTensor", "FmodScalar", torch.fmod),
):
    case(f"{tensor} Inplace{tensor}", function, X, DIVISOR, elementwise=True)
    case(f"{scalar} Inplace{scalar}", function, X, BY, elementwise=True)
WIDE = {"elementwise": True, "dtypes": (*FLOATS, "int32", "int64")}
case("RemainderTensorTensor InplaceRemainderTensorTensor", torch.remainder, X, DIVISOR, **WIDE)
case("RemainderTensorScalar InplaceRemainderTensorScalar", torch.remainder, X, BY, **WIDE)
case("RemainderScalarTensor", torch.remainder, BY, DIVISOR, **WIDE)
case("RemainderTensorTensor", torch.remainder, X, T(37, low=1, dtype="int8"), dtypes=("int32",))
case("DivV3", lambda a, b, mode: Out(divide(a, b, mode), TESTED), X, DIVISOR, MODES)
case("Gcd", torch.gcd, T(3, 37, low=-60, high=60), T(37, low=-60, high=60), dtypes=SIGNED[1:])

# PyTorch raises on these, so the expected values are the documented ones.
BY_ZERO = (T(values=[7, -7, 0]), T(values=[0, 0, 0]))
case("FloorDivide", lambda a, b: torch.full_like(a, -1), *BY_ZERO, dtypes=("int32", "int64"))
case("RemainderTensorTensor", lambda a, b: a, *BY_ZERO, dtypes=("int32", "int64"))
case("FloorDivide", lambda a, b: -a, T(values=[-(2**63)]), T(values=[-1]), dtypes=("int64",))

POSITIVE = T(3, 37, low=0.1)
POWERS = "PowTensorTensor InplacePowTensorTensor"
case(POWERS, torch.pow, POSITIVE, T(37), elementwise=True, dtypes=(*FLOATS, "complex64"))
case(POWERS, torch.pow, T(3, 37), T(37, low=-2, high=6), dtypes=INTEGERS)
POWERS = "PowTensorScalar InplacePowTensorScalar"
case(
    POWERS,
    torch.pow,
    POSITIVE,
    vary(2, 3.0, 0.5, -0.5, -1, 1.7, 0),
    elementwise=True,
    dtypes=FLOATS,
)
case(POWERS, torch.pow, T(3, 37), vary(2, 5, Refused(-1)), dtypes=INTEGERS)
case("PowScalarTensor", torch.pow, vary(2.0, 0.5), T(3, 37), elementwise=True, dtypes=FLOATS)
case("PowScalarTensor", torch.pow, 2, T(3, 37, low=0), dtypes=INTEGRAL[:-1])

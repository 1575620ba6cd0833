import operator

import torch

from legacy.case import T, case

INTEGERS = (torch.int32, torch.int64)
NUMBERS = (torch.float32, torch.float16, torch.bfloat16, torch.int64)
MASK = T(3, 5, dtype=torch.bool, low=0)

for name in ("Add", "Sub", "Mul", "Maximum", "Minimum"):
    case(name, getattr(torch, name.lower()), T(3, 1, 5), T(4, 5), dtypes=NUMBERS)
case("Add", torch.add, T(3, 5), 1.5, in_place={0: 0})
case("Mul", torch.mul, 0.75, T(3, 5))
case("Mul", torch.mul, T(3, 20), T(20, dtype=torch.float32))
for name, reference in {
    "RealDiv": torch.div,
    "FloorDiv": torch.floor_divide,
    "Mod": torch.fmod,
    "FloorMod": torch.remainder,
    "Atan2": torch.atan2,
    "Xlogy": torch.xlogy,
    "LogAddExp": torch.logaddexp,
}.items():
    case(name, reference, T(3, 5), T(5, low=0.5))
case("LogAddExp", lambda a, b: torch.logaddexp2(a, b), T(3, 5), T(5), base=2.0)
case("Pow", torch.pow, T(3, 5, low=0.5), T(5))
case("Pow", torch.pow, T(3, 5), 3.0)
case("AxpyV2", lambda a, b, alpha: a + alpha * b, T(3, 5), T(5), 0.5)
case("Addcmul", lambda x, a, b, value: x + value * a * b, T(3, 5), T(5), T(3, 1), 0.5)
case("Addcdiv", lambda x, a, b, value: x + value * a / b, T(3, 5), T(5), T(5, low=1), 0.5)
case("Lerp", torch.lerp, T(3, 5), T(3, 5), 0.25)
for name in ("ClipByValue", "ClipByValueV2"):
    case(name, torch.clamp, T(3, 5), -0.5, 1.0)
for name in ("Select", "SelectV2"):
    case(name, torch.where, MASK, T(3, 5), T(3, 5))
case("MaskedFill", torch.masked_fill, T(2, 3, 5), MASK, -7.0)

for name in [
    "Abs",
    "Neg",
    "Sign",
    "Square",
    "Ceil",
    "Floor",
    "Trunc",
    "Round",
    "Exp",
    "Expm1",
    "Erf",
    "Erfc",
]:
    case(name, getattr(torch, name.lower()), T(3, 5))
for name in [
    "Sin",
    "Cos",
    "Tan",
    "Sinh",
    "Cosh",
    "Tanh",
    "Asin",
    "Acos",
    "Atan",
    "Asinh",
    "Atanh",
    "Erfinv",
]:
    case(name, getattr(torch, name.lower()), T(3, 5, low=-0.9, high=0.9))
for name in ["Sqrt", "Rsqrt", "Reciprocal", "Log", "Log1p", "Acosh"]:
    case(name, getattr(torch, name.lower()), T(3, 5, low=1.1, high=9))
case("Log", lambda x: x.log2(), T(5, low=0.1), base=2.0)
case("Log", lambda x: x.log10(), T(5, low=0.1), base=10.0)
case("Round", lambda x: x.round(decimals=1), T(5), decimals=1, dtypes=[torch.float32])

SPECIAL = torch.tensor([1.0, torch.nan, torch.inf, -torch.inf], dtype=torch.float64)
case("NanToNum", lambda x: x.nan_to_num(2, 3, 4), SPECIAL, nan=2.0, posinf=3.0, neginf=4.0)
case("IsFinite", torch.isfinite, SPECIAL)
case("IsClose", lambda a, b: torch.isclose(a, b, 0, 1), T(3, 5), T(5), rtol=0.0, atol=1.0)
case("IsClose", lambda a, b: torch.isclose(a, b, equal_nan=True), SPECIAL, SPECIAL, equal_nan=True)
case("TensorEqual", lambda a, b: (a == b).all(), T(3, 5), T(3, 5))
case("TensorEqual", lambda a, b: (a == b).all(), SPECIAL[2:], SPECIAL[2:])

for name, reference in {
    "Equal": torch.eq,
    "NotEqual": torch.ne,
    "Less": torch.lt,
    "LessEqual": torch.le,
    "Greater": torch.gt,
    "GreaterEqual": torch.ge,
}.items():
    case(name, reference, T(4, 5), T(5), dtypes=(torch.int32, torch.float32))
for name, reference in {"And": operator.and_, "Or": operator.or_}.items():
    case(f"Logical{name}", reference, MASK, MASK, dtypes=[torch.bool])
    case(f"Bitwise{name}", reference, T(3, 5, high=99), T(5, high=99), dtypes=INTEGERS)
case("BitwiseXor", operator.xor, T(3, 5, high=99), T(5, high=99), dtypes=INTEGERS)
case("LeftShift", operator.lshift, T(3, 5, high=99), T(5, low=0, high=5), dtypes=INTEGERS)
case("RightShift", operator.rshift, T(3, 5, high=99), T(5, low=0, high=5), dtypes=INTEGERS)
case("LogicalNot", torch.logical_not, MASK, dtypes=[torch.bool])
case("Invert", torch.bitwise_not, T(3, 5, high=99), dtypes=INTEGERS)

import torch

from ops.case import INTEGERS, TESTED, Number, Out, Refused, T, case, vary


def members(**values):
    return [T(3, 19, **values), T(5, **values), T(**values)]


X = members()
POSITIVE = members(low=1, high=4)
SCALAR = vary(Number(1.5, 2), Number(0.75, 3))
SCALARS = vary([Number(1.5, 2), Number(0.75, 3), 1], [2, 3, 2])
ONE_VALUE = T(1, low=1, high=3)
SMALL_INTEGERS = ("int8", "uint8", "int16")


def each(function):
    """Lists and scalar lists give a member each; a tensor of one value serves them all."""

    def reference(*arguments):
        def at(argument, i):
            if isinstance(argument, torch.Tensor):
                return argument[i % len(argument)].item()
            return argument[i] if isinstance(argument, list) else argument

        return [function(*(at(argument, i) for argument in arguments)) for i in range(3)]

    return reference


def saturating(function):
    """Small integers are computed as floats, and rounded into their range."""

    def reference(*arguments, tested):
        results = each(function)(*arguments)
        if tested not in SMALL_INTEGERS:
            return results
        limits = torch.iinfo(getattr(torch, tested))
        return [Out(x.double().round().clamp(limits.min, limits.max), TESTED) for x in results]

    return reference


def with_device_scalar(name, reference, *lists):
    """Its type is float32 for bfloat16 tensors, and int32 for all integers."""
    case(name, reference, *lists, ONE_VALUE, dtypes=("float32", "float16", "bfloat16"))
    if "div" not in name.lower():
        case(name, reference, *lists, T(1, low=1, dtype="int32"), dtypes=INTEGERS)


case("ForeachExp", saturating(torch.exp), members(high=6))
case("ForeachExpm1", saturating(torch.expm1), members(high=6))
for names, values in (
    ("Abs Neg Sign Sigmoid Atan Cos Cosh Erf Erfc Sin Sinh Tanh", X),
    ("Acos Asin Tan", members(low=-0.9, high=0.9)),
    ("Log Log10 Log1p Log2 Reciprocal Sqrt", POSITIVE),
):
    for name in names.split():
        case(f"Foreach{name}", each(getattr(torch, name.lower())), values)
case("ForeachCopy", each(torch.clone), X)
case("ForeachZeroInplace", each(torch.zeros_like), X)


def round_by(x, mode):
    x = x.double()
    away = torch.trunc(x + 0.5 * x.sign())
    by_mode = {1: x.round(), 2: x.floor(), 3: x.ceil(), 4: away, 5: x.trunc(), 7: x.frac()}
    by_mode[6] = torch.where(x.floor() % 2 == 1, x.floor(), x.ceil())
    return Out(by_mode.get(mode, x), TESTED)


case("ForeachRoundOffNumberV2", each(round_by), X, vary(*range(8), Refused(1.0)))
case("ForeachRoundOffNumber", each(round_by), X, T(values=[2]))
case("ForeachPowScalarAndTensor", each(torch.pow), SCALAR, POSITIVE)

for name, function in (
    ("Add", torch.add),
    ("Sub", torch.sub),
    ("Mul", torch.mul),
    ("Div", torch.div),
    ("Maximum", torch.clamp_min),
    ("Minimum", torch.clamp_max),
    ("Pow", torch.pow),
):
    with_device_scalar(f"Foreach{name}Scalar", each(function), POSITIVE)
    case(f"Foreach{name}ScalarV2", each(function), POSITIVE, SCALAR)
    case(f"Foreach{name}ScalarList", each(function), POSITIVE, SCALARS)
    if name in ("Add", "Sub"):
        scaled = saturating(lambda a, b, alpha, function=function: function(a, alpha * b))
        with_device_scalar(f"Foreach{name}List", scaled, X, X)
        case(f"Foreach{name}ListV2", scaled, X, X, SCALAR)
    else:
        case(f"Foreach{name}List", each(function), POSITIVE, POSITIVE)

case("ForeachLerpList", each(torch.lerp), X, X, X)
case("ForeachLerpScalar", each(torch.lerp), X, X, SCALAR)
case("ForeachAddScalarV2", saturating(torch.add), X, 126, dtypes=SMALL_INTEGERS)
case(
    "ForeachMaximumScalarV2",
    each(torch.clamp_min),
    X,
    vary(1.0, Refused(1e39), Refused(1)),
    dtypes=("float32",),
)
for name, function in (
    ("Addcmul", lambda x, a, b, k: x + k * a * b),
    ("Addcdiv", lambda x, a, b, k: x + k * a / b),
):
    with_device_scalar(f"Foreach{name}Scalar", each(function), X, X, POSITIVE)
    case(f"Foreach{name}ScalarV2", each(function), X, X, POSITIVE, SCALAR)
    case(f"Foreach{name}List Foreach{name}ScalarList", each(function), X, X, POSITIVE, T(3))

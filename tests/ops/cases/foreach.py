import torch

from ops.case import TESTED, Number, Out, Refused, T, case, vary


def members(**values):
    return [T(3, 19, **values), T(5, **values), T(**values)]


X = members()
POSITIVE = members(low=1, high=4)
SCALAR = vary(Number(1.5, 2), Number(0.75, 3))
SCALARS = vary([Number(1.5, 2), Number(0.75, 3), 1], [2, 3, 2])
ONE_VALUE = T(1, low=1, high=3)


def each(function):
    """Lists and scalar lists give a member each; a tensor of one value serves them all."""

    def reference(*arguments):
        def at(argument, i):
            if isinstance(argument, torch.Tensor):
                return argument[i % len(argument)].item()
            return argument[i] if isinstance(argument, list) else argument

        return [function(*(at(argument, i) for argument in arguments)) for i in range(3)]

    return reference


for names, values in (
    ("Abs Neg Sign Sigmoid Atan Cos Cosh Erf Erfc Exp Expm1 Sin Sinh Tanh", X),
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
    return Out(by_mode[mode], TESTED)


case("ForeachRoundOffNumberV2", each(round_by), X, vary(1, 2, 3, 4, 5, 7, Refused(6)))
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
    case(f"Foreach{name}Scalar", each(function), POSITIVE, ONE_VALUE)
    case(f"Foreach{name}ScalarV2", each(function), POSITIVE, SCALAR)
    case(f"Foreach{name}ScalarList", each(function), POSITIVE, SCALARS)
    if name in ("Add", "Sub"):
        scaled = each(lambda a, b, alpha, function=function: function(a, alpha * b))
        case(f"Foreach{name}List", scaled, X, X, ONE_VALUE)
        case(f"Foreach{name}ListV2", scaled, X, X, SCALAR)
    else:
        case(f"Foreach{name}List", each(function), POSITIVE, POSITIVE)

case("ForeachLerpList", each(torch.lerp), X, X, X)
case("ForeachLerpScalar", each(torch.lerp), X, X, SCALAR)
for name, function in (
    ("Addcmul", lambda x, a, b, k: x + k * a * b),
    ("Addcdiv", lambda x, a, b, k: x + k * a / b),
):
    case(f"Foreach{name}Scalar", each(function), X, X, POSITIVE, ONE_VALUE)
    case(f"Foreach{name}ScalarV2", each(function), X, X, POSITIVE, SCALAR)
    case(f"Foreach{name}List Foreach{name}ScalarList", each(function), X, X, POSITIVE, T(3))

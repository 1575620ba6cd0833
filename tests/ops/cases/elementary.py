import torch

from ops.case import FLOATS, INTEGRAL, TESTED, Out, T, case, gradients, vary

DOMAINS = {
    (-3, 3): "Exp Exp2 Expm1 Sin Cos Sinh Cosh Tanh Atan Asinh Erf Erfc",
    (-1.4, 1.4): "Tan",
    (0.1, 9): "Sqrt Rsqrt Reciprocal Log Log2 Log10 Log1p",
    (-0.99, 0.99): "Asin Acos Atanh Erfinv",
    (1.1, 9): "Acosh",
}


def on_floats(function):
    return lambda *inputs: function(*(x if x.is_complex() else x.double() for x in inputs))


for (low, high), names in DOMAINS.items():
    for name in names.split():
        function = on_floats(getattr(torch, name.lower()))
        values = T(3, 37, low=low, high=high)
        case(f"{name} Inplace{name}", function, values, elementwise=True)

case("Sinc InplaceSinc", torch.sinc, T(3, 37), elementwise=True, specials=False, dtypes=FLOATS)
case("Sinc InplaceSinc", lambda x: (x == 0).double(), T(3, 37), dtypes=INTEGRAL)
case("Exp", torch.exp, T(300, 700), large=True)
case("Erfinv", torch.erfinv, T(values=[1e-30, -1e-9, 0.999999, 1 - 2**-52, 2.0]), dtypes=FLOATS)
case("Lgamma", on_floats(torch.lgamma), T(3, 37, low=-4, high=9), elementwise=True)
case("Digamma", torch.digamma, T(3, 37, low=-4, high=30), elementwise=True)

PAIR = (T(3, 37), T(37))
case("Atan2", on_floats(torch.atan2), *PAIR, elementwise=True)
case("InplaceAtan2", torch.atan2, *PAIR, elementwise=True, dtypes=FLOATS)
case("InplaceAtan2", lambda y, x: Out(on_floats(torch.atan2)(y, x), TESTED), *PAIR, dtypes=INTEGRAL)
case("LogAddExp", on_floats(torch.logaddexp), *PAIR, elementwise=True, zero_signs=False)
case("LogAddExp2", on_floats(torch.logaddexp2), *PAIR, elementwise=True, zero_signs=False)
POSITIVE = T(3, 37, low=1)
case("XLogYTensor", torch.xlogy, T(3, 37), POSITIVE, elementwise=True)
case(
    "InplaceXLogYTensor",
    lambda x, y: Out(x.xlogy(y), TESTED),
    T(3, 37),
    POSITIVE,
    elementwise=True,
    dtypes=FLOATS,
)
case("XLogYScalarOther InplaceXLogYScalarOther", torch.xlogy, T(3, 37), vary(0.5, 3))
case("XLogYScalarSelf", torch.xlogy, vary(0, 2.5), POSITIVE)


def logit(x, eps):
    return torch.logit(x.double(), None if eps < 0 else eps)


PROBABILITY = T(3, 37, low=0.01, high=0.99)
case("Logit", logit, PROBABILITY, vary(-1.0, 0.25), elementwise=True)
case(
    "LogitGrad",
    lambda x, grad, eps: gradients(lambda x: logit(x, eps), grad, x),
    PROBABILITY,
    T(3, 37),
    vary(-1.0, 0.25),
)

case("AsinWithAgent", on_floats(torch.asin), T(3, 37, low=-1, high=1), elementwise=True)
case("AsinhWithAgent", on_floats(torch.asinh), T(3, 37), elementwise=True)
for name, function in (("AcosGradV2", torch.acos), ("AtanGrad", torch.atan)):
    case(
        name, lambda x, grad, function=function: gradients(function, grad, x), PROBABILITY, T(3, 37)
    )
case("SqrtBackward", lambda root, grad: gradients(torch.sqrt, grad, root**2), POSITIVE, T(3, 37))
case("SqrtBackward", lambda root, grad: grad, T(values=[0.0]), T(values=[0.0]))

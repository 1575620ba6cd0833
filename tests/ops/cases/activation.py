import torch
import torch.nn.functional as F

from ops.case import FLOATS, INTEGRAL, TESTED, Number, Out, Refused, T, case, gradients, vary

X = T(3, 37, low=-6, high=6)
GRAD = T(3, 37)
POINTWISE = {"elementwise": True, "zero_signs": False}


def backward(names, forward, *attributes):
    """For an operator that takes the gradient, the input, and the forward's attributes."""

    def reference(grad, x, *values):
        return gradients(lambda x: forward(x, *values), grad.double(), x.double())

    case(names, reference, GRAD, X, *attributes, dtypes=FLOATS)


def from_result(forward):
    return T(of=lambda given: forward(given[0].flip(-1) * 2))


def gelu_tanh(x):
    return F.gelu(x, approximate="tanh")


def swish(x, beta=1.702):
    return x * torch.sigmoid((1 if beta is None else beta) * x)


def elu(x, alpha, scale, input_scale):
    return torch.ops.aten.elu(x, alpha, scale, input_scale)


case("Relu InplaceRelu", torch.relu, X, **POINTWISE)
case("SquaredRelu", lambda x: x.relu() ** 2, X, **POINTWISE)
case("AddRelu InplaceAddRelu", lambda a, b, k: (a + k * b).relu(), X, T(37, low=0), vary(1, 2))
THRESHOLD = vary(Number(0.5, 1), Number(-1.25, 2))
case("Threshold InplaceThreshold", F.threshold, X, THRESHOLD, vary(7, 0), **POINTWISE)
case("ThresholdBackward", torch.ops.aten.threshold_backward, GRAD, X, THRESHOLD, **POINTWISE)

SLOPE = vary(0.25, -2.0)
case("LeakyRelu InplaceLeakyRelu", F.leaky_relu, X, SLOPE, **POINTWISE)
backward("LeakyReluBackward", lambda x, slope, _: F.leaky_relu(x, slope), SLOPE, False)
backward(
    "LeakyReluBackward", lambda x, slope, _: F.leaky_relu(x, slope), vary(0.5, Refused(-1.0)), True
)
case("Prelu", F.prelu, vary(T(2, 3, 7), T(2, 3, 7), T(5)), vary(T(3), T(1), T(1)))

case(
    "PreluBackward",
    lambda grad, x, weight: gradients(F.prelu, grad, x, weight),
    T(2, 3, 7),
    T(2, 3, 7),
    vary(T(3), T(1)),
)

ELU = (vary(1.0, 0.5), vary(1.0, 2.0), vary(1.0, 1.5))
case("Elu InplaceElu EluV2", elu, X, *ELU, **POINTWISE)
case(
    "EluBackward",
    lambda grad, a, s, i, _, x: gradients(lambda x: elu(x, a, s, i), grad, x),
    GRAD,
    *ELU,
    False,
    X,
)
case("EluBackward", torch.ops.aten.elu_backward, GRAD, *ELU, True, T(3, 37, low=-0.9))
case("Celu InplaceCelu", F.celu, X, vary(1.0, 0.5, Refused(0.0)), **POINTWISE)
case("Selu InplaceSelu", F.selu, X, dtypes=FLOATS, **POINTWISE)
case("Selu InplaceSelu", lambda x: Out(F.selu(x.double()), TESTED), X, dtypes=INTEGRAL)


def selu_backward(grad, y):
    alpha, scale = 1.6732632423543772, 1.0507009873554805
    found = torch.ops.aten.elu_backward(grad.double(), alpha, scale, 1, True, y.double())
    return Out(found, TESTED)


case("SeluBackward", selu_backward, GRAD, from_result(F.selu), dtypes=FLOATS)
case("SeluBackward", selu_backward, GRAD, X, dtypes=INTEGRAL, inferred=False)

case("Sigmoid InplaceSigmoid", torch.sigmoid, X, **POINTWISE)
case("SigmoidBackward", torch.ops.aten.sigmoid_backward, GRAD, from_result(torch.sigmoid))
case("TanhBackward", torch.ops.aten.tanh_backward, GRAD, from_result(torch.tanh))
case("LogSigmoid", F.logsigmoid, X, **POINTWISE)
case("LogSigmoidForward", lambda x: (F.logsigmoid(x), Out(x, check=len)), X)
backward("LogSigmoidBackward", lambda x, _: F.logsigmoid(x), T(3, 37))

for names, backward_names, function in (
    ("Silu", "SiluBackward", F.silu),
    ("FastGelu", "FastGeluBackward", swish),
    ("Gelu", "GeluBackward", gelu_tanh),
    ("Mish InplaceMish", "MishBackward", F.mish),
    (
        "Hardsigmoid InplaceHardsigmoid HardsigmoidV2 InplaceHardsigmoidV2",
        "HardsigmoidBackward",
        F.hardsigmoid,
    ),
    ("Hardswish InplaceHardswish", "HardswishBackwardV2", F.hardswish),
):
    case(names, function, X, dtypes=FLOATS, **POINTWISE)
    backward(backward_names, function)
case("Silu", F.silu, T(300, 700), large=True)
case(
    "Hardsigmoid InplaceHardsigmoid HardsigmoidV2 InplaceHardsigmoidV2",
    lambda x: Out(F.hardsigmoid(x.double()), TESTED),
    X,
    dtypes=INTEGRAL,
    inferred=False,
)
case(
    "HardswishBackward",
    lambda grad, x: torch.where(x < -3, 0, torch.where(x <= 3, grad * (x / 3 + 0.5), grad)),
    T(5),
    T(values=[-4, -3, 1, 3, 4]),
)
case("Swish", swish, X, vary(None, 0.5), **POINTWISE)
backward("SwishBackward", swish, vary(None, 0.5))
case(
    "GeluV2",
    lambda x, mode: gelu_tanh(x) if mode == 1 else F.gelu(x),
    X,
    vary(0, 1, 2),
    elementwise=True,
    specials=False,
)
backward(
    "GeluBackwardV2",
    lambda x, mode: F.gelu(x, approximate=mode),
    vary("none", "tanh", Refused("x")),
)

case("Softplus", F.softplus, T(3, 37), vary(1.0, 2.5), vary(20.0, 1.5), elementwise=True)
backward("SoftplusBackward", F.softplus, vary(1.0, 2.5), vary(20.0, 1.5))
BOUNDS = (vary(Number(-1.5, 1), Number(0.5, 0)), vary(Number(2.5, 2), Number(1.0, 4)))
case("Hardtanh InplaceHardtanh", torch.clamp, X, *BOUNDS, **POINTWISE)
backward("HardtanhBackward", F.hardtanh, *BOUNDS)
for name, function in (("Hardshrink", F.hardshrink), ("Softshrink", F.softshrink)):
    case(name, function, X, vary(0.5, 2.0), **POINTWISE)
    backward(f"{name}Backward", function, vary(0.5, 2.0))
case(
    "Shrink",
    lambda x, edge, bias: torch.where(x.abs() > edge, x - x.sign() * bias, 0),
    X,
    vary(0.5, 2.0),
    vary(0.0, 1.5),
)
case("Heaviside", torch.heaviside, X, T(37), **POINTWISE)
case("HardshrinkBackward", lambda grad, x, _: grad * (x != 0), T(3), T(values=[-1, 0, 2]), -0.5)
case("Softsign", F.softsign, X, **POINTWISE)
case(
    "ReluGradV4",
    lambda grad, mask, _: grad * (mask > 0),
    GRAD,
    T(3, 37, high=1, dtype="uint8"),
    vary(0.0, Refused(1.0)),
)
case(
    "GeluBackward",
    lambda grad, x: gradients(gelu_tanh, grad.double(), x),
    T(3, 37, dtype="int32"),
    X,
    lead=1,
    dtypes=FLOATS,
)

from functools import partial

import torch
import torch.nn.functional as F

from legacy.case import T, case

aten = torch.ops.aten
X = T(3, 6, low=-4, high=4)


def gradient(function):
    """Takes dy, then the function's tensors."""
    return lambda dy, *inputs: torch.func.vjp(function, *inputs)[1](dy)


def with_gradient(name, gradient_name, function, **attributes):
    case(name, lambda x: function(x), X, **attributes)
    case(gradient_name, gradient(function), X, X, **attributes)


gelu = partial(F.gelu, approximate="tanh")
with_gradient("Relu", "ReluGrad", F.relu)
with_gradient("LogSigmoid", "LogSigmoidGrad", F.logsigmoid)
with_gradient("HardSigmoid", "HardSigmoidGrad", F.hardsigmoid)
with_gradient("HardSwish", "HardSwishGrad", F.hardswish)
with_gradient("FastGelu", "FastGeluGrad", lambda x: x * torch.sigmoid(1.702 * x))
with_gradient("LeakyRelu", "LeakyReluGrad", lambda x: F.leaky_relu(x, 0.25), negative_slope=0.25)
with_gradient("HardShrink", "HardShrinkGrad", lambda x: F.hardshrink(x, 1), lambd=1.0)
with_gradient("SoftShrink", "SoftShrinkGrad", lambda x: F.softshrink(x, 1), lambd=1.0)
with_gradient(
    "SoftplusV2", "SoftplusV2Grad", lambda x: F.softplus(x, 2, 3), beta=2.0, threshold=3.0
)
with_gradient(
    "ThresholdV2D", "ThresholdGradV2D", lambda x: F.threshold(x, 1, 7), threshold=1.0, value=7.0
)
case("Gelu", gelu, X)
case("GeluGrad", lambda dy, x, _: gradient(gelu)(dy, x), X, X, X)
case("SiluGrad", gradient(F.silu), X, X)
case("Sigmoid", torch.sigmoid, X)
case("SigmoidGrad", lambda y, dy: dy * y * (1 - y), X, X)
case("TanhGrad", lambda y, dy: dy * (1 - y * y), X, X)
case("Selu", F.selu, X)
case("SeluGrad", lambda dy, y: aten.elu_backward(dy, 1.67326324, 1.05070098, 1, True, y), X, X)
case("CeluV2", lambda x: F.celu(x, 2), X, alpha=2.0)
case("PRelu", F.prelu, X, T(6))
case("PReluGrad", gradient(F.prelu), X, X, T(6))
case("GLU", lambda x: F.glu(x, 0), T(4, 3), dim=0)
case("GLUGrad", gradient(lambda x: F.glu(x, 0)), T(2, 3), T(4, 3), dim=0)
case("HardtanhGrad", lambda x, dy: dy * ((x > -2) & (x < 1)), X, X, min_val=-2.0, max_val=1.0)

ELU = {"alpha": 2.0, "scale": 1.5, "input_scale": 0.5}
case("Elu", lambda x: aten.elu(x, *ELU.values()), X, **ELU)
for is_result in (False, True):
    case(
        "EluGradV2",
        lambda dy, saved, is_result: aten.elu_backward(dy, *ELU.values(), is_result, saved),
        *(X, X),
        **ELU,
        is_result=is_result,
    )

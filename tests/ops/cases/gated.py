import torch.nn.functional as F

from ops.case import ROWS, Refused, T, case, gradients, vary

X = T(ROWS, 4, 38)
DIM = vary(-1, 1)
HALF = vary(T(ROWS, 4, 19), T(ROWS, 2, 38))


def swiglu(x, dim):
    gate, linear = x.chunk(2, dim)
    return F.silu(gate) * linear


def geglu(x, dim, approximate, left=False):
    gate, linear = x.chunk(2, dim)[:: 1 if left else -1]
    activated = F.gelu(gate, approximate="tanh" if approximate else "none")
    return activated * linear, activated


def geglu_backward(grad, x, activated, *attributes):
    return gradients(lambda x: geglu(x, *attributes)[0], grad, x)


for name, backward, function in (("Glu", "GluBackward", F.glu), ("SwiGlu", "SwiGluGrad", swiglu)):
    case(name, function, X, DIM)
    case(name, function, T(3, 4), vary(1, Refused(0), Refused(2)))
    case(
        backward,
        lambda grad, x, dim, function=function: gradients(lambda x: function(x, dim), grad, x),
        HALF,
        X,
        DIM,
    )
case("SwiGlu", swiglu, T(300, 700), -1, large=True)

ACTIVATED = T(of=lambda given: geglu(given[1], *given[3:])[1])
LEFT = vary(True, True, False, False)
case("GeGlu", geglu, X, DIM, vary(0, 1))
case("GeGluV3", geglu, X, DIM, vary(0, 1), LEFT)
case("GeGluBackward", geglu_backward, HALF, X, ACTIVATED, DIM, vary(0, 1))
case("GeGluV3Backward", geglu_backward, HALF, X, ACTIVATED, DIM, vary(0, 1), LEFT)

case(
    "GeluMul",
    lambda x, mode: geglu(x, -1, mode == "tanh", left=True)[0],
    X,
    vary("none", "tanh", None, Refused("erf")),
)
case(
    "FatreluMul",
    lambda x, threshold: F.threshold(x[..., :19], threshold.item(), 0) * x[..., 19:],
    X,
    vary(T(1), T()),
)

import torch
import torch.nn.functional as F

from legacy.case import T, case

aten = torch.ops.aten
X = T(2, 4, 6)
STATISTIC = T(2, 4, 1, low=0.5)


def layer_norm(x, gamma, beta, epsilon):
    variance, mean = torch.var_mean(x, (1, 2), correction=0, keepdim=True)
    return F.layer_norm(x, (4, 6), gamma, beta, epsilon), mean, variance


def layer_norm_gradients(dy, x, variance, mean, gamma):
    rstd = variance.rsqrt()
    return aten.native_layer_norm_backward(dy, x, [6], mean, rstd, gamma, gamma, [True] * 3)


def group_norm(x, gamma, beta, eps):
    variance, mean = torch.var_mean(x.view(4, -1), 1, correction=0)
    return F.group_norm(x, 2, gamma, beta, eps), mean, variance


def rms_norm(x, gamma, epsilon):
    rstd = (x.square().mean(-1, True) + epsilon).rsqrt()
    return x * rstd * gamma, rstd.float()


def rms_norm_gradients(dy, x, rstd, gamma):
    scaled = dy * gamma * rstd
    dx = scaled - x * rstd**2 * (scaled * x).mean(-1, True)
    return dx, (dy * x * rstd).sum((0, 1)).float()


case("SoftmaxV2", lambda x: x.softmax(1), X, axes=[1])
case("LogSoftmaxV2", lambda x: x.log_softmax(1), X, axes=[1])
case("SoftmaxGrad", lambda y, dy: y * (dy - (dy * y).sum(1, True)), X, X, axes=[1])
case("LogSoftmaxGrad", lambda dy, y: dy - y.exp() * dy.sum(1, True), X, X, axis=[1])
case("LayerNorm", layer_norm, X, T(4, 6), T(4, 6), begin_norm_axis=1, epsilon=0.25)
case("LayerNormGrad", layer_norm_gradients, X, X, STATISTIC, STATISTIC, T(6))
case("GroupNorm", group_norm, X, T(4), T(4), num_groups=2, eps=0.25)
case(
    "GroupNormSwish",
    lambda x, gamma, beta, eps: aten.native_group_norm(x, gamma, beta, 2, 4, 6, 2, eps),
    *(X, T(4), T(4)),
    num_groups=2,
    eps=0.25,
    activate_swish=False,
)
case("RmsNorm", rms_norm, X, T(6), epsilon=0.25)
case("RmsNormGrad", rms_norm_gradients, X, X, T(2, 4, 1, dtype=torch.float32, low=0.5), T(6))

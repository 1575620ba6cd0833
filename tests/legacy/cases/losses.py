from functools import partial

import torch
import torch.nn.functional as F

from legacy.case import T, case

X = T(4, 5)
CHANCE = T(4, 5, low=0.1, high=0.9)
WEIGHT = T(5, low=0.5)
LABELS = torch.tensor([2, 0, 4, 1], dtype=torch.int32)


def with_gradient(name, gradient_name, loss, inputs, dy_at=2, **attributes):
    """`dy_at` is the place of dy among the gradient's inputs."""

    def forward(*tensors, reduction):
        return loss(*tensors, reduction=reduction)

    def backward(*tensors, reduction):
        x, *others = tensors[:dy_at] + tensors[dy_at + 1 :]
        return torch.func.vjp(lambda x: loss(x, *others, reduction=reduction), x)[1](tensors[dy_at])

    for reduction, dy in (("none", X), ("mean", T())):
        case(name, forward, *inputs, reduction=reduction, **attributes)
        operands = (*inputs[:dy_at], dy, *inputs[dy_at:])
        case(gradient_name, backward, *operands, reduction=reduction, **attributes)


def with_logits(x, target, weight, pos_weight, reduction):
    return F.binary_cross_entropy_with_logits(
        x, target, weight, pos_weight=pos_weight, reduction=reduction
    )


def nll_loss(x, target, weight, ignore_index):
    return torch.ops.aten.nll_loss_forward(x, target.long(), weight, 1, ignore_index)


def nll_gradient(x, dy, target, weight, total, ignore_index):
    return torch.ops.aten.nll_loss_backward(dy, x, target.long(), weight, 1, ignore_index, total)


with_gradient("MseLoss", "MseLossGrad", F.mse_loss, (X, X))
with_gradient("LpLoss", "L1LossGrad", F.l1_loss, (X, X), dy_at=0)
with_gradient("SoftMarginLoss", "SoftMarginLossGrad", F.soft_margin_loss, (X, X))
with_gradient(
    "SmoothL1LossV2", "SmoothL1LossGradV2", partial(F.smooth_l1_loss, beta=2), (X, X), sigma=2.0
)
with_gradient(
    "BinaryCrossEntropy", "BinaryCrossEntropyGrad", F.binary_cross_entropy, (CHANCE, CHANCE, WEIGHT)
)
with_gradient(
    "SigmoidCrossEntropyWithLogitsV2",
    "SigmoidCrossEntropyWithLogitsGradV2",
    with_logits,
    (X, CHANCE, WEIGHT, WEIGHT),
)
case("KLDiv", lambda x, t: F.kl_div(x, t, reduction="batchmean"), X, CHANCE, reduction="batchmean")
case("KlDivLossGrad", lambda dy, x, t: -dy * t.exp(), T(), X, X, reduction="sum", log_target=True)
case("NLLLoss", nll_loss, X, LABELS, WEIGHT, reduction="mean", ignore_index=4)
case("NLLLossGrad", nll_gradient, X, T(), LABELS, WEIGHT, T(low=1), ignore_index=4)

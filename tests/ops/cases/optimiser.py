import math

import torch
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from ops.case import Refused, T, case, vary

SHAPE = (3, 19)
VALUES, SQUARES = T(*SHAPE), T(*SHAPE, low=0.1)
# Exact in float32, which some of these attributes are passed as.
ADAM = (
    vary(0.125, 0.5),
    vary(0.875, 0.5),
    vary(0.96875, 0.75),
    vary(0.0, 0.25),
    vary(2.0**-20, 0.25),
    vary(False, True, True),
    vary(False, False, True),
)


def adam_step(weights, grads, firsts, seconds, peaks, steps_before, settings):
    names = ("lr", "beta1", "beta2", "weight_decay", "eps", "amsgrad", "maximize")
    steps = [step.double().reshape(()) for step in steps_before]
    adamw(weights, grads, firsts, seconds, peaks, steps, **dict(zip(names, settings, strict=True)))


def apply_adamw(weight, first, second, peak, grad, step, *settings):
    adam_step([weight], [grad], [first], [second], [peak], [step], settings)
    return weight, first, second, peak


def fused_adamw(weights, grads, firsts, seconds, peaks, steps, scale, found_inf, *settings):
    if found_inf is None or found_inf != 1:
        grads = [grad / (1 if scale is None else scale) for grad in grads]
        adam_step(weights, grads, firsts, seconds, peaks, steps, settings)
    return weights, firsts, seconds, peaks


def fused_sgd(
    weights, grads, velocities, scale, decay, momentum, lr, dampening, nesterov, maximize, first
):
    grads = [grad / (1 if scale is None else scale) for grad in grads]
    buffers = [None] * len(grads) if first or not velocities else velocities
    sgd(
        weights,
        [grad.clone() for grad in grads],
        buffers,
        weight_decay=decay,
        momentum=momentum,
        lr=lr,
        dampening=dampening,
        nesterov=nesterov,
        maximize=maximize,
    )
    return weights, grads, velocities and buffers


def unscale(grads, found_inf, inverse_scale):
    torch._amp_foreach_non_finite_check_and_unscale_(
        grads, found_inf := found_inf.float(), inverse_scale.float()
    )
    return grads, found_inf


def update_scale(scale, tracker, found_inf, *settings):
    scale, tracker = scale.float(), tracker.int()
    torch._amp_update_scale_(scale, tracker, found_inf.float(), *settings)
    return scale, tracker


STEP = T(values=[3], dtype="int64")
case("ApplyAdamWV2", apply_adamw, VALUES, VALUES, SQUARES, SQUARES, VALUES, STEP, *ADAM)
case(
    "FusedAdamw",
    fused_adamw,
    *([tensor] * 2 for tensor in (VALUES, VALUES, VALUES, SQUARES, SQUARES)),
    vary([STEP] * 2, [T(values=[0.0], dtype="float32")] * 2),
    vary(None, T(values=[4.0])),
    vary(None, T(values=[0.0]), T(values=[2.0]), T(values=[1.0])),
    *ADAM,
)
case(
    "FusedSgd",
    fused_sgd,
    *[[VALUES] * 2] * 2,
    vary(None, [VALUES] * 2, [VALUES] * 2, [], [VALUES] * 2, [VALUES] * 2),
    vary(None, T(values=[4.0])),
    vary(0.0, 0.25),
    vary(0.0, 0.875, 0.5),
    vary(0.125, 0.5),
    vary(0.0, 0.0, 0.25),
    vary(False, True, False),
    vary(False, False, True),
    vary(False, False, False, False, True),
)
case(
    "FusedSgd",
    fused_sgd,
    *(*[[VALUES]] * 3, None, 0.0, vary(0.5, Refused(0.0), 0.5), 0.125),
    *(vary(0.0, 0.0, Refused(0.25)), vary(False, False, True), False, False),
    dtypes=("float32",),
)
case(
    "ForeachNonFiniteCheckAndUnscale",
    unscale,
    vary([VALUES, VALUES], [VALUES, T(values=[1.0, math.inf])], [T(values=[math.nan])], [VALUES]),
    vary(*[T(values=[0.0])] * 3, T(values=[1.0])),
    T(values=[0.25]),
)
case(
    "AmpUpdateScale",
    update_scale,
    T(values=[1024.0]),
    vary(T(values=[4]), T(values=[0]), T(values=[4])),
    vary(T(values=[0.0]), T(values=[0.0]), T(values=[1.0])),
    vary(2.0, 4.0),
    vary(0.5, 0.25),
    vary(5, 9, 5),
)

import numpy as np
import torch

from legacy.case import T, case

STATE = T(3, 20), T(3, 20), T(3, 20, low=0.5)
GRAD = T(3, 20)
IN_PLACE = {"in_place": {0: 0, 1: 1, 2: 2}, "blocked": False}


def moments(m, v, beta1, beta2, grad):
    return beta1 * m + (1 - beta1) * grad, beta2 * v + (1 - beta2) * grad**2


def adam(var, m, v, power1, power2, lr, beta1, beta2, eps, grad, use_nesterov):
    m, v = moments(m, v, beta1, beta2, grad)
    ahead = beta1 * m + (1 - beta1) * grad if use_nesterov else m
    return var - lr * (1 - power2) ** 0.5 / (1 - power1) * ahead / (v.sqrt() + eps), m, v


def adamw(var, m, v, power1, power2, lr, decay, beta1, beta2, eps, grad, _, maximize):
    m, v = moments(m, v, beta1, beta2, -grad if maximize else grad)
    update = m / (1 - power1 * beta1) / ((v / (1 - power2 * beta2)).sqrt() + eps)
    return var - lr * (update + decay * var), m, v


def bert_adam(var, m, v, lr, beta1, beta2, eps, grad, max_norm, norm, decay, step_size):
    is_bert = step_size is None
    m, v = moments(m, v, beta1, beta2, grad / norm if is_bert and max_norm > 0 else grad)
    return var - (lr if is_bert else step_size) * m / (v.sqrt() + eps) - lr * decay * var, m, v


POWERS, BETAS_AND_EPS = (0.25, 0.5), (0.5, 0.75, 0.125)
for flag in (False, True):
    inputs = *STATE, *POWERS, 0.25, *BETAS_AND_EPS, GRAD
    case("ApplyAdamD", adam, *inputs, use_nesterov=flag, **IN_PLACE)
    inputs = *STATE, *POWERS, 0.25, 0.375, *BETAS_AND_EPS, GRAD, None
    case("ApplyAdamW", adamw, *inputs, maximize=flag, **IN_PLACE)
for max_norm, size, mode in ((-1.0, None, "adam"), (1.0, None, "adam"), (1.0, 0.5, "mbart_adam")):
    inputs = *STATE, 0.25, *BETAS_AND_EPS, GRAD, max_norm, 3.0, 0.375, size
    case("ApplyAdamV2", bert_adam, *inputs, adam_mode=mode, **IN_PLACE)


def packed(x, size):
    return torch.from_numpy(np.packbits(x.numpy() >= 0, bitorder="little")).view(size, -1)


def unpacked(x, size):
    bits = np.unpackbits(x.numpy(), bitorder="little")
    return torch.from_numpy(bits * 2.0 - 1).view(size, -1)


case("SignBitsPack", packed, T(32), size=2, blocked=False)
case("SignBitsUnpack", unpacked, T(4, dtype=torch.uint8, low=0, high=256), size=2, blocked=False)

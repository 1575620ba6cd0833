import torch

from ops.case import ROWS, Refused, T, case, gradients, vary


def halves(x):
    first, second = x.chunk(2, -1)
    return torch.cat([-second, first], -1)


def rope(x, cos, sin, mode):
    if mode == 3:
        x = torch.cat([x[..., ::2], x[..., 1::2]], -1)
    pairs = {1: x.shape[-1] // 2, 2: 2}.get(mode, 1)
    return x * cos + halves(x.unflatten(-1, (pairs, -1))).flatten(-2) * sin


def rope_backward(grad, cos, sin, x, mode):
    found = gradients(lambda *given: rope(*given, mode), grad, grad if x is None else x, cos, sin)
    return (found[0], None, None) if x is None else found


def in_place(query, key, cos, sin, layout, mode="half"):
    number = ["half", "interleave", "quarter"].index(mode)
    return rope(query, cos, sin, number), rope(key, cos, sin, number)


X = T(2, ROWS, 2, 20)
TABLE = T(1, ROWS, 1, 20)
case("RotaryPositionEmbedding", rope, X, TABLE, TABLE, vary(0, 1, 2, 3, Refused(4)))
case("RotaryPositionEmbedding", rope, T(1, 90, 9, 64), *[T(1, 90, 1, 64)] * 2, 1, large=True)
GRAD = T(2, 3, 2, 20)
TABLES = [T(1, 3, 1, 20)] * 2
X_OR_NONE = vary(GRAD, GRAD, GRAD, GRAD, None)
case("RotaryPositionEmbeddingGrad", rope_backward, GRAD, *TABLES, X_OR_NONE, vary(0, 1, 2, 3))
case("RotaryPositionEmbeddingGrad", rope_backward, T(0, 3, 2, 20), *TABLES, T(0, 3, 2, 20), 0)
BY_TOKEN = T(2, 3, 4, 128), T(2, 3, 2, 128), T(2, 3, 1, 128), T(2, 3, 1, 128)
BY_HEAD = T(2, 4, 3, 128), T(2, 2, 3, 128), T(2, 1, 3, 128), T(2, 1, 3, 128)
case("ApplyRotaryPosEmb", in_place, *BY_TOKEN, vary(1, Refused(0)))
case("ApplyRotaryPosEmbV2", in_place, *BY_TOKEN, vary(1, 2), vary("half", "interleave"))
case("ApplyRotaryPosEmbV2", in_place, *BY_HEAD, 3, "quarter")

import torch

from ops.case import ROWS, Refused, T, case, gradients, vary


def halves(x):
    first, second = x.chunk(2, -1)
    return torch.cat([-second, first], -1)


def rope(x, cos, sin, mode):
    pairs = x.shape[-1] // 2 if mode == 1 else 1
    return x * cos + halves(x.unflatten(-1, (pairs, -1))).flatten(-2) * sin


def rope_backward(grad, cos, sin, x, mode):
    found = gradients(lambda *given: rope(*given, mode), grad, grad if x is None else x, cos, sin)
    return (found[0], None, None) if x is None else found


def in_place(query, key, cos, sin, layout, mode="half"):
    width = cos.shape[-1]
    return tuple(
        torch.cat([rope(x[..., :width], cos, sin, 0), x[..., width:]], -1) for x in (query, key)
    )


X = T(2, ROWS, 2, 20)
TABLE = T(1, ROWS, 1, 20)
case("RotaryPositionEmbedding", rope, X, TABLE, TABLE, vary(0, 1, Refused(4)))
case("RotaryPositionEmbedding", rope, T(1, 90, 9, 64), *[T(1, 90, 1, 64)] * 2, 1, large=True)
GRAD = T(2, 3, 2, 20)
TABLES = [T(1, 3, 1, 20)] * 2
X_OR_NONE = vary(GRAD, GRAD, None)
case("RotaryPositionEmbeddingGrad", rope_backward, GRAD, *TABLES, X_OR_NONE, vary(0, 1))
case("RotaryPositionEmbeddingGrad", rope_backward, T(0, 3, 2, 20), *TABLES, T(0, 3, 2, 20), 0)
BY_TOKEN = T(2, 3, 4, 128), T(2, 3, 2, 128), T(2, 3, 1, 128), T(2, 3, 1, 128)
PACKED = T(5, 4, 64), T(5, 2, 64), T(5, 1, 64), T(5, 1, 64)
case("ApplyRotaryPosEmb", in_place, *BY_TOKEN, vary(1, Refused(0)))
case("ApplyRotaryPosEmb", in_place, *PACKED, 4)
case("ApplyRotaryPosEmbV2", in_place, *BY_TOKEN, vary(1, Refused(2), Refused(3)), "half")
case("ApplyRotaryPosEmbV2", in_place, *PACKED, 4, vary("half", Refused("whole")))
case("ApplyRotaryPosEmbV2", in_place, *BY_TOKEN[:2], *[T(2, 3, 1, 64)] * 2, 1, "half")

import torch

from ops.case import ROWS, Refused, T, case, gradients, vary


def halves(x):
    first, second = x.chunk(2, -1)
    return torch.cat([-second, first], -1)


def rope(x, cos, sin, mode):
    pairs = x.shape[-1] // 2 if mode == 1 else 1
    return x * cos + halves(x.unflatten(-1, (pairs, -1))).flatten(-2) * sin


def rope_into_halves(x, cos, sin):
    return rope(torch.cat([x[..., ::2], x[..., 1::2]], -1), cos, sin, 0)


def rope_by_matrix(x, cos, sin, mode, rotation):
    return rope(x, cos, sin, mode) if rotation is None else x * cos + (x @ rotation) * sin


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
case(
    "RotaryPositionEmbeddingV2", rope_by_matrix, X, TABLE, TABLE, vary(0, 1), vary(T(20, 20), None)
)
BY_BATCH = [T(2, 3, 1, 20)] * 2
case("RotaryPositionEmbedding", rope, T(2, 3, 2, 20), *BY_BATCH, vary(0, Refused(1)))
# Halves of the layout BNSD take 8 heads for each position, and heads of up to 896.
case("RotaryPositionEmbedding", rope, T(2, 8, 2, 32), *[T(1, 1, 2, 32)] * 2, 0)
case("RotaryPositionEmbedding", rope, T(2, 9, 2, 32), *[T(1, 1, 2, 32)] * 2, vary(1, Refused(0)))
case("RotaryPositionEmbedding", rope, *[T(1, 1, 898)] * 3, vary(1, Refused(0)))
case(
    "InterleaveRope", rope_into_halves, T(2, 3, 4, 64), *[vary(T(2, 1, 4, 64), T(2, 1, 1, 64))] * 2
)
GRAD = T(2, 3, 2, 20)
TABLES = [T(1, 3, 1, 20)] * 2
X_OR_NONE = vary(GRAD, GRAD, None)
case("RotaryPositionEmbeddingGrad", rope_backward, GRAD, *TABLES, X_OR_NONE, vary(0, 1))
case("RotaryPositionEmbeddingGrad", rope_backward, T(0, 3, 2, 20), *TABLES, T(0, 3, 2, 20), 0)
case("RotaryPositionEmbeddingGrad", rope_backward, GRAD, *BY_BATCH, GRAD, vary(0, Refused(1)))
BY_TOKEN = T(2, 3, 4, 128), T(2, 3, 2, 128), T(2, 3, 1, 128), T(2, 3, 1, 128)
PACKED = T(5, 4, 64), T(5, 2, 64), T(5, 1, 64), T(5, 1, 64)
case("ApplyRotaryPosEmb", in_place, *BY_TOKEN, vary(1, Refused(0)))
case("ApplyRotaryPosEmb", in_place, *PACKED, 4)
case("ApplyRotaryPosEmbV2", in_place, *BY_TOKEN, vary(1, Refused(2), Refused(3)), "half")
case("ApplyRotaryPosEmbV2", in_place, *PACKED, 4, vary("half", Refused("whole")))
case("ApplyRotaryPosEmbV2", in_place, *BY_TOKEN[:2], *[T(2, 3, 1, 64)] * 2, 1, "half")

import math

import torch
from torch.linalg import vector_norm

from ops.case import TESTED, Refused, T, case, gradients, vary

X = T(3, 5, 19, nonzero=True)
ORDERS = vary(2.0, 1.0, 0.0, math.inf, -math.inf, 3.5, -1.5)
DISTANCES = vary(2.0, 1.0, 0.0, math.inf, 3.5, 0.5, Refused(-1.0))
DIMS = vary([1], [0, 2], [])
KEEP = vary(False, True)


def norm(x, order, dims, keep, dtype=None):
    return vector_norm(x if x.is_complex() else x.double(), order, dims or None, keep)


case("Norm", norm, X, ORDERS, DIMS, KEEP)
case(
    "LinalgVectorNorm",
    norm,
    X,
    ORDERS,
    DIMS,
    KEEP,
    TESTED,
    dtypes=("float32", "float16", "bfloat16"),
)
case(
    "ForeachNorm",
    lambda xs, order: [vector_norm(x, order) for x in xs],
    [X, T(7)],
    vary(2, 1),
)
case("Renorm InplaceRenorm", torch.renorm, X, vary(2.0, 1.0, 3.0), vary(0, -1), vary(5.0, 17.0))
case("Pdist PdistForward", torch.pdist, T(5, 19), DISTANCES)
case(
    "Cdist",
    lambda a, b, order, _: torch.cdist(a, b, order),
    T(2, 1, 4, 7),
    T(3, 5, 7),
    DISTANCES,
    vary(2, 0, 1, 2, 0, 1, 2),
)
case(
    "CdistBackward",
    lambda grad, a, b, _, order: gradients(lambda a: torch.cdist(a, b, order), grad, a),
    T(2, 4, 5),
    T(2, 4, 7),
    T(2, 5, 7),
    T(of=lambda given: torch.cdist(given[1], given[2], given[4])),
    vary(2.0, 1.0, 3.5),
)
case(
    "CdistBackward",
    lambda grad, a, b, _, order: gradients(lambda a: torch.cdist(a, b, order), grad, a),
    T(2, 4, 5),
    T(of=lambda _: torch.randperm(56).view(2, 4, 7).double()),
    T(of=lambda _: torch.randperm(70).view(2, 5, 7).double()),
    T(of=lambda given: torch.cdist(given[1], given[2], given[4])),
    math.inf,
)
case("Cdist", lambda a, b, *_: torch.cdist(a, b), T(4, 7), T(5, 7), 2.0, vary(2, Refused(0)))

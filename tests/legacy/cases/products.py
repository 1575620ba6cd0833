import torch

from legacy.case import T, Unchecked, case

SQUARE = torch.tensor([[1.0, 4, 0], [3, 1, 1], [0, 1, 2]]).double()

case("MatMul", torch.mm, T(3, 4), T(4, 5))
case("MatMul", lambda a, b, bias: a.T @ b + bias, T(4, 3), T(4, 5), T(5), transpose_x1=True)
case("MatMulV2", lambda a, b, bias: a @ b.T + bias, T(3, 4), T(5, 4), T(5), transpose_x2=True)
case("MatMul", lambda a, b: a @ b.T, T(3, 4), T(5, 4), transpose_x2=True)
case("Dot", torch.dot, T(7), T(7))
case("MatrixInverse", torch.inverse, SQUARE, dtypes=[torch.float32])
case("LogMatrixDeterminant", lambda x: tuple(x.slogdet()), SQUARE, dtypes=[torch.float32])
case("Cross", lambda a, b: torch.cross(a, b, 0), T(3, 4), T(3, 4), dim=0)
case("Qr", lambda x: tuple(torch.linalg.qr(x)), SQUARE, dtypes=[torch.float32])
case(
    "Svd",
    lambda x: (torch.linalg.svdvals(x), Unchecked((3, 3)), Unchecked((3, 3))),
    SQUARE,
    dtypes=[torch.float32],
)
case(
    "MatrixTriangularSolve",
    lambda a, b: a.triu().T.inverse() @ b,
    *(SQUARE, T(3, 2)),
    lower=False,
    adjoint=True,
    dtypes=[torch.float32],
)

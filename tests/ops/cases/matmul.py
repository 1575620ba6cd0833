import torch

from ops.case import FLOATS, ROWS, Number, Out, Refused, T, case, vary

CUBE = vary(0, 1, 3, Refused(5))
BETA = vary(1, Number(0.5, 2), 0)
ALPHA = vary(1, Number(-1.5, 3), 2)


def nz(*shape, **options):
    return T(*shape, format="FRACTAL_NZ", **options)


def product(a, b, _cube):
    return a @ b


def added(function):
    return lambda self, a, b, beta, alpha, *_cube: function(self, a, b, beta=beta, alpha=alpha)


case("Matmul Mm", product, vary(T(ROWS, 37), T(29, 37)), T(37, 43), CUBE)
case("Matmul Mm", product, T(5, ROWS), T(ROWS, 4), 0)
case("Matmul Mm", product, T(41, 35), vary(T(35, 1), T(35, 3)), 0)
case("Matmul", product, vary(T(19), T(2, 3, 19), T(19)), vary(T(19), T(19), T(2, 19, 5)), 0)
case("Matmul", product, vary(T(2, 1, 3, 9), T(2, 3, 1, 9)), vary(T(3, 9, 5), T(2, 1, 9, 5)), 0)
case("Matmul", product, T(2, 3, 7, 20), T(20, 18), 0)
case("Matmul", product, vary(T(150, 400), T(2, 400), T(9, 40, 400)), T(400, 230), 0, large=True)
case("Matmul", product, T(1, 9000, low=0), T(9000, 2, low=0), 0, dtypes=("float16",))
case(
    "Matmul Mm",
    lambda a, b, _cube: Out(a @ b, "float32"),
    T(2, 48),
    vary(T(48, 21, dtype="float16"), T(48, 21, dtype="bfloat16")),
    1,
    dtypes=("float32",),
)
case("Matmul Mm MatmulWeightNz", product, vary(T(2, 37), T(9, 37)), nz(37, 43), CUBE)
case("BatchMatMul", product, vary(T(2, ROWS, 17), T(1, 8, 17)), T(2, 17, 19), CUBE)
case("BatchMatMul", product, T(12, 40, 50), T(12, 50, 60), 0, large=True)
case("BatchMatMul BatchMatMulWeightNz", product, T(2, 7, 17), nz(2, 17, 19), CUBE)
case("Mv", product, T(37, 50), T(50), CUBE)
case("Mv", product, T(700, 300), T(300), 0, large=True)

case("Addmm", added(torch.addmm), vary(T(19), T(7, 1)), T(7, 9), T(9, 19), BETA, ALPHA, CUBE)
case("Addmm InplaceAddmm", added(torch.addmm), T(3, 19), T(3, ROWS), T(ROWS, 19), BETA, ALPHA, CUBE)
case("Addmm", added(torch.addmm), T(values=[torch.nan]), T(2, 3), T(3, 4), 0, 1, 0)
ON_NZ = (added(torch.addmm), T(19), T(7, 9), nz(9, 19), BETA, ALPHA, CUBE)
case("AddmmWeightNz", *ON_NZ, dtypes=("float16", "bfloat16"))
case("AddmmWeightNz", *ON_NZ, dtypes=("float32",), inferred=False)  # wider than the matrices
BATCHES = (T(2, 3, 9), T(2, 9, 5), BETA, ALPHA, CUBE)
case("Baddbmm InplaceBaddbmm", added(torch.baddbmm), T(2, 3, 5), *BATCHES)
case("Baddbmm", added(torch.baddbmm), T(5), *BATCHES)
case("Addbmm InplaceAddbmm", added(torch.addbmm), T(3, 5), *BATCHES)
case(
    "Addmv",
    lambda self, mat, vec, alpha, beta, _cube: beta * self + alpha * (mat @ vec),
    vary(T(5), T(1)),
    T(5, 19),
    T(19),
    ALPHA,
    BETA,
    CUBE,
    dtypes=(*FLOATS, "int8", "uint8", "int32", "int64"),
)
case(
    "Gemm",
    lambda a, b, c, alpha, beta, turn_a, turn_b, _cube: (
        alpha * (a.T if turn_a else a) @ (b.T if turn_b else b) + beta * c
    ),
    vary(T(7, 9), T(9, 7)),
    vary(T(5, 9), T(9, 5)),
    T(7, 5),
    vary(1.0, -0.5),
    vary(2.0, 0.0),
    vary(0, 1),
    vary(1, 0),
    CUBE,
)


def in_half(a, b):
    return (a.half().double() @ b.half().double()).half().double()


# The operands round, or the sums round, or the sums overflow. Every sum is exact in float32.
LEFT = [[2049.0, -2048.0], [2048.0, 1.0], [4e4, 4e4]]
RIGHT = [[1.0, 1 + 2**-12], [1.0, 3.0]]
A, B = T(values=LEFT), vary(T(values=RIGHT), nz(values=RIGHT))
SINGLE = {"dtypes": ("float32",)}
case("Matmul Mm", lambda a, b, _cube: in_half(a, b), A, B, 2, **SINGLE)
case("Mv Matmul", lambda a, b, _cube: in_half(a, b), A, T(values=RIGHT[0]), 2, **SINGLE)
case("Mm", product, T(values=[[2.0**20]]), T(values=[[3.0]]), 2, dtypes=("bfloat16",))
case(
    "BatchMatMul",
    lambda a, b, _cube: in_half(a, b),
    *(T(values=[LEFT] * 2), vary(T(values=[RIGHT] * 2), nz(values=[RIGHT] * 2)), 2),
    **SINGLE,
)
case(
    "Addmm InplaceAddmm",
    lambda self, a, b, beta, alpha, _cube: beta * self + alpha * in_half(a, b),
    *(T(3, 2), A, B, BETA, ALPHA, 2),
    **SINGLE,
)
case(
    "Baddbmm",
    lambda self, a, b, *_: self + in_half(a, b),
    *(T(1, 3, 2), T(values=[LEFT]), T(values=[RIGHT]), 1, 1, 2),
    **SINGLE,
)
case(
    "Gemm",
    lambda a, b, c, *_: in_half(a, b) + c,
    *(A, T(values=RIGHT), T(3, 2), 1.0, 1.0, 0, 0, 2),
    **SINGLE,
)

case("Dot", torch.dot, vary(T(37, low=0), T(ROWS, low=0)), vary(T(37, low=0), T(ROWS, low=0)))
case("Ger", torch.outer, T(ROWS), T(19))
case(
    "Addr InplaceAddr AddrV2 InplaceAddrV2",
    lambda self, a, b, beta, alpha: (
        (1 if beta is None else beta) * self + (1 if alpha is None else alpha) * a.outer(b)
    ),
    T(3, 19),
    T(3),
    T(19),
    vary(None, Number(0.5, 2), Number(0.0, 0)),
    vary(None, Number(-1.5, 3)),
)

case(
    "Einsum",
    lambda xs, equation: torch.einsum(equation, *xs),
    vary([T(5), T(7)], [T(2, 1, 3, 9), T(2, 1, 3, 4, 9)]),
    vary("a,b->ab", "abcd,abced->abce", "j,I->jI", "bhqd,bhqkd->bhqk", Refused("i,j->ji")),
)
case(
    "LinalgCross",
    lambda a, b, dim: torch.linalg.cross(a, b, dim=dim),
    T(3, 4, 3),
    T(3, 1, 3),
    vary(0, -1, Refused(1)),
)


def transposed_product(x1, x2, _bias, _scale, order1, order2, _order, _cube, split):
    result = (x1.permute(order1) @ x2.permute(order2)).transpose(0, 1)
    return result if split == 1 else result.flatten(1).unflatten(1, (split, -1)).transpose(0, 1)


for name, make in (("TransposeBatchMatMul", T), ("TransposeBatchMatMulWeightNz", nz)):
    case(
        name,
        transposed_product,
        vary(T(4, 7, 20), T(7, 4, 20)),
        vary(make(4, 20, 18), make(4, 18, 20)),
        None,
        None,
        vary([0, 1, 2], [1, 0, 2]),
        vary([0, 1, 2], [0, 2, 1]),
        vary([1, 0, 2], [1, 0, 2], Refused([0, 1, 2])),
        vary(0, 1),
        vary(2, 1, 1, Refused(2)),
    )

import torch

from ops.case import ROWS, Out, Refused, T, case, vary


def noise(*shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(0), dtype=torch.float64) - 0.5


def dominant(*shape):
    """Well conditioned, so that the result is as exact as its dtype."""
    return T(values=noise(*shape) + 3 * torch.eye(shape[-1]))


def all_nan(x, *_):
    return torch.full_like(x, torch.nan)


case(
    "TriangularSolve",
    lambda b, a, *flags: tuple(torch.triangular_solve(b, a, *flags)),
    vary(T(2, 5, ROWS), T(5, 1)),
    vary(dominant(5, 5), dominant(3, 5, 5), T(2, 5, 5, low=0.5, high=1)),
    vary(True, False),
    vary(False, True, True),
    False,
)
for dtype, unit in (("float32", True), ("float64", vary(False, Refused(True)))):
    case(
        "TriangularSolve",
        lambda b, a, *flags: tuple(torch.triangular_solve(b, a, *flags)),
        *(T(5, 1), dominant(5, 5), vary(True, False), False, unit),
        dtypes=(dtype,),
    )
case("Inverse", torch.linalg.inv, vary(dominant(2, 6, 6), dominant(1, 1)))
case("Inverse", torch.linalg.inv, dominant(40, 48, 48), large=True)
case("Inverse", all_nan, T(values=[[1, 2], [2, 4]]))
case(
    "LinalgCholesky",
    lambda x, upper: torch.linalg.cholesky(x, upper=upper),
    T(values=noise(2, 6, 6) @ noise(2, 6, 6).mT + torch.eye(6)),
    vary(False, True),
)
case("LinalgCholesky", lambda x, _upper: all_nan(x).tril(), T(values=[[1, 2], [2, 1]]), False)

SQUARES = vary(T(ROWS, 4, 4), T(2, 0, 0), T(values=[[1, 2], [2, 4]]), T(values=[[0, 2], [3, 1]]))
case("Slogdet", lambda x: tuple(torch.linalg.slogdet(x)), SQUARES)
case("Logdet", torch.logdet, SQUARES, dtypes=("float32", "float64"))
case("Logdet", torch.logdet, T(3, 4, 4), dtypes=("complex64", "complex128"))


def qr(x, mode):
    return tuple(torch.linalg.qr(x, ("reduced", "complete", "r")[mode]))


# A broadcast matrix would have rank 1, and factors that are not unique.
OBLONGS = vary(T(2, 6, 4), T(1, 6, 4), T(ROWS, 3, 5), T(3, 0))
case("Qr", lambda x, some: qr(x, 0 if some else 1), OBLONGS, vary(True, False))
case("LinalgQr", qr, OBLONGS, vary(0, 1, 2, 1, Refused(3)))


def svd(x, full, wants_vectors):
    """Singular vectors are not unique, so they are checked by what they multiply to."""
    u, sigma, vh = torch.linalg.svd(x, full)
    if not wants_vectors:
        return sigma, torch.zeros(0, dtype=x.dtype), torch.zeros(0, dtype=x.dtype)
    found = []

    def check(vectors):
        identity = torch.eye(vectors.shape[-1], dtype=x.dtype)
        assert (vectors.mH @ vectors - identity).abs().max() < 1e-5
        found.append(vectors[..., : sigma.shape[-1]])
        if len(found) == 2:
            assert (found[0] * sigma[..., None, :] @ found[1].mH - x).abs().max() < 1e-5

    return sigma, Out(u, check=check), Out(vh.mH, check=check)


case("Svd", svd, vary(T(2, 5, 3), T(1, 3, 5)), vary(True, True, False, False), True)
case("Svd", svd, T(2, 5, 3), False, False)

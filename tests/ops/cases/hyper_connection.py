"""Mixing residual streams."""

from ops.case import T, case, gradients, vary


def mix(x, residual, result, post):
    return residual.mT @ x + post[..., None] * result[..., None, :]


def tokens(*tail):
    return vary(T(3, *tail), T(2, 2, *tail))


OPERANDS = tokens(4, 256), tokens(4, 4), tokens(256), tokens(4)
case("MhcPost", mix, *OPERANDS)
case("MhcPostBackward", lambda *given: gradients(mix, *given), tokens(4, 256), *OPERANDS)

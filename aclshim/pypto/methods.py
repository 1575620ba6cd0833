"""The operations that are also methods and operators of a `Tensor`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from aclshim.pypto import (
    binary,
    borders,
    casts,
    indexed,
    logic,
    product,
    rearrange,
    reductions,
    unary,
    unavailable,
    windows,
)
from aclshim.pypto.elements import (
    Operand,
)
from aclshim.pypto.shapes import Sizes
from aclshim.pypto.tile import Tile

if TYPE_CHECKING:
    from aclshim.pypto.tensors import Tensor


class Operations(Tile):
    """A base of `Tensor`. Most methods are the functions themselves."""

    def assemble(self: Any, input: Tensor, offsets: Sizes) -> None:
        windows.assemble(input, offsets, self)

    def permute(self: Any, perm: Sizes) -> Tensor:
        return rearrange.permute(self, perm)

    def pad(self: Any, pad: Sizes, mode: str = "constant", value: float = 0) -> Tensor:
        return borders.pad(self, pad, mode, value)

    def where(self: Any, condition: Tensor, y: Operand) -> Tensor:
        """This tensor where `condition` holds, and `y` elsewhere."""
        return logic.where(condition, self, y)

    def tril_(self: Any, diagonal: int = 0) -> Any:
        windows.move(self, borders.tril(self, diagonal))
        return self

    def triu_(self: Any, diagonal: int = 0) -> Any:
        windows.move(self, borders.triu(self, diagonal))
        return self

    def fill_(self: Any, other: float) -> Any:
        self[:] = other
        return self

    def __radd__(self: Any, other: Operand) -> Tensor:
        return binary.add(other, self)

    def __rsub__(self: Any, other: Operand) -> Tensor:
        return binary.sub(other, self)

    def __rmul__(self: Any, other: Operand) -> Tensor:
        return binary.mul(other, self)

    def __rpow__(self: Any, other: Operand) -> Tensor:
        return binary.pow(other, self)

    def __rtruediv__(self: Any, other: Operand) -> Tensor:
        return binary.mul(unary.reciprocal(self), other)

    def __floordiv__(self: Any, other: Operand) -> Tensor:
        return unary.floor(binary.div(self, other))

    def __pos__(self) -> Self:
        return self

    __array_ufunc__ = None  # So that a NumPy number on the left defers to the methods above
    __matmul__ = product.matmul_operator
    __eq__ = logic.eq  # type: ignore[assignment]
    __ne__ = logic.ne  # type: ignore[assignment]
    __lt__ = logic.lt
    __le__ = logic.le
    greater = __gt__ = logic.gt
    __ge__ = logic.ge
    __hash__ = Tile.__hash__
    concat = staticmethod(rearrange.concat)
    add = __add__ = binary.add
    sub = __sub__ = binary.sub
    mul = __mul__ = binary.mul
    div = __truediv__ = binary.div
    fmod = binary.fmod
    remainder = __mod__ = binary.remainder
    pow = __pow__ = binary.pow
    gcd = binary.gcd
    hypot = binary.hypot
    maximum = binary.maximum
    minimum = binary.minimum
    clip = binary.clip
    prelu = binary.prelu
    axpy_ = binary.axpy_
    abs = __abs__ = unary.abs
    neg = __neg__ = unary.neg
    sign = unary.sign
    relu = unary.relu
    ceil = unary.ceil
    floor = unary.floor
    trunc = unary.trunc
    round = unary.round
    exp = unary.exp
    exp2 = unary.exp2
    expm1 = unary.expm1
    log = unary.log
    log2 = unary.log2
    log10 = unary.log10
    log1p = unary.log1p
    sqrt = unary.sqrt
    rsqrt = unary.rsqrt
    reciprocal = unary.reciprocal
    sigmoid = unary.sigmoid
    erfc = unary.erfc
    sin = unary.sin
    cos = unary.cos
    sinh = unary.sinh
    cosh = unary.cosh
    tanh = unary.tanh
    asinh = unary.asinh
    acosh = unary.acosh
    signbit = logic.signbit
    logical_not = logic.logical_not
    cast = casts.cast
    matmul = product.matmul
    sum = reductions.sum
    amax = reductions.amax
    amin = reductions.amin
    argmax = reductions.argmax
    argmin = reductions.argmin
    var = reductions.var
    cumsum = reductions.cumsum
    cumprod = reductions.cumprod
    softmax = reductions.softmax
    topk = reductions.topk
    clone = rearrange.clone
    reshape = rearrange.reshape
    transpose = rearrange.transpose
    unsqueeze = rearrange.unsqueeze
    expand_clone = rearrange.expand_clone
    gathermask = rearrange.gathermask
    fillpad = borders.fillpad
    tril = borders.tril
    triu = borders.triu
    gather = indexed.gather
    scatter = indexed.scatter
    scatter_ = indexed.scatter_
    scatter_update = indexed.scatter_update
    index_add = indexed.index_add
    index_add_ = indexed.index_add_
    view = windows.view
    quant_mx = unavailable.quant_mx

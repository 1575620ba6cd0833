"""`Tensor`, which is also how a kernel's parameters are annotated, and the ways to make one."""

from __future__ import annotations

import enum
from collections.abc import Collection, Iterable, Sequence
from types import EllipsisType
from typing import Any

import numpy as np
import numpy.typing as npt

from aclshim.pypto import (
    dtypes,
    elementwise,
    indexing,
    product,
    rearrange,
    reductions,
    shapes,
    windows,
)
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.elementwise import Operand
from aclshim.pypto.error import FeError
from aclshim.pypto.memory import Memory, memory_of
from aclshim.pypto.scalars import Size, SymbolicScalar
from aclshim.pypto.shapes import Sizes
from aclshim.pypto.tile import Tile, require_tensor
from aclshim.pypto.tuning import TileOpFormat


class StatusType(enum.Enum):
    """In an annotation, an axis of any size."""

    DYNAMIC = "DYNAMIC"
    DYN = DYNAMIC
    STATIC = "STATIC"

    def __repr__(self) -> str:
        return self.name


Axis = int | StatusType | EllipsisType


def _axes(shape: Iterable[Axis]) -> tuple[Axis, ...]:
    if not isinstance(shape, Iterable):
        raise TypeError(f"Tensor: shape must be a list, not {shape!r}")
    axes = tuple(StatusType.DYNAMIC if size == -1 else size for size in shape)
    if axes.count(...) > 1:
        raise FeError("Tensor: shape may hold only one ...")
    if axes:
        fixed = [1 if isinstance(size, (StatusType, EllipsisType)) else size for size in axes]
        shapes.sizes("Tensor", "shape", fixed)
    return axes


class Tensor(Tile):
    """A tile: `shape` is its nominal size, and `valid_shape` the leading corner that holds data.

    `Tensor(shape, dtype)` reads as zeros, and takes no memory until it is written. With no shape,
    or one that has DYNAMIC, STATIC or `...` in it, it is an annotation or awaits a `move`.
    """

    format = TileOpFormat.TILEOP_ND
    declared_shape: tuple[Axis, ...] = ()
    declared_dtype: DataType | None = None
    dynamic_axes: Collection[int] = ()

    def __init__(
        self,
        shape: Iterable[Axis] | None = None,
        dtype: DataType | None = None,
        name: str = "",
        format: TileOpFormat | None = None,
    ) -> None:
        self.dtype = DataType.DT_FP32
        if dtype is not None:
            self.dtype = self.declared_dtype = dtypes.require_dtype("Tensor", "dtype", dtype)
        if shape is not None:
            self.declared_shape = _axes(shape)
        if format is not None:
            self.format = format
        fixed = [s for s in self.declared_shape if not isinstance(s, (StatusType, EllipsisType))]
        if len(fixed) == len(self.declared_shape):
            self.nominal = self.valid = shapes.integers("Tensor", "shape", fixed)
        self.name = name
        self.is_scratch = True

    def __class_getitem__(cls, parameters: Any) -> Tensor:
        """`Tensor[...]`, `Tensor[shape]` and `Tensor[shape, dtype]`."""
        shape, *others = (
            parameters if isinstance(parameters, tuple) and parameters else [parameters]
        )
        return cls(None if shape is ... else shape, *others)

    @property
    def shape(self) -> list[Any]:
        return [
            SymbolicScalar(size) if axis in self.dynamic_axes else Size(size)
            for axis, size in enumerate(self.nominal)
        ] or list(self.declared_shape)

    @property
    def valid_shape(self) -> list[Any]:
        return [SymbolicScalar(size) for size in self.valid] or list(self.declared_shape)

    @property
    def dim(self) -> int:
        return len(self.nominal or self.declared_shape)

    def numpy(self) -> Array:
        """A copy, with zeros outside the valid shape. The vendor's tensors have no such method."""
        require_tensor("numpy", "the tensor", self)
        return self.values(self.nominal).copy()

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a pypto.Tensor cannot be read without a copy")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        ragged = f", valid_shape={self.valid_shape}" if self.valid != self.nominal else ""
        name = f", name={self.name!r}" if self.name else ""
        return f"Tensor({self.shape}, {self.dtype.name}{ragged}{name})"

    def __setitem__(self, key: object, value: object) -> None:
        indexing.set_item(self, key, _wrapped_if_foreign(value))

    def move(self, other: Tensor) -> None:
        """`self[:] = other`."""
        windows.move(self, _wrapped_if_foreign(other))

    def assemble(self, src: Tensor, offsets: Sizes) -> None:
        windows.assemble(src, offsets, self)

    def __radd__(self, other: Operand) -> Tensor:
        return elementwise.add(other, self)

    def __rsub__(self, other: Operand) -> Tensor:
        return elementwise.sub(other, self)

    def __rmul__(self, other: Operand) -> Tensor:
        return elementwise.mul(other, self)

    def __rtruediv__(self, other: Operand) -> Tensor:
        return elementwise.mul(elementwise.reciprocal(self), other)

    def __floordiv__(self, other: Operand) -> Tensor:
        return elementwise.floor(elementwise.div(self, other))

    def __pos__(self) -> Tensor:
        return self

    def __bool__(self) -> bool:
        raise TypeError("a pypto.Tensor has no truth value; index one element, or use `is None`")

    def __rpow__(self, other: Operand) -> Tensor:
        return elementwise.pow(other, self)

    __array_ufunc__ = None  # So that a NumPy number on the left defers to the methods above
    __iter__ = None  # Or Python would iterate by indexing, until that fails
    __getitem__ = indexing.get_item
    __matmul__ = product.matmul_operator
    add = __add__ = elementwise.add
    sub = __sub__ = elementwise.sub
    mul = __mul__ = elementwise.mul
    div = __truediv__ = elementwise.div
    pow = __pow__ = elementwise.pow
    remainder = __mod__ = elementwise.remainder
    __eq__ = elementwise.eq  # type: ignore[assignment]
    __ne__ = elementwise.ne  # type: ignore[assignment]
    __lt__ = elementwise.lt
    __le__ = elementwise.le
    greater = __gt__ = elementwise.gt
    __ge__ = elementwise.ge
    __hash__ = Tile.__hash__
    neg = __neg__ = elementwise.neg
    abs = __abs__ = elementwise.abs
    cast = elementwise.cast
    ceil = elementwise.ceil
    clip = elementwise.clip
    erfc = elementwise.erfc
    exp = elementwise.exp
    exp2 = elementwise.exp2
    expm1 = elementwise.expm1
    floor = elementwise.floor
    log = elementwise.log
    maximum = elementwise.maximum
    minimum = elementwise.minimum
    reciprocal = elementwise.reciprocal
    round = elementwise.round
    rsqrt = elementwise.rsqrt
    sigmoid = elementwise.sigmoid
    sqrt = elementwise.sqrt
    trunc = elementwise.trunc
    matmul = product.matmul
    gather = rearrange.gather
    reshape = rearrange.reshape
    scatter = rearrange.scatter
    transpose = rearrange.transpose
    amax = reductions.amax
    amin = reductions.amin
    softmax = reductions.softmax
    sum = reductions.sum
    view = windows.view


def _wrapped_if_foreign(value: Any) -> Any:
    """Lets a test fill a tensor from an array, whatever the array's strides."""
    memory = memory_of(value)
    return value if memory is None else _over_foreign("move", memory)


def _over_foreign(call: str, memory: Memory) -> Tensor:
    dtype = memory.dtype(call)
    return Tensor.over(memory if memory.array.shape else memory.reshaped((1,)), dtype)


def share(call: str, memory: Memory, name: str) -> Tensor:
    """A tensor over the caller's memory."""
    if not memory.is_contiguous():
        raise FeError(f"{call}: the tensor of shape {list(memory.array.shape)} is not contiguous")
    result = _over_foreign(call, memory)
    result.name = name
    return result


def from_torch(
    tensor: object,
    name: str = "",
    dynamic_axis: Sequence[int] | None = None,
    tensor_format: TileOpFormat | None = None,
) -> Tensor:
    """A tensor over the memory of a contiguous PyTorch, NumPy or aclshim tensor."""
    memory = memory_of(tensor)
    if memory is None:
        raise TypeError(
            f"from_torch: expected a PyTorch, NumPy or aclshim tensor, not {type(tensor).__name__}"
        )
    result = share("from_torch", memory, name)
    result.dynamic_axes = {
        shapes.axis("from_torch", "dynamic_axis", axis, result.nominal)
        for axis in dynamic_axis or ()
    }
    if tensor_format is not None:
        result.format = tensor_format
    return result


def full(size: Sizes, value: float, dtype: DataType, *, valid_shape: Sizes | None = None) -> Tensor:
    """A tensor whose valid part holds `value`."""
    shape = shapes.sizes("full", "size", size)
    shapes.check_count("full", "size", shape)
    valid = shapes.valid_sizes("full", valid_shape, shape)
    element = elementwise.number_as(value, dtypes.require_dtype("full", "dtype", dtype))
    if value < 0 and dtypes.stored(dtype).kind == "u":
        raise FeError(f"full: {value} is negative, but dtype is {dtype.name}")
    return Tensor.over(Memory(np.full(valid, element)), dtype, shape)

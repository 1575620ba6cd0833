"""`Tensor`, which is also how a kernel's parameters are annotated, and the ways to make one."""

from __future__ import annotations

import enum
import functools
import itertools
from collections.abc import Collection, Iterable, Sequence
from types import EllipsisType
from typing import Any

import numpy as np
import numpy.typing as npt

from aclshim.pypto import dtypes, indexing, shapes, windows
from aclshim.pypto.dtypes import Array, DataType
from aclshim.pypto.enums import CachePolicy, TileOpFormat
from aclshim.pypto.error import FeError
from aclshim.pypto.memory import Memory, Reinterpreted, memory_of
from aclshim.pypto.methods import Operations
from aclshim.pypto.scalars import Computed, Size, SymbolicScalar
from aclshim.pypto.shapes import Sizes
from aclshim.pypto.symbols import Unknown
from aclshim.pypto.tile import require_tensor


class StatusType(enum.Enum):
    """In an annotation, an axis of any size."""

    DYNAMIC = "DYNAMIC"
    DYN = DYNAMIC
    STATIC = "STATIC"

    def __repr__(self) -> str:
        return self.name


Axis = int | StatusType | EllipsisType

_ids = itertools.count()


def _axes(shape: Iterable[Axis]) -> tuple[Axis, ...]:
    if not isinstance(shape, Iterable):
        raise TypeError(f"Tensor: shape must be a list, not {shape!r}")
    axes = tuple(
        StatusType.DYNAMIC if isinstance(size, Unknown) or size == -1 else size for size in shape
    )
    if axes.count(...) > 1:
        raise FeError("Tensor: shape may hold only one ...")
    if axes:
        fixed = [1 if isinstance(size, (StatusType, EllipsisType)) else size for size in axes]
        shapes.sizes("Tensor", "shape", fixed)
    return axes


def _format(call: str, value: object) -> TileOpFormat:
    if not isinstance(value, TileOpFormat):
        raise TypeError(f"{call}: the format must be a TileOpFormat, not {value!r}")
    return value


class Tensor(Operations):
    """A tile: `shape` is its nominal size, and `valid_shape` the leading corner that holds data.

    `Tensor(shape, dtype)` reads as zeros, and takes no memory until it is written. With no shape,
    or one that has DYNAMIC, STATIC or `...` in it, it is an annotation or awaits a `move`.
    """

    declared_shape: tuple[Axis, ...] = ()
    declared_dtype: DataType | None = None
    dynamic_axes: Collection[int] = ()
    cache_policies: frozenset[CachePolicy] = frozenset()

    def __init__(
        self,
        shape: Iterable[Axis] | None = None,
        dtype: DataType | None = None,
        name: str = "",
        format: TileOpFormat | None = None,
        data_ptr: int | None = None,
        device: object = None,
        ori_shape: Sizes | None = None,
    ) -> None:
        if data_ptr is not None:
            raise FeError("Tensor: data_ptr is not implemented in aclshim; use from_torch")
        self.dtype = DataType.DT_FP32
        if dtype is not None:
            self.dtype = self.declared_dtype = dtypes.require_dtype("Tensor", "dtype", dtype)
        if shape is not None:
            self.declared_shape = _axes(shape)
        if format is not None:
            self.format = _format("Tensor", format)
        fixed = [s for s in self.declared_shape if not isinstance(s, (StatusType, EllipsisType))]
        if len(fixed) == len(self.declared_shape):
            self.nominal = self.valid = shapes.integers("Tensor", "shape", fixed)
        self.name = name
        self.is_scratch = True

    def __class_getitem__(cls, parameters: Any) -> Tensor:
        """`Tensor[...]`, or any of a shape, a dtype, a name and a format, told apart by type."""
        kinds: dict[str, Any] = {
            "shape": (list, tuple),
            "dtype": DataType,
            "name": str,
            "format": TileOpFormat,
        }
        given: dict[str, Any] = {}
        for parameter in parameters if isinstance(parameters, tuple) else [parameters]:
            given |= parameter if isinstance(parameter, dict) else {}
            given |= {key: parameter for key, kind in kinds.items() if isinstance(parameter, kind)}
        return cls(**given)

    @functools.cached_property
    def id(self) -> int:
        return next(_ids)

    def set_cache_policy(self, policy: CachePolicy, value: bool) -> None:
        others = self.cache_policies - {policy}
        self.cache_policies = others | {policy} if value else others

    def get_cache_policy(self, policy: CachePolicy) -> bool:
        return policy in self.cache_policies

    def is_empty(self) -> bool:
        return not self.nominal

    @property
    def shape(self) -> list[Any]:
        return [
            Computed(size) if axis in self.dynamic_axes else Size(size)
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
        indexing.set_item(self, key, wrapped_if_foreign(value))

    def move(self, other: Tensor) -> None:
        """`self[:] = other`."""
        windows.move(self, wrapped_if_foreign(other))

    def __bool__(self) -> bool:
        raise TypeError("a pypto.Tensor has no truth value; index one element, or use `is None`")

    __iter__ = None  # Or Python would iterate by indexing, until that fails
    __getitem__ = indexing.get_item


def wrapped_if_foreign(value: Any) -> Any:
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
    result.format = memory.format
    return result


def from_torch(
    tensor: object,
    name: str = "",
    dynamic_axis: Sequence[int] | None = None,
    tensor_format: TileOpFormat | None = None,
    dtype: DataType | None = None,
) -> Tensor:
    """A tensor over the memory of a contiguous PyTorch, NumPy or aclshim tensor."""
    memory = memory_of(tensor)
    if memory is None:
        raise TypeError(
            f"from_torch: expected a PyTorch, NumPy or aclshim tensor, not {type(tensor).__name__}"
        )
    result = share("from_torch", memory, name)
    if dtype is not None and dtype is not result.dtype:
        if dtypes.bits(dtypes.require_dtype("from_torch", "dtype", dtype)) != dtypes.bits(
            result.dtype
        ):
            raise FeError(f"from_torch: {result.dtype.name} and {dtype.name} differ in size")
        result.memory, result.dtype = Reinterpreted(result.allocated(), dtype), dtype
    result.dynamic_axes = {
        shapes.axis("from_torch", "dynamic_axis", axis, result.nominal)
        for axis in dynamic_axis or ()
    }
    if tensor_format is not None:
        result.format = _format("from_torch", tensor_format)
    return result

"""Tensor: an aclTensor, and the memory that it keeps alive."""

import math
import operator
from collections.abc import Iterator
from typing import Any, Self, SupportsIndex

import numpy as np

from aclshim import _dlpack, _records
from aclshim._arithmetic import Arithmetic
from aclshim._calls import Call
from aclshim._device import Storage, allocate, outlive_finalisers, synchronize_device
from aclshim._dtypes import (
    Array,
    DType,
    DTypeLike,
    Format,
    as_dtype,
    bits_of,
    bytes_for,
    from_acl,
    to_acl,
)
from aclshim._errors import check, created
from aclshim._layout import Key, Layout, Shape, ShapeLike, as_integers, as_shape, complete_shape
from aclshim._library import CData, address_of, ffi, lib
from aclshim._transfer import download, host_array, upload

_MAX_BYTES = 2**63 - 1
_NZ_BLOCK_HEIGHT = 16
# Types that the copy operator takes, by width, for moving those that it does not.
_CARRIERS = {8: "int8", 16: "int16", 32: "int32", 64: "int64", 128: "complex128"}
_CAST, _COPY = Call("aclnnCast"), Call("aclnnInplaceCopy")
_new, _buffer = object.__new__, ffi.buffer


def describe(
    storage: Storage,
    layout: tuple[Shape, Shape | None, int],
    dtype: DType,
    format: int,
    storage_shape: Shape,
) -> CData:
    """An aclTensor that is destroyed when it is collected. No strides means contiguous."""
    shape, strides, offset = layout
    handle = lib.aclCreateTensor(
        shape,
        len(shape),
        to_acl(dtype),
        strides or ffi.NULL,
        offset,
        format,
        storage_shape,
        len(storage_shape),
        storage.pointer,
    )
    return ffi.gc(created(handle), lib.aclDestroyTensor)


def _one_or_many(numbers: tuple[ShapeLike, ...]) -> Shape:
    """Takes both f(2, 3) and f((2, 3))."""
    return sum(map(as_integers, numbers), ())


class Tensor(Arithmetic):
    """A view of device memory. Make one with `aclshim.tensor`, `empty` or `zeros`.

    Its properties are read through the C getters, so they follow whatever C does to the handle.
    """

    __module__ = "aclshim"
    __slots__ = ("__weakref__", "_handle", "_keeper", "_record", "_storage", "_weight")

    _handle: CData
    _weight: CData  # None; or what operators are given instead, for the results of to_nz.
    _record: bytes
    _storage: Storage
    _keeper: object

    def __init__(self, *arguments: object) -> None:
        raise TypeError("Make a Tensor with aclshim.tensor, aclshim.empty or aclshim.zeros.")

    @classmethod
    def _over(cls, storage: Storage, handle: CData) -> Self:
        self = cls.__new__(cls)
        self._hold(storage, handle)
        return self

    def _hold(self, storage: Storage, handle: CData, weight: CData = None) -> None:
        self._storage = storage
        self._handle = handle
        self._weight = weight
        self._record = _records.tensor(weight or handle, storage.device)
        self._keeper = outlive_finalisers((handle, weight, storage))

    @staticmethod
    def _made_with(storage: Storage) -> "Tensor":
        """The output that the library made along with its storage."""
        self = _new(Tensor)
        self._storage = storage
        self._handle = storage.handle
        self._weight = None
        self._record = _buffer(storage)[: _records.SIZE]
        self._keeper = outlive_finalisers(storage)
        return self

    @classmethod
    def _allocate(cls, shape: Shape, dtype: DType, format: int = Format.ND) -> Self:
        size = bytes_for(math.prod(shape), dtype)
        if size > _MAX_BYTES or max(shape, default=0) > _MAX_BYTES:
            raise ValueError(f"A {dtype} tensor of shape {shape} is too large for 64 bits.")
        storage = allocate(size)
        return cls._over(storage, describe(storage, (shape, None, 0), dtype, format, shape))

    @classmethod
    def _from_host(
        cls, data: object, dtype: DTypeLike | None = None, format: int = Format.ND
    ) -> Self:
        array = host_array(data, dtype)
        self = cls._allocate(array.shape, array.dtype, format)
        upload(self._storage, Layout((array.size,), (1,), 0), array)
        return self

    def _packs(self, shape: Shape | None) -> Self:
        """Has operators see these FRACTAL_NZ blocks as a matrix of that shape, if one is given."""
        if shape is not None:
            n1, m_padded, n0 = self.shape[-3:]
            stored = (*shape[:-2], n1, m_padded // _NZ_BLOCK_HEIGHT, _NZ_BLOCK_HEIGHT, n0)
            view = shape, None, self.offset
            weight = describe(self._storage, view, self.dtype, Format.FRACTAL_NZ, stored)
            self._hold(self._storage, self._handle, weight)
        return self

    @property
    def _packed_shape(self) -> Shape | None:
        return None if self._weight is None else _read_dims(lib.aclGetViewShape, self._weight)

    # What it is

    @property
    def handle(self) -> CData:
        """The `aclTensor *`, for `aclshim.lib`. The tensor owns it, so do not destroy it."""
        return self._handle

    @property
    def data_ptr(self) -> int:
        """The device address of the first element. The host cannot dereference it."""
        base = self._value(lib.aclGetRawTensorAddr, "void **")
        return address_of(base) + self.offset * bits_of(self.dtype) // 8

    @property
    def device(self) -> int:
        return self._storage.device

    @property
    def shape(self) -> Shape:
        return _read_dims(lib.aclGetViewShape, self._handle)

    @property
    def strides(self) -> Shape:
        """In elements, where NumPy's are in bytes."""
        return _read_dims(lib.aclGetViewStrides, self._handle)

    @property
    def offset(self) -> int:
        """Elements from the start of the storage to the first of this view."""
        return int(self._value(lib.aclGetViewOffset, "int64_t *"))

    @property
    def storage_shape(self) -> Shape:
        return _read_dims(lib.aclGetStorageShape, self._handle)

    @property
    def format(self) -> Format:
        return Format(self._value(lib.aclGetFormat, "aclFormat *"))

    @property
    def dtype(self) -> DType:
        return from_acl(self._value(lib.aclGetDataType, "aclDataType *"))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """What the elements would take if they were contiguous."""
        return bytes_for(self.size, self.dtype)

    @property
    def is_contiguous(self) -> bool:
        return self._layout.is_contiguous

    @property
    def _layout(self) -> Layout:
        return Layout(self.shape, self.strides, self.offset)

    def _value(self, getter: CData, pointer_type: str) -> Any:
        result = ffi.new(pointer_type)
        check(getter(self._handle, result))
        return result[0]

    def __repr__(self) -> str:
        return (
            f"Tensor(shape={self.shape}, strides={self.strides}, offset={self.offset}, "
            f"dtype={self.dtype}, format={self.format.name})"
        )

    # Views

    def _view(
        self,
        layout: Layout,
        format: int = Format.ND,
        dtype: DType | None = None,
        storage_shape: Shape | None = None,
    ) -> "Tensor":
        dtype = self.dtype if dtype is None else dtype
        if layout.offset * bits_of(dtype) % 8:
            raise ValueError(
                f"A view of {dtype} must start on a whole byte, and element {layout.offset} "
                "does not."
            )
        storage_shape = self.storage_shape if storage_shape is None else storage_shape
        handle = describe(self._storage, layout, dtype, format, storage_shape)
        return Tensor._over(self._storage, handle)

    def _label_for(self, shape: Shape) -> Format:
        """A label such as NCHW stays true of whatever has the same axes."""
        format = self.format
        if format is Format.ND or format.is_blocked or len(shape) != self.ndim:
            return Format.ND
        return format

    def __getitem__(self, key: Key) -> "Tensor":
        layout = self._layout.indexed(key)
        return self._view(layout, self._label_for(layout.shape))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("A tensor of rank 0 has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator["Tensor"]:
        return (self[index] for index in range(len(self)))

    def transpose(self, *axes: ShapeLike) -> "Tensor":
        """A view with the axes in this order; with none given, reversed."""
        order = _one_or_many(axes) or tuple(reversed(range(self.ndim)))
        if (
            len(axes) == len(order) == self.ndim == 2
            and order[0] in (0, -2)
            and order[1] in (1, -1)
        ):
            raise ValueError(
                f"transpose{order} swaps the axes in PyTorch, and keeps them in NumPy. "
                "To swap them use .T, and to keep them pass the order as a tuple."
            )
        return self._view(self._layout.permuted(order))

    @property
    def T(self) -> "Tensor":
        """A view with the axes reversed."""
        return self.transpose()

    @property
    def mT(self) -> "Tensor":
        """A view with the last two axes swapped."""
        return self.transpose(*range(self.ndim - 2), -1, -2)

    def broadcast_to(self, shape: ShapeLike) -> "Tensor":
        """A view that repeats elements, with strides of 0."""
        return self._view(self._layout.broadcast(as_shape(shape)))

    def reshape(self, *shape: ShapeLike) -> "Tensor":
        """A view of another shape, in which one size may be -1.

        As in NumPy, it is a copy where no strides can describe the result.
        """
        wanted = complete_shape(_one_or_many(shape), self.size)
        layout = self._layout.reshaped(wanted)
        return self.copy().reshape(wanted) if layout is None else self._view(layout)

    def view(self, dtype: DTypeLike) -> "Tensor":
        """The same bytes as another type. A different width rescales the last axis."""
        if isinstance(dtype, int | np.integer | tuple | list):
            raise TypeError(f"view takes a dtype, not {dtype}. For another shape, use reshape.")
        dtype = as_dtype(dtype)
        old_bits, new_bits = bits_of(self.dtype), bits_of(dtype)
        if old_bits == new_bits:
            return self._view(self._layout, self.format, dtype)
        layout = self._layout.retyped(old_bits, new_bits)
        return self._view(layout, dtype=dtype, storage_shape=(self._storage.size * 8 // new_bits,))

    def as_strided(
        self,
        shape: ShapeLike,
        strides: ShapeLike,
        offset: SupportsIndex | None = None,
        *,
        format: Format | int = Format.ND,
        storage_shape: ShapeLike | None = None,
    ) -> "Tensor":
        """Any view of the storage. `offset` counts from the storage's start; by default it is kept.

        As in C, a view past the allocation can be made. Reading it raises ValueError, and the
        checker reports an operator that is given it.
        """
        start = self.offset if offset is None else operator.index(offset)
        layout = Layout(as_shape(shape), as_integers(strides), start)
        if len(layout.shape) != len(layout.strides):
            raise ValueError(f"The shape {layout.shape} does not match strides {layout.strides}.")
        stored = None if storage_shape is None else as_shape(storage_shape)
        return self._view(layout, format, storage_shape=stored)

    # Copies on the device, queued on the current stream

    def copy(self) -> "Tensor":
        """A contiguous copy."""
        result = Tensor._allocate(self.shape, self.dtype, self.format)
        result._assign(self)
        return result._packs(self._packed_shape)

    def contiguous(self) -> "Tensor":
        """This tensor if it is contiguous, and otherwise a copy."""
        return self if self.is_contiguous else self.copy()

    def astype(self, dtype: DTypeLike) -> "Tensor":
        """A contiguous copy, converted by aclnnCast."""
        result = Tensor._allocate(self.shape, as_dtype(dtype), self._label_for(self.shape))
        source = self._plain(self.dtype)
        _CAST.queue(source._record + _records.integer(to_acl(dtype)) + result._record)
        return result

    def _plain(self, dtype: DType) -> "Tensor":
        return self._view(self._layout, self._label_for(self.shape), dtype)

    def _assign(self, source: "Tensor") -> None:
        # Operators refuse negative strides, so any reversing is done on the host.
        if self.size == 0:
            return
        if min(self.strides, default=0) < 0:
            forwards = tuple(slice(None, None, -1 if step < 0 else 1) for step in self.strides)
            self[forwards]._assign(source.broadcast_to(self.shape)[forwards])
            return
        if min(source.strides, default=0) < 0:
            source = Tensor._from_host(source.numpy())

        ours, theirs = self.dtype, source.dtype
        if ours == theirs and bits_of(ours) in _CARRIERS:
            ours = theirs = as_dtype(_CARRIERS[bits_of(ours)])
        target, source = self._plain(ours), source._plain(theirs)
        _COPY.queue(target._record + source._record)

    def copy_from(self, source: object) -> None:
        """Overwrites the elements from a tensor or host data, broadcast and converted.

        Host data is written after a synchronisation, and is there on return.
        """
        if isinstance(source, Tensor):
            self._assign(source)
            return
        layout = self._layout
        array = host_array(source, self.dtype)
        spread = np.broadcast_to(array, layout.shape)
        synchronize_device(self.device)
        if layout.is_contiguous or bits_of(array.dtype) >= 8:
            upload(self._storage, layout, spread)
        else:
            self._assign(Tensor._from_host(array))
            synchronize_device(self.device)

    def __setitem__(self, key: Key, value: object) -> None:
        self[key].copy_from(value)

    # Reading, which synchronises the device

    def numpy(self) -> Array:
        """Waits for the device, then copies the elements into a new contiguous array."""
        synchronize_device(self.device)
        return download(self._storage, self._layout, self.dtype)

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self.size != 1:
            raise ValueError(f"A tensor of shape {self.shape} is not one number.")
        return self.numpy().item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __array__(self, dtype: DType | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("The host cannot share device memory, so reading it makes a copy.")
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A copy on the host."""
        if copy is False:
            raise BufferError("The host cannot share device memory, so reading it makes a copy.")
        return _dlpack.export_array(
            self.numpy(), stream=stream, max_version=max_version, dl_device=dl_device
        )

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.HOST

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.numpy(), int(self.format), self._packed_shape)


def _restore(array: Array, format: int, packed_shape: Shape | None) -> Tensor:
    return Tensor._from_host(array, None, format)._packs(packed_shape)


def _read_dims(getter: CData, handle: CData) -> Shape:
    dims = ffi.new("int64_t **")
    count = ffi.new("uint64_t *")
    check(getter(handle, dims, count))
    values = tuple(ffi.unpack(dims[0], count[0]))
    lib.aclshimFreeArray(dims[0])
    return values

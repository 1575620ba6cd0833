"""Python's operators on tensors, each as one aclnn operator on the current stream."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from aclshim import _records
from aclshim._calls import Call
from aclshim._records import OMITTED

if TYPE_CHECKING:
    from aclshim._tensor import Tensor

Scalar: TypeAlias = complex | np.generic
Operand: TypeAlias = "Tensor | Scalar | np.ndarray[Any, Any]"
Binary: TypeAlias = Callable[["Arithmetic", Operand], "Tensor"]

_ALPHA = _records.scalar(1)
_KEEP_DTYPE = _records.integer(0)  # a cubeMathType
_MATMUL = Call("aclnnMatmul")
_MATMUL_NZ = Call("aclnnMatmulWeightNz")
_BATCH_MATMUL_NZ = Call("aclnnBatchMatMulWeightNz")


def _is_scalar(value: object) -> bool:
    is_number = isinstance(value, (int, float, complex, np.generic))
    return is_number and not isinstance(value, (str, bytes))


def _forward(with_tensor: str, with_scalar: str, attributes: bytes = b"") -> Binary:
    tensor_call, scalar_call = Call(f"aclnn{with_tensor}"), Call(f"aclnn{with_scalar}")
    is_in_place = with_tensor.startswith("Inplace")
    rest = attributes if is_in_place else attributes + OMITTED

    def method(self: Any, other: Any) -> Any:
        if isinstance(other, Arithmetic):
            call, records = tensor_call, self._record + other._record + rest
        elif _is_scalar(other):
            call, records = scalar_call, self._record + _records.scalar(other) + rest
        elif isinstance(other, np.ndarray):
            return method(self, self._from_host(other))
        else:
            return NotImplemented
        if is_in_place:
            call.queue(records)
            return self
        return self._made_with(call.queue_for_one(records))

    return method


def _floating_only(divide: Binary) -> Binary:
    """The operator itself would truncate the quotient, where NumPy and PyTorch refuse."""

    def method(self: Any, other: Operand) -> Any:
        if self.dtype.kind in "biu":
            raise TypeError(f"a tensor of {self.dtype.name} cannot hold a quotient; use //= or /")
        return divide(self, other)

    return method


def _keeping_kind(in_place: Binary) -> Binary:
    """The operator itself would truncate a floating result, where NumPy and PyTorch refuse."""

    def method(self: Any, other: Any) -> Any:
        if self.dtype.kind in "biu" and (_is_scalar(other) or hasattr(other, "dtype")):
            dtype = other.dtype if hasattr(other, "dtype") else np.dtype(type(other))
            if dtype.kind not in "biu":
                raise TypeError(f"a tensor of {self.dtype.name} cannot hold a result in {dtype}")
        return in_place(self, other)

    return method


def _reflected(forward: Binary, with_scalar: Callable[[Any, Any], Any]) -> Binary:
    def method(self: Any, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            other = self._from_host(other)
        if isinstance(other, Arithmetic):
            return forward(other, self)
        return with_scalar(other, self) if _is_scalar(other) else NotImplemented

    return method


def _scalar_first(name: str) -> Callable[[Any, Any], Any]:
    call = Call(f"aclnn{name}")
    return lambda scalar, x: x._made_with(
        call.queue_for_one(_records.scalar(scalar) + x._record + OMITTED)
    )


def _scalar_second(name: str, attributes: bytes) -> Callable[[Any, Any], Any]:
    call = Call(f"aclnn{name}")
    return lambda scalar, x: x._made_with(
        call.queue_for_one(x._record + _records.scalar(scalar) + attributes + OMITTED)
    )


def _scalar_uploaded(with_tensor: str, with_scalar: str) -> Callable[[Any, Any], Any]:
    """For an operator that has no form with the scalar first. The result is typed as if it were
    second."""
    tensor_call, scalar_call = Call(f"aclnn{with_tensor}"), Call(f"aclnn{with_scalar}")

    def apply(scalar: Any, x: Any) -> Any:
        out = x._made_with(scalar_call.only_allocate(x._record + _records.scalar(scalar) + OMITTED))
        # A 16-bit float may not hold the scalar, though it holds the result.
        is_half = out.dtype.name in ("float16", "bfloat16")
        first = x._from_host(scalar, np.float32 if is_half else out.dtype)
        tensor_call.queue(first._record + x._record + out._record)
        return out

    return apply


def _unary(name: str) -> Callable[["Arithmetic"], "Tensor"]:
    call = Call(f"aclnn{name}")

    def method(self: Any) -> Any:
        return self._made_with(call.queue_for_one(self._record + OMITTED))

    return method


def _product(self: Any, other: Any) -> Any:
    if isinstance(other, np.ndarray):
        other = self._from_host(other)
    if not isinstance(other, Arithmetic):
        return NotImplemented
    right: Any = other
    call = _MATMUL
    if right.format.is_blocked:
        call = _BATCH_MATMUL_NZ if len(right._packed_shape or right.shape) > 2 else _MATMUL_NZ
    return self._made_with(call.queue_for_one(self._record + right._record + OMITTED + _KEEP_DTYPE))


class Arithmetic:
    """The operators of Tensor. Results are typed as in PyTorch, and comparisons are elementwise."""

    __slots__ = ()
    __array_priority__ = 1000  # NumPy then leaves `array + tensor` to the reflected methods.

    _record: bytes

    __add__ = __radd__ = _forward("Add", "Adds", _ALPHA)
    __sub__ = _forward("Sub", "Subs", _ALPHA)
    __mul__ = __rmul__ = _forward("Mul", "Muls")
    __truediv__ = _forward("Div", "Divs")
    __floordiv__ = _forward("FloorDivide", "FloorDivides")
    __mod__ = _forward("RemainderTensorTensor", "RemainderTensorScalar")
    __pow__ = _forward("PowTensorTensor", "PowTensorScalar")
    __and__ = __rand__ = _forward("BitwiseAndTensor", "BitwiseAndScalar")
    __or__ = __ror__ = _forward("BitwiseOrTensor", "BitwiseOrScalar")
    __xor__ = __rxor__ = _forward("BitwiseXorTensor", "BitwiseXorScalar")
    __matmul__: Binary = _product

    __rsub__ = _reflected(__sub__, _scalar_second("Rsubs", _ALPHA))
    __rtruediv__ = _reflected(__truediv__, _scalar_uploaded("Div", "Divs"))
    __rfloordiv__ = _reflected(__floordiv__, _scalar_uploaded("FloorDivide", "FloorDivides"))
    __rmod__ = _reflected(__mod__, _scalar_first("RemainderScalarTensor"))
    __rpow__ = _reflected(__pow__, _scalar_first("PowScalarTensor"))
    __rmatmul__ = _reflected(_product, lambda scalar, x: NotImplemented)

    __iadd__ = _forward("InplaceAdd", "InplaceAdds", _ALPHA)
    __isub__ = _forward("InplaceSub", "InplaceSubs", _ALPHA)
    __imul__ = _keeping_kind(_forward("InplaceMul", "InplaceMuls"))
    __itruediv__ = _floating_only(_forward("InplaceDiv", "InplaceDivs"))
    __ifloordiv__ = _keeping_kind(_forward("InplaceFloorDivide", "InplaceFloorDivides"))
    __imod__ = _forward("InplaceRemainderTensorTensor", "InplaceRemainderTensorScalar")
    __ipow__ = _forward("InplacePowTensorTensor", "InplacePowTensorScalar")
    __iand__ = _forward("InplaceBitwiseAndTensor", "InplaceBitwiseAndScalar")
    __ior__ = _forward("InplaceBitwiseOrTensor", "InplaceBitwiseOrScalar")
    __ixor__ = _forward("InplaceBitwiseXorTensor", "InplaceBitwiseXorScalar")

    __eq__ = _forward("EqTensor", "EqScalar")  # type: ignore[assignment]
    __ne__ = _forward("NeTensor", "NeScalar")  # type: ignore[assignment]
    __lt__ = _forward("LtTensor", "LtScalar")
    __le__ = _forward("LeTensor", "LeScalar")
    __gt__ = _forward("GtTensor", "GtScalar")
    __ge__ = _forward("GeTensor", "GeScalar")
    __hash__ = object.__hash__

    __neg__ = _unary("Neg")
    __abs__ = _unary("Abs")
    __invert__ = _unary("BitwiseNot")

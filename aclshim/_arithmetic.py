"""Python's operators on tensors, each as one aclnn operator on the current stream."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from aclshim import ops
from aclshim._dtypes import as_dtype
from aclshim.ops._outputs import result_type
from aclshim.ops._promotion import floating, promote

if TYPE_CHECKING:
    from aclshim._tensor import Tensor

Scalar: TypeAlias = complex | np.generic
Operand: TypeAlias = "Tensor | Scalar | np.ndarray[Any, Any]"
Binary: TypeAlias = Callable[["Arithmetic", Operand], "Tensor"]

_SCALARS = (int, float, complex, np.generic)


def _operand(self: Any, other: object) -> Any:
    """A tensor or a scalar, with an array uploaded; or None for anything else."""
    if isinstance(other, np.ndarray):
        return self._from_host(other)
    is_text = isinstance(other, str | bytes)
    return other if isinstance(other, (Arithmetic, *_SCALARS)) and not is_text else None


def _forward(with_tensor: str, with_scalar: str, *attributes: object) -> Binary:
    def method(self: Any, other: Operand) -> Any:
        other = _operand(self, other)
        if other is None:
            return NotImplemented
        name = with_tensor if isinstance(other, Arithmetic) else with_scalar
        return getattr(ops, name)(self, other, *attributes)

    return method


def _floating_only(divide: Binary) -> Binary:
    """The operator itself would truncate the quotient, where NumPy and PyTorch refuse."""

    def method(self: Any, other: Operand) -> Any:
        if floating(self.dtype.name) != self.dtype.name:
            raise TypeError(f"a tensor of {self.dtype.name} cannot hold a quotient; use //= or /")
        return divide(self, other)

    return method


def _reflected(with_tensor: str, with_scalar: Callable[[Any, Any], Any]) -> Binary:
    def method(self: Any, other: Operand) -> Any:
        other = _operand(self, other)
        if other is None:
            return NotImplemented
        if isinstance(other, Arithmetic):
            return getattr(ops, with_tensor)(other, self)
        return with_scalar(other, self)

    return method


def _as_tensor(name: str, adjust: Callable[[str], str] = str) -> Callable[[Any, Any], Any]:
    """For an operator that has no form with the scalar first."""

    def call(scalar: Any, tensor: Any) -> Any:
        dtype = adjust(result_type((tensor, scalar)))
        # A 16-bit float may not hold the scalar, though it holds the result.
        wide = promote(dtype, "float32") if dtype == floating(dtype) else dtype
        out = tensor._allocate(tensor.shape, as_dtype(dtype))
        return getattr(ops, name)(tensor._from_host(scalar, wide), tensor, out)

    return call


def _product(reflected: bool) -> Binary:
    def method(self: Any, other: Operand) -> Any:
        operand = _operand(self, other)
        if operand is None or isinstance(operand, _SCALARS):
            return NotImplemented
        left, right = (operand, self) if reflected else (self, operand)
        if not right.format.is_blocked:
            return ops.matmul(left, right)
        is_batch = len(right._operand_shape) > 2
        return (ops.batch_mat_mul_weight_nz if is_batch else ops.matmul_weight_nz)(left, right)

    return method


class Arithmetic:
    """The operators of Tensor. Results are typed as in PyTorch, and comparisons are elementwise."""

    __slots__ = ()
    __array_priority__ = 1000  # NumPy then leaves `array + tensor` to the reflected methods.

    __add__ = __radd__ = _forward("add", "adds")
    __sub__ = _forward("sub", "subs")
    __mul__ = __rmul__ = _forward("mul", "muls")
    __truediv__ = _forward("div", "divs")
    __floordiv__ = _forward("floor_divide", "floor_divides")
    __mod__ = _forward("remainder_tensor_tensor", "remainder_tensor_scalar")
    __pow__ = _forward("pow_tensor_tensor", "pow_tensor_scalar")
    __and__ = __rand__ = _forward("bitwise_and_tensor", "bitwise_and_scalar")
    __or__ = __ror__ = _forward("bitwise_or_tensor", "bitwise_or_scalar")
    __xor__ = __rxor__ = _forward("bitwise_xor_tensor", "bitwise_xor_scalar")

    __rsub__ = _reflected("sub", lambda scalar, x: ops.rsubs(x, scalar))
    __rtruediv__ = _reflected("div", _as_tensor("div", floating))
    __rfloordiv__ = _reflected("floor_divide", _as_tensor("floor_divide"))
    __rmod__ = _reflected("remainder_tensor_tensor", lambda s, x: ops.remainder_scalar_tensor(s, x))
    __rpow__ = _reflected("pow_tensor_tensor", lambda s, x: ops.pow_scalar_tensor(s, x))

    __iadd__ = _forward("inplace_add", "inplace_adds", 1)
    __isub__ = _forward("inplace_sub", "inplace_subs", 1)
    __imul__ = _forward("inplace_mul", "inplace_muls")
    __itruediv__ = _floating_only(_forward("inplace_div", "inplace_divs"))
    __ifloordiv__ = _forward("inplace_floor_divide", "inplace_floor_divides")
    __imod__ = _forward("inplace_remainder_tensor_tensor", "inplace_remainder_tensor_scalar")
    __ipow__ = _forward("inplace_pow_tensor_tensor", "inplace_pow_tensor_scalar")
    __iand__ = _forward("inplace_bitwise_and_tensor", "inplace_bitwise_and_scalar")
    __ior__ = _forward("inplace_bitwise_or_tensor", "inplace_bitwise_or_scalar")
    __ixor__ = _forward("inplace_bitwise_xor_tensor", "inplace_bitwise_xor_scalar")

    __eq__ = _forward("eq_tensor", "eq_scalar")  # type: ignore[assignment]
    __ne__ = _forward("ne_tensor", "ne_scalar")  # type: ignore[assignment]
    __lt__ = _forward("lt_tensor", "lt_scalar")
    __le__ = _forward("le_tensor", "le_scalar")
    __gt__ = _forward("gt_tensor", "gt_scalar")
    __ge__ = _forward("ge_tensor", "ge_scalar")
    __hash__ = object.__hash__

    __matmul__ = _product(reflected=False)
    __rmatmul__ = _product(reflected=True)

    def __neg__(self: Any) -> "Tensor":
        return ops.neg(self)

    def __abs__(self: Any) -> "Tensor":
        return ops.abs(self)

    def __invert__(self: Any) -> "Tensor":
        return ops.bitwise_not(self)

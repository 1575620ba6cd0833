"""All that depends on the insides of Triton's interpreter.

Triton is changed only while a kernel runs, so its compiler and its own interpreter are as they were
for every other launch.
"""

import contextlib
import functools
import itertools
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MethodType, SimpleNamespace
from typing import Any

import ml_dtypes
import numpy as np
import triton
import triton.language as tl
from numpy.lib.array_utils import normalize_axis_index
from triton._utils import type_canonicalisation_dict
from triton.language.semantic import TritonSemantic
from triton.runtime import interpreter as theirs
from triton.runtime.jit import _normalize_ty, mangle_type

from aclshim.triton import shortcuts, source
from aclshim.triton.memory import Array, Lanes, Origin, Site

Handle = theirs.TensorHandle
_UNKNOWN = Origin()

# Triton holds bfloat16 as integers, and computes on those. With a real type, NumPy gets it right.
_NAMES = {"int1": "bool", "fp16": "float16", "fp32": "float32", "fp64": "float64"}
_NAMES |= {f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
_NUMPY: dict[str, np.dtype[Any]] = {name: np.dtype(other) for name, other in _NAMES.items()}
_NUMPY["bf16"] = np.dtype(ml_dtypes.bfloat16)
# Triton's own objects, since it tests some types with `is`.
_TRITON = {dtype.name: getattr(tl, tl.dtype(name).codegen_name()) for name, dtype in _NUMPY.items()}

_ATOMICS: dict[str, Callable[..., Array]] = {
    **dict.fromkeys(("ADD", "FADD"), np.add),
    **dict.fromkeys(("MAX", "UMAX"), np.maximum),
    **dict.fromkeys(("MIN", "UMIN"), np.minimum),
    "AND": np.bitwise_and,
    "OR": np.bitwise_or,
    "XOR": np.bitwise_xor,
    "XCHG": lambda old, new: new,
}
# Triton-Ascend lets these have 16-bit floats, which Triton refuses.
_MATHS = ("exp", "exp2", "log", "log2", "cos", "sin", "sqrt", "rsqrt", "erf", "floor", "ceil")


def _numpy_type(dtype: Any) -> np.dtype[Any]:
    scalar = dtype.scalar
    if scalar.is_ptr():
        return _NUMPY["uint64"]
    if scalar.name not in _NUMPY:
        raise NotImplementedError(f"aclshim has no {scalar.name} in Triton kernels")
    return _NUMPY[scalar.name]


def _is_half(data: Array) -> bool:
    return data.itemsize == 2 and data.dtype in (_NUMPY["fp16"], _NUMPY["bf16"])


def _wide(data: Array) -> Array:
    return data.astype(np.float32) if _is_half(data) else data


def _swap_if_equal(old: Array, wanted: Array, new: Array) -> Array:
    return np.where(old == wanted, new, old)


def _high_product(left: Array, right: Array) -> Array:
    """Takes the bits of both as unsigned, which Triton's own does not."""
    bits, wide = f"u{left.itemsize}", object if left.itemsize == 8 else np.uint64
    product = left.view(bits).astype(wide) * right.view(bits).astype(wide)
    high: Array = (product >> 8 * left.itemsize).astype(bits)
    return high


def _origin(handle: Any) -> Origin:
    return getattr(handle.dtype, "origin", _UNKNOWN)


def _pointer_type(element: Any, origin: Origin) -> Any:
    """A handle's type follows it through arithmetic and changes of shape, so it has the origin."""
    dtype = tl.pointer_type(element)
    dtype.origin = origin
    return dtype


def _merged(result: Any, left: Any, right: Any) -> Any:
    if _origin(left) != _origin(right):
        result.dtype = tl.pointer_type(result.dtype.element_ty)
    return result


class _Builder(theirs.InterpreterBuilder):
    serial = 0
    operations: list[shortcuts.Operation] | None = None

    def __init__(self) -> None:
        super().__init__()
        self.options = theirs.InterpreterOptions(
            sanitize_overflow=False, allowed_dot_input_precisions=("tf32", "ieee", "hf32")
        )

    def _lanes(self, pointers: Any, mask: Any) -> Lanes:
        frame = sys._getframe()
        while frame.f_back and not source.is_rewritten(frame.f_code):
            frame = frame.f_back
        site = Site(frame.f_code.co_filename, frame.f_lineno, self.grid_idx, self.serial)
        return Lanes(site, _origin(pointers), pointers.data, np.asarray(mask))

    def _noted(self, formula: Callable[..., Array], operands: Sequence[Any], result: Any) -> Any:
        if self.operations is not None:
            self.operations.append(shortcuts.Operation(formula, operands, result))
        return result

    def create_masked_load(self, ptrs: Any, mask: Any, other: Any, *_: Any, **__: Any) -> Any:
        dtype = ptrs.dtype.scalar.element_ty
        rest = 0 if other is None else other.data
        return Handle(self._lanes(ptrs, mask.data).load(_numpy_type(dtype), rest), dtype)

    def create_masked_store(self, ptrs: Any, value: Any, mask: Any, *_: Any) -> None:
        dtype = _numpy_type(ptrs.dtype.scalar.element_ty)
        self._lanes(ptrs, mask.data).store(value.data.astype(dtype, copy=False))

    def create_atomic_rmw(self, operation: Any, ptrs: Any, value: Any, mask: Any, *_: Any) -> Any:
        data = value.data
        if operation.name in ("UMAX", "UMIN"):
            data = data.view(f"u{data.itemsize}")
        old = self._lanes(ptrs, mask.data).update(_ATOMICS[operation.name], data)
        return Handle(old.view(value.data.dtype), value.dtype.scalar)

    def create_atomic_cas(self, ptrs: Any, expected: Any, value: Any, *_: Any) -> Any:
        bits = f"u{value.data.itemsize}"
        old = self._lanes(ptrs, True).update(
            _swap_if_equal,
            expected.data.view(bits),
            value.data.view(bits),
        )
        return Handle(old.view(value.data.dtype), value.dtype.scalar)

    def get_bf16(self, value: float) -> Any:
        return Handle(np.array([value], _NUMPY["bf16"]), tl.bfloat16)

    def cast_impl(self, src: Any, dtype: Any) -> Any:
        return Handle(_wide(src.data).astype(_numpy_type(dtype)), dtype.scalar)

    def create_fp_to_fp(self, src: Any, dtype: Any, rounding: Any) -> Any:
        result = self.cast_impl(src, dtype)
        if rounding is not None and rounding.name == "RTZ":
            bits = result.data.view(f"u{result.data.itemsize}")
            bits -= np.abs(_wide(result.data)) > np.abs(_wide(src.data))
        return result

    def create_bitcast(self, src: Any, dtype: Any) -> Any:
        result = super().create_bitcast(src, dtype)
        if dtype.scalar.is_ptr():
            result.dtype = _pointer_type(dtype.scalar.element_ty, _origin(src))
        return result

    def binary_op(self, left: Any, right: Any, operation: Any) -> Any:
        data = operation(left.data, right.data)
        if data.dtype == bool:
            result = Handle(data, tl.int1)
        else:
            result = Handle(data.astype(left.data.dtype, copy=False), left.dtype.scalar)
        return self._noted(operation, (left, right), result)

    def create_idiv(self, left: Any, right: Any) -> Any:
        return self.binary_op(left, right, lambda x, y: (x - np.fmod(x, y)) // y)

    def create_ashr(self, left: Any, right: Any) -> Any:
        signed = f"i{left.data.itemsize}"
        return self.binary_op(left, right, lambda x, y: x.view(signed) >> y.view(signed))

    def create_umulhi(self, left: Any, right: Any) -> Any:
        return self.binary_op(left, right, _high_product)

    def create_histogram(self, values: Any, bins: int, mask: Any) -> Any:
        """Triton's own counts the value `bins` in the last bin."""
        data = values.data if mask is None else values.data[mask.data]
        inside = data[(data >= 0) & (data < bins)].astype(np.intp)
        return Handle(np.bincount(inside, minlength=bins).astype(np.int32), tl.int32)

    def create_minnumf(self, left: Any, right: Any) -> Any:
        return self.binary_op(left, right, np.fmin)

    def create_maxnumf(self, left: Any, right: Any) -> Any:
        return self.binary_op(left, right, np.fmax)

    def create_fma(self, x: Any, y: Any, z: Any) -> Any:
        exact = _wide(x.data).astype(np.float64) * _wide(y.data) + _wide(z.data)
        return Handle(exact.astype(z.data.dtype), z.dtype.scalar)

    def create_dot(self, a: Any, b: Any, start: Any, *_: Any) -> Any:
        total = _wide(start.data)
        total = total + _wide(a.data).astype(total.dtype) @ _wide(b.data).astype(total.dtype)
        return Handle(total.astype(start.data.dtype), start.dtype.scalar)

    def create_select(self, condition: Any, left: Any, right: Any) -> Any:
        result = _merged(super().create_select(condition, left, right), left, right)
        return self._noted(np.where, (condition, left, right), result)

    def create_splat(self, dtype: Any, scalar: Any) -> Any:
        data = np.empty(dtype.shape.values, _numpy_type(scalar.dtype))
        data[...] = scalar.data
        return Handle(data, scalar.dtype.scalar)

    def create_cat(self, left: Any, right: Any) -> Any:
        return _merged(super().create_cat(left, right), left, right)

    def create_join(self, left: Any, right: Any) -> Any:
        return _merged(super().create_join(left, right), left, right)


class _Semantic(TritonSemantic):
    def broadcast_impl_value(self, left: Any, right: Any) -> Any:
        if left.shape is right.shape:
            return left, right
        return super().broadcast_impl_value(left, right)

    def arange(self, start: int, end: int, *, ret_ty: Any = None) -> Any:
        if not isinstance(start, int) or not isinstance(end, int):
            raise ValueError("arange's arguments must be of type tl.constexpr")
        if not 0 <= start < end < 2**31:
            raise ValueError(f"arange needs 0 <= start < end < 2**31, but has {start} and {end}")
        dtype = tl.block_type(tl.int32, [end - start])
        return tl.tensor(self.builder.create_make_range(dtype, start, end), dtype)


_builder = _Builder()
_semantic = _Semantic(_builder)
_lock = threading.RLock()

# ---- Values ----


def _as_value(value: Any) -> Any:
    """A number becomes a scalar of the kernel's, as it does when passed or assigned."""
    value = value.value if isinstance(value, tl.constexpr) else value
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(map(_as_value, value))
    return _semantic.to_tensor(value, False)


def _as_argument(value: Any, annotation: Any) -> Any:
    """A launch types its numbers otherwise than an assignment: by annotation, and never uint32."""
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(_as_argument(x, None) for x in value)
    if not isinstance(value, int | float):
        return _as_value(value)
    name = _normalize_ty(annotation) if annotation else ""
    name = name if name in type_canonicalisation_dict.values() else mangle_type(value)
    return _semantic.scalar_constant(value, tl.str_to_ty(name, None))


def pointer(address: int, dtype: Any, origin: Origin) -> Any:
    name = str(dtype).removeprefix("torch.")
    element = dtype if isinstance(dtype, tl.dtype) else _TRITON.get(name)
    if element is None:
        raise TypeError(f"aclshim cannot give a Triton kernel a tensor of {name}")
    handle = Handle(np.array([address], np.uint64), _pointer_type(element, origin))
    return tl.tensor(handle, tl.pointer_type(element))


def to_array(value: Any) -> Array:
    block = _semantic.to_tensor(value)
    data: Array = block.handle.data
    return data if block.type.is_block() else data.reshape(())


def from_array(data: Array) -> Any:
    dtype = _TRITON[data.dtype.name]
    handle = Handle(np.atleast_1d(data), dtype)
    return tl.tensor(handle, tl.block_type(dtype, list(data.shape)) if data.ndim else dtype)


def elementwise(formula: Callable[..., Any]) -> Callable[..., Any]:
    """A function of blocks, from one of arrays. It gives truths, or its first operand's type."""

    def apply(*operands: Any) -> Any:
        arrays = [to_array(operand) for operand in operands]
        result = np.asarray(formula(*map(_wide, arrays)))
        return from_array(result if result.dtype == bool else result.astype(arrays[0].dtype))

    return apply


# ---- Statements ----


def _assigned(value: Any) -> Any:
    """A tuple may be a shape, so its numbers stay constants."""
    return value if isinstance(value, (tl.tensor, tuple)) else _as_value(value)


def _loop(*bounds: Any, step: Any = None, **hints: Any) -> Iterator[Any]:
    bounds = (0, *bounds) if len(bounds) == 1 else bounds
    arrays = [to_array(bound) for bound in (*bounds, step) if bound is not None]
    dtype = np.int64 if any(array.itemsize == 8 for array in arrays) else np.int32
    kind, steps = _TRITON[np.dtype(dtype).name], range(*(array.item() for array in arrays))
    return (tl.tensor(Handle(np.array([i], dtype), kind), kind) for i in steps)


def _extreme(of_numbers: Callable[..., Any], name: str) -> Callable[..., Any]:
    def apply(*values: Any) -> Any:
        if any(isinstance(value, tl.tensor) for value in values):
            return functools.reduce(getattr(tl, name), values)
        return of_numbers(*values)

    return apply


def _logic(method: str, settled_by: bool) -> Callable[..., Any]:
    def apply(left: Any, later: Callable[[], Any]) -> Any:
        if not isinstance(left, tl.tensor):
            return left if bool(left) == settled_by else later()
        right = later()
        if isinstance(right, tl.tensor):
            return getattr(left != 0, method)(right != 0)
        return right if bool(right) == settled_by else left

    return apply


_BUILTINS: dict[Any, Any] = {
    range: _loop,
    tl.range: _loop,
    min: _extreme(min, "minimum"),
    max: _extreme(max, "maximum"),
}


def _callee(function: Any) -> Any:
    """Also finds the functions of Triton's that were given another name before it was adapted."""
    if getattr(function, "__module__", None) == "triton.language.extra.libdevice":
        return getattr(tl.extra.cann.libdevice, function.__name__)
    return _replacements().get(id(function), function)


_HOOKS: dict[str, Callable[..., Any]] = {
    "assigned": _assigned,
    "callee": _callee,
    "both": _logic("logical_and", settled_by=False),
    "either": _logic("logical_or", settled_by=True),
    "negation": lambda value: value == 0 if isinstance(value, tl.tensor) else not value,
}


@functools.cache
def _rewritten(function: Any) -> Callable[..., Any]:
    return source.rewritten(function, _HOOKS)


# ---- Adapting Triton ----

_FOLDS: dict[Any, np.ufunc] = {
    tl.standard._sum_combine.fn: np.add,
    tl.standard._prod_combine.fn: np.multiply,
    tl.standard._elementwise_max.fn: np.fmax,
    tl.standard._elementwise_min.fn: np.fmin,
    tl.standard._xor_combine.fn: np.bitwise_xor,
    tl.standard._or_combine.fn: np.bitwise_or,
}


def _count_axis_from_front(self: Any, blocks: Any) -> None:
    """With a user's own function, Triton takes a negative axis for no axis at all."""
    if self.axis is not None:
        self.axis = normalize_axis_index(self.axis, blocks[0].handle.data.ndim)


def _reduce(self: Any, blocks: Any, slow: Any = theirs.ReduceOps.apply_impl) -> Any:
    _count_axis_from_front(self, blocks)
    formula = _FOLDS.get(self.combine_fn.fn)
    if formula is None:
        return slow(self, blocks)
    total = formula.reduce(_wide(blocks[0].handle.data), axis=self.axis, keepdims=self.keep_dims)
    return self.to_tensor(total, blocks[0].dtype)


def _scan(self: Any, blocks: Any, slow: Any = theirs.ScanOps.apply_impl) -> Any:
    _count_axis_from_front(self, blocks)
    formula = _FOLDS.get(self.combine_fn.fn)
    if formula is None:
        return slow(self, blocks)
    flipped = self.axis if self.reverse else ()
    totals = formula.accumulate(np.flip(_wide(blocks[0].handle.data), flipped), axis=self.axis)
    return self.to_tensor(np.flip(totals, flipped), blocks[0].dtype)


def _in_float32(function: Callable[..., Any]) -> Callable[..., Any]:
    def apply(x: Any, **_: Any) -> Any:
        x = _semantic.to_tensor(x)
        return function(x.to(tl.float32)).to(x.dtype) if _is_half(x.handle.data) else function(x)

    return apply


def _call(self: Any, *args: Any, **kwargs: Any) -> Any:
    return _rewritten(self.fn)(*args, **kwargs)


@functools.cache
def _changes() -> list[tuple[Any, str, Any, Any]]:
    """Each attribute's owner, name, old value and new one. Finding them is slow."""
    early = theirs._LangPatchScope()
    early.set_attr(theirs, "interpreter_builder", _builder)
    early.set_attr(theirs, "TritonSemantic", _Semantic)
    scope = theirs._patch_lang(SimpleNamespace(__globals__={"tl": tl, "core": tl.core}))
    early.restore()
    change, load = scope.set_attr, tl.load
    change(theirs, "_get_np_dtype", _numpy_type)
    change(theirs.ReduceOps, "apply_impl", _reduce)
    change(theirs.ScanOps, "apply_impl", _scan)
    change(triton._utils, "is_power_of_two", lambda size: True)
    change(tl, "range", _loop)
    change(tl, "load", lambda *args, care_padding=True, **kwargs: load(*args, **kwargs))
    change(tl.tensor, "__index__", lambda self: int(self.handle.data.item()))
    for owner, name in itertools.product((tl, tl.math), _MATHS):
        change(owner, name, _in_float32(getattr(owner, name)))
    for name in (*_MATHS, "abs", "sqrt_rn"):  # Triton's interpreter overlooks these methods
        change(tl.tensor, name, getattr(tl, name))
    for kind in triton.JITFunction, theirs.InterpretedFunction:
        change(kind, "__call__", _call)
        change(kind, "__get__", lambda self, x, _=None: self if x is None else MethodType(self, x))
    for owner, name, new in shortcuts.changes(_builder):
        change(owner, name, new)
    oldest = {(owner, name): old for owner, name, old in reversed(scope._changes)}
    changes = [(owner, name, old, vars(owner)[name]) for (owner, name), old in oldest.items()]
    scope.restore()
    return changes


@functools.cache
def _replacements() -> dict[int, Any]:
    found = {id(old): new for owner, _, old, new in _changes() if owner in (tl, tl.math)}
    return found | {id(old): new for old, new in _BUILTINS.items()}


@contextlib.contextmanager
def _adapted() -> Iterator[None]:
    with _lock:
        scope = theirs._LangPatchScope()
        for owner, name, _, new in _changes():
            scope.set_attr(owner, name, new)
        try:
            yield
        finally:
            scope.restore()


def _place(error: Exception) -> str:
    """The innermost line of a kernel that is not one of Triton's own."""
    places = [
        f"{frame.f_code.co_filename}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if source.is_rewritten(frame.f_code) and frame.f_globals.get("__package__") != tl.__name__
    ]
    return Path(places[-1]).name if places else "its start"


def run(function: Any, arguments: Mapping[str, Any], sizes: Sequence[int]) -> None:
    """Runs the programs of a grid one after another."""
    kernel, grid = _rewritten(function), (*sizes, 1, 1)[:3]
    types = function.__annotations__
    with _adapted(), np.errstate(all="ignore"):
        values = {
            name: value
            if "constexpr" in str(types.get(name))
            else _as_argument(value, types.get(name))
            for name, value in arguments.items()
        }
        _builder.set_grid_dim(*grid)
        for _builder.serial, (z, y, x) in enumerate(itertools.product(*map(range, grid[::-1]))):
            _builder.set_grid_idx(x, y, z)
            try:
                kernel(**values)
            except Exception as error:
                raise triton.InterpreterError(
                    f"{function.__name__} at {_place(error)}, in program {x, y, z}: "
                    f"{type(error).__name__}: {error}"
                ) from error

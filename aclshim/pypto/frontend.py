"""`jit`: runs a kernel as it goes, on the caller's memory."""

from __future__ import annotations

import functools
import inspect
import warnings
from collections.abc import Callable
from typing import Any, TypeVar, overload

from aclshim.pypto import settings, tuning, verification
from aclshim.pypto.enums import CompStage, TileOpFormat
from aclshim.pypto.error import FeError
from aclshim.pypto.launch import launch
from aclshim.pypto.memory import memory_of
from aclshim.pypto.shapes import Shape
from aclshim.pypto.symbols import Unknown
from aclshim.pypto.tensors import Axis, StatusType, Tensor, share

Kernel = Callable[..., None]
_Function = TypeVar("_Function", bound=Callable[..., object])


def _spelled_out(pattern: tuple[Axis, ...], rank: int) -> tuple[Axis, ...]:
    if ... not in pattern:
        if pattern and not any(isinstance(size, StatusType) for size in pattern):
            return pattern
        pattern = (*pattern, ...)  # Only an annotation of numbers alone fixes the rank
    gap = pattern.index(...)
    return pattern[:gap] + (StatusType.STATIC,) * (rank - len(pattern) + 1) + pattern[gap + 1 :]


def _matches(pattern: tuple[Axis, ...], shape: Shape) -> bool:
    return len(pattern) == len(shape) and all(
        isinstance(wanted, StatusType) or wanted == size
        for wanted, size in zip(pattern, shape, strict=True)
    )


def _annotations(function: Callable[..., object]) -> dict[str, Tensor]:
    """The parameters that are annotated as tensors."""
    source = inspect.unwrap(function)
    found = {}
    for name, parameter in inspect.signature(function).parameters.items():
        annotation = parameter.annotation
        if isinstance(annotation, str):
            # Postponed annotations are evaluated singly, so that one failure spares the others.
            try:
                nonlocals = inspect.getclosurevars(source).nonlocals
                annotation = eval(annotation, source.__globals__, nonlocals)
            except NameError as error:
                warnings.warn(
                    f"{source.__name__}: the annotation of {name} is not checked: {error}",
                    stacklevel=3,
                )
        if annotation is Tensor:
            annotation = Tensor()
        if isinstance(annotation, Tensor):
            found[name] = annotation
    return found


def _argument(kernel: str, name: str, value: object, annotation: Tensor | None) -> object:
    """What the kernel is given for `value`."""
    where = f"{kernel}: argument {name}"
    memory = memory_of(value)
    if memory is not None:
        value = share(where, memory, name)
    if annotation is None or value is None:
        return value
    if not isinstance(value, Tensor):
        raise TypeError(f"{where} must be a tensor, not {type(value).__name__}")
    if not value.nominal:  # An output that takes its shape and dtype from the kernel
        return value
    axes = _spelled_out(annotation.declared_shape, len(value.nominal))
    if not _matches(axes, value.nominal):
        pattern = str(list(annotation.declared_shape)).replace("Ellipsis", "...")
        raise FeError(f"{where} has shape {value.shape}, but is annotated {pattern}")
    if annotation.declared_dtype not in (None, value.dtype):
        raise FeError(f"{where} is {value.dtype.name}, but is annotated {annotation.dtype.name}")
    if annotation.format is TileOpFormat.TILEOP_NZ:
        value.format = annotation.format
    dynamic = {axis for axis, size in enumerate(axes) if size is StatusType.DYNAMIC}
    value.dynamic_axes = dynamic.union(value.dynamic_axes)
    return value


def _check_order(kernel: str, arguments: tuple[object, ...]) -> None:
    are_tensors = [isinstance(value, Tensor) for value in arguments if value is not None]
    if are_tensors != sorted(are_tensors, reverse=True):
        raise FeError(f"{kernel}: tensor arguments must come before all others")


def _kernel(function: Callable[..., object], options: dict[str, Any]) -> Kernel:
    signature = inspect.signature(function)
    kernel = getattr(function, "__name__", "kernel")
    annotations = functools.cache(functools.partial(_annotations, function))

    def execute(*args: object, **kwargs: object) -> None:
        if function(*args, **kwargs) is not None:
            warnings.warn(
                f"{kernel}: a kernel's return value is dropped; write it to an output argument",
                stacklevel=1,
            )
        verification.check_goldens(kernel, [value for value in args if isinstance(value, Tensor)])

    @functools.wraps(function)
    def run(*args: object, **kwargs: object) -> None:
        bound = signature.bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            prepare = functools.partial(_argument, kernel, name, annotation=annotations().get(name))
            kind = signature.parameters[name].kind
            if kind is inspect.Parameter.VAR_POSITIONAL:
                bound.arguments[name] = tuple(map(prepare, value))
            elif kind is inspect.Parameter.VAR_KEYWORD:
                bound.arguments[name] = {key: prepare(item) for key, item in value.items()}
            else:
                bound.arguments[name] = prepare(value)
        _check_order(kernel, bound.args)
        with tuning.options(**options):
            if stage := CompStage(settings.current("host")["compile_stage"]):
                warnings.warn(f"{kernel} is not run, as compile_stage is {stage}", stacklevel=2)
                return
            launch(kernel, execute, bound.args, bound.kwargs)

    return run


@overload
def jit(function: Callable[..., object], /, **options: object) -> Kernel: ...


@overload
def jit(**options: object) -> Callable[[Callable[..., object]], Kernel]: ...


def jit(function: Callable[..., object] | None = None, /, **options: object) -> Any:
    """Decorates a kernel, bare or with options for the vendor's compiler.

    NumPy, PyTorch and aclshim arguments arrive as `Tensor`s over the same memory, checked against
    their annotations. Results go to output arguments. With device tensors, the kernel is a task of
    the current stream.
    """
    groups = {name: value for name, value in options.items() if name.endswith("_options")}
    if unknown := options.keys() - groups.keys() - {"new_ir", "create_new_logical_tensor"}:
        raise TypeError(f"jit has no {min(unknown)}; options go in groups such as runtime_options")
    decorate = functools.partial(_kernel, options=groups)
    return decorate if function is None else decorate(function)


def function(func: _Function) -> _Function:
    """Marks a function that kernels call. Run eagerly, it needs nothing more."""
    return func


def dynamic(name: str) -> Unknown:
    """A named axis of any size, for an annotation."""
    return Unknown(name)

"""An operator as a Python function: bind the arguments, allocate outputs, plan, launch."""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from aclshim._dtypes import Format, as_dtype
from aclshim._errors import AclError, check
from aclshim._layout import as_shape
from aclshim._library import ffi, find_function, lib
from aclshim._streams import Stream, chosen_stream, launch_context
from aclshim._tensor import Tensor
from aclshim.ops._arguments import CONVERTERS, Made, Used
from aclshim.ops._catalogue import (
    INFERRED,
    REQUIRED,
    Operator,
    c_name_for,
    describe_operator,
    read_table,
)

_SIZE, _EXECUTOR = ffi.typeof("uint64_t *"), ffi.typeof("aclOpExecutor **")
# What a rule for outputs raises when it is given arguments that make no sense.
_RULE_ERRORS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
# Their outputs have no shape until they have run, which another thread or an event can delay.
_SHRINKING = ("masked_select", "nonzero", "unique")
# Their second parameters would take PyTorch's `dim` without complaint.
_SECOND_IS_NOT_DIM = {"sort": "dim=", "prod": "prod_dim"}


class _Caller:
    """All that can be worked out about an operator before it is called."""

    def __init__(self, operator: Operator) -> None:
        self.operator = operator
        parameters = operator.parameters
        self.converters = [CONVERTERS[given.kind] for given in parameters]
        self.defaults = [given.default for given in parameters]
        self.positions = {given.c_name: at for at, given in enumerate(parameters)}
        self.positions |= {given.name: at for at, given in enumerate(parameters)}
        self.first_default = operator.first_default
        self.results = operator.results
        self.inputs = [at for at in range(len(parameters)) if at not in self.results]
        self.inferred = [at for at, given in enumerate(parameters) if given.default is INFERRED]
        self.labelled = [(at, given) for at, given in enumerate(parameters) if given.default_labels]
        self.shrinks = operator.name.startswith(_SHRINKING)
        # The library withholds a few missing operators, for clients that probe for them.
        self.plan = find_function(f"{operator.c_name}GetWorkspaceSize")
        self.launch = find_function(operator.c_name)

    def bind(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> list[Any]:
        name, count = self.operator.name, len(arguments)
        if count > len(self.defaults):
            raise TypeError(f"{name}() takes {len(self.defaults)} arguments, but got {count}.")
        if name in _SECOND_IS_NOT_DIM and count > 1 and type(arguments[1]) is int:
            raise TypeError(
                f"{name}(): the second argument is {self.operator.parameters[1].name}, and not "
                f"an axis as in PyTorch. For an axis, use {_SECOND_IS_NOT_DIM[name]}."
            )
        values = [*arguments, *self.defaults[count:]]
        named: set[int] = set()
        for keyword, value in keywords.items():
            position = self.positions.get(keyword)
            if position is None:
                names = ", ".join(given.name for given in self.operator.parameters)
                raise TypeError(f"{name}() has no argument {keyword!r}. It takes: {names}.")
            if position < count or position in named:
                raise TypeError(f"{name}() got two values for {keyword!r}.")
            named.add(position)
            values[position] = value
        for position in range(count, self.first_default):
            if values[position] is REQUIRED:
                raise TypeError(f"{name}() needs {self.operator.parameters[position].name!r}.")
        return values

    def allocate_outputs(self, values: list[Any], stream: Stream | None) -> None:
        assert self.operator.everyday
        # The rule reads them first, and would leave nothing for the operator.
        values[:] = [list(value) if isinstance(value, Iterator) else value for value in values]
        try:
            wanted = self.operator.everyday.rule(*[values[at] for at in self.inputs])
            wanted = [(as_shape(shape), as_dtype(dtype)) for shape, dtype in wanted]
        except _RULE_ERRORS as error:
            reason = str(error)
        else:
            self.fill_in(values, wanted)
            return
        # The library words it better, so show it the arguments, with outputs like the input.
        first = _first_tensor(values)
        stand_in = ((), "float32") if first is None else (first.shape, first.dtype)
        self.fill_in(values, [stand_in] * len(self.results))
        self.run(values, stream, plan_only=True)
        raise ValueError(f"{self.operator.name}() cannot work out its output: {reason}")

    def fill_in(self, values: list[Any], wanted: Sequence[tuple[Any, Any]]) -> None:
        first = _first_tensor(values)
        for position, (shape, dtype) in zip(self.results, wanted, strict=False):
            if values[position] is INFERRED:
                label = first._label_for(shape) if first is not None else Format.ND
                values[position] = Tensor._allocate(shape, as_dtype(dtype), label)
        for position in self.inferred:
            if values[position] is INFERRED:
                values[position] = getattr(values[self.results[0]], "dtype", wanted[0][1])

    def with_labels(self, values: Sequence[Any]) -> list[Any]:
        """An ND tensor is passed with the label that its operator demands."""
        labelled, shared = list(values), None
        for position, parameter in self.labelled:
            value = values[position]
            if not isinstance(value, Tensor):
                continue
            label = value.format
            if label is Format.ND:
                label = Format[parameter.default_labels.get(value.ndim, "ND")]
                if parameter.same_label and shared is not None:
                    label = shared
                labelled[position] = value._view(value._layout, label)
            if parameter.same_label and shared is None:
                shared = label
        return labelled

    def run(self, values: Sequence[Any], stream: Stream | None, plan_only: bool = False) -> None:
        if self.plan is None or self.launch is None:
            raise AclError(lib.ACLNN_ERR_INNER, f"{self.operator.c_name}: not implemented.")
        if self.labelled:
            values = self.with_labels(values)
        used: Used = []
        made: Made = []
        converted: list[Any] = []
        try:
            try:
                for convert, value in zip(self.converters, values, strict=True):
                    converted.append(convert(value, used, made))
            except (TypeError, ValueError, OverflowError) as error:
                name = self.operator.parameters[len(converted)].name
                raise type(error)(f"{self.operator.name}(): {name}: {error}") from None

            context = launch_context(self.operator.name, used)
            stream = chosen_stream(stream)
            size, executor = ffi.new(_SIZE), ffi.new(_EXECUTOR)
            check(self.plan(*converted, size, executor))
            if plan_only:
                lib.aclDestroyAclOpExecutor(executor[0])
                return
            try:
                workspace = stream._workspace_for(size[0], context)
            except BaseException:
                lib.aclDestroyAclOpExecutor(executor[0])
                raise
            check(self.launch(workspace.pointer, size[0], executor[0], stream.handle))
            if self.shrinks:
                stream.synchronize()
        finally:
            for handle, destroy in made:
                destroy(handle)


def _first_tensor(values: Sequence[Any]) -> Tensor | None:
    for value in values:
        if isinstance(value, Tensor):
            return value
        if isinstance(value, list | tuple) and value and isinstance(value[0], Tensor):
            return value[0]
    return None


def _signature(operator: Operator) -> inspect.Signature:
    """Python cannot show a default before a required parameter, though keywords can skip one."""
    parameter = inspect.Parameter
    shown = [
        parameter(
            given.name,
            parameter.POSITIONAL_OR_KEYWORD,
            default=given.default if at >= operator.first_default else parameter.empty,
        )
        for at, given in enumerate(operator.parameters)
    ]
    return inspect.Signature([*shown, parameter("stream", parameter.KEYWORD_ONLY, default=None)])


@functools.cache
def _function(c_name: str) -> Callable[..., Any]:
    operator = describe_operator(c_name, read_table()[c_name])
    caller = _Caller(operator)
    count, results = len(operator.parameters), caller.results

    def function(*arguments: Any, stream: Stream | None = None, **keywords: Any) -> Any:
        complete = len(arguments) == count and not keywords
        values = list(arguments) if complete else caller.bind(arguments, keywords)
        for position in caller.inferred:
            if values[position] is INFERRED:
                caller.allocate_outputs(values, stream)
                break
        caller.run(values, stream)
        if len(results) == 1:
            return values[results[0]]
        return tuple(values[position] for position in results) or None

    function.__name__ = function.__qualname__ = operator.name
    function.__module__ = "aclshim.ops"
    function.__doc__ = operator.docstring
    function.__signature__ = _signature(operator)  # type: ignore[attr-defined]
    return function


def function_named(name: str) -> Callable[..., Any]:
    return _function(c_name_for(name))

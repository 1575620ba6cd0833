"""Compiled kernels as Python callables."""

import ctypes
import functools
import operator
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from aclshim.ascendc import _cache
from aclshim.paths import LIBRARY

if TYPE_CHECKING:
    from aclshim import Stream

MAX_BLOCKS = 65535


# The structs of include/ascendc/kernel_operator/abi.h.
class _Parameter(ctypes.Structure):
    _fields_ = (("size", ctypes.c_uint32), ("type", ctypes.c_int32), ("is_pointer", ctypes.c_bool))


class _Kernel(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_void_p),
        ("enter", ctypes.c_void_p),
        ("function", ctypes.c_void_p),
        ("parameters", ctypes.POINTER(_Parameter)),
        ("parameter_count", ctypes.c_uint32),
    )


class _Site(ctypes.Structure):
    _fields_ = (
        ("function", ctypes.c_void_p),
        ("file", ctypes.c_char_p),
        ("line", ctypes.c_int32),
        ("strict", ctypes.c_bool),
    )


class _Launch(ctypes.Structure):
    _fields_ = (
        ("kernel", _Kernel),
        ("arguments", ctypes.POINTER(ctypes.c_char_p)),
        ("blocks", ctypes.c_int64),
        ("tiling_key", ctypes.POINTER(ctypes.c_uint64)),
        ("site", _Site),
        ("return_address", ctypes.c_void_p),
    )


@functools.cache
def _core() -> ctypes.CDLL:
    return ctypes.CDLL(str(LIBRARY))


class Kernel:
    """Call it with the kernel's arguments. `kernel[8](...)` is `kernel(..., blocks=8)`."""

    def __init__(self, library: ctypes.CDLL, index: int, parameter_names: Sequence[str]) -> None:
        describe = library[f"aclshim_kernel_{index}"]
        describe.restype = _Kernel
        self._kernel = describe()
        self.name = ctypes.string_at(self._kernel.name).decode()
        numbered = [f"argument{i}" for i in range(self._kernel.parameter_count)]
        self.parameters = (*parameter_names, *numbered[len(parameter_names) :])[: len(numbered)]

    def __repr__(self) -> str:
        return f"<kernel {self.name}({', '.join(self.parameters)})>"

    def __getitem__(self, blocks: int) -> "functools.partial[None]":
        return functools.partial(self, blocks=blocks)

    def __call__(
        self,
        *arguments: object,
        blocks: int = 1,
        stream: "Stream | None" = None,
        tiling_key: int | None = None,
    ) -> None:
        """Queues the kernel. A fault is raised by the next synchronisation, as AclError."""
        # Imported late, so that compiling needs neither NumPy nor a device.
        from aclshim import _errors, _streams
        from aclshim._library import address_of
        from aclshim._tensor import Tensor
        from aclshim.ascendc import _arguments

        if len(arguments) != len(self.parameters):
            raise TypeError(
                f"{self!r} takes {len(self.parameters)} arguments, not {len(arguments)}"
            )
        if not 1 <= operator.index(blocks) <= MAX_BLOCKS:
            raise ValueError(f"{self.name}: blocks is {blocks}, but it must be 1 to {MAX_BLOCKS}")
        if tiling_key is not None and not 0 <= operator.index(tiling_key) < 2**64:
            raise ValueError(f"{self.name}: tiling_key is {tiling_key}, which is not a uint64_t")
        tensors = (value for value in arguments if isinstance(value, Tensor))
        _streams.launch_context(self.name, (tensor._storage for tensor in tensors))

        packed = []
        for position, (name, value) in enumerate(zip(self.parameters, arguments, strict=True)):
            expected = self._kernel.parameters[position]
            label = f"{self.name}: {name}"
            if expected.is_pointer:
                packed.append(_arguments.pack_pointer(label, value, expected.type))
            else:
                packed.append(_arguments.pack_value(label, value, expected.type, expected.size))

        caller = sys._getframe(1)
        request = _Launch(
            self._kernel,
            (ctypes.c_char_p * len(packed))(*packed),
            operator.index(blocks),
            None if tiling_key is None else ctypes.pointer(ctypes.c_uint64(int(tiling_key))),
            _Site(self._kernel.name, os.fsencode(caller.f_code.co_filename), caller.f_lineno),
        )
        handle = ctypes.c_void_p(address_of(_streams.chosen_stream(stream).handle))
        _errors.check(_core().aclshimCoreLaunch(ctypes.byref(request), handle))


class Module:
    """The kernels of one source, as attributes and by name."""

    def __init__(self, built: _cache.Built) -> None:
        library = ctypes.CDLL(str(built.library))
        self.path = built.library
        self._templates = built.templates
        self._kernels = {
            name: Kernel(library, index, parameters)
            for index, (name, parameters) in enumerate(built.kernels.items())
        }

    def __repr__(self) -> str:
        return f"<Ascend C module of {', '.join(self)}>"

    def __iter__(self) -> Iterator[str]:
        return iter(self._kernels)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __getitem__(self, name: str) -> Kernel:
        if name in self._kernels:
            return self._kernels[name]
        if name in self._templates:
            example = f"instances={{'{name}': '{name}<half>'}}"
            raise KeyError(f"{name} is a template: compile with, for example, {example}")
        raise KeyError(f"there is no kernel called {name}; the source has {', '.join(self)}")

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("__"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None


_loaded: dict[Path, Module] = {}


def compile(
    source_or_path: str | os.PathLike[str],
    *,
    options: Sequence[str] = (),
    instances: Mapping[str, str] | None = None,
) -> Module:
    """Compiles Ascend C, or finds it in the cache. Raises CompileError.

    A str with a newline or a brace is the source itself. `options` go to the compiler.
    `instances` names instances of template kernels, as in {"add_half": "add<half>"}.
    """
    if isinstance(options, str):
        raise TypeError(f"options is a list of words, such as {options.split()}")
    for name in instances or ():
        if not (name.isascii() and name.isidentifier()):
            raise ValueError(f"an instance's name must be an identifier, and {name!r} is not")
    source: str | Path
    if isinstance(source_or_path, str) and set(source_or_path) & set("\n{"):
        source = source_or_path
    else:
        source = Path(source_or_path).absolute()
        if not source.is_file():
            raise FileNotFoundError(f"there is no kernel source at {source}")
    built = _cache.build(source, options, instances or {})
    return _loaded.get(built.library) or _loaded.setdefault(built.library, Module(built))

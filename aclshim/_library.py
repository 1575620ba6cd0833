"""The C library, through cffi."""

from typing import Any, TypeAlias

from aclshim.paths import LIBRARY

if not LIBRARY.exists():
    raise ImportError(f"{LIBRARY} is missing: run `make build`, or install aclshim with pip.")

from aclshim._generated import abi

# A pointer or a handle, as cffi holds it.
CData: TypeAlias = Any


class Library:
    """Binds each name on first use.

    `vars` of cffi's own object binds them all, and raises at one that the library withholds. vLLM
    takes `vars` of every global of every module.
    """

    def __init__(self, opened: Any) -> None:
        self._opened = opened

    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = getattr(self._opened, name)
        return value

    def __dir__(self) -> list[str]:
        return dir(self._opened)


ffi: Any = abi.ffi
lib: Any = Library(ffi.dlopen(str(LIBRARY)))


def library_path() -> str:
    """The path of libaclshim.so, which has every C symbol of the product."""
    return str(LIBRARY)


def find_function(name: str) -> CData | None:
    """None for a name that is not declared, or that the library withholds."""
    try:
        return getattr(lib, name)
    except (AttributeError, ffi.error):
        return None


def address_of(pointer: CData) -> int:
    return int(ffi.cast("uintptr_t", pointer))

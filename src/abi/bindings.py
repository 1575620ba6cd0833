"""Writes the cffi module and the table of signatures that the Python package reads.

Usage: bindings.py DIRECTORY HEADER...   (the handwritten C headers to bind as well)
"""

import io
import json
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path

import cffi

import tables
from declarations import definition, in_dependency_order
from output import write_if_changed

MODULE_STUB = "import cffi\n\nffi: cffi.FFI\n"


def abi_declarations() -> str:
    # Python cannot make a va_list; this only lets the two functions that take one be declared.
    lines = ["typedef void *va_list;"]
    lines += [
        f"#define {row.name} {row.value}" for row in tables.constants() if "char" not in row.type
    ]
    lines += map(definition, in_dependency_order(tables.typedefs()))
    lines += [f"{function.prototype};" for function in tables.all_functions()]
    return "\n".join(lines)


def header_declarations(header: Path) -> str:
    """A header without its C++ parts and its directives, but for integer constants."""
    text = header.read_text(encoding="utf-8")
    text = re.sub(r"^#ifdef __cplusplus$.*?^#endif", "", text, flags=re.DOTALL | re.MULTILINE)
    return re.sub(r"^#(?!define \w+ \d\w*$)(.*\\\n)*.*", "", text, flags=re.MULTILINE)


def signatures() -> str:
    rows = {
        function.name: {
            "header": function.header,
            "libraries": function.libraries,
            "prototype": function.prototype,
            "returns": function.returns,
            "params": [tables.split_param(param) for param in function.params],
        }
        for function in tables.all_functions()
    }
    return json.dumps(rows)


def main(directory: Path, headers: list[Path]) -> None:
    ffi = cffi.FFI()
    ffi.cdef("\n".join([abi_declarations(), *map(header_declarations, headers)]))
    ffi.set_source("aclshim._generated.abi", None)
    module = io.StringIO()
    with redirect_stdout(None):
        ffi.emit_python_code(module)  # type: ignore[arg-type]
    write_if_changed(directory / "abi.py", module.getvalue())
    write_if_changed(directory / "abi.pyi", MODULE_STUB)
    write_if_changed(directory / "signatures.json", signatures())
    write_if_changed(directory / "__init__.py", "")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(argument) for argument in sys.argv[2:]])

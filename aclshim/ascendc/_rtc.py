"""The compiler behind aclrtcCompileProg, which src/cores/rtc/program.c runs.

It reads records that end in a NUL and begin with a letter: `n` and `t` for the name and the text of
the source and then of each header, `e` for a kernel's expression, `o` for an option. It writes the
library to standard output, or nothing there and the reason to standard error.
"""

import os
import sys
import tempfile
from pathlib import Path

from aclshim.ascendc import _cache
from aclshim.ascendc.toolchain import lexing


def _compile(request: bytes, home: Path) -> bytes:
    records = request.split(b"\0")
    names, texts, expressions, options = (
        [os.fsdecode(record[1:]) for record in records if record[:1] == letter]
        for letter in (b"n", b"t", b"e", b"o")
    )
    for name, text in zip(names[1:], texts[1:], strict=True):
        header = (home / name).resolve()
        if not header.is_relative_to(home):
            raise _cache.CompileError(f"a header's name must be a relative path without ..: {name}")
        header.parent.mkdir(parents=True, exist_ok=True)
        header.write_bytes(os.fsencode(text))
    source = home / "aclrtc program.asc"
    source.write_bytes(os.fsencode(f"#line 1 {lexing.quoted(names[0])}\n{texts[0]}"))
    return _cache.compile_once(source, [f"-I{home}", *options], {e: e for e in expressions})


def main() -> int:
    try:
        with tempfile.TemporaryDirectory(prefix="aclshim-") as home:
            library = _compile(sys.stdin.buffer.read(), Path(home).resolve())
    except (_cache.CompileError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    sys.stdout.buffer.write(library)
    return 0

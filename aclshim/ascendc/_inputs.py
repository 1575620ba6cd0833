"""The files and directories that decide what the preprocessor gives, and their identities."""

import contextlib
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from aclshim import compiler
from aclshim.ascendc.toolchain import driver, lexing, sources
from aclshim.ascendc.toolchain.command import INCLUDE_OPTIONS, parse

# The coarsest tick of a file system's clock. Within one, a second edit may leave no trace.
TICK_NS = 2 * 10**9

_PLAIN_OPTION = re.compile(r"-([DUIOgw]|i(quote|system|dirafter)|std=|[Wf][^,=]*$|m(?!.*native))")
_SEARCH_LIST = re.compile(r"search starts here:\n(.*)^End of search list", re.M | re.S)
_LEFT_OUT = re.compile(r'^ignoring \w+ directory "(.*)"$', re.M)
# The compiler proper, and where clang looks for the newest libstdc++.
_INSTALLED = re.compile(r'^ "?(.+?)"? -(?:E|cc1) |^Found candidate GCC installation: (.*)/', re.M)
_ENTERED = re.compile(r'^# \d+ "([^<].*)" 1\b', re.M)
_INCLUDED = re.compile(r'^#(?:include|include_next|import) (<.*?>|".*?")', re.M)
_UNSEEN = re.compile(r"\b__(has_include|has_include_next|has_embed|DATE__|TIME__|TIMESTAMP__)\b")
_LITERAL = re.compile(r'\s*\(\s*(<[^>\n]+>|"[^"\n]+")')


class UnknownError(Exception):
    """Only the preprocessor can tell whether something has changed."""


def identity(path: str) -> list[int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def settled_identities(paths: Iterable[str]) -> dict[str, list[int] | None]:
    latest = time.time_ns() - TICK_NS
    found = {path: identity(path) for path in paths}
    if any(status and max(status[-2:]) > latest for status in found.values()):
        raise UnknownError
    return found


def _is_wrapped() -> bool:
    """A wrapper may choose its compiler and its options in any way."""
    name, *more = compiler.system_compiler("c++")
    program = Path(shutil.which(name) or name).resolve()
    with program.open("rb") as file:
        return bool(more or file.read(2) == b"#!" or not re.search(r"\+\+|clang", program.name))


def _asked_about(text: str) -> Iterator[str]:
    """The operands of __has_include, which leave no mark in the preprocessor's output."""
    text = re.sub(r"\\\r?\n", "", text)
    if not _UNSEEN.search(text):
        return
    code = lexing.code_only(text)
    for found in _UNSEEN.finditer(code):
        before = code[code.rfind("\n", 0, found.start()) + 1 : found.start()]
        if re.search(r"\b(defined?|ifn?def)[\s(]*$", before):
            continue
        operand = _LITERAL.match(text, found.end())
        if not operand or re.search(r"\bdefine\s+\w+\(", before):
            raise UnknownError
        yield operand[1]


def _candidates(directories: Iterable[Path], names: set[Path]) -> Iterator[Path]:
    """Each directory where one of the names could appear, and those that are there now."""
    leaves = {name.name for name in names}
    branches = {name.parent for name in names}
    for folder in {directory / branch for directory in directories for branch in branches}:
        yield folder
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            yield from (folder / leaf for leaf in leaves.intersection(os.listdir(folder)))


def of(
    unit: sources.Source,
    options: Sequence[str],
    result: subprocess.CompletedProcess[bytes],
    scratch: Path,
) -> set[str]:
    """`result` is from preprocessing `unit` with -v and -dI."""
    output, log = result.stdout.decode(lexing.ENCODING), result.stderr.decode(lexing.ENCODING)
    command = parse(options)
    searched = _SEARCH_LIST.search(log)
    is_plain = all(_PLAIN_OPTION.match(group[0]) for group in command.groups)
    if not searched or not is_plain or _UNSEEN.search(" ".join(options)) or _is_wrapped():
        raise UnknownError

    # Rewritten copies are about to go, and their originals stand for them.
    entered = set(map(lexing.as_path, set(_ENTERED.findall(output))))
    copies = {path for path in entered if path.is_relative_to(scratch)}
    if not all(path.resolve().is_relative_to(scratch.resolve()) for path in copies):
        raise UnknownError
    files = (entered - copies) | {source.path for source in unit.closure()}

    operands = set(_INCLUDED.findall(output))
    operands.update(*(sources.INCLUDE.findall(source.text) for source in unit.closure()))
    operands.update(*(_asked_about(lexing.read_source(path)) for path in files))
    names = {lexing.as_path(operand[1:-1]) for operand in operands} | {Path("stdc-predef.h")}
    names = {name for name in names if not name.is_relative_to(scratch)}

    listed = [*re.findall(r"^ (.*)", searched[1], re.M), *_LEFT_OUT.findall(log)]
    directories = {*map(lexing.as_path, listed), *(path.parent for path in files)}
    directories.update(Path(value) for o in INCLUDE_OPTIONS for value in command.values(o))
    installed = (lexing.as_path("".join(found)) for found in _INSTALLED.findall(log))
    ours = driver.HEADERS.glob("kernel_operator/*.h")  # The driver reads these itself.
    return set(map(str, [*files, *_candidates(directories, names), *installed, *ours]))

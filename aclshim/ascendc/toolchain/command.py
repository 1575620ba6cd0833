"""A compiler's command line, with the vendor's options taken out or translated.

It also takes:

  --aclrtlaunch-dir=DIR   write aclrtlaunch_NAME.h there, and define each aclrtlaunch_NAME
  --aclrtlaunch-only      stop once the headers are written
"""

import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from aclshim._generated.kernel_target import ARCHITECTURE
from aclshim.compiler import system_compiler

KERNEL_SUFFIXES = {".asc", ".cce"}
SOURCE_SUFFIXES = {".cpp", ".cc", ".cxx", ".c++", *KERNEL_SUFFIXES}
OUTPUT_OPTIONS = {"-o", "-MF", "-MT", "-MQ"}
INCLUDE_OPTIONS = ("-I", "-iquote")
OPTIONS_WITH_VALUES = {
    *OUTPUT_OPTIONS,
    *INCLUDE_OPTIONS,
    *("-include", "-imacros", "-isystem", "-idirafter", "-x", "-mllvm"),
    *("-D", "-U", "-L", "-l", "-Xlinker"),
}
# The vendor's own, and what tells its compiler where the host's is.
_IDLE_OPTIONS = (
    "--npu-arch",
    "--run-mode",
    "--cce-",
    "-mllvm-cce",
    "--sanitizer",
    "--gcc-toolchain",
)
_INPUT_SUFFIXES = {*SOURCE_SUFFIXES, ".c", ".o", ".a", ".so", ".s"}
_NOT_FOR_COMPILING = ("-o", "-M", "-l", "-L", "-Wl,", "-Xlinker", "-shared", "-rdynamic", "-pie")


class UsageError(Exception):
    pass


@dataclass
class Command:
    """A command line, as options with their values, less those that only the vendor knows."""

    groups: list[list[str]] = field(default_factory=list)
    launch_directory: Path | None = None
    headers_only: bool = False
    all_kernels: bool = False
    names_chip: bool = False
    is_separable: bool = False  # so a kernel may call into another source

    def values(self, option: str) -> Iterator[str]:
        for group in self.groups:
            if group[0].startswith(option):
                yield "".join(group).removeprefix(option)

    def sources(self) -> list[list[str]]:
        alone = (group for group in self.groups if len(group) == 1 and group[0][:1] != "-")
        named = (group for group in alone if Path(group[0]).suffix.lower() in SOURCE_SUFFIXES)
        return [group for group in named if os.path.isfile(group[0])]

    def has(self, *options: str) -> bool:
        return any([option] in self.groups for option in options)

    def compiler(self) -> list[str]:
        """With any wrapper. Only $CXX can tell a wrapper's options from the compiler's."""
        first, *rest = words = self.words()
        chosen = system_compiler("c++")
        if len(chosen) > 1 and words[: len(chosen)] == chosen:
            return chosen
        return [first, *itertools.takewhile(_may_be_program, rest)]

    def for_one_source(self) -> list[str]:
        """The line without its inputs, its outputs and what only the linker takes."""
        compiler = self.compiler()
        ends = itertools.accumulate(map(len, self.groups))
        kept = (
            group
            for group, end in zip(self.groups, ends, strict=True)
            if end > len(compiler)
            if not group[0].startswith(_NOT_FOR_COMPILING) and group != ["-c"]
            if group[0].startswith(("-", "@")) or not os.path.isfile(group[0])
        )
        return [*compiler, *itertools.chain(*kept)]

    def words(self) -> list[str]:
        return [word for group in self.groups for word in group]


def _may_be_program(word: str) -> bool:
    return word[:1] not in "-@" and Path(word).suffix.lower() not in _INPUT_SUFFIXES


def parse(line: Sequence[str]) -> Command:
    command = Command()
    words = iter(line)
    for word in words:
        group = [word, next(words, "")] if word in OPTIONS_WITH_VALUES else [word]
        name, _, value = word.partition("=")
        if name == "--npu-arch" and value != ARCHITECTURE:
            raise UsageError(f"{word}: only {ARCHITECTURE}, the 910B, is simulated")
        command.names_chip |= name == "--npu-arch"
        if name == "--aclrtlaunch-dir":
            command.launch_directory = Path(value)
        elif name == "--aclrtlaunch-only":
            command.headers_only = True
        elif name == "--cce-auto-sync":
            setting = int(value.lower() not in ("off", "false"))
            command.groups += [["-UACLSHIM_AUTO_SYNC"], [f"-DACLSHIM_AUTO_SYNC={setting}"]]
        elif name == "--gcc-toolchain" and "clang" in Path(line[0]).name:
            command.groups.append(group)
        elif word == "-dc":
            command.is_separable = True
            command.groups.append(["-c"])
        elif word == "--run-mode=cpu":
            command.groups.append(["-DASCENDC_CPU_DEBUG=1"])
        elif "".join(group) in ("-xasc", "-xcce"):
            command.all_kernels = True
        elif not "".join(group).startswith(_IDLE_OPTIONS):
            command.groups.append(group)
    return command

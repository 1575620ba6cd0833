"""Runs a C++ compiler's command line, giving it Ascend C as C++.

Beside the vendor's own options, it takes:

  --aclrtlaunch-dir=DIR   write aclrtlaunch_NAME.h there, and define each aclrtlaunch_NAME
  --aclrtlaunch-only      stop once the headers are written
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from aclshim._generated.kernel_target import ARCHITECTURE, TARGET_MACROS
from aclshim.ascendc.toolchain import definitions, kernels, lexing
from aclshim.ascendc.toolchain.sources import Source, SourceTree
from aclshim.paths import TOOLKIT

HEADERS = TOOLKIT / "include" / "ascendc"

KERNEL_SUFFIXES = {".asc", ".cce"}
SOURCE_SUFFIXES = {".cpp", ".cc", ".cxx", ".c++", *KERNEL_SUFFIXES}
OUTPUT_OPTIONS = {"-o", "-MF", "-MT", "-MQ"}
INCLUDE_OPTIONS = ("-I", "-iquote")
OPTIONS_WITH_VALUES = {*OUTPUT_OPTIONS, *INCLUDE_OPTIONS, "-include", "-isystem", "-x", "-mllvm"}

USES_HEADERS = r"#\s*include\s*[<\"].*\b(kernel_operator|tikicpulib|cpu_debug_launch)\.h"
USES_ASCENDC = rf"{USES_HEADERS}|__aicore__|GM_ADDR"
CUBE_SECTION = r"(?m)^\s*#\s*(el)?if(def\s+|\b.*(?<!!)defined[\s(]*)__DAV_(C220_)?CUBE__"
USES_GENERATED_LAUNCH = r"\baclrtlaunch_|\bACLRT_LAUNCH_KERNEL\b"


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

    def values(self, option: str) -> Iterator[str]:
        for group in self.groups:
            if group[0].startswith(option):
                yield "".join(group).removeprefix(option)

    def sources(self) -> list[list[str]]:
        alone = (group for group in self.groups if len(group) == 1 and group[0][:1] != "-")
        named = (group for group in alone if Path(group[0]).suffix.lower() in SOURCE_SUFFIXES)
        return [group for group in named if os.path.isfile(group[0])]

    def words(self) -> list[str]:
        return [word for group in self.groups for word in group]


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
        elif word == "--run-mode=cpu":
            command.groups.append(["-DASCENDC_CPU_DEBUG=1"])
        elif "".join(group) in ("-xasc", "-xcce"):
            command.all_kernels = True
        elif not "".join(group).startswith(("--npu-arch", "--run-mode", "--cce-", "-mllvm-cce")):
            command.groups.append(group)
    return command


def language_flags(command: Command) -> list[str]:
    """What a line with Ascend C on it needs. The user's own choices come first."""
    defined = {value.partition("=")[0] for value in command.values("-D")}
    macros = list(TARGET_MACROS)
    if defined & {"ASCENDC_CPU_DEBUG", "ASCEND_CPU_DEBUG"}:
        macros += ["ASCENDC_CPU_DEBUG=1", "ASCEND_CPU_DEBUG=1", "__CCE_KT_TEST__=1"]
    flags = [f"-D{macro}" for macro in macros if macro.partition("=")[0] not in defined]
    standards = list(command.values("-std="))
    if not standards or standards[-1].endswith(("98", "03", "11", "14")):
        flags.append("-std=gnu++17")
    return flags


def definition_flags(command: Command, sources: Sequence[Source]) -> list[str]:
    given = dict(value.partition("=")[::2] for value in command.values("-D"))
    code = "\n".join(part.text for source in sources for part in source.closure())
    # With --npu-arch the vendor has no DT_FLOAT macro, so a program may use such names itself.
    if command.names_chip and not re.search(r"\bORIG_DTYPE_|^\s*#.*\bFORMAT_", code, re.M):
        return ["-DACLSHIM_NO_TYPE_NAMES"]
    added = definitions.implied(given)
    code += (HEADERS / "kernel_operator" / "type_names.h").read_text()
    # A string is an error in an #if, and the compiler's message shows it.
    for name in definitions.missing(code, given | added):
        added[name] = f'"give -D{name}=..."'
    return [f"-D{name}={value}" for name, value in added.items()]


def lookup_flags(sources: Sequence[Source]) -> list[str]:
    """The vendor's compiler finds `Cast<float>(tensor, ...)` by its arguments' namespace. Before
    C++20, g++ does so only if some template of that name is in scope, so one is declared."""
    unqualified = (source for source in sources if not source.mentions(r"using namespace AscendC"))
    text = "".join(part.text for source in unqualified for part in source.closure())
    called = set(re.findall(r"(?<![\w:.>])([A-Z]\w+)<", text))
    called -= set(re.findall(r"\b(?:class|struct|using|constexpr\s+\w+)\s+(\w+)", text))
    ours = "".join(map(Path.read_text, HEADERS.glob("kernel_operator/*.h"))) if called else ""
    names = called.intersection(re.findall(r"^(?:void |ACLSHIM_(?!MISSING)\w+\()(\w+)", ours, re.M))
    listed = "".join(f"ACLSHIM_IN_SCOPE({name})" for name in sorted(names))
    return [f"-DACLSHIM_UNQUALIFIED={listed}"] if names else []


class Compilation:
    def __init__(self, line: Sequence[str], scratch: Path) -> None:
        self._command = command = parse(line)
        self._scratch = scratch
        directories = [Path(value) for name in INCLUDE_OPTIONS for value in command.values(name)]
        self._tree = SourceTree([d for d in directories if not d.is_relative_to(TOOLKIT)], scratch)
        self._sources = [(group, self._tree.load(Path(group[0]))) for group in command.sources()]
        self.endings: dict[Source, str] = {}

        sources = self.kernel_sources()
        # Kernels need our assert.h to come before the C library's.
        command.groups.append(["-isystem" if sources else "-idirafter", str(HEADERS)])
        command.groups.append(["-idirafter", str(HEADERS.parent)])
        if sources:
            flags = language_flags(command) + definition_flags(command, sources)
            command.groups += [[flag] for flag in flags + lookup_flags(sources)]

    def _is_ascendc(self, source: Source) -> bool:
        return self._command.all_kernels or source.path.suffix.lower() in KERNEL_SUFFIXES

    def kernel_sources(self) -> list[Source]:
        """A <<<...>>> in a header is not enough, since it may be CUDA's, behind an #if."""
        return [
            source
            for _, source in self._sources
            if self._is_ascendc(source) or source.edits or source.mentions(USES_ASCENDC)
        ]

    def _path_for(self, source: Source) -> Path:
        ending = self.endings.get(source, "")
        is_plain = not (ending or source.needs_copy or self._is_ascendc(source))
        if is_plain or source not in self.kernel_sources():
            return source.path
        headers = ["launch"] if source.mentions(USES_HEADERS) else ["launch", "language"]
        prelude = "".join(f"#include <kernel_operator/{name}.h>\n" for name in headers)
        return self._tree.translation_unit(source, prelude, ending)

    def preprocess(self, source: Source, *flags: str) -> subprocess.CompletedProcess[bytes]:
        """With kernels marked. Raises CalledProcessError, with the compiler's message."""
        others = self._command.sources()
        line = [
            word
            for group in self._command.groups
            if group not in others and not group[0].startswith(("-M", "-o")) and group != ["-c"]
            for word in group
        ]
        line += ["-E", "-w", *flags, kernels.MARKER_FLAG, str(self._path_for(source))]
        return subprocess.run(line, capture_output=True, check=True)

    def find_kernels(self, source: Source) -> list[kernels.KernelDefinition]:
        text = self.preprocess(source).stdout
        return list(kernels.find_kernels(text.decode(lexing.ENCODING)))

    def add_launch_functions(self) -> None:
        """If the command asks for them, or one of its sources calls one."""
        directory = self._command.launch_directory
        sources = [source for _, source in self._sources]
        if not directory and not any(s.mentions(USES_GENERATED_LAUNCH) for s in sources):
            return
        directory = directory or self._scratch / "include"
        # A source may include the header of a kernel that it defines itself.
        placeholders = self._scratch / "placeholders"
        for folder in (directory, placeholders):
            folder.mkdir(parents=True, exist_ok=True)
        for source in sources:
            for name in re.findall(r"\baclrtlaunch_\w+\.h", source.text):
                (placeholders / name).touch()
        self._command.groups += [["-idirafter", str(directory)], ["-idirafter", str(placeholders)]]

        for source in self.kernel_sources():
            found = [kernel for kernel in self.find_kernels(source) if not kernel.is_template]
            names = [kernel.name for kernel in found]
            for kernel in (kernel for kernel in found if names.count(kernel.name) == 1):
                header = directory / f"aclrtlaunch_{kernel.name}.h"
                text = kernels.launch_header(kernel)
                if not header.exists() or header.read_text() != text:
                    header.write_text(text)
                self.endings[source] = self.endings.get(source, "") + kernels.launch_function(
                    kernel
                )
        self._command.groups.pop()

    def compile(self, capture: bool = False) -> subprocess.CompletedProcess[bytes]:
        if self._command.headers_only:
            return subprocess.CompletedProcess([], 0)
        for source in self.kernel_sources():
            if source.mentions(CUBE_SECTION):
                print(
                    f"aclshim: warning: {source.path.name}: the code that is only for the cube "
                    "core is left out, as that core is not implemented",
                    file=sys.stderr,
                )
        for group, source in self._sources:
            group[0] = str(self._path_for(source))
        result = subprocess.run(self._command.words(), capture_output=capture)
        self._mend_dependencies()
        return result

    def _mend_dependencies(self) -> None:
        """Makes a file written by -MD name the originals, since the copies are about to go."""
        outputs = list(self._command.values("-o")) or [s.path.name for _, s in self._sources]
        usual = [Path(output).with_suffix(".d") for output in outputs]
        if not any(self._command.values("-M")) or not self._tree.originals:
            return
        for path in filter(Path.is_file, [*map(Path, self._command.values("-MF"))] or usual):
            text = path.read_bytes()
            for copy, original in self._tree.originals.items():
                text = text.replace(_for_make(copy), _for_make(original))
            path.write_bytes(text)


def _for_make(path: Path) -> bytes:
    return os.fsencode(re.sub(r"([ #])", r"\\\1", str(path)).replace("$", "$$"))


def run(line: Sequence[str]) -> int:
    """`line` starts with the compiler. Returns its exit status."""
    try:
        with tempfile.TemporaryDirectory(prefix="aclshim-") as scratch:
            compilation = Compilation(line, Path(scratch))
            compilation.add_launch_functions()
            return compilation.compile().returncode
    except subprocess.CalledProcessError as error:
        sys.stderr.buffer.write(error.stderr)
        return error.returncode
    except (UsageError, OSError) as error:
        print(f"aclshim: {error}", file=sys.stderr)
        return 1

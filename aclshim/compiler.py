"""Command lines for the system's compilers, with the toolkit's headers and libraries added."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from aclshim.environment import atb_home
from aclshim.paths import LIBRARY, TOOLKIT

Language = Literal["c", "c++"]

COMPILERS = {"c": ("CC", "cc"), "c++": ("CXX", "c++")}
STOPS_BEFORE_LINKING = {"-c", "-dc", "-S", "-E", "-M", "-MM", "-fsyntax-only"}
PREFERRED_LIBRARIES = ["ascendcl", "nnopbase", "opapi"]


def system_compiler(language: Language) -> list[str]:
    variable, default = COMPILERS[language]
    words = shlex.split(os.environ.get(variable, ""))
    # Under `make CC="aclshim cc"` the variable names this very command.
    names_us = any(Path(word).name == "aclshim" for word in words)
    return [default] if names_us or not words else words


def compile_flags(cxx_abi: int = 1) -> list[str]:
    include = TOOLKIT / "include"
    directories = [include, include / "aclnn", include / "aclnnop", atb_home(cxx_abi) / "include"]
    return [f"-I{directory}" for directory in directories]


def link_flags(language: Language, cxx_abi: int = 1) -> list[str]:
    """Offers every library; the program keeps those that it uses."""
    directories = [LIBRARY.parent]
    present = {path.stem.removeprefix("lib") for path in LIBRARY.parent.glob("lib*.so")}
    names = PREFERRED_LIBRARIES + sorted(present - {"aclshim", *PREFERRED_LIBRARIES})
    atb = atb_home(cxx_abi) / "lib"
    if language == "c++":
        directories.append(atb)
        names += sorted(path.stem.removeprefix("lib") for path in atb.glob("lib*.so"))
    flags = []
    for directory in directories:
        flags += [f"-L{directory}", "-Xlinker", f"-rpath={directory}"]
    # The core goes last, or the program would name it in place of the vendor's libraries.
    libraries = [f"-l{name}" for name in (*names, "aclshim", "m")]
    return [*flags, "-Wl,--push-state,--as-needed", *libraries, "-Wl,--pop-state"]


def command(language: Language, arguments: Sequence[str]) -> list[str]:
    cxx_abi = 0 if any(word.endswith("_GLIBCXX_USE_CXX11_ABI=0") for word in arguments) else 1
    line = [*system_compiler(language), *arguments]
    if any(word == "-" or not word.startswith("-") for word in arguments):
        line += compile_flags(cxx_abi)
        if STOPS_BEFORE_LINKING.isdisjoint(arguments):
            line += link_flags(language, cxx_abi)
    return line

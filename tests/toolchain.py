"""Compiles and runs C and C++ programs against a toolkit tree, as a user would."""

import os
import shlex
import subprocess
from importlib.util import find_spec
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
PACKAGE = Path(find_spec("aclshim").origin).resolve().parent
OWN_ROOT = PACKAGE / "toolkit"
VENDOR_LIBRARIES = ("ascendcl", "nnopbase", "opapi")


class Toolkit:
    def __init__(self, root, scratch, flags=(), emulator=""):
        self.root = root
        self.include = root / "include"
        self.lib = root / "lib64"
        self.flags = list(flags)
        self.emulator = shlex.split(emulator)
        self._scratch = scratch
        self._programs = {}

    @property
    def is_aclshim(self):
        return (self.lib / "libaclshim.so").exists()

    def compile(self, source, *flags, language="c", libraries=VENDOR_LIBRARIES):
        """Builds a program, once a session, from a Path or from text. `language` is for text."""
        key = (source, flags, language, tuple(libraries))
        if key not in self._programs:
            self._programs[key] = self._build(source, flags, language, libraries)
        return self._programs[key]

    def _build(self, source, flags, language, libraries):
        directory = self._scratch.mktemp("program")
        if isinstance(source, str):
            path = directory / ("main.c" if language == "c" else "main.cpp")
            path.write_text(source)
            source = path
        is_c = source.suffix == ".c"
        compiler = os.environ.get("CC", "cc") if is_c else os.environ.get("CXX", "c++")
        program = directory / source.stem
        command = [*shlex.split(compiler), "-std=gnu11" if is_c else "-std=c++17"]
        command += ["-g", "-Wall", "-Wextra", "-Werror", "-pthread", f"-I{self.include}"]
        command += [source, "-o", program, *self.flags, *flags]
        command += [f"-L{self.lib}", f"-Wl,-rpath,{self.lib}"]
        command += [f"-l{name}" for name in (*libraries, "m")]
        self.run(*command, timeout=300)
        return program

    def run(self, *command, env=None, check=True, timeout=120, **options):
        """Runs a command with `env` added to the environment; `check` demands status 0."""
        if command[0] in self._programs.values() or Path(command[0]).parent == self.root / "bin":
            command = [*self.emulator, *command]
        command = [str(word) for word in command]
        result = subprocess.run(
            command,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=timeout,
            **options,
        )
        if check and result.returncode != 0:
            output = result.stdout + result.stderr
            raise AssertionError(f"{shlex.join(command)} gave {result.returncode}:\n{output}")
        return result

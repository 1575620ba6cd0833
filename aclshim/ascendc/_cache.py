"""Compiles kernels to shared libraries, which are kept until something that they read changes."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from aclshim import compiler
from aclshim.paths import TOOLKIT

# -Bsymbolic lets a kernel be called `select` or `index` without meeting the C library's.
FLAGS = ["-O2", "-g", "-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-Bsymbolic", "-Wl,-z,defs"]


class CompileError(Exception):
    """The text is the compiler's message."""


@dataclass(frozen=True)
class Built:
    library: Path
    # Each kernel's name and its parameters' names, in the order of the library's exports.
    kernels: dict[str, list[str]]
    templates: list[str]


def directory() -> Path:
    if chosen := os.environ.get("ACLSHIM_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "aclshim"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _digests(paths: Iterable[str]) -> dict[str, str]:
    return {path: _digest(Path(path).read_bytes()) for path in paths if os.path.isfile(path)}


def _toolchain_stamp() -> list[object]:
    """Changes when aclshim or the compiler is upgraded or moved."""
    words = compiler.system_compiler("c++")
    program = shutil.which(words[0])
    if program is None:
        raise CompileError(f"there is no compiler called {words[0]}; install one, or set CXX")
    ours = [*(TOOLKIT / "include" / "ascendc").rglob("*.h"), *Path(__file__).parent.rglob("*.py")]
    return [words, sorted((str(path), path.stat().st_mtime_ns) for path in (Path(program), *ours))]


def _write_whole(path: Path, data: bytes) -> None:
    """Other processes may be reading, or writing the same."""
    partial = path.with_name(f"{path.name}.{os.urandom(8).hex()}")
    partial.write_bytes(data)
    partial.replace(path)


def _exports(expressions: Mapping[str, str]) -> str:
    return "".join(
        f'extern "C" __attribute__((visibility("default"))) aclshimKernel aclshim_kernel_{index}()'
        f' {{ return ::AscendC::Shim::describe("{name}", {expression}); }}\n'
        for index, (name, expression) in enumerate(expressions.items())
    )


def _build(source: Path, options: Sequence[str], instances: Mapping[str, str], home: Path) -> Built:
    # Imported late, since loading a cached kernel needs none of them.
    import subprocess
    import tempfile

    from aclshim.ascendc.toolchain import driver, lexing

    with tempfile.TemporaryDirectory(prefix="aclshim-") as scratch:
        output = Path(scratch) / "kernels.so"
        dependencies = output.with_suffix(".d")
        files = [str(source), "-o", str(output), "-MMD", "-MF", str(dependencies)]
        line = compiler.command("c++", [*FLAGS, *options, "-xasc", *files])
        try:
            compilation = driver.Compilation(line, Path(scratch))
            if not compilation.kernel_sources():
                raise CompileError(f"{source} is not named like a source: use .asc or .cpp")
            unit = compilation.kernel_sources()[0]
            before = _digests(str(part.path.absolute()) for part in unit.closure())
            found = compilation.find_kernels(unit)
            plain = {k.name: f"::{k.qualified_name}" for k in found if not k.is_template}
            expressions = {**plain, **instances}
            compilation.endings[unit] = _exports(expressions)
            compilation.compile(capture=True).check_returncode()
        except subprocess.CalledProcessError as error:
            raise CompileError(os.fsdecode(error.stderr)) from None
        except driver.UsageError as error:
            raise CompileError(str(error)) from None
        if not found:
            raise CompileError(f"{source} defines no kernel: no function is marked __global__")

        names = {kernel.name: [p.name for p in kernel.parameters] for kernel in found}
        listed = re.findall(r"(?:\\ |\S)+", lexing.read_source(dependencies))[1:]
        inputs = [lexing.as_path(re.sub(r"\\([ #])", r"\1", word)).absolute() for word in listed]
        # Named for its contents, or dlopen would hand back the version that it already has.
        library = f"{_digest(output.read_bytes())}.so"
        _write_whole(home / library, output.read_bytes())

    kernels = {
        name: names.get(expression.partition("<")[0].rpartition("::")[2].strip(), [])
        for name, expression in expressions.items()
    }
    templates = [kernel.name for kernel in found if kernel.is_template]
    digests = _digests(map(str, inputs)) | before
    manifest = {"library": library, "inputs": digests, "kernels": kernels, "templates": templates}
    _write_whole(home / "manifest.json", json.dumps(manifest).encode())
    return Built(home / library, kernels, templates)


def _look_up(home: Path) -> Built | None:
    try:
        manifest = json.loads((home / "manifest.json").read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    library = home / manifest["library"]
    if not library.exists() or _digests(manifest["inputs"]) != manifest["inputs"]:
        return None
    return Built(library, manifest["kernels"], manifest["templates"])


def build(source: Path | str, options: Sequence[str], instances: Mapping[str, str]) -> Built:
    """A str is the source's text."""
    # Options may hold relative paths.
    place = os.getcwd() if options else None
    key = [repr(source), list(options), place, dict(instances), _toolchain_stamp()]
    home = directory() / _digest(json.dumps(key).encode())
    if built := _look_up(home):
        return built
    home.mkdir(parents=True, exist_ok=True)
    if isinstance(source, str):
        _write_whole(home / "kernel.asc", source.encode())
        source = home / "kernel.asc"
    return _build(source, options, instances, home)

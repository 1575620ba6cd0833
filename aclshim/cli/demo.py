"""Build and run a C program and its Python twin, and check both against NumPy.

Each converts a float16 matrix to FRACTAL_NZ, the NPU's blocked layout, and back. Their sources
are in "$(aclshim root)/samples/transdata". It needs a C compiler.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from aclshim import compiler
from aclshim.cli.cc import require_compiler
from aclshim.cli.error import CommandError
from aclshim.paths import TOOLKIT

HELP = "build and run a C sample and its Python twin"

SAMPLE = TOOLKIT / "samples" / "transdata"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def expected_bytes() -> bytes:
    """The samples' matrix, padded to blocks of 16 by 16 and cut into columns of blocks."""
    import numpy as np

    matrix = (np.arange(1000 * 1030) % 2039).astype(np.float16).reshape(1000, 1030)
    padded = np.pad(matrix, [(0, -size % 16) for size in matrix.shape])
    return padded.reshape(len(padded), -1, 16).transpose(1, 0, 2).tobytes()


def step(shown: str, command: list[str]) -> None:
    print(f"$ {shown}", flush=True)
    # In a checkout the package is not installed, and the twin must find this very one.
    paths = filter(None, [os.environ.get("PYTHONPATH"), str(TOOLKIT.parent.parent)])
    status = subprocess.run(command, env={**os.environ, "PYTHONPATH": ":".join(paths)}).returncode
    if status != 0:
        raise CommandError(f"`{shown}` ended with status {status}")


def main(args: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory() as directory:
        program, from_c, from_python = (f"{directory}/{name}" for name in ("main", "c", "python"))
        build = compiler.command("c", ["-g", str(SAMPLE / "transdata.c"), "-o", program])
        step("aclshim cc -g transdata.c -o transdata", require_compiler(build))
        step("./transdata", [program, from_c])
        step("python transdata.py", [sys.executable, str(SAMPLE / "transdata.py"), from_python])
        expected = expected_bytes()
        for language, output in (("C", from_c), ("Python", from_python)):
            if Path(output).read_bytes() != expected:
                raise CommandError(f"the NZ bytes from {language} differ from NumPy's")
    print(f"\nC and Python agree with NumPy on all {len(expected):,} NZ bytes.")
    print(f"The sources are in {SAMPLE}")
    return 0

"""Beside a Triton that the backend is not for. A few lines stand in for it."""

import os
import subprocess
import sys

from toolchain import REPOSITORY

PACKAGE = """
from triton import backends
__version__ = "3.9.0"
class JITFunction:
    def run(self, *args): print("theirs")
"""
PROGRAM = """
import triton, types
triton.JITFunction().run(1)
device = types.SimpleNamespace(type="npu")
triton.JITFunction().run(types.SimpleNamespace(data_ptr=0, device=device))
"""


def run_beside(folder, backend):
    (folder / "triton").mkdir()
    (folder / "triton/__init__.py").write_text(PACKAGE)
    (folder / "triton/backends.py").write_text(f"backends = {{{backend!r}: None}}")
    environment = {**os.environ, "PYTHONPATH": f"{REPOSITORY / 'aclshim/aliases'}:{folder}"}
    return subprocess.run(
        [sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True
    )


def test_an_untested_version_is_refused_only_for_device_tensors(tmp_path):
    result = run_beside(tmp_path, "nvidia")
    assert result.stdout == "theirs\n"
    assert "on Triton 3.6.0, but this is Triton 3.9.0" in result.stderr


def test_triton_ascend_is_left_alone(tmp_path):
    assert run_beside(tmp_path, "ascend").stdout == "theirs\ntheirs\n"


def test_missing_packages_are_named():
    program = "import aclshim.triton; aclshim.triton.require_dependencies()"
    command = [sys.executable, "-S", "-E", "-c", program]
    result = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert f"Run: {sys.executable} -m pip install cffi ml_dtypes numpy" in result.stderr

"""Who answers to `import pypto`, and the samples, which rely on it."""

import os
import sys

import pytest

from toolchain import REPOSITORY

PROBE = """
import pypto.frontend
from pypto.error import FeError
print(FeError.__module__, pypto.frontend.jit.__module__, FeError is pypto.error.FeError)
"""
OURS = "aclshim.pypto.error aclshim.pypto.frontend True\n"


def with_path(directory):
    return {"PYTHONPATH": os.pathsep.join([str(directory), str(REPOSITORY)])}


def test_an_installed_package_wins_unless_ours_is_asked_for(cli, tmp_path):
    package = tmp_path / "pypto"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "error.py").write_text("class FeError(Exception): pass")
    (package / "frontend.py").write_text("def jit(): pass")
    program = sys.executable, "-c", PROBE
    env = with_path(tmp_path)
    assert cli("run", *program, env=env).stdout == "pypto.error pypto.frontend True\n"
    assert cli("run", "--alias", "pypto", *program, env=env).stdout == OURS


def test_a_directory_of_that_name_is_not_the_package(cli, tmp_path):
    (tmp_path / "pypto").mkdir()
    assert cli("run", sys.executable, "-c", PROBE, env=with_path(tmp_path)).stdout == OURS


@pytest.mark.parametrize("name", ["softmax", "paged_attention"])
def test_sample(cli, name):
    sample = REPOSITORY / "samples" / f"pypto_{name}" / f"{name}.py"
    assert "matches NumPy" in cli("run", "--alias", "pypto", sys.executable, sample).stdout

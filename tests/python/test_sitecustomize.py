"""What `aclshim run` does at the start of every Python."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import aclshim

ALIASES = Path(aclshim.__file__).parent / "aliases"


def python(folder, code):
    environment = {**os.environ, "PYTHONPATH": f"{ALIASES}:{folder}"}
    return subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )


def test_the_users_own_still_runs(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('mine'); answer = 42")
    result = python(tmp_path, "import sitecustomize; print(sitecustomize.answer)")
    assert (result.stdout, result.stderr) == ("mine\n42\n", "")


@pytest.mark.parametrize(
    ("package", "source", "words"),
    [
        ("torch_npu.dynamo.torchair", "", "needs the graph engine, which aclshim leaves out"),
        ("torch_npu._inductor", "raise ModuleNotFoundError(name='triton')", "aclshim leaves out"),
        ("torch_npu._inductor", "import absent", "No module named 'absent'"),
    ],
)
def test_a_compiler_that_is_left_out_says_so(tmp_path, package, source, words):
    folder = tmp_path.joinpath(*package.split("."))
    folder.mkdir(parents=True)
    (folder / "__init__.py").write_text(source)
    probe = f"from importlib.util import find_spec; print(find_spec('{package}').name)"
    result = python(tmp_path, f"{probe}; import {package}")
    assert result.stdout == f"{package}\n"
    assert words in result.stderr.splitlines()[-1]

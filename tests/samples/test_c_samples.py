import sys

import numpy as np
import pytest

from toolchain import REPOSITORY

pytestmark = pytest.mark.aclshim_only

SAMPLES = REPOSITORY / "samples"
WITH_CORE = ("ascendcl", "nnopbase", "opapi", "aclshim")


def test_views(toolkit):
    result = toolkit.run(toolkit.compile(SAMPLES / "views/views.c", libraries=WITH_CORE))
    assert result.stdout.splitlines() == [
        "matrix: shape [2, 4], strides [4, 1], storage [2, 4], offset 0, 2 bytes an element",
        "view: shape [3, 2], strides [1, 4], storage [2, 4], offset 1, 2 bytes an element",
    ]
    assert result.stderr == ""


def test_add(toolkit):
    result = toolkit.run(toolkit.compile(SAMPLES / "add/add.c"))
    expected = np.arange(1, 7).reshape(2, 3) + 0.5 * np.array([10, 20, 30])
    np.testing.assert_array_equal(np.loadtxt(result.stdout.splitlines()), expected)
    assert result.stderr == ""


def test_transdata_puts_each_element_in_its_block(toolkit, tmp_path):
    program = toolkit.compile(SAMPLES / "transdata/transdata.c", libraries=WITH_CORE)
    result = toolkit.run(program, tmp_path / "nz")
    assert "FRACTAL_NZ [1, 65, 1008, 16]" in result.stdout
    assert result.stderr == ""

    i, j = np.indices((1000, 1030))
    expected = np.zeros((65, 1008, 16), np.float16)
    expected[j // 16, i, j % 16] = (i * 1030 + j) % 2039
    assert (tmp_path / "nz").read_bytes() == expected.tobytes()


def test_all_reduce(toolkit):
    program = toolkit.compile(SAMPLES / "all_reduce/all_reduce.c", libraries=("ascendcl", "hccl"))
    result = toolkit.run(program, env={"ACLSHIM_DEVICES": "4"})
    assert result.stdout.splitlines() == [f"rank {rank}: 4 6 14" for rank in range(4)]
    assert result.stderr == ""


@pytest.mark.parametrize("name", ["views", "add", "transdata", "all_reduce"])
def test_the_checker_finds_nothing(cli, tmp_path, name):
    cli("cc", SAMPLES / name / f"{name}.c", "-o", tmp_path / name)
    cli("run", "--json", tmp_path / "findings", tmp_path / name)
    assert '"kind"' not in (tmp_path / "findings").read_text()


def test_plain_ctypes(cli):
    result = cli("run", sys.executable, SAMPLES / "plain_ctypes/multiply.py")
    assert result.stdout == "[10.0, 40.0, 90.0, 160.0]\n"


@pytest.mark.unsanitized
def test_cmake_project(toolkit, tmp_path):
    prefix = f"-DCMAKE_PREFIX_PATH={toolkit.root}"
    toolkit.run("cmake", "-S", SAMPLES / "cmake_project", "-B", tmp_path, prefix)
    toolkit.run("cmake", "--build", tmp_path)
    settings = {"ACLSHIM_DEVICES": "3", "ACLSHIM_MEMORY": str(2**30), "ACLSHIM_SOC": "Ascend910B2"}
    result = toolkit.run(tmp_path / "devices", env=settings)
    assert result.stdout.splitlines() == [
        f"device {n}: Ascend910B2 with 1024 MiB" for n in range(3)
    ]

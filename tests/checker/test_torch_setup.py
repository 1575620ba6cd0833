"""`aclshim run` says what to install when a script's PyTorch cannot reach `npu`."""

import venv

import pytest

pytestmark = [pytest.mark.aclshim_only, pytest.mark.unsanitized]

WANTS_NPU = "raise SystemExit('npu' and 1)"


@pytest.mark.parametrize(
    ("packages", "script", "advice"),
    [
        ("torch-2.13.0+cpu", WANTS_NPU, "torch-npu==2.13.0`"),
        ("torch_npu-2.9.0.post1", WANTS_NPU, "needs PyTorch: run"),
        ("torch-2.13.0 torch_npu-2.13.0 cuda", WANTS_NPU, "for GPUs: run"),
        ("torch-2.14.1+cpu torch_npu-2.9.0.post1", WANTS_NPU, "install torch==2.9.0+cpu"),
        ("torch-2.13.0+cpu torch_npu-2.13.0.post2", WANTS_NPU, None),
        ("torch-2.13.0+cpu", "raise SystemExit(1)", None),
        ("torch-2.14.1+cpu torch_npu-2.13.0", "print('npu')", None),
    ],
)
def test_advice(cli, tmp_path, packages, script, advice):
    venv.create(tmp_path, symlinks=True)
    (site,) = tmp_path.glob("lib/python*/site-packages")
    for package in packages.split():
        if package == "cuda":
            (site / "torch/lib").mkdir(parents=True)
            (site / "torch/lib/libtorch_cuda.so").touch()
            continue
        name, version = package.split("-")
        (site / f"{package}.dist-info").mkdir()
        (site / f"{package}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    (tmp_path / "train.py").write_text(script)

    result = cli("run", tmp_path / "bin/python", tmp_path / "train.py", check=False)

    *hints, _summary = result.stderr.splitlines()
    assert [advice in hint for hint in hints] == ([True] if advice else [])

"""vLLM, built for no device, and vllm-ascend, in an environment of their own."""

import os
import tempfile
from pathlib import Path

from clients import workshop

VERSION = "0.35.0"
# The last two are for aclshim's Triton backend.
FIRST = [workshop.CPU_TORCH, "setuptools>=78,<81", "setuptools-scm", "setuptools-rust", "wheel"]
FIRST += ["cffi", "ml_dtypes"]
BESIDE = ["transformers==5.19.0", "triton==3.6.0", "numpy==2.3.5", "numba==0.65.0"]
BESIDE += ["scipy", "pandas", "decorator", "msgpack", "quart"]
# They pin builds that PyPI lacks.
WITHOUT_DEPENDENCIES = ["vllm-ascend==0.35.0rc1", "torch-npu==2.13.0", "torchvision==0.28.0"]


def build_wheel(python: Path, directory: str) -> Path:
    """PyPI's wheel is for CUDA. This one compiles nothing, as long as it finds no `cargo`."""
    path = [entry for entry in os.get_exec_path() if not Path(entry, "cargo").exists()]
    variables = {
        "PATH": os.pathsep.join(path),
        "VLLM_TARGET_DEVICE": "empty",
        "VLLM_VERSION_OVERRIDE": VERSION,
        "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",
    }
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-binary", "vllm"]
    workshop.run(
        [python, "-m", "pip", "wheel", *options, "-w", directory, f"vllm=={VERSION}"], variables
    )
    return next(Path(directory).glob("vllm-*.whl"))


def interpreter() -> Path:
    python = workshop.python_environment("vllm", FIRST)
    stamp = python.parent.parent / "installed-vllm.txt"
    wanted = "\n".join([VERSION, *BESIDE, *WITHOUT_DEPENDENCIES])
    if stamp.exists() and stamp.read_text() == wanted:
        return python

    workshop.progress(f"installing vLLM {VERSION} and vllm-ascend")
    install: workshop.Command = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
    with tempfile.TemporaryDirectory() as directory:
        workshop.run([*install, build_wheel(python, directory), *BESIDE])
    workshop.run([*install, "--no-deps", *WITHOUT_DEPENDENCIES])
    stamp.write_text(wanted)
    return python

"""The package, built from its source distribution, and a model in three types. Each is made once.

The build names only the vendor's libraries, so it runs on whichever toolkit the environment has.
"""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

from clients import workshop

VERSION = "0.3.38"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BUILDERS = ["scikit-build-core", "cmake", "ninja"]
CONVERTERS = [workshop.CPU_TORCH, "transformers==5.27.*", "sentencepiece", "protobuf"]

HOME = workshop.HOME / "llama"
PYTHON = HOME / "bin" / "python"
BACKEND_TESTS = HOME / "bin" / "test-backend-ops"
PACKAGE_SOURCE = HOME / f"llama_cpp_python-{VERSION}"
SOURCE = PACKAGE_SOURCE / "vendor" / "llama.cpp"
# The package's install rules leave libggml-cann.so here, where nothing would look for it.
LIBRARIES = Path(sysconfig.get_path("platlib", "venv", {"platbase": str(HOME)})) / "lib"
ACLSHIM_RUN = [sys.executable, "-m", "aclshim", "run", "--suppress", "llama-cpp"]


def search_path() -> dict[str, str]:
    others = os.environ.get("LD_LIBRARY_PATH", "")
    return {"LD_LIBRARY_PATH": f"{LIBRARIES}:{others}"}


def fetch_source() -> None:
    download = ["download", "--quiet", "--no-deps", "--no-build-isolation", "--dest", str(HOME)]
    wanted = ["--no-binary", "llama-cpp-python", f"llama-cpp-python=={VERSION}"]
    workshop.run([PYTHON, "-m", "pip", *download, *wanted])
    shutil.unpack_archive(f"{PACKAGE_SOURCE}.tar.gz", HOME)


def install_package() -> None:
    workshop.python_environment("llama", BUILDERS + CONVERTERS)
    if BACKEND_TESTS.exists():
        return
    workshop.progress(f"llama: building llama-cpp-python {VERSION}, which takes several minutes")
    fetch_source()
    additions = Path(__file__).with_name("build.cmake")
    settings = [f"-Ccmake.define.CMAKE_PROJECT_llama.cpp_INCLUDE={additions}"]
    install: workshop.Command = [PYTHON, "-m", "pip", "install", "--quiet", "--no-build-isolation"]
    workshop.run(
        [*ACLSHIM_RUN, *install, *settings, PACKAGE_SOURCE],
        {"CMAKE_ARGS": "-DGGML_CANN=ON -DUSE_ACL_GRAPH=ON -DLLAVA_BUILD=OFF"},
    )


def convert(target: Path) -> None:
    checkpoint = HOME / "checkpoint"
    files = [f"--include={name}" for name in ("*.json", "merges.txt", "model.safetensors")]
    workshop.run(
        [HOME / "bin" / "hf", "download", "--quiet", MODEL, *files, "--local-dir", checkpoint]
    )
    converter: workshop.Command = [PYTHON, SOURCE / "convert_hf_to_gguf.py", checkpoint]
    workshop.run([*converter, "--outtype", "f16", "--outfile", target])


def model_file(kind: str) -> Path:
    path = HOME / f"{kind}.gguf"
    if path.exists():
        return path
    workshop.progress(f"llama: making {MODEL} in {kind}")
    unfinished = path.with_suffix(".part")
    if kind == "F16":
        convert(unfinished)
    else:
        quantise = [__package__ + ".model", "quantise", str(model_file("F16")), kind]
        workshop.run([*ACLSHIM_RUN, PYTHON, "-m", *quantise, unfinished], search_path())
    return unfinished.rename(path)

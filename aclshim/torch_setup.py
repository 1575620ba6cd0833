"""What to do when a Python script failed because its PyTorch cannot reach `npu`."""

import json
import re
import subprocess
from contextlib import suppress
from pathlib import Path

TESTED_VERSION = "2.13.0"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"

# It reads what is installed, since importing PyTorch is slow and may be the very thing that fails.
SURVEY = """
import importlib.metadata as metadata, json
found = {}
for name in ("torch", "torch_npu"):
    for package in metadata.distributions(name=name):
        has_gpu = any(package.locate_file(f"torch/lib/libtorch_{gpu}.so").exists()
                      for gpu in ("cuda", "hip", "xpu"))
        found.setdefault(name, [package.version, has_gpu])
print(json.dumps(found))
"""


def release_of(version: str) -> str:
    return ".".join(re.findall(r"\d+", version)[:3])


def mentions_npu(words: list[str]) -> bool:
    texts = list(words)
    for word in words:
        with suppress(OSError):
            if word.endswith(".py") and Path(word).is_file():
                texts.append(Path(word).read_text(errors="replace"))
    return any(re.search(r"torch_npu|[.\"']npu\b", text) for text in texts)


def advice(words: list[str], variables: dict[str, str]) -> str | None:
    """A sentence, if the command is a Python that wants `npu` and has the wrong packages."""
    if not re.fullmatch(r"python[\d.]*", Path(words[0]).name):
        return None
    try:
        survey = subprocess.run(
            [words[0], "-c", SURVEY], env=variables, capture_output=True, check=True, timeout=30
        )
        found = json.loads(survey.stdout)
    except (OSError, ValueError, subprocess.SubprocessError):
        return None

    pip = f"{words[0]} -m pip install"
    wanted = release_of(found["torch_npu"][0]) if "torch_npu" in found else TESTED_VERSION
    install = f"`{pip} torch=={wanted}+cpu --index-url {CPU_INDEX}`"
    if "torch_npu" not in found:
        if not mentions_npu(words[1:]):
            return None
        return f"`npu` needs torch-npu: run {install}, then `{pip} torch-npu=={wanted}`"
    if "torch" not in found:
        return f"torch-npu needs PyTorch: run {install}"
    version, has_gpu = found["torch"]
    if has_gpu:
        return f"torch-npu cannot use a build of PyTorch for GPUs: run {install}"
    if release_of(version) != wanted:
        return f"torch-npu {wanted} cannot use PyTorch {version}: run {install}"
    return None

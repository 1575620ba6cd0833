import sys

import numpy as np
import pytest
import torch

from samples.atb_llama_layer.llama_layer import Sizes, make_weights, noise
from samples.atb_llama_layer.torch_layer import TorchLayer
from toolchain import REPOSITORY

pytestmark = pytest.mark.aclshim_only

SAMPLES = REPOSITORY / "samples"


def test_transdata(cli, tmp_path):
    cli("c++", SAMPLES / "atb_transdata/transdata.cpp", "-o", tmp_path / "transdata")
    result = cli("run", "--json", tmp_path / "findings", tmp_path / "transdata")
    assert result.stdout.splitlines() == [
        f"FRACTAL_NZ [1, 2, 16, 16]: {' '.join(map(str, [*range(1, 17), *range(19, 23)]))}",
        f"ND [1, 2, 18]: {' '.join(map(str, range(1, 21)))}",
    ]
    assert '"kind"' not in (tmp_path / "findings").read_text()


def expected_outputs():
    """PyTorch in float64, with each whole sequence in one pass and so with no cache."""
    sizes, prompts, steps = Sizes(), [5, 30, 16], 3
    weights = [torch.from_numpy(weight).double() for weight in make_weights(sizes)]
    starts = torch.from_numpy(noise(7, (sum(prompts), sizes.hidden))).split(prompts)
    later = np.stack([noise(8 + step, (len(prompts), sizes.hidden)) for step in range(steps)], 1)
    layer = TorchLayer(weights, sizes.heads, sizes.kv_heads, max(prompts) + steps)
    whole = [
        layer(torch.cat(parts).double(), 0)
        for parts in zip(starts, torch.from_numpy(later), strict=True)
    ]
    decoded = torch.stack([y[-steps:] for y in whole], 1).flatten(0, 1)
    return torch.cat([*(y[:-steps] for y in whole), decoded]).numpy()


@pytest.mark.parametrize("language", ["cpp", "py"])
def test_the_llama_layer_matches_pytorch(cli, build_atb, tmp_path, language):
    source = SAMPLES / f"atb_llama_layer/llama_layer.{language}"
    command = [build_atb(source)] if language == "cpp" else [sys.executable, source]
    cli("run", "--json", tmp_path / "findings", *command, tmp_path / "y")
    assert '"kind"' not in (tmp_path / "findings").read_text()
    expected = expected_outputs()
    got = np.fromfile(tmp_path / "y", np.float16).reshape(expected.shape)
    np.testing.assert_allclose(got, expected, rtol=2e-3, atol=2e-3)

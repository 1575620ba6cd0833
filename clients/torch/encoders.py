"""Hugging Face models of text and images, small and with random weights, against the CPU."""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
import transformers

from clients.torch.agreement import Program, agreement
from clients.torch.workload import publish

# torch-npu computes every GELU by the tanh approximation, so the CPU must too.
GELU = "gelu_pytorch_tanh"
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
ENCODER = SIZES | {"intermediate_size": 48, "hidden_act": GELU}
BOTH_HALVES = {"d_model": 32, "vocab_size": 99, "pad_token_id": 0, "activation_function": GELU} | {
    f"{half}_{name}": size
    for half in ("encoder", "decoder")
    for name, size in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 48))
}


def run(model: Any, inputs: dict[str, torch.Tensor], device: str) -> list[torch.Tensor]:
    """The last hidden state, and the gradients of a fixed weighting of it."""
    model = copy.deepcopy(model).to(device)
    state = model(**{name: x.to(device) for name, x in inputs.items()}).last_hidden_state
    weights = torch.randn(state.shape, generator=torch.Generator().manual_seed(0))
    (state * weights.to(device)).mean().backward()
    return [state, *(weight.grad for weight in model.parameters() if weight.grad is not None)]


def programs() -> Iterator[tuple[str, Program]]:
    torch.manual_seed(0)
    tokens = torch.randint(2, 99, (2, 12))
    text = {"input_ids": tokens, "attention_mask": (torch.arange(12) < torch.tensor([[12], [7]]))}
    answer = {"decoder_input_ids": tokens[:, :5]}
    images = {"pixel_values": torch.randn(2, 3, 32, 32)}
    stages = {"hidden_sizes": [8, 16], "depths": [1, 1]}
    families: dict[str, tuple[dict[str, Any], dict[str, torch.Tensor]]] = {
        "bert": (ENCODER | {"vocab_size": 99}, text),
        "bart": (BOTH_HALVES, text | answer),
        "t5": (SIZES | {"vocab_size": 99, "d_kv": 16, "d_ff": 48}, text | answer),
        "mamba": ({"hidden_size": 16, "num_hidden_layers": 1, "vocab_size": 99}, text),
        "vit": (ENCODER | {"image_size": 32, "patch_size": 8}, images),
        "dinov2": (SIZES | {"image_size": 24, "patch_size": 8, "hidden_act": GELU}, images),
        "resnet": (stages | {"embedding_size": 8}, images),
        "convnext": (stages | {"num_stages": 2, "hidden_act": GELU}, images),
    }
    for family, (settings, inputs) in families.items():
        model = transformers.AutoModel.from_config(
            transformers.AutoConfig.for_model(family, **settings)
        )
        yield family, partial(run, model.eval(), inputs)


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    publish([agreement("other models: outputs and gradients match the CPU", dict(programs()))])

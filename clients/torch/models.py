"""Hugging Face architectures, small and with random weights: forward, `generate` and training."""

import argparse
import copy
import os
from collections.abc import Iterator
from typing import Any

import torch
import transformers
from torch.testing import assert_close

from benchmarks.harness import Result
from clients.torch.workload import publish, run_checks

VOCABULARY = 300
TRAINING_STEPS = 6

SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": None,
}
GROUPED = {"intermediate_size": 96, "num_key_value_heads": 2}
FAMILIES: dict[str, dict[str, Any]] = {
    "gpt2": {"resid_pdrop": 0, "embd_pdrop": 0, "attn_pdrop": 0},
    "llama": GROUPED,
    "qwen3": GROUPED | {"head_dim": 16},
    "gemma2": GROUPED | {"head_dim": 16, "sliding_window": 8},
    "mixtral": GROUPED | {"num_local_experts": 4, "sliding_window": 8},
    # torch-npu computes every GELU by the tanh approximation, so the CPU must too.
    "gpt_neox": {"intermediate_size": 96, "hidden_act": "gelu_pytorch_tanh"},
    "opt": {"ffn_dim": 96, "word_embed_proj_dim": 64, "dropout": 0},
    "bloom": {},
}


class Twins:
    """One model on each device, with a batch whose second row is padded on the left."""

    def __init__(self, family: str) -> None:
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(family, **SIZES, **FAMILIES[family])
        self.cpu = transformers.AutoModelForCausalLM.from_config(config).eval()
        self.npu = copy.deepcopy(self.cpu).to("npu")
        self.tokens = torch.randint(2, VOCABULARY, (2, 21))
        self.mask = torch.ones_like(self.tokens)
        self.mask[1, :5] = 0

    def logits(self, model: Any, padded: bool) -> torch.Tensor:
        mask = self.mask.to(model.device) if padded else None
        with torch.no_grad():
            logits: torch.Tensor = model(self.tokens.to(model.device), attention_mask=mask).logits
        return logits.float().cpu()[self.mask.bool()]

    def generated(self, model: Any, **options: Any) -> torch.Tensor:
        tokens, mask = self.tokens.to(model.device), self.mask.to(model.device)
        result: torch.Tensor = model.generate(
            tokens, attention_mask=mask, max_new_tokens=8, **options
        )
        return result.cpu()

    def losses(self, model: Any) -> list[float]:
        model = copy.deepcopy(model).train()
        tokens = self.tokens.to(model.device)
        optimiser = torch.optim.AdamW(model.parameters(), lr=3e-3)
        return [training_step(model, optimiser, tokens).item() for _ in range(TRAINING_STEPS)]

    def forward(self) -> None:
        for padded in (False, True):
            ours, theirs = self.logits(self.npu, padded), self.logits(self.cpu, padded)
            assert_close(ours, theirs, rtol=1e-4, atol=1e-5)

    def bfloat16(self) -> None:
        ours = self.logits(copy.deepcopy(self.npu).bfloat16(), padded=True)
        theirs = self.logits(self.cpu, padded=True)
        assert (ours - theirs).norm() < 0.05 * theirs.norm()

    def greedy(self) -> None:
        assert torch.equal(self.generated(self.npu), self.generated(self.cpu))

    def beams(self) -> None:
        options = {"num_beams": 3, "repetition_penalty": 1.3}
        assert torch.equal(self.generated(self.npu, **options), self.generated(self.cpu, **options))

    def sampling(self) -> None:
        """Each token that is drawn must be among those that the CPU ranks highest."""
        tokens = self.generated(self.npu, do_sample=True, top_k=5, top_p=0.9, temperature=0.8)[:1]
        given = self.tokens.shape[1]
        best = self.cpu(tokens).logits[0, given - 1 : -1].topk(5).indices
        assert (best == tokens[0, given:, None]).any(-1).all()

    def training(self) -> None:
        assert_close(self.losses(self.npu), self.losses(self.cpu), rtol=1e-4, atol=0)


def training_step(model: Any, optimiser: torch.optim.Optimizer, tokens: torch.Tensor) -> Any:
    loss = model(tokens, labels=tokens).loss
    optimiser.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimiser.step()
    return loss


def measure(families: list[str]) -> Iterator[Result]:
    for family in families:
        twins = Twins(family)
        checks = [twins.forward, twins.bfloat16, twins.greedy, twins.beams, twins.sampling]
        pools = ", no pools" if "PYTORCH_NO_NPU_MEMORY_CACHING" in os.environ else ""
        name = f"{family}: forward, generate, training{pools}"
        yield run_checks(name, [*checks, twins.training])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help=f"among {', '.join(FAMILIES)}")
    transformers.logging.set_verbosity_error()
    publish(measure(parser.parse_args().families or list(FAMILIES)))

"""SmolLM2's tokens, and the time and memory of decoding and of training, against `cpu`."""

import copy
import resource
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers

from benchmarks.harness import Result, best_times, ratio
from clients.torch.models import training_step
from clients.torch.workload import publish

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
NEW_TOKENS = 32
SLOWDOWN = 1.5
STEPS_A_ROUND = 5
SETTLING_STEPS, MEMORY_STEPS = 100, 1000


def greedy(model: Any, prompt: torch.Tensor) -> list[int]:
    lengths = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS}
    tokens = model.generate(prompt.to(model.device), do_sample=False, **lengths)
    return list(tokens[0, prompt.shape[1] :].tolist())


def decoding() -> Iterator[Result]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOLLM2)
    chat = [{"role": "user", "content": "Why is the sky blue?"}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    on_cpu = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype=torch.float32)
    on_npu = copy.deepcopy(on_cpu).to("npu")
    ours, theirs = (partial(greedy, model, prompt["input_ids"]) for model in (on_npu, on_cpu))

    tokens = ours()
    same = sum(one == other for one, other in zip(tokens, theirs(), strict=True))
    name = "SmolLM2-135M: greedy tokens that are the CPU's"
    text = repr(tokenizer.decode(tokens[:8]))
    yield Result(name, same, f"of {NEW_TOKENS}", at_least=NEW_TOKENS, detail=text)
    our_time, their_time = (time / NEW_TOKENS for time in best_times(ours, theirs, rounds=4))
    yield ratio("SmolLM2-135M: time for a token", our_time, their_time, "cpu", SLOWDOWN)


def trainer(device: str, batch: tuple[int, int], **sizes: int) -> Callable[[int], float]:
    """A function that takes so many steps, and waits for the last loss."""
    torch.manual_seed(0)
    config = transformers.GPT2Config(n_head=4, bos_token_id=0, eos_token_id=0, **sizes)
    model = transformers.GPT2LMHeadModel(config).to(device).train()
    tokens = torch.randint(config.vocab_size, batch).to(device)
    optimiser = torch.optim.AdamW(model.parameters())

    def train(steps: int) -> float:
        losses = [training_step(model, optimiser, tokens).detach() for _ in range(steps)]
        return float(losses[-1])

    return train


SMALL = partial(trainer, batch=(4, 128), n_layer=4, n_embd=256, n_positions=128, vocab_size=4096)
TINY = partial(trainer, batch=(2, 32), n_layer=2, n_embd=64, n_positions=32, vocab_size=512)


def training() -> Iterator[Result]:
    for name, make in (("4 layers of 256", SMALL), ("2 layers of 64", TINY)):
        rounds = [partial(make(device), STEPS_A_ROUND) for device in ("npu", "cpu")]
        ours, theirs = (time / STEPS_A_ROUND for time in best_times(*rounds, rounds=6))
        yield ratio(f"GPT-2, {name}: time for a training step", ours, theirs, "cpu", SLOWDOWN)


def resident_mebibytes() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * resource.getpagesize() / 2**20


def memory() -> Iterator[Result]:
    train = TINY("npu")
    train(SETTLING_STEPS)
    before = resident_mebibytes()
    for _ in range(MEMORY_STEPS):
        train(1)
    growth = resident_mebibytes() - before
    name = f"GPT-2: resident memory's growth over {MEMORY_STEPS} steps"
    yield Result(name, growth, "MiB", at_most=4, detail=f"from {before:.0f} MiB")


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for measure in (memory, training, decoding):
        publish(measure())

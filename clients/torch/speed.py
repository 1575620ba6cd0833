"""SmolLM2's tokens, and the time and memory of decoding and of training, against `cpu`."""

import resource
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch_npu
import transformers

from benchmarks.harness import Result, ratio
from clients.torch.models import training_step
from clients.torch.nets import resnet18
from clients.torch.workload import publish

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
NEW_TOKENS = 32
SLOWDOWN = 1.5
RESNET_STEP = "ResNet-18, 8 images of 112 x 112: time for a training step"
SETTLING_STEPS, MEMORY_STEPS = 100, 1000


def decoder(device: str) -> Callable[[], list[int]]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOLLM2)
    chat = [{"role": "user", "content": "Why is the sky blue?"}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    model = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype=torch.float32)
    generate = partial(model.to(device).generate, **prompt.to(device), do_sample=False)

    def decode() -> list[int]:
        tokens = generate(min_new_tokens=NEW_TOKENS, max_new_tokens=NEW_TOKENS)
        return list(tokens[0, -NEW_TOKENS:].tolist())

    return decode


def trainer(device: str, batch: tuple[int, int], **sizes: int) -> Callable[[], float]:
    torch.manual_seed(0)
    config = transformers.GPT2Config(n_head=4, bos_token_id=0, eos_token_id=0, **sizes)
    model = transformers.GPT2LMHeadModel(config).to(device).train()
    tokens = torch.randint(config.vocab_size, batch).to(device)
    optimiser = torch.optim.AdamW(model.parameters())
    return lambda: float(training_step(model, optimiser, tokens).item())


SMALL = partial(trainer, batch=(4, 128), n_layer=4, n_embd=256, n_positions=128, vocab_size=4096)
TINY = partial(trainer, batch=(2, 32), n_layer=2, n_embd=64, n_positions=32, vocab_size=512)


def lstm_trainer(device: str) -> Callable[[], float]:
    torch.manual_seed(0)
    model = torch.nn.LSTM(128, 256, num_layers=2, bidirectional=True).to(device)
    x = torch.randn(64, 32, 128).to(device)
    optimiser = torch.optim.AdamW(model.parameters())

    def step() -> float:
        optimiser.zero_grad()
        loss = model(x)[0].square().mean()
        loss.backward()
        optimiser.step()
        return float(loss.item())

    return step


def classifier(device: str) -> Callable[[], float]:
    torch.manual_seed(0)
    model = resnet18().to(device)
    images, classes = torch.randn(8, 3, 112, 112).to(device), torch.arange(8).to(device)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    def step() -> float:
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), classes)
        torch.autograd.backward(loss)
        optimiser.step()
        return loss.item()

    return step


def best_time(work: Callable[[], Any], calls: int, rounds: int) -> float:
    work()
    return min(timeit.repeat(work, number=calls, repeat=rounds)) / calls


def observe(device: str) -> tuple[list[int], dict[str, float]]:
    """The tokens, and the seconds that each thing takes."""
    decode = decoder(device)
    return decode(), {
        "SmolLM2-135M: time for a token": best_time(decode, 1, 3) / NEW_TOKENS,
        "GPT-2, 4 layers of 256: time for a training step": best_time(SMALL(device), 2, 8),
        "GPT-2, 2 layers of 64: time for a training step": best_time(TINY(device), 20, 8),
        "Bidirectional LSTM, 2 layers of 256: time for a training step": best_time(
            lstm_trainer(device), 1, 8
        ),
        RESNET_STEP: best_time(classifier(device), 1, 5),
    }


def resident_mebibytes() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * resource.getpagesize() / 2**20


def memory_growth() -> Result:
    step = TINY("npu")
    for _ in range(SETTLING_STEPS):
        step()
    before = resident_mebibytes()
    for _ in range(MEMORY_STEPS):
        step()
    growth = resident_mebibytes() - before
    name = f"GPT-2: resident memory's growth over {MEMORY_STEPS} steps"
    return Result(name, growth, "MiB", at_most=4, detail=f"from {before:.0f} MiB")


def measure() -> Iterator[Result]:
    # They do not take turns: once the device is in use, a thread of torch-npu polls all the time,
    # which would slow the CPU's run.
    their_tokens, their_times = observe("cpu")
    our_tokens, our_times = observe("npu")
    same = sum(one == other for one, other in zip(our_tokens, their_tokens, strict=True))
    name = "SmolLM2-135M: greedy tokens that are the CPU's"
    yield Result(name, same, f"of {NEW_TOKENS}", at_least=NEW_TOKENS)
    for name, seconds in our_times.items():
        yield ratio(name, seconds, their_times[name], "cpu", SLOWDOWN)
    yield memory_growth()
    torch_npu.npu.config.allow_internal_format = True
    seconds = best_time(classifier("npu"), 1, 5)
    yield ratio(
        f"{RESNET_STEP}, internal formats", seconds, their_times[RESNET_STEP], "cpu", SLOWDOWN
    )


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    publish(measure())

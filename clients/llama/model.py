"""What is done with a model, through llama-cpp-python. Runs in that package's environment.

`python -m clients.llama.model JOB ARGUMENTS` prints the job's result as JSON.
"""

import ctypes
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np

from clients.llama.installation import SOURCE
from clients.llama.sizes import DECODED_TOKENS, LONG_RUN_TOKENS, PROMPT_TOKENS

TEXT = SOURCE / "CONTRIBUTING.md"
ROUNDS = 5
TIMED_PROMPT_TOKENS = 512
TIMED_DECODED_TOKENS = 64

PLACES: dict[int, dict[str, Any]] = {
    # With no main device it uses none, as with `--device none`.
    0: {"split_mode": llama_cpp.LLAMA_SPLIT_MODE_NONE, "main_gpu": -1},
    1: {"split_mode": llama_cpp.LLAMA_SPLIT_MODE_NONE, "n_gpu_layers": -1},
    2: {"split_mode": llama_cpp.LLAMA_SPLIT_MODE_LAYER, "n_gpu_layers": -1},
}


def load(path: str, devices: int, **settings: Any) -> Any:
    cores = len(os.sched_getaffinity(0))
    defaults = {"n_ctx": 1280, "flash_attn": True, "n_threads": cores, "n_threads_batch": cores}
    return llama_cpp.Llama(path, verbose=False, **PLACES[devices], **defaults | settings)


def text_tokens(model: Any) -> list[int]:
    return list(model.tokenize(TEXT.read_bytes()))


def feed(model: Any, tokens: list[int]) -> None:
    model.eval(tokens)
    llama_cpp.llama_synchronize(model.ctx)


def feed_singly(model: Any, tokens: list[int]) -> None:
    for token in tokens:
        feed(model, [token])


def quantise(source: str, kind: str, target: str) -> None:
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
    if llama_cpp.llama_model_quantize(source.encode(), target.encode(), ctypes.byref(settings)):
        sys.exit(f"cannot quantise {source}")


def answer(path: str, question: str) -> str:
    reply = load(path, 1).create_chat_completion(
        [{"role": "user", "content": question}], temperature=0, max_tokens=16
    )
    return str(reply["choices"][0]["message"]["content"])


def perplexity(path: str, devices: str, attention: str) -> float:
    """Over a prompt that is taken in one batch, and then over tokens that are taken one by one."""
    model = load(path, int(devices), flash_attn=attention == "flash", logits_all=True)
    count = PROMPT_TOKENS + DECODED_TOKENS
    tokens = text_tokens(model)
    feed(model, tokens[:PROMPT_TOKENS])
    feed_singly(model, tokens[PROMPT_TOKENS:count])
    logits = model.scores[:count]
    logits -= logits.max(axis=1, keepdims=True)
    losses = np.log(np.exp(logits).sum(axis=1)) - logits[range(count), tokens[1 : count + 1]]
    model.close()
    return float(np.exp(losses.mean()))


def time_both_phases(model: Any, tokens: list[int]) -> tuple[float, float]:
    model.reset()
    start = time.perf_counter()
    feed(model, tokens[:TIMED_PROMPT_TOKENS])
    middle = time.perf_counter()
    feed_singly(model, tokens[TIMED_PROMPT_TOKENS:][:TIMED_DECODED_TOKENS])
    end = time.perf_counter()
    return (middle - start) / TIMED_PROMPT_TOKENS, (end - middle) / TIMED_DECODED_TOKENS


def speed(path: str) -> dict[str, list[float]]:
    """The least seconds per token of each phase, here and on the CPU backend, which take turns."""
    models = [load(path, 1), load(path, 0)]
    tokens = text_tokens(models[0])
    rounds = [[time_both_phases(model, tokens) for model in models] for _ in range(ROUNDS)]
    prompt, decoding = np.min(rounds, axis=0).T.tolist()
    return {"prompt processing": prompt, "decoding": decoding}


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def growth(path: str) -> int:
    """Of resident memory, in bytes, over a long run that follows a short one."""
    model = load(path, 1)
    tokens = text_tokens(model)
    feed_singly(model, tokens[:DECODED_TOKENS])
    before = resident_bytes()
    feed_singly(model, tokens[DECODED_TOKENS:][:LONG_RUN_TOKENS])
    return resident_bytes() - before


JOBS: list[Callable[..., object]] = [quantise, answer, perplexity, speed, growth]

if __name__ == "__main__":
    job = {job.__name__: job for job in JOBS}[sys.argv[1]]
    print(json.dumps(job(*sys.argv[2:])))

"""Writes what `transformers` decodes on the CPU in float32, and how long it takes."""

import json
import sys
import timeit
from functools import partial
from pathlib import Path

import torch
import transformers

from clients.vllm import NEW_TOKENS, PROMPTS, SMOLLM2


def main(target: str) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOLLM2, padding_side="left")
    model = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype=torch.float32)
    batch = tokenizer(PROMPTS, padding=True, return_tensors="pt")
    generate = partial(
        model.generate, **batch, do_sample=False, max_new_tokens=NEW_TOKENS, eos_token_id=None
    )
    output = generate(return_dict_in_generate=True, output_logits=True)
    best = torch.stack(output.logits, dim=1).log_softmax(-1).max(-1)
    result = {
        "tokens": best.indices.tolist(),
        "log_probabilities": best.values.tolist(),
        "seconds": min(timeit.repeat(generate, number=1, repeat=2)),
    }
    Path(target).write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])

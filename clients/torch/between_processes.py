"""Tensors and events that go to another process through `torch.multiprocessing`."""

from typing import Any

import torch
import torch.multiprocessing
import torch_npu

from clients.torch.workload import publish, run_checks

PATIENCE = 120  # seconds


def double_each(inbox: Any, outbox: Any) -> None:
    """In place, after the sender's event. It answers with what it found, and an event."""
    done = torch_npu.npu.Event(interprocess=True)
    for tensor, ready in iter(inbox.get, None):
        ready.wait()
        found = tensor.tolist()
        tensor.mul_(2)
        done.record()
        outbox.put((found, done))
        del tensor, ready


def exchange(whole: torch.Tensor, part: Any) -> None:
    expected = whole.cpu() + 1
    ready = torch_npu.npu.Event(interprocess=True)
    whole.add_(1)
    ready.record()
    requests.put((whole[part], ready))
    found, done = answers.get(timeout=PATIENCE)
    assert found == expected[part].tolist()
    done.wait()
    expected[part] *= 2
    assert torch.equal(whole.cpu(), expected)
    done.synchronize()
    assert done.query()


def small_tensor() -> None:
    exchange(torch.arange(12.0).to("npu"), ...)


def view_of_a_large_tensor() -> None:
    exchange(torch.randint(100, (3000, 1000)).to("npu"), (slice(5, None, 700), slice(3, 9)))


if __name__ == "__main__":
    context = torch.multiprocessing.get_context("spawn")
    requests, answers = context.Queue(), context.Queue()
    worker = context.Process(target=double_each, args=(requests, answers), daemon=True)
    worker.start()
    row = run_checks("two processes: tensors and events", [small_tensor, view_of_a_large_tensor])
    requests.put(None)
    worker.join(PATIENCE)
    assert worker.exitcode == 0
    publish([row])

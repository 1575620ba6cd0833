"""torch.compile: the backends that run agree with eager mode, and the others say why not."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.testing import assert_close

from clients.torch.workload import publish, run_checks

CALLS = 4  # to warm up, to capture, and to replay with other inputs


def network() -> nn.Module:
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(8, 16), nn.LayerNorm(16), nn.SiLU(), nn.Linear(16, 4)).to("npu")


def batch(rows: int = 3) -> Tensor:
    return torch.randn(rows, 8).to("npu")


def inference(backend: str) -> None:
    eager = network()
    compiled = torch.compile(eager, backend=backend)
    with torch.no_grad():
        for x in [batch(rows) for rows in (3, 5) for _ in range(CALLS)]:
            assert_close(compiled(x).cpu(), eager(x).cpu())


def training(backend: str) -> None:
    eager = network()
    twin = copy.deepcopy(eager)
    compiled: Callable[[Tensor], Tensor] = torch.compile(twin, backend=backend)
    for x in [batch() for _ in range(CALLS)]:
        for model, forward in ((eager, eager.forward), (twin, compiled)):
            model.zero_grad()
            forward(x).square().mean().backward()
            torch.optim.SGD(model.parameters(), lr=0.1).step()
    assert_close(twin.cpu().state_dict(), eager.cpu().state_dict())


def refusal(backend: str) -> None:
    try:
        torch.compile(network(), backend=backend)(batch())
    except Exception as error:
        assert "which aclshim leaves out" in str(error), error
    else:
        raise AssertionError("it ran")


def check(trial: Callable[[str], None], backend: str) -> Callable[[], None]:
    def run() -> None:
        torch.compiler.reset()
        trial(backend)

    run.__name__ = f"{backend} {trial.__name__}"
    return run


if __name__ == "__main__":
    backends = ("eager", "aot_eager", "npugraphs", "npugraph_ex")
    working = [check(trial, backend) for backend in backends for trial in (inference, training)]
    publish([run_checks("torch.compile matches eager mode", working)])
    refused = [check(refusal, backend) for backend in ("npu", "inductor")]
    publish([run_checks("torch.compile says what is left out", refused)])

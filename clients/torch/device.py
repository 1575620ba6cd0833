"""What a script does with the device besides computing. Run under each queue and allocator mode."""

import io
import os
from typing import Any

import torch
import torch_npu
from torch.testing import assert_close

from clients.torch.workload import publish, run_checks

npu: Any = torch_npu.npu


def queries() -> None:
    assert npu.is_available()
    assert npu.device_count() == 2
    assert npu.get_device_name(0).startswith("Ascend910B")
    assert npu.is_bf16_supported()
    free, total = npu.mem_get_info()
    assert 0 < free <= total == npu.get_device_properties(0).total_memory


def copies() -> None:
    for dtype in (torch.float32, torch.bfloat16, torch.int64, torch.uint8, torch.bool):
        x = (torch.rand(5, 7, 3) * 3).floor().to(dtype)
        assert torch.equal(x.to("npu").cpu(), x)
        assert torch.equal(x.to("npu").permute(2, 0, 1)[1:, ::2].cpu(), x.permute(2, 0, 1)[1:, ::2])
        assert torch.equal(x.to("npu").half().cpu(), x.half())


def pinned_copies() -> None:
    x = torch.randn(300, 100).pin_memory()
    assert x.is_pinned()
    doubled = (x.to("npu", non_blocking=True) * 2).to("cpu", non_blocking=True)
    npu.synchronize()
    assert torch.equal(doubled, x * 2)


def printing() -> None:
    for x in (torch.tensor([[1.5, -2e-3], [float("inf"), 0]]), torch.arange(2000.0)):
        shown = str(x.to("npu")).replace("device='npu:0'", "")
        assert "".join(shown.split()) == "".join(str(x).split())[:-1] + ",)"


def streams_and_events() -> None:
    x = torch.randn(64, 64)
    start, end = npu.Event(enable_timing=True), npu.Event(enable_timing=True)
    side = npu.Stream()
    on_device = x.to("npu") + 1
    side.wait_stream(npu.current_stream())
    with npu.stream(side):
        start.record()
        product = on_device @ on_device
        on_device.record_stream(side)
        end.record()
    npu.current_stream().wait_event(end)
    assert_close((product - 1).cpu(), (x + 1) @ (x + 1) - 1, rtol=1e-4, atol=1e-4)
    end.synchronize()
    assert end.query()
    assert start.elapsed_time(end) >= 0


def two_devices() -> None:
    x = torch.randn(33, 9)
    moved = (x.to("npu:0") * 2).to("npu:1")
    with npu.device(1):
        assert npu.current_device() == 1
        result = moved + torch.ones(9, device="npu")
    assert result.device == torch.device("npu:1")
    assert torch.equal(result.to("npu:0").cpu(), x * 2 + 1)


def seeding() -> None:
    torch.manual_seed(1)
    first = torch.randn(10000, device="npu")
    state = npu.get_rng_state()
    second = torch.randn(10000, device="npu")
    assert not torch.equal(first, second)
    assert abs(first.mean().item()) < 0.05
    assert abs(first.std().item() - 1) < 0.05
    npu.set_rng_state(state)
    assert torch.equal(torch.randn(10000, device="npu"), second)
    torch.manual_seed(1)
    assert torch.equal(torch.randn(10000, device="npu"), first)
    assert sorted(torch.randperm(50, device="npu").tolist()) == list(range(50))


def dropout() -> None:
    x = torch.ones(100, 100, device="npu", requires_grad=True)
    y = torch.nn.functional.dropout(x, 0.25)
    y.sum().backward()
    assert abs((y == 0).float().mean().item() - 0.25) < 0.02
    assert_close(y.max().item(), 4 / 3, rtol=1e-6, atol=0)
    assert_close(x.grad, y)


def memory_statistics() -> None:
    size = 64 << 20
    npu.empty_cache()
    allocated, free = npu.memory_allocated(), npu.mem_get_info()[0]
    block = torch.empty(size, dtype=torch.uint8, device="npu")
    assert npu.mem_get_info()[0] <= free - size // 2
    if "PYTORCH_NO_NPU_MEMORY_CACHING" not in os.environ:
        assert npu.max_memory_allocated() >= npu.memory_allocated() >= allocated + size
    del block
    npu.empty_cache()
    assert npu.mem_get_info()[0] >= free - size // 2


def out_of_memory() -> None:
    try:
        torch.empty(npu.mem_get_info()[1] + 1, dtype=torch.uint8, device="npu")
    except RuntimeError:
        assert torch.ones(3, device="npu").sum().item() == 3
    else:
        raise AssertionError("more than the device's memory was allocated")


def graph_capture() -> None:
    layer = torch.nn.Linear(8, 8)
    weight, bias = layer.weight.detach().to("npu"), layer.bias.detach().to("npu")
    given = torch.zeros(4, 8, device="npu")
    graph = npu.NPUGraph()
    with npu.graph(graph):
        result = torch.addmm(bias, given, weight.T).relu()
        noise = torch.rand(16, device="npu")
    if torch.__version__ < "2.13":
        npu.synchronize()  # the seed was set on the capture's stream, and no replay waits for that
    draws = set()
    for _ in range(3):
        x = torch.randn(4, 8)
        given.copy_(x)
        graph.replay()
        assert_close(result.cpu(), layer(x).relu())
        draws.add(tuple(noise.tolist()))
    assert len(draws) == 3


def saving() -> None:
    x = torch.randn(6, 5)
    file = io.BytesIO()
    torch.save({"x": x.to("npu").T}, file)
    for place, device in ((None, "npu"), ("cpu", "cpu")):
        file.seek(0)
        loaded = torch.load(file, map_location=place)["x"]
        assert loaded.device.type == device
        assert torch.equal(loaded.cpu(), x.T)


def missing_operator() -> None:
    x = torch.ones(2, 16, dtype=torch.float16, device="npu")
    try:
        torch_npu.npu_dynamic_mx_quant(x)
        npu.synchronize()
    except RuntimeError as error:
        assert "aclnnDynamicMxQuant" in str(error)
        assert "not implemented" in str(error)
    else:
        raise AssertionError("an operator that is not implemented succeeded")
    assert x.sum().item() == 32


def missing_legacy_operator() -> None:
    boxes = torch.ones(1, 2, 5, device="npu")
    try:
        torch_npu.npu_rotated_iou(boxes, boxes).cpu()
    except RuntimeError as error:
        assert "200006" in str(error)
    else:
        raise AssertionError("a legacy operator that is not implemented succeeded")
    assert (torch.ones(3).to("npu") * 7).tolist() == [7, 7, 7]


def main() -> None:
    checks = [queries, copies, pinned_copies, printing, streams_and_events, two_devices, seeding]
    checks += [dropout, memory_statistics, out_of_memory, saving, missing_legacy_operator]
    queue = os.environ.get("TASK_QUEUE_ENABLE", "1")
    pooled = "PYTORCH_NO_NPU_MEMORY_CACHING" not in os.environ
    # torch-npu itself refuses to capture in the other modes.
    if queue != "2" and pooled:
        checks.append(graph_capture)
    # With 2, the refusal reaches torch-npu's queue thread, which then stops for good.
    if queue != "2":
        checks.append(missing_operator)
    allocator = os.environ.get("PYTORCH_NPU_ALLOC_CONF", "pools") if pooled else "no pools"
    publish([run_checks(f"device use: queue {queue}, {allocator}", checks)])


if __name__ == "__main__":
    main()

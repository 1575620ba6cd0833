"""Every call of `torch.distributed` gives the same with HCCL on `npu` as with Gloo on `cpu`."""

import itertools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
import torch_npu
from torch import Tensor
from torch.distributed import ReduceOp
from torch.distributed import _functional_collectives as functional
from torch.distributed.distributed_c10d import _coalescing_manager
from torch.testing import assert_close

from benchmarks.harness import Result
from clients.torch.workload import all_of

FLOATS = (torch.float32, torch.float16, torch.bfloat16)
REDUCED = (*FLOATS, torch.int8, torch.uint8, torch.int32, torch.int64)
MOVED = (*REDUCED, torch.bool)
OPS = (ReduceOp.SUM, ReduceOp.MAX, ReduceOp.MIN)


@dataclass
class Side:
    """One backend, as this rank sees it."""

    device: str
    group: Any

    def __post_init__(self) -> None:
        self.rank, self.size = self.group.rank(), self.group.size()
        self.ranks = range(self.size)
        self.after, self.before = (self.rank + 1) % self.size, (self.rank - 1) % self.size
        self.generator = torch.Generator().manual_seed(self.rank)

    def numbers(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        """Small whole numbers, whose sums are exact in every dtype and in any order."""
        return torch.randint(30, shape, generator=self.generator).to(dtype).to(self.device)

    def blank(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.ones(shape, dtype=dtype).to(self.device)


Case = Callable[[Side], Iterator[Any]]
CASES: list[Case] = []


def case(function: Case) -> Case:
    CASES.append(function)
    return function


@case
def all_reduce(side: Side) -> Iterator[Tensor]:
    for dtype, op in itertools.product(REDUCED, OPS):
        dist.all_reduce(x := side.numbers(3, 7, dtype=dtype), op, side.group)
        yield x
    for op in (ReduceOp.PRODUCT, ReduceOp.AVG):
        dist.all_reduce(x := side.numbers(5), op, side.group)
        yield x
    dist.all_reduce(x := side.numbers(9) < 10, ReduceOp.MAX, side.group)
    yield x


@case
def sizes(side: Side) -> Iterator[Tensor]:
    for shape in ((), (0,), (1,), (side.size + 1,), (3_000_001,)):
        dist.all_reduce(x := side.numbers(*shape), group=side.group)
        yield x


@case
def views(side: Side) -> Iterator[Tensor]:
    x = side.numbers(4, 5, dtype=torch.float16)
    dist.all_reduce(x[1], group=side.group)
    dist.broadcast(x[3, 1:4], 1, side.group)
    yield x


@case
def reduce(side: Side) -> Iterator[Tensor]:
    for root, op in itertools.product(side.ranks, OPS):
        dist.reduce(x := side.numbers(11), root, op, side.group)
        if side.rank == root:
            yield x


@case
def broadcast(side: Side) -> Iterator[Tensor]:
    for root, dtype in itertools.product(side.ranks, MOVED):
        dist.broadcast(x := side.numbers(2, 5, dtype=dtype), root, side.group)
        yield x


@case
def all_gather(side: Side) -> Iterator[Any]:
    for dtype in MOVED:
        parts = [side.blank(2, 3, dtype=dtype) for _ in side.ranks]
        dist.all_gather(parts, side.numbers(2, 3, dtype=dtype), side.group)
        whole = side.blank(side.size * 5, dtype=dtype)
        dist.all_gather_single(whole, side.numbers(5, dtype=dtype), side.group)
        yield parts, whole


@case
def all_gather_in_place(side: Side) -> Iterator[Tensor]:
    whole = side.numbers(side.size * 6)
    dist.all_gather_single(whole, whole.chunk(side.size)[side.rank], side.group)
    yield whole


@case
def all_gather_uneven(side: Side) -> Iterator[Any]:
    parts = [side.numbers(rank + 1, 3) for rank in side.ranks]
    if side.device == "npu":
        dist.all_gather(parts, parts[side.rank].clone(), side.group)
    else:  # Gloo has no such form
        for root, part in enumerate(parts):
            dist.broadcast(part, root, side.group)
    yield parts


@case
def reduce_scatter(side: Side) -> Iterator[Any]:
    for dtype, op in itertools.product((*FLOATS, torch.int32), OPS):
        first, second = side.blank(2, 5, dtype=dtype)
        parts = [side.numbers(5, dtype=dtype) for _ in side.ranks]
        dist.reduce_scatter(first, parts, op, side.group)
        dist.reduce_scatter_single(second, side.numbers(side.size * 5, dtype=dtype), op, side.group)
        yield first, second


@case
def reduce_scatter_uneven(side: Side) -> Iterator[Tensor]:
    parts = [side.numbers(rank + 1, 3) for rank in side.ranks]
    if side.device == "npu":
        dist.reduce_scatter(mine := side.blank(side.rank + 1, 3), parts, group=side.group)
    else:  # Gloo has no such form
        for part in parts:
            dist.all_reduce(part, group=side.group)
        mine = parts[side.rank]
    yield mine


@case
def gather_and_scatter(side: Side) -> Iterator[Any]:
    for root in side.ranks:
        parts = [side.blank(4) for _ in side.ranks] if side.rank == root else None
        dist.gather(side.numbers(4), parts, root, side.group)
        dist.scatter(x := side.blank(4), parts and parts[::-1], root, side.group)
        yield parts, x


@case
def all_to_all(side: Side) -> Iterator[Any]:
    for dtype in REDUCED:
        given = side.numbers(side.size, 3, dtype=dtype)
        dist.all_to_all_single(taken := torch.zeros_like(given), given, group=side.group)
        parts = [side.blank(3, dtype=dtype) for _ in side.ranks]
        dist.all_to_all(parts, list(side.numbers(side.size, 3, dtype=dtype)), side.group)
        yield taken, parts


@case
def all_to_all_uneven(side: Side) -> Iterator[Tensor]:
    """Some pairs exchange nothing."""
    sent = [(2 * side.rank + peer) % 3 for peer in side.ranks]
    received = [(2 * peer + side.rank) % 3 for peer in side.ranks]
    taken = side.blank(sum(received), 2)
    dist.all_to_all_single(taken, side.numbers(sum(sent), 2), received, sent, side.group)
    yield taken


@case
def send_and_recv(side: Side) -> Iterator[Tensor]:
    for source, target in itertools.permutations(side.ranks, 2):
        x = side.numbers(6)
        if side.rank == source:
            dist.send(x, target, side.group)
        elif side.rank == target:
            dist.recv(x, source, side.group)
        yield x


@case
def isend_and_irecv(side: Side) -> Iterator[Any]:
    messages = [side.numbers(length) for length in (1, 100_000, 7)]
    start = dist.irecv if side.rank % 2 else dist.isend
    works: list[Any] = [start(message, side.rank ^ 1, side.group) for message in messages]
    for work in works:
        work.wait()
    yield messages


@case
def batch_around_a_ring(side: Side) -> Iterator[Any]:
    taken = side.blank(5), side.blank(2, dtype=torch.int64)
    batch = [
        dist.P2POp(dist.isend, side.numbers(5), side.after, side.group),
        dist.P2POp(dist.isend, side.numbers(2, dtype=torch.int64), side.before, side.group),
        dist.P2POp(dist.irecv, taken[0], side.before, side.group),
        dist.P2POp(dist.irecv, taken[1], side.after, side.group),
    ]
    for work in dist.batch_isend_irecv(batch):
        work.wait()
    yield taken


@case
def coalesced(side: Side) -> Iterator[Any]:
    sums = [side.numbers(length) for length in (3, 1, 8)]
    with _coalescing_manager(side.group):
        for x in sums:
            dist.all_reduce(x, group=side.group)
    wholes = [side.blank(side.size * length) for length in (2, 5)]
    with _coalescing_manager(side.group):
        for whole in wholes:
            dist.all_gather_single(whole, side.numbers(len(whole) // side.size), side.group)
    shares = [side.blank(length) for length in (2, 5)]
    with _coalescing_manager(side.group):
        for share in shares:
            dist.reduce_scatter_single(
                share, side.numbers(side.size * len(share)), group=side.group
            )
    yield sums, wholes, shares


@case
def async_work(side: Side) -> Iterator[Any]:
    tensors = [side.numbers(1000) for _ in range(8)]
    works = [dist.all_reduce(x, group=side.group, async_op=True) for x in tensors]
    yield side.numbers(1000) * 2
    for work, x in zip(reversed(works), reversed(tensors), strict=True):
        work.wait()
        yield x + 1
    yield dist.all_reduce(side.numbers(3), group=side.group, async_op=True).get_future().wait()


@case
def functional_forms(side: Side) -> Iterator[Tensor]:
    yield functional.all_reduce(side.numbers(4), "sum", side.group) + 1
    yield functional.all_gather_single(side.numbers(2, 3), 1, side.group) + 1
    yield functional.reduce_scatter_single(side.numbers(side.size, 3), "max", 0, side.group) + 1


@case
def objects(side: Side) -> Iterator[Any]:
    gathered = [None] * side.size
    dist.all_gather_object(gathered, list(range(side.rank * 9)), side.group)
    dist.broadcast_object_list(told := [{"rank": side.rank}], 1, side.group)
    dist.scatter_object_list(mine := [None], gathered[::-1], 0, side.group)
    dist.barrier(side.group)
    yield gathered, told, mine


@case
def sub_groups(side: Side) -> Iterator[Tensor]:
    ranks = list(side.ranks)
    for members in (ranks[::2], ranks[1:], ranks[-2:]):
        group = dist.new_group(members, backend=dist.get_backend(side.group))
        if side.rank in members:
            dist.all_reduce(x := side.numbers(5), group=group)
            dist.broadcast(y := x + side.rank, members[-1], group)
            dist.all_reduce(y, group=group)
            yield y.cpu()
            dist.destroy_process_group(group)


@case
def captured_graph(side: Side) -> Iterator[Tensor]:
    given, whole = side.blank(6), side.blank(side.size * 6)

    def step() -> None:
        dist.all_reduce(doubled := given * 2, group=side.group)
        dist.all_gather_single(whole, doubled + side.rank, side.group)

    replay = step
    if side.device == "npu":
        with torch_npu.npu.graph(graph := torch_npu.npu.NPUGraph()):
            step()
        replay = graph.replay
    for _ in range(3):
        given.copy_(side.numbers(6))
        replay()
        dist.all_reduce(between := whole.clone(), group=side.group)
        yield between


def measure() -> Iterator[Result]:
    """A case that differs on any rank fails. One that raises ends the job."""
    gloo = dist.new_group(backend="gloo")
    differs = torch.zeros(len(CASES))
    for index, each in enumerate(CASES):
        ours, theirs = list(each(Side("npu", dist.group.WORLD))), list(each(Side("cpu", gloo)))
        try:
            assert_close(ours, theirs, rtol=0, atol=0, check_device=False)
        except AssertionError as error:
            print(f"{each.__name__} failed on rank {dist.get_rank()}: {error}", file=sys.stderr)
            differs[index] = 1
    dist.all_reduce(differs, group=gloo)
    failures = [each.__name__ for each in itertools.compress(CASES, differs)]
    name = f"{dist.get_world_size()} ranks: collectives equal Gloo's"
    yield all_of(name, len(CASES) - len(failures), failures)

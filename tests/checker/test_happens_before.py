"""Random calls, valid and invalid, against a model that keeps every task and every byte.

The model has no clocks: each point of the program holds the set of tasks that come before it.
"""

import itertools
import random
from collections import Counter, deque
from dataclasses import dataclass, field

import pytest

from checker.reports import PROGRAMS, read_findings

pytestmark = pytest.mark.aclshim_only

STREAMS = 4
EVENTS = 3
BUFFERS = 3
BUFFER_BYTES = 256
STEPS = 1500
NEVER_BLOCKED = 0  # so that one stream can always open the gates of the others
DESTROYED_HANDLE = 107017
BAD_POINTER = 107000


@dataclass(eq=False)
class Buffer:
    live: bool = True
    accesses: list = field(default_factory=list)  # (task, writes, set of bytes)


@dataclass
class Mark:
    """An event's record, or a gate's opening. `before` is None until it has run."""

    before: frozenset | None = None


@dataclass
class Stream:
    live: bool = True
    before: frozenset = frozenset()
    queue: deque = field(default_factory=deque)
    gate: Mark | None = None


class Model:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.host = frozenset()
        self.streams = [Stream(live=False) for _ in range(STREAMS)]
        self.buffers = [Buffer(live=False) for _ in range(BUFFERS)]
        self.events = [Mark(frozenset()) for _ in range(EVENTS)]
        self.tasks = itertools.count()
        self.copies = []
        self.script = []
        self.expected = []
        self.statuses = []
        for index in range(STREAMS):
            self.create(index)
        for index in range(BUFFERS):
            self.malloc(index)

    def emit(self, *words):
        self.script.append(" ".join(map(str, words)))
        self.expected.append(set())
        self.statuses.append(0)

    def expect(self, kind):
        self.expected[-1].add(kind)

    def refuse(self, kind, status):
        self.expect(kind)
        self.statuses[-1] = status

    @staticmethod
    def races(buffer, writes, touched, before):
        return any(
            task not in before and (writes or wrote) and touched & theirs
            for task, wrote, theirs in buffer.accesses
        )

    def enqueue(self, index, job, awaited=None):
        stream = self.streams[index]
        if not stream.live:
            self.refuse("use-after-free", DESTROYED_HANDLE)
            return
        stream.queue.append((job, awaited, self.host))
        while any(self.advance(stream) for stream in self.streams):
            pass

    @staticmethod
    def advance(stream):
        if not stream.queue:
            return False
        job, awaited, host_when_queued = stream.queue[0]
        if awaited and awaited.before is None:
            return False
        stream.queue.popleft()
        stream.before |= host_when_queued | (awaited.before if awaited else frozenset())
        if job:
            job(stream)
        return True

    def view(self, shape):
        """Its elements are distinct, as an output's must be."""
        while True:
            strides = [0] * len(shape)
            reach = 1
            for axis in self.random.sample(range(len(shape)), len(shape)):
                strides[axis] = reach + self.random.choice((0, 0, 1, 3, 8, 21))
                reach += (shape[axis] - 1) * strides[axis]
            if reach <= BUFFER_BYTES:
                break
        offset = self.random.randint(0, BUFFER_BYTES - reach)
        steps = (
            range(0, size * stride, stride) for size, stride in zip(shape, strides, strict=True)
        )
        touched = {offset + sum(terms) for terms in itertools.product(*steps)}
        return (self.random.randrange(BUFFERS), offset, *strides), touched

    def copy(self, index):
        # Half of the copies repeat an earlier one, as the steps of real programs do.
        if self.random.random() < 0.5 or not self.copies:
            shape = [self.random.randint(1, 3) for _ in range(3)]
            self.copies.append((shape, self.view(shape), self.view(shape)))
        shape, (target, written), (source, read) = self.random.choice(self.copies[-8:])
        self.emit("copy", index, *shape, *target, *source)
        operands = [
            (self.buffers[target[0]], True, written),
            (self.buffers[source[0]], False, read),
        ]
        live = [operand for operand in operands if operand[0].live]
        if len(live) < len(operands):
            self.expect("use-after-free")

        def run(stream):
            task = next(self.tasks)
            stream.before |= {task}
            for buffer, writes, touched in live:
                if not buffer.live:
                    self.expect("freed-in-flight")
                elif self.races(buffer, writes, touched, stream.before):
                    self.expect("cross-stream-race")
                buffer.accesses.append((task, writes, touched))

        self.enqueue(index, run)

    def host_copy(self, index):
        writes = self.random.random() < 0.5
        start, size = self.random.randrange(BUFFER_BYTES - 16), self.random.randint(1, 16)
        self.emit("upload" if writes else "download", index, start, size)
        buffer = self.buffers[index]
        if not buffer.live:
            self.refuse("use-after-free", BAD_POINTER)
        elif self.races(buffer, writes, set(range(start, start + size)), self.host):
            self.expect("cross-stream-race" if writes else "read-before-sync")

    def malloc(self, index):
        if not self.buffers[index].live:
            self.emit("malloc", index)
            self.buffers[index] = Buffer()

    def free(self, index):
        self.emit("free", index)
        buffer = self.buffers[index]
        if not buffer.live:
            self.refuse("double-destroy", BAD_POINTER)
        elif self.races(buffer, True, set(range(BUFFER_BYTES)), self.host):
            self.expect("freed-in-flight")
        buffer.live = False

    def create(self, index):
        if not self.streams[index].live:
            self.emit("create", index)
            self.streams[index] = Stream()

    def sync(self, index, destroying=False):
        stream = self.streams[index]
        if stream.queue:
            return
        self.emit("destroy" if destroying else "sync", index)
        if not stream.live:
            self.refuse("double-destroy" if destroying else "use-after-free", DESTROYED_HANDLE)
        self.host |= stream.before
        stream.live &= not destroying

    def destroy(self, index):
        self.sync(index, destroying=True)

    def set_mark(self, index, mark):
        self.enqueue(index, lambda stream: setattr(mark, "before", stream.before))

    def record(self, index):
        event = self.random.randrange(EVENTS)
        self.emit("record", index, event)
        if self.streams[index].live:
            self.events[event] = Mark()
        self.set_mark(index, self.events[event])

    def wait(self, index):
        event = self.random.randrange(EVENTS)
        if index != NEVER_BLOCKED or self.events[event].before is not None:
            self.emit("wait", index, event)
            self.enqueue(index, None, self.events[event])

    def query(self, index):
        self.emit("query", index)
        self.host |= self.events[index].before or frozenset()

    def sync_event(self, index):
        if self.events[index].before is not None:
            self.emit("sync_event", index)
            self.host |= self.events[index].before

    def sync_device(self, index):
        if not any(stream.queue for stream in self.streams):
            self.emit("sync_device", index)
            self.host = self.host.union(*(stream.before for stream in self.streams))

    def close(self, index):
        stream = self.streams[index]
        if index != NEVER_BLOCKED and stream.live and not stream.queue:
            self.emit("close", index)
            stream.gate = Mark()
            self.enqueue(index, None, stream.gate)

    def open(self, index):
        gated = [number for number, stream in enumerate(self.streams) if stream.gate]
        if gated and self.streams[index].live and not self.streams[index].queue:
            stream = self.streams[number := self.random.choice(gated)]
            self.emit("open", index, number)
            gate, stream.gate = stream.gate, None
            self.set_mark(index, gate)

    def step(self):
        actions = [
            (self.copy, STREAMS, 30),
            (self.host_copy, BUFFERS, 8),
            (self.malloc, BUFFERS, 6),
            (self.free, BUFFERS, 1),
            (self.create, STREAMS, 6),
            (self.destroy, STREAMS, 1),
            (self.sync, STREAMS, 5),
            (self.record, STREAMS, 10),
            (self.wait, STREAMS, 10),
            (self.query, EVENTS, 2),
            (self.sync_event, EVENTS, 1),
            (self.sync_device, 1, 0.5),
            (self.close, STREAMS, 2),
            (self.open, STREAMS, 6),
        ]
        ((action, objects, _),) = self.random.choices(actions, [row[2] for row in actions])
        action(self.random.randrange(objects))


@pytest.mark.parametrize("seed", range(6))
def test_findings_are_exactly_those_of_the_model(toolkit, tmp_path, seed):
    model = Model(seed)
    while len(model.script) < STEPS:
        model.step()
    program = toolkit.compile(PROGRAMS / "replay.c")
    printed = toolkit.run(program, tmp_path, input="\n".join(model.script)).stdout

    assert list(map(int, printed.split())) == model.statuses
    for step, expected in enumerate(model.expected):
        findings = read_findings(tmp_path / str(step))
        found = {finding["kind"] for finding in findings if finding["severity"] == "error"}
        assert found == expected, f"step {step}: {model.script[step]}"
    seen = Counter(kind for kinds in model.expected for kind in kinds)
    assert min(seen["cross-stream-race"], seen["read-before-sync"], seen["use-after-free"]) > 0

"""Random calls, valid and not, against a model of which of them happen before which."""

import copy
import random
import re
from pathlib import Path

import pytest

SIZE = 64
STREAMS, EVENTS, BUFFERS = 4, 3, 3
RACE = re.compile(r"error: (cross-stream-race|read-before-sync|freed-in-flight)")
DESTROYED_HANDLE, BAD_POINTER = 107017, 107000


class Model:
    """Each party knows a set of tasks to be over. A slot that holds None was destroyed."""

    def __init__(self):
        self.host = frozenset()
        self.streams = {}
        self.events = {}
        self.accesses = {}  # buffer -> [(task, bytes, writes)]
        self.tasks = 0
        self.raced = False

    def touch(self, known, task, place, size, writes):
        touched = frozenset(range(place, place + size))
        log = self.accesses[place // SIZE]
        self.raced |= any(
            earlier not in known and touched & others and (writes or wrote)
            for earlier, others, wrote in log
        )
        if task is not None:
            self.accesses[place // SIZE] = [*log, (task, touched, writes)]

    def launch(self, stream, *uses):
        self.tasks += 1
        self.streams[stream] |= self.host | {self.tasks}
        for use in uses:
            self.touch(self.streams[stream], self.tasks, *use)

    def status_of(self, name, *numbers):
        match name, numbers:
            case (("record" | "wait"), (stream, event)):
                dead = None in (self.streams[stream], self.events[event])
            case (("destroy_stream" | "sync_stream" | "fill" | "copy"), (stream, *_)):
                dead = self.streams[stream] is None
            case (("destroy_event" | "sync_event"), (event,)):
                dead = self.events[event] is None
            case "free", (buffer,):
                return BAD_POINTER if self.accesses[buffer] is None else 0
            case (("upload" | "download"), (place, _)):
                return BAD_POINTER if self.accesses[place // SIZE] is None else 0
            case _:
                dead = False
        return DESTROYED_HANDLE if dead else 0

    def apply(self, name, *numbers):
        match name, numbers:
            case "malloc", (buffer,):
                self.accesses[buffer] = []
            case "free", (buffer,):
                self.touch(self.host, None, buffer * SIZE, SIZE, True)
                self.accesses[buffer] = None
            case "create_stream", (stream,):
                self.streams[stream] = frozenset()
            case "destroy_stream", (stream,):
                self.host |= self.streams[stream]
                self.streams[stream] = None
            case "create_event", (event,):
                self.events[event] = frozenset()
            case "destroy_event", (event,):
                self.events[event] = None
            case "record", (stream, event):
                self.events[event] = self.streams[stream]
            case "wait", (stream, event):
                self.streams[stream] |= self.events[event]
            case "sync_stream", (stream,):
                self.host |= self.streams[stream]
            case "sync_event", (event,):
                self.host |= self.events[event]
            case "sync_device", ():
                self.host = frozenset(range(self.tasks + 1))
            case "fill", (stream, place, size):
                self.launch(stream, (place, size, True))
            case "copy", (stream, target, source, size):
                self.launch(stream, (source, size, False), (target, size, True))
            case (("upload" | "download"), (place, size)):
                self.touch(self.host, None, place, size, name == "upload")

    def fork(self):
        other = copy.copy(self)
        other.streams, other.events = dict(self.streams), dict(self.events)
        other.accesses = dict(self.accesses)
        return other


def random_call(rng, model):
    stream, event, buffer = rng.randrange(STREAMS), rng.randrange(EVENTS), rng.randrange(BUFFERS)
    size = rng.choice((1, 8, 24))
    target, source = (slot * SIZE + rng.randrange(SIZE - size) for slot in rng.sample(range(3), 2))
    choices = [
        (6, ("record", stream, event)),
        (6, ("wait", stream, event)),
        (1, ("sync_stream", stream)),
        (1, ("sync_event", event)),
        (0.2, ("sync_device",)),
        (1, ("upload", target, size)),
        (1, ("download", target, size)),
        (0.4, ("destroy_stream", stream)),
        (0.4, ("destroy_event", event)),
        (0.4, ("free", buffer)),
        (9 * (model.streams[stream] is None), ("create_stream", stream)),
        (9 * (model.events[event] is None), ("create_event", event)),
        (9 * (model.accesses[buffer] is None), ("malloc", buffer)),
    ]
    if None not in (model.accesses[target // SIZE], model.accesses[source // SIZE]):
        choices += [
            (4, ("fill", stream, target, size)),
            (6, ("copy", stream, target, source, size)),
        ]
    weights, calls = zip(*choices, strict=True)
    return rng.choices(calls, weights)[0]


def random_program(seed):
    """Calls that do not race, then one that does; with the status of each."""
    rng = random.Random(seed)
    model = Model()
    calls = [("create_stream", slot) for slot in range(STREAMS)]
    calls += [("create_event", slot) for slot in range(EVENTS)]
    calls += [("malloc", slot) for slot in range(BUFFERS)]
    for call in calls:
        model.apply(*call)
    statuses = [0] * len(calls)
    length = rng.randrange(20, 150)
    while not model.raced:
        call = random_call(rng, model)
        after, status = model.fork(), model.status_of(*call)
        if status == 0:
            after.apply(*call)
        if not after.raced or len(calls) > length:
            model = after
            calls.append(call)
            statuses.append(status)
    return calls, statuses


@pytest.mark.parametrize("batch", range(4))
def test_the_first_race_is_the_models(toolkit, batch):
    program = toolkit.compile(Path(__file__).parent / "programs" / "script.c")
    for seed in range(25 * batch, 25 * batch + 25):
        calls, statuses = random_program(seed)
        words = [word for call in calls for word in (*call, 0, 0, 0, 0)[:5]]
        pieces = re.split(r"^status (\d+)$", toolkit.run(program, *words).stderr, flags=re.M)
        assert list(map(int, pieces[1::2])) == statuses, seed
        races = [index for index, text in enumerate(pieces[::2]) if RACE.search(text)]
        assert races == [len(calls) - 1], seed


@pytest.mark.parametrize("seed", range(1, 7))
def test_any_order_of_calls_is_survived(toolkit, seed):
    program = toolkit.compile(Path(__file__).parent / "programs" / "any_order.c")
    successes = int(toolkit.run(program, seed, 20000).stdout)
    assert 4000 < successes < 18000

"""The cases of test_streams.py. Prints what each returned."""

import contextlib
import json
import threading
import traceback
import weakref

import numpy as np

import aclshim
from aclshim import ffi, lib, pypto

CASES = []
case = CASES.append
threads = []


@pypto.jit
def double(x, out):
    threads.append(threading.get_ident())
    out[:] = x * 2


@pypto.jit
def mistaken(x, out):
    out[:] = x + pypto.cast(x, pypto.DT_FP16)  # the mistake


def pair():
    return aclshim.tensor(np.float32([1, 2])), aclshim.tensor(np.float32([0, 0]))


@contextlib.contextmanager
def held_back(on_another_thread=False):
    """The stream inside runs nothing until the end."""
    stream, opener, notify = aclshim.Stream(), aclshim.Stream(), ffi.new("aclrtNotify *")
    assert lib.aclrtCreateNotify(notify, 0) == 0
    assert lib.aclrtWaitAndResetNotify(notify[0], stream.handle, 0) == 0
    with stream:
        yield

    def release():
        aclshim.set_device(0)
        assert lib.aclrtRecordNotify(notify[0], opener.handle) == 0

    if on_another_thread:
        thread = threading.Thread(target=release)
        thread.start()
        thread.join()
    else:
        release()
    stream.synchronize()
    assert lib.aclrtDestroyNotify(notify[0]) == 0


@case
def replayed():
    (x, out), graph = pair(), ffi.new("aclmdlRI *")
    with aclshim.Stream() as stream:
        assert lib.aclmdlRICaptureBegin(stream.handle, lib.ACL_MODEL_RI_CAPTURE_MODE_GLOBAL) == 0
        double(x, pypto.from_torch(out))
        assert lib.aclmdlRICaptureEnd(stream.handle, graph) == 0
    seen = [out.tolist()]
    for values in [1, 2], [5, 7]:
        x.copy_from(np.float32(values))
        assert lib.aclmdlRIExecuteAsync(graph[0], stream.handle) == 0
        seen.append(out.tolist())
    assert lib.aclmdlRIDestroy(graph[0]) == 0
    return seen


def run_later(on_another_thread):
    x, out = pair()
    threads.clear()
    with held_back(on_another_thread):
        double(x, out)
        early = len(threads)
    return early, out.tolist(), threads == [threading.get_ident()]


@case
def parked():
    return run_later(on_another_thread=False)


@case
def unblocked_by_another_thread():
    return run_later(on_another_thread=True)


@case
def options_of_the_launch():
    seen, (x, _) = [], pair()
    with held_back(on_another_thread=True), pypto.options(vec_tile_shapes=[3, 5]):
        pypto.jit(lambda x: seen.append(pypto.get_vec_tile_shapes()))(x)
    return seen


@case
def with_a_host_output():
    out = np.zeros(2, np.float32)
    double(pair()[0], out)
    return out.tolist()


@case
def reshaped_in_place():
    def second(x, out):
        rows = [pypto.reshape(tensor, [2, 1], inplace=True) for tensor in (x, out)]
        rows[1][:1] = rows[0][1:]

    x, out = pair()
    pypto.jit(second)(x, out)
    return out.tolist()


@case
def forgotten_afterwards():
    extra = {1}
    alive = weakref.ref(extra)
    pypto.jit(lambda x, extra: None)(pair()[0], extra)
    del extra
    return alive() is None


@case
def raises_at_once():
    try:
        mistaken(*pair())
    except RuntimeError as error:
        aclshim.synchronize()  # The stream has not faulted as well
        frames = traceback.extract_tb(error.__traceback__)
        return type(error).__name__, next(f.name for f in frames if "# the" in f.line)


@case
def raises_later():
    tensors = pair()
    try:
        with held_back(on_another_thread=True):
            mistaken(*tensors)
    except aclshim.AclError as error:
        return str(error)


@case
def captured_tensor():
    x, out = pair()
    try:
        pypto.jit(lambda out: out.move(x))(out)
    except pypto.error.FeError as error:
        return str(error)


@case
def kept_argument():
    kept = []
    pypto.jit(lambda x: kept.append(x))(pair()[0])
    try:
        kept[0].numpy()
    except RuntimeError as error:
        return str(error)


@case
def races():
    def innocent(x, out, column):
        out[:, column : column + 2] = x

    def guilty(x, out):
        out[:, 1:3] = x

    x, out = aclshim.tensor(np.ones((2, 2), "f4")), aclshim.empty([2, 4], "f4")
    streams = [aclshim.Stream() for _ in range(3)]
    for stream, column in zip(streams, (0, 2), strict=False):
        with stream:
            pypto.jit(innocent)(x, out, column)
    with streams[2]:
        pypto.jit(guilty)(x, out)
    aclshim.synchronize()


print(json.dumps({function.__name__: function() for function in CASES}))

"""Ownership, streams and findings, each in a process of its own under the checker."""

import json
import os
import sys
import textwrap

import pytest

PREAMBLE = """\
import atexit, gc, os, sys, threading
import numpy as np
import aclshim
from aclshim import ffi, lib, ops

def free_bytes():
    aclshim.current_device()
    sizes = ffi.new("size_t[2]")
    assert lib.aclrtGetMemInfo(lib.ACL_HBM_MEM, sizes, sizes + 1) == 0
    return sizes[0]
"""


@pytest.fixture
def run(cli, tmp_path):
    """Gives a script's output, and the checker's findings, warnings included."""

    def run(body, before="", **env):
        script, report = tmp_path / "script.py", tmp_path / "findings"
        script.write_text(textwrap.dedent(before) + PREAMBLE + textwrap.dedent(body))
        result = cli("run", "--json", report, sys.executable, script, env=env, check=False)
        assert "Traceback" not in result.stderr, result.stderr
        assert "Exception ignored" not in result.stderr, result.stderr
        rows = map(json.loads, report.read_text().splitlines())
        return result.stdout.splitlines(), [row for row in rows if "kind" in row]

    return run


def test_memory_lives_as_long_as_a_view_needs_it(run):
    body = """
        before = free_bytes()
        view = aclshim.tensor(np.arange(2**20))[5:8]
        gc.collect()
        print(view.tolist(), free_bytes() < before)
        del view
        print(free_bytes() == before)

        x = aclshim.tensor([1.0, 2.0])
        print((((x + x) * x) + x).tolist())
        before = free_bytes()
        aclshim.zeros(2**20) + x[0]
        print(free_bytes() == before)
    """
    assert run(body) == (["[5, 6, 7] True", "True", "[3.0, 10.0]", "True"], [])


def test_garbage_is_reclaimed_before_memory_runs_out(run):
    body = """
        gc.disable()
        x = aclshim.tensor(np.ones(2**18, np.float32))
        total = x
        for _ in range(40):
            total = total + x
            cycle = [aclshim.empty(2**18)]
            cycle.append(cycle)
        print(total[0].item())
        try:
            kept = [aclshim.empty(2**18) for _ in range(40)]
        except aclshim.AclError as error:
            print(error.code)
    """
    output, findings = run(body, ACLSHIM_MEMORY=str(16 << 20))
    assert output == ["41.0", "207001"]
    assert [(row["kind"], row["count"]) for row in findings] == [("refused", 1)]


def test_finalisers_and_exit_handlers_can_use_tensors(run):
    before = """
        import atexit
        atexit.register(lambda: print("handler", (x * x).tolist()))
    """
    body = """
        class Holder:
            def __init__(self, name, tensor, stream):
                self.name, self.tensor, self.stream, self.cycle = name, tensor, stream, self

            def __del__(self):
                with self.stream:
                    print(self.name, (self.tensor + self.tensor).tolist())

        x = aclshim.tensor([1, 2])
        Holder("cycle", aclshim.tensor([3]), aclshim.Stream())
        gc.collect()
        last = Holder("exit", aclshim.tensor([4]), aclshim.Stream())
        pending = x + x
        event = aclshim.Event().record()
        os.kept_by_an_older_module = x[1:], aclshim.Stream()
    """
    assert run(body, before) == (["cycle [6]", "handler [1, 4]", "exit [8]"], [])


def test_a_tensor_of_another_device_is_refused_until_copied(run):
    body = """
        x = aclshim.tensor([[1, 2]], "int32")
        half = x.astype("float16")
        aclshim.set_device(1)
        linear = aclshim.atb.Operation(aclshim.atb.LinearParam(hasBias=False))
        for use in (lambda: x + x, x.copy, lambda: aclshim.to_nz(x), lambda: linear(half, half)):
            try:
                use()
            except ValueError as error:
                print("on device 0, but the current device is 1" in str(error))
        here = aclshim.tensor(x)
        print(here.device, (here + here).tolist())
    """
    assert run(body) == (["True", "True", "True", "True", "1 [[2, 4]]"], [])


def test_threads_and_devices(run):
    body = """
        def work(results, index):
            aclshim.set_device(index % 2)
            with aclshim.Stream() as stream:
                x = aclshim.tensor([index])
                for _ in range(50):
                    x = x + aclshim.tensor([1])
                    aclshim.synchronize()
                results[index] = x + x, stream

        results = {}
        threads = [threading.Thread(target=work, args=(results, n)) for n in range(4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        print([(x.device, x.item()) for _, (x, _) in sorted(results.items())])
        collector = threading.Thread(target=results.clear)
        collector.start()
        collector.join()
        print(aclshim.current_device())
    """
    assert run(body) == (["[(0, 100), (1, 102), (0, 104), (1, 106)]", "0"], [])


def test_the_program_may_start_and_stop_acl_itself(run):
    body = """
        x = aclshim.tensor([1, 2])
        print(lib.aclInit(ffi.NULL), (x + x).tolist())
        print(lib.aclrtResetDeviceForce(0), lib.aclFinalize())
    """
    assert run(body) == (["0 [2, 4]", "0 0"], [])


def test_events_order_streams(run):
    body = """
        first, second = aclshim.Stream(), aclshim.Stream()
        x = aclshim.tensor([1.0, 2.0])
        start = first.record()
        y = ops.add(x, x, stream=first)
        end = aclshim.Event().record(first)
        with second:
            end.wait()
            print(aclshim.current_stream() is second)
            z = y * y
        second.synchronize()
        end.synchronize()
        print(aclshim.current_stream(), second.query(), end.query(), start.elapsed_time(end) >= 0)
        print(z.tolist())
    """
    assert run(body) == (["True", "Stream(default) True True True", "[4.0, 16.0]"], [])


def test_findings_name_the_line_of_the_script(run):
    body = """
        x = aclshim.tensor(np.ones(8, np.float32))
        y = x + x
        with aclshim.Stream():
            z = y * y
        aclshim.synchronize()
        ops.add(x.as_strided(512, 1), x[0])
    """
    _, findings = run(body)
    first = PREAMBLE.count("\n") + 1
    assert [row["kind"] for row in findings] == ["cross-stream-race", "out-of-bounds"]
    for row, line in zip(findings, (first + 4, first + 6), strict=True):
        assert (os.path.basename(row["file"]), row["line"]) == ("script.py", line)
        assert "aclshim/ops" not in json.dumps(row)


HOLD = """
flag = aclshim.zeros(1, "int64")

def hold(stream):
    assert lib.aclrtValueWait(ffi.cast("void *", flag.data_ptr), 1, 1, stream.handle) == 0

def release(stream):
    assert lib.aclrtValueWrite(ffi.cast("void *", flag.data_ptr), 1, 0, stream.handle) == 0
"""


def test_parked_work_keeps_its_memory_in_any_context(run):
    body = """
        home, context = ffi.new("aclrtContext *"), ffi.new("aclrtContext *")
        lib.aclrtGetCurrentContext(home), lib.aclrtCreateContext(context, 0)
        held, total = aclshim.Stream(), aclshim.zeros(4)
        with held:
            total += total
            before = free_bytes()
            hold(held)
            for _ in range(600):
                total += aclshim.tensor(np.ones(4, np.float32))
        lib.aclrtSetCurrentContext(home[0])
        aclshim.synchronize()
        print(free_bytes() < before)
        release(aclshim.current_stream())
        print(free_bytes() == before)
        lib.aclrtSetCurrentContext(context[0])
        print(total.tolist())
        del held
        lib.aclrtDestroyContext(context[0])
    """
    assert run(HOLD + textwrap.dedent(body)) == (["True", "True", str([600.0] * 4)], [])


def test_collecting_garbage_hides_no_race(run):
    body = """
        x, side = aclshim.tensor([1.0]), aclshim.Stream()
        y = x + x
        for _ in range(600):
            x + x
        ops.mul(y, y, stream=side)
    """
    assert [row["kind"] for row in run(body)[1]] == ["cross-stream-race"]


def test_a_captured_call_replays_and_a_refused_one_keeps_no_memory(run):
    body = """
        x, stream, graph = aclshim.tensor([1.0, 2.0]), aclshim.Stream(), ffi.new("aclmdlRI *")
        assert lib.aclmdlRICaptureBegin(stream.handle, lib.ACL_MODEL_RI_CAPTURE_MODE_GLOBAL) == 0
        y = ops.muls(x, 3, stream=stream)
        assert lib.aclmdlRICaptureEnd(stream.handle, graph) == 0
        x[...] = [5.0, 6.0]
        assert lib.aclmdlRIExecuteAsync(graph[0], stream.handle) == 0
        print(y.tolist(), lib.aclmdlRIDestroy(graph[0]))

        before, stream.handle = free_bytes(), ffi.cast("aclrtStream", 8)
        try:
            ops.sort(x.astype("float32"), stream=stream)
        except aclshim.AclError as error:
            print(error.message.split(":")[0])
        print(free_bytes() == before)
    """
    output, findings = run(body)
    assert output == ["[15.0, 18.0] 0", "aclnnSort", "True"]
    assert [row["kind"] for row in findings] == ["refused"]


def test_operators_work_after_a_reset(run):
    body = """
        for _ in range(2):
            print((aclshim.tensor([1]) * 3).tolist(), lib.aclrtResetDevice(0))
    """
    assert run(body) == (["[3] 0", "[3] 0"], [])


@pytest.mark.parametrize(
    "wait",
    [
        "aclshim.synchronize()",
        "stream.synchronize()",
        "stream.record().synchronize()",
        "flag.numpy()",
        "aclshim.acl.rt.synchronize_device_with_timeout(99000)",
        "lib.aclrtSubscribeReport(threading.get_ident(), stream.handle);"
        " lib.aclrtProcessReport(-1)",
    ],
)
def test_ctrl_c_ends_a_wait_and_then_the_program(run, wait):
    body = f"""
        import signal, time
        threading.Thread(target=time.sleep, args=(99,), daemon=True).start()

        def tick(*_):
            print("a handler that returns lets the wait go on")
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            signal.setitimer(signal.ITIMER_REAL, 0.05)

        stream = aclshim.Stream()
        aclshim.acl.get_soc_name()
        hold(stream)
        signal.signal(signal.SIGALRM, tick)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            {wait}
        except KeyboardInterrupt:
            print("interrupted")
    """
    output, findings = run(HOLD + textwrap.dedent(body))
    assert output == ["a handler that returns lets the wait go on", "interrupted"]
    assert [row for row in findings if row["severity"] == "error"] == []


def test_a_wait_that_cannot_end_is_still_reported_at_exit(run):
    assert [row["kind"] for row in run(HOLD + "hold(aclshim.current_stream())")[1]][:1] == [
        "deadlock"
    ]


def test_atb_objects_are_released_at_exit(run):
    body = """
        from aclshim import atb
        linear = atb.Operation(atb.LinearParam(hasBias=False))
        builder = atb.GraphBuilder("G", "x", "y").reshape("x", lambda shape: shape, "v")
        graph = builder.add(linear, "v v", "y").build()
        graph.cycle = graph
        print(graph(aclshim.tensor(np.ones((2, 2), "f2"))).tolist())
    """
    assert run(body) == (["[[2.0, 2.0], [2.0, 2.0]]"], [])


LAUNCHES = {
    "operators": "ops.cat([x, x]).copy()[:16] @ eye",
    "shrunk outputs": "ops.masked_select(ops.cat([x, -x]), ops.cat([x, -x]) > 0).reshape(16, 16)",
    "transdata": "aclshim.to_nd(aclshim.to_nz(x))",
    "own operation": "atb.Operation(param)(x, eye)",
    "shared operation": "linear(x, eye)",
    "graphs with a node in common": "[linear, *graphs][number % 3](x, eye)",
    "setup and execute": "(out := x * 0, linear.setup([x, eye], [out]), linear.execute())[0]",
    "pypto": "(out := x * 0, move(x, out))[0]",
}


@pytest.mark.parametrize("launch", LAUNCHES.values(), ids=LAUNCHES)
def test_threads_launch_at_once(run, launch):
    body = f"""
        from concurrent.futures import ThreadPoolExecutor
        from aclshim import atb
        sys.setswitchinterval(1e-5)
        param = atb.LinearParam(hasBias=False)
        linear = atb.Operation(param)
        graphs = [atb.GraphBuilder(n, "x w", "y").add(linear, "x w", "y").build() for n in "AB"]
        eye = aclshim.tensor(np.eye(16, dtype="f2"))

        def move(*tensors):
            @aclshim.pypto.jit
            def kernel(source, target):
                aclshim.pypto.set_vec_tile_shapes(16, 16)
                target[:] = source + 0.0
            kernel(*tensors)

        def once(number):
            x = aclshim.tensor(np.full((16, 16), number, "f2"))
            return {launch}

        with ThreadPoolExecutor(4) as pool:
            print(all(pool.map(lambda n: (once(n).numpy() == n).all(), range(1, 300))))
    """
    assert run(body) == (["True"], [])

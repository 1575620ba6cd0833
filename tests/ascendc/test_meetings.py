"""Ordering between cores. «guilty|innocent» gives a kernel's two versions; `//!` is to blame."""

import re

import pytest

import aclshim
from ascendc.rig import Snippets

HANG = 507014
KERNELS = Snippets("""
#include <initializer_list>
#include "kernel_operator.h"
using namespace AscendC;

// g is 1024 floats and w as many words. `load` and `store` move g's first 64, on either kind.
#define SET_UP(type) \\
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_##type); \\
    const bool cube = Shim::on_cube(); const int core = GetBlockIdx(); \\
    GlobalTensor<float> g; g.SetGlobalBuffer(memory); \\
    GlobalTensor<int32_t> w; w.SetGlobalBuffer((int32_t *)memory + 1024); \\
    LocalTensor<float> x(cube ? TPosition::A1 : TPosition::VECCALC, 0, 64); \\
    LocalTensor<int32_t> words(TPosition::VECCALC, 256, 64); \\
    DataCopy(x, g[512], 64); PipeBarrier<PIPE_ALL>();
#define load DataCopy(x, g, 64)
#define store DataCopy(g, x, 64)
""")
CASES = {}


def add(kernel_type, body):
    return KERNELS.add_kernel("float *memory", f"SET_UP({kernel_type}) {body}")


def case(name, kind, words, core, text, kernel_type="MIX_AIC_1_2", code=0):
    guilty, innocent = (
        [re.sub(r"«(.*?)\|(.*?)»", side, part) for part in (kernel_type, text)]
        for side in (r"\1", r"\2")
    )
    kernel, line = add(*guilty)
    line += text.partition("//!")[0].count("\n") if "//!" in text else 0
    CASES[name] = (kernel, add(*innocent)[0], (kind, line, code), words, core)


def race(name, words, core, text):
    case(name, "pipe-race", words, core, text, "MIX_AIC_1_1")


race(
    "no flag to the cube",
    "writes on pipe MTE3 of core 0",
    "cube core 0",
    """if (!cube) { store; CrossCoreSetFlag<2, PIPE_MTE3>(1); }
    else { «|CrossCoreWaitFlag(1);» load; } //!""",
)
race(
    "no flag from the cube",
    "reads on pipe MTE2 of core 0",
    "cube core 0",
    """if (!cube) { «|WaitEvent(1);» load; }
    else { store; NotifyEvent<PIPE_MTE3>(1); } //!""",
)
race(
    "a flag on the wrong pipe",
    "set on PIPE_MTE3 or after it",
    "core 0",
    """if (cube) { store; ffts_cross_core_sync(«PIPE_MTE2|PIPE_MTE3», GetffstMsg(2, 9)); }
    else { wait_flag_dev(9); load; } //!""",
)
race(
    "the second store is not covered by the first flag",
    "writes on pipe MTE3 of cube core 0",
    "core 0",
    """if (cube) for (int i : {0, 64}) { DataCopy(g[i], x, 64); NotifyEvent<PIPE_MTE3>(0); }
    else { WaitEvent(0); «|WaitEvent(0);» DataCopy(x, g[64], 64); } //!""",
)
race(
    "only the vector cores meet",
    "no cross-core flag",
    "cube core 0",
    "if (!cube) store; SyncAll<«true|false»>(); if (cube) load;",
)


def mismatch(name, words, core, text, **options):
    case(name, "flag-mismatch", words, core, text, **options)


mismatch(
    "one vector core sets",
    "core 0 has, but core 1 has not",
    "cube core 0",
    "if (cube) CrossCoreWaitFlag(2); else «if (core == 0)|» CrossCoreSetFlag<2, PIPE_V>(2);",
    code=HANG,
)
mismatch(
    "the cube may run ahead",
    "nothing keeps flag 0 from rising 16 times",
    "cube core 0",
    "for (int i = 0; i < «16|15»; i++) cube ? NotifyEvent<PIPE_FIX>(0) : WaitEvent(0);",
)
mismatch(
    "flags in an _ONLY kernel",
    "KERNEL_TYPE_MIX_AIC_1_0",
    "cube core 0",
    "CrossCoreSetFlag<0, PIPE_FIX>(0); CrossCoreWaitFlag(0);",
    kernel_type="«AIC_ONLY|MIX_AIC_1_0»",
)
mismatch(
    "an id of SyncAll",
    "uses flag 13 itself",
    "cube core 0",
    "if (cube) NotifyEvent<PIPE_FIX>(«13|10»); SyncAll<false>();",
    kernel_type="MIX_AIC_1_1",
)
mismatch(
    "no cube to meet",
    "has only one",
    "core 0",
    "SyncAll<«false|true»>();",
    kernel_type="MIX_AIV_1_0",
    code=HANG,
)
mismatch("a pipe", "on PIPE_ALL", "cube core 0", "if (cube) NotifyEvent<«PIPE_ALL|PIPE_M»>(0);")
mismatch(
    "an id that wraps",
    "stands for 1",
    "cube core 0",
    "cube ? NotifyEvent<PIPE_FIX>(«17|1») : WaitEvent(1);",
)
mismatch(
    "IBWait for another event",
    "that stays 0",
    "core 0",
    "core ? IBSet<false>(w, words, 1, «1|0») : IBWait<false>(w, words, 1, 0);",
    code=HANG,
)

# Each core appends its digit to g[0], so the number shows the order of their turns.
APPEND = """load; PipeBarrier<PIPE_ALL>(); x.SetValue(0, x.GetValue(0) * 10 + core + 1); store;"""
ORDERS = {
    "IBSet": (
        321,
        f"if (core < 2) IBWait(w, words, core + 1, 2); {APPEND} IBSet(w, words, core, 2);",
    ),
    "WaitPreBlock": (
        123123,
        f"""InitDetermineComputeWorkspace(w, words);
        for (int i : {{1, 2}}) {{ WaitPreBlock(w, words); {APPEND} NotifyNextBlock(w, words); }}""",
    ),
    "uncached words": (
        321,
        f"""auto *turn = (int32_t *)memory + 1024;
        while (ReadGmByPassDCache(turn) != 2 - core);
        {APPEND} PipeBarrier<PIPE_ALL>(); WriteGmByPassDCache(turn, 3 - core);""",
    ),
    "GroupBarrier": (
        31,
        f"""GroupBarrier<PipeMode::MTE3_MODE> barrier((GM_ADDR)(memory + 1024), 2, 1);
        if (core == 0) barrier.Wait(0);
        if (core != 1) {{ {APPEND} }}
        if (core > 0) barrier.Arrive(core - 1);""",
    ),
}
ORDERED = {name: add("AIV_ONLY", body)[0] for name, (_, body) in ORDERS.items()}


def run(kernel, blocks=1):
    memory = aclshim.zeros(2048, "float32")
    kernel()(memory, blocks=blocks)
    try:
        aclshim.synchronize()
    except aclshim.AclError as error:
        return error.code, None
    return 0, memory.numpy()


@pytest.mark.parametrize("name", CASES)
def test_guilty(name, findings):
    guilty, _, expected, words, core = CASES[name]
    code, _ = run(guilty)
    (finding,) = findings()
    assert (finding.kind, finding.line, code) == expected
    assert words in finding.message
    assert re.search(rf"kernel snippet\d+, {core}", finding.text)


@pytest.mark.parametrize("name", CASES)
def test_innocent(name, findings):
    assert (run(CASES[name][1])[0], findings()) == (0, [])


@pytest.mark.parametrize("name", ORDERS)
def test_signals_through_memory_order_the_cores(name, findings):
    code, memory = run(ORDERED[name], blocks=3)
    assert (code, memory[0], findings()) == (0, ORDERS[name][0], [])

"""Each rule of the cube's basic instructions, with a guilty kernel and its innocent twin.

In a kernel's text, «guilty|innocent» gives the two versions, and `//!` marks the line to blame.
"""

import re

import pytest

import aclshim
from ascendc.rig import Snippets

PRELUDE = """
#include "kernel_operator.h"
using namespace AscendC;

#define SYNC(event) SetFlag<HardEvent::event>(EVENT_ID4); WaitFlag<HardEvent::event>(EVENT_ID4);
#define THEN PipeBarrier<PIPE_ALL>();
const LoadData2DParams ONE(0, 1, 1, 0, 0, false, 0);
const uint8_t NO_PADS[4] = {};

MmadParams Sum(bool starts = true, uint8_t unitFlag = 0, uint16_t m = 16, uint16_t k = 16)
{
    return {m, 16, k, unitFlag, false, starts};
}

FixpipeParamsV220 Out(uint8_t unitFlag = 0, QuantMode_t mode = NoQuant, uint64_t scale = 0)
{
    return {16, 16, 16, 16, false, mode, scale, 1, 0, 0, unitFlag};
}

// The first fractal of l1, a and b is written.
struct Cube {
    Cube(float *memory, bool isCube)
    {
        g.SetGlobalBuffer(memory);
        h.SetGlobalBuffer((half *)memory);
        bytes.SetGlobalBuffer((int8_t *)memory);
        if (!isCube) return;
        Fill(l1, {1, 16, 0, 1}); Fill(a, {1, 1, 0, 1}); Fill(b, {1, 1, 0, 1}); THEN
    }
    GlobalTensor<float> g;
    GlobalTensor<half> h;
    GlobalTensor<int8_t> bytes;
    LocalTensor<half> l1{TPosition::A1, 0, 262144}, a{TPosition::A2, 0, 32768},
        b{TPosition::B2, 0, 32768};
    LocalTensor<float> c{TPosition::CO1, 0, 32768}, bias{TPosition::C2, 0, 256};
};
"""
CUBE = Snippets(PRELUDE)
HANG, FAULT = 507014, 507015
CASES = {}


def case(name, kind, words, text, code=0, severity="error", core="AIC"):
    versions = [re.sub(r"«(.*?)\|(.*?)»", group, text) for group in (r"\1", r"\2")]
    kernel, line = CUBE.add_kernel(
        "float *memory, bool guilty",
        f"KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_{core}_ONLY);"
        f"Cube cube(memory, {int(core == 'AIC')});"
        "auto &[g, h, bytes, l1, a, b, c, bias] = cube;"
        f"if (guilty) {{ {versions[0]}\n}} else {{ {versions[1]}\n}}",
    )
    line += text.partition("//!")[0].count("\n") if "//!" in text else 0
    place = "cube core 0" if core == "AIC" else "core 0"
    CASES[name] = kernel, words, place, (kind, severity, code, line)


def fault(name, kind, words, text):
    case(name, kind, words, text, FAULT)


def warning(name, kind, words, text, **options):
    case(name, kind, words, text, severity="warning", **options)


def race(name, missing, first, second):
    between = "PipeBarrier<PIPE_M>();" if "<" in missing else f"SYNC({missing})"
    case(name, "pipe-race", f"no {missing}", f"{first}; «|{between}»\n{second}; //!")


SUM = "Mmad(c, a, b, Sum())"
OUT = "Fixpipe(g, c, Out())"
SUMMED = f"{SUM}; THEN"
WINDOWS = "LoadData(a, l1, {{NO_PADS, 1, 16, {}, 16, 16, {}, 0, 1, 1, 1, 1, 1, 1, 0, 0, 0}});"

for name, words, text in [
    ("L1 address", "L1 byte 16", "DataCopy(l1[«8|16»], h, 16);"),
    ("L0 address", "multiple of 512", "LoadData(a[«16|256»], l1, ONE);"),
    ("sums address", "multiple of 1024", "Mmad(c[«16|256»], a, b, Sum());"),
    ("Fixpipe address", "of 64", f"{SUMMED} Fixpipe(g, c[«8|16»], {{16, 1, 16, 16, false}});"),
    ("bias address", "bias table byte 32", "DataCopy(bias[«8|16»], l1, {1, 1, 0, 0});"),
    ("swapped operands", "in L0B, but it must be in L0A", "Mmad(c, «b, a|a, b», Sum());"),
    ("scalar access", "must be in UB", "«l1|h».GetValue(0);"),
    ("first column", "kStartPt is 8", WINDOWS.format(16, "«8|0»")),
]:
    fault(name, "ub-misaligned", words, text)
warning(
    "unset sums",
    "uninit-read",
    "dst was never set",
    f"LocalTensor<float> sums«| = c»; Mmad(sums, a, b, Sum()); THEN {OUT};",
)
warning(
    "bias count",
    "ub-misaligned",
    "only 64 bytes",
    "DataCopy(bias, l1.ReinterpretCast<float>(), «24|32»);",
)

fault(
    "L0 buffers",
    "ub-overflow",
    "L0B holds 65536",
    "TPipe pipe; TQue<TPosition::B2, 1> queue; pipe.InitBuffer(queue, 2, «33280|32768»);",
)
for name, words, text in [
    ("past L1", "L1 ends at", "DataCopy(l1[262144 - 16], h, «32|16»);"),
    ("past L0A", "L0A ends at", "LoadData(a, l1, {0, «129|128», 0, 0, 0, false, 0});"),
    ("past L0C", "L0C ends at", "Mmad(c[32768 - 256], a, b, Sum(true, 0, «17|16»));"),
    ("past the table", "bias table ends at 1024", "DataCopy(bias, l1, {1, «9|8», 0, 0});"),
    ("windows past L1", "L1 ends at", "l1 = l1[262144 - «128|256»];" + WINDOWS.format(16, 0)),
    ("past the output", "of the allocation", f"{SUMMED} Fixpipe(g[«800|768»], c, Out());"),
    ("depth", "k is 4096", "Mmad(c, a, b, Sum(true, 0, 16, «4096|16»));"),
    ("panel stride", "dstNzC0Stride is 16385", "DataCopy(l1, h, {1,1,32,0,32,«16385|1»,1,0});"),
]:
    fault(name, "out-of-bounds", words, text)
for name, words, text in [
    ("row pitch", "wraps to 16", "DataCopy(l1, h, {1, 2, 16, 0, «65552|16», 16, 1, 0});"),
    ("repeats", "wraps to 1", "LoadData(a, l1, {0, «257|1», 1, 0, 0, false, 0});"),
    ("NZ overlap", "overlap", "DataCopy(l1, h, {1, 20, 32, 0, 32, «16|20», 1, 0});"),
    ("row overlap", "rows overlap", f"{SUMMED} Fixpipe(g, c, {{16, 16, 16, «15|16», false}});"),
    (
        "panel overlap",
        "panels overlap",
        f"{SUMMED} Fixpipe<float, float, CFG_NZ>(g, c, {{32, 8, 8, «8|16», false}});",
    ),
]:
    case(name, "out-of-bounds", words, text)

race("L1 not yet filled", "MTE2_MTE1", "DataCopy(l1, h, 256)", "LoadData(a, l1, ONE)")
race("L1 refilled", "MTE1_MTE2", "LoadData(a, l1, ONE)", "DataCopy(l1, h, 256)")
race("L0 not yet loaded", "MTE1_M", "LoadData(b, l1, ONE)", SUM)
race("L0 reloaded", "M_MTE1", SUM, WINDOWS.format(16, 0))
race("sums not yet made", "M_FIX", SUM, OUT)
race("sums overwritten", "FIX_M", f"{SUMMED} {OUT}", SUM)
race("small sums", "PipeBarrier<PIPE_M>", SUM, "Mmad(c, a, b, Sum(false))")
race("result read back", "FIX_MTE2", f"{SUMMED} {OUT}", "DataCopy(l1, h, 256)")
race(
    "bias not yet loaded",
    "MTE1_M",
    "DataCopy(bias, l1, {1, 1, 0, 0})",
    "Mmad(c, a, b, bias, Sum(false))",
)
case(
    "loaded twice, unless with the same bytes",
    "pipe-race",
    "PipeBarrier<PIPE_MTE1>",
    "LoadData(a[256], l1, ONE); LoadData(a[256], l1[«16|0»], ONE);",
)
case(
    "large sums order themselves",
    "pipe-race",
    "PIPE_M",
    "for (bool first : {true, false}) Mmad(c, a, b, Sum(first, 0, «144|160»));",
)

case(
    "unit flag on Fixpipe alone",
    "flag-mismatch",
    "no Mmad with unitFlag 3",
    "Mmad(c, a, b, Sum(true, «0|3»)); Fixpipe(g, c, Out(3));",
    HANG,
)
case(
    "unit flag on Mmad alone",
    "flag-mismatch",
    "next kernel",
    "Mmad(c, a, b, Sum(true, 3)); //!\nTHEN Fixpipe(g, c, Out(«0|3»));",
)
case(
    "no final 3",
    "flag-mismatch",
    "has unitFlag 2 and not 3",
    "Mmad(c, a, b, Sum(true, «2|3»)); Fixpipe(g, c, Out(3));",
    HANG,
)
case(
    "part left full",
    "flag-mismatch",
    "L0C byte 1024",
    """Mmad(c, a, b, Sum(true, 3, 32)); Fixpipe(g, c, Out(3)); «|SetFixPipeConfig(c, true); THEN»
    PipeBarrier<PIPE_M>(); Mmad(c, a, b, Sum(true, 2, 32)); //!""",
    HANG,
)
case(
    "TPipe's own flags",
    "flag-mismatch",
    "M_MTE1 id 0 is not set",
    "TPipe pipe; «pipe.Destroy();|» WaitFlag<HardEvent::M_MTE1>(0);",
    HANG,
)

for name, words, text in [
    ("stale sums", "reads L0C that", f"Mmad(c, a, b, Sum(«false|true»)); //!\nTHEN {OUT};"),
    ("deep k", "reads L0", f"Mmad(c, a, b, Sum(true, 0, 16, «17|16»)); //!\nTHEN {OUT};"),
    ("unwritten L1", "reads L0B", f"LoadData(b, l1[«16|0»], ONE); THEN {SUM}; //!\nTHEN {OUT};"),
    ("no sums", "none of them", f"«|{SUMMED}» {OUT};"),
    ("no bias", "bias table", f"Mmad(c, a, b, {{16, 16, 16, 0, true, «0|1»}}); THEN {OUT};"),
    (
        "one row of zZ",
        "reads L0A",
        """DataCopy(l1[512], h, {1, 1, 32, 0, 32, 16, 1, 0}); Fill(b[256], {1, 1, 0, 1}); THEN
        LoadData(a, l1, {2, 2, 1, 0, 0, false, 0}); THEN Mmad(c, a, b, Sum(1, 0, «1|2», 32)); //!
        THEN Fixpipe(g, c, {16, 1, 16, 16, false});""",
    ),
    (
        "ignored bias",
        "cmatrixInitVal is true",
        "DataCopy(bias, l1, {1, 1, 0, 0}); THEN Mmad(c, a, b, bias, Sum(«true|false»));",
    ),
]:
    warning(name, "uninit-read", words, text)
warning("no cube core", "uninit-read", "has none", f"«{SUM};|SYNC(M_FIX)»", core="AIV")

for name, words, text in [
    ("type pair", "float16 by bfloat16", "Mmad(c, a, b«.ReinterpretCast<bfloat16_t>()|», Sum());"),
    (
        "transposed floats",
        "ifTranspose takes those of 16",
        "LoadData(a.ReinterpretCast<float>(), l1.ReinterpretCast<float>(), {0,1,1,0,0,«1|0»,0});",
    ),
    ("no mode", "NoQuant", f"{SUMMED} Fixpipe(h, c, Out(0, «NoQuant|F322F16»));"),
    ("wrong mode", "DEQF16", f"{SUMMED} Fixpipe(h, c, Out(0, «DEQF16|F322F16»));"),
    ("rows to L1", "only NZ", f"{SUMMED} Fixpipe<half, float«|, CFG_NZ»>(l1, c, Out(0, F322F16));"),
    ("padded copy", "no DataCopyPad", "«DataCopyPad(h, l1, {1, 32, 0, 0})|DataCopy(h, l1, 16)»;"),
    ("few channels", "not implemented", WINDOWS.format("«4|16»", 0)),
]:
    fault(name, "unsupported-dtype", words, text)
case(
    "infinite scale",
    "unsupported-dtype",
    "holds inf",
    f"{SUMMED} Fixpipe(bytes, c, Out(0, QF322B8_PRE, «0x7f800000|0x3f800000»));",
)


def run(kernel, guilty):
    """The code of the next synchronisation, and device memory."""
    memory = aclshim.zeros(1024, "float32")
    kernel()(memory, guilty)
    try:
        aclshim.synchronize()
    except aclshim.AclError as error:
        return error.code, memory
    return 0, memory


@pytest.mark.parametrize("name", CASES)
def test_guilty_and_innocent(name, findings):
    kernel, words, place, expected = CASES[name]
    assert (run(kernel, False)[0], findings()) == (0, [])
    code, _ = run(kernel, True)
    (finding,) = findings()
    assert (finding.kind, finding.severity, code, finding.line) == expected
    assert words in finding.message
    assert re.search(rf"kernel snippet\d+, {place}", finding.text)


def test_a_stray_access_is_not_performed(findings):
    assert not run(CASES["past the output"][0], True)[1].numpy().any()


def test_unset_sums_are_the_start_of_l0c(findings):
    assert (run(CASES["unset sums"][0], True)[1].numpy()[:256] == 16).all()


def test_advice_is_about_the_cube(findings):
    run(CASES["L0 address"][0], True)
    run(CASES["past the output"][0], True)
    misaligned, stray = findings()
    assert "512 in L0A" in misaligned.text
    assert "faults with 507015" in stray.text

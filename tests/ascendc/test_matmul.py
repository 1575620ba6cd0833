"""Matmul's results against NumPy, and its mistakes, each with an innocent twin.

In a kernel's text, «guilty|innocent» gives the two versions, and `//!` marks the line to blame.
"""

import re

import numpy as np
import pytest

import aclshim
from ascendc.rig import Snippets

M, N, K = 40, 36, 48
PRELUDE = f"""
#include "lib/matmul_intf.h"
using namespace AscendC;
constexpr int M = {M}, N = {N}, K = {K};
constexpr auto GM = TPosition::GM;
constexpr auto ND = CubeFormat::ND, NZ = CubeFormat::NZ;

template <typename T, bool turns = false, LayoutMode layout = LayoutMode::NONE>
using Nd = MatmulType<GM, ND, T, turns, layout>;
using H = Nd<half>;
using F = Nd<float>;
using Usual = Matmul<Nd<half, true>, Nd<half, true>, F>;
using Direct = MatmulImpl<H, H, F>;

template <typename T>
GlobalTensor<T> Of(GM_ADDR address)
{{
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer((T *)address);
    return tensor;
}}

TCubeTiling Tiling()
{{
    TCubeTiling t = {{}};
    t.M = t.singleCoreM = M, t.N = t.singleCoreN = N, t.Ka = t.Kb = t.singleCoreK = K;
    t.baseM = 32, t.baseN = t.baseK = 16;
    t.stepM = t.stepN = t.stepKa = t.stepKb = t.depthA1 = t.depthB1 = t.isBias = 1;
    return t;
}}

template <typename Change>
constexpr MatmulConfig With(Change change)
{{
    MatmulConfig config = CFG_NORM;
    change(config);
    return config;
}}
constexpr auto SLICED = With([](auto &c) {{ c.isPartialOutput = true; }});
constexpr auto PAIRED = With([](auto &c) {{ c.scheduleType = ScheduleType::OUTER_PRODUCT; }});
constexpr auto DUAL = With([](auto &c) {{ c.enableMixDualMaster = true; }});
constexpr auto SPLIT = With([](auto &c) {{ c.isEnableChannelSplit = true; }});
constexpr auto LOOPED = GetMMConfig<MatmulConfigMode::CONFIG_NORM>(MatmulBatchParams{{true}});
constexpr auto FIXED = GetMatmulApiTiling<H, H, F, F>(
    GetMMConfig<MatmulConfigMode::CONFIG_MDL>(MatmulShapeParams{{M, N, K, 32, 16, 16}}));

// It takes A's rows `pitch` apart, whatever the tiling says, and only on a cube.
void CopyA(const LocalTensor<int8_t> &l1, const void *gm, int row, int column, int rows,
           int columns, uint64_t pitch, uint64_t skipped)
{{
    if ASCEND_IS_AIC
        DataCopy(l1.ReinterpretCast<half>(),
                 Of<half>((GM_ADDR)gm)[skipped + row * 32 * pitch + column * 16],
                 Nd2NzParams(1, rows, columns, 0, pitch, AlignUp(rows, 16), 1, 0));
}}

void CopyOutWithRelu(const void *gm, const LocalTensor<int8_t> &l0c, const void *params, uint64_t,
                     uint64_t)
{{
    const auto *tile = (const DataCopyOutParams *)params;
    FixpipeParamsV220 out(tile->oriNSize, tile->burstLen / 2, AlignUp(tile->burstLen / 2, 16),
                          tile->dstStride, true);
    out.unitFlag = tile->enUnitFlag ? 3 : 0;
    Fixpipe(Of<float>((GM_ADDR)gm), l0c.ReinterpretCast<float>(), out);
}}

#define SET_UP TPipe pipe; auto t = Tiling(); TBuf<> buffer; pipe.InitBuffer(buffer, 16384); \\
    auto a = Of<half>(pa), b = Of<half>(pb); auto c = Of<float>(pc), x = Of<float>(px);
#define REGISTER REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &t);
#define INPUTS mm.SetTensorA(a); mm.SetTensorB(b);
#define ALL PipeBarrier<PIPE_ALL>();
"""
KERNELS = Snippets(PRELUDE)
HANG, FAULT = 507014, 507015

rng = np.random.default_rng(0)


def whole(*shape, dtype="float16"):
    """Small whole numbers, whose sums are exact in any order."""
    return rng.integers(-4, 5, shape).astype(dtype)


A, B, BIAS = whole(M, K), whole(K, N), whole(N, dtype="float32")
AB = A.astype("float32") @ B.astype("float32")


def add(text, mix="MIX_AIC_1_1"):
    body = f"KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_{mix}); SET_UP {text}"
    return KERNELS.add_kernel("GM_ADDR pa, GM_ADDR pb, GM_ADDR pc, GM_ADDR px, int mode", body)


def launch(kernel, a=A, b=B, c=None, x=BIAS, mode=0):
    c = np.zeros((M, N), "float32") if c is None else c
    tensors = [aclshim.tensor(np.ascontiguousarray(array)) for array in (a, b, c, x)]
    kernel()(*tensors, mode)
    return tensors[2]


def kernel(text, mix="MIX_AIC_1_1"):
    """Gives the test `run`, a function that runs `text` and gives C."""
    compiled, _ = add(text, mix)

    def decorate(test):
        marked = pytest.mark.parametrize(
            "run", [lambda **arrays: launch(compiled, **arrays).numpy()], ids=[""]
        )
        return pytest.mark.usefixtures("no_findings")(marked(test))

    return decorate


@pytest.fixture
def no_findings(findings):
    yield
    assert findings() == []


def nz(matrix, width=16, rows=16):
    padded = np.pad(matrix, [(0, -matrix.shape[0] % rows), (0, -matrix.shape[1] % width)])
    return padded.reshape(len(padded), -1, width).transpose(1, 0, 2).ravel()


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected)


def tile(i, j):
    return AB[32 * i : 32 * i + 32, 16 * j : 16 * j + 16]


def packed(tiles):
    return np.array([np.pad(t.ravel(), (0, 512 - t.size)) for t in tiles])


@pytest.mark.parametrize("mode", range(4))
@kernel("""Usual mm; REGISTER mm.SetTensorA(a, mode & 1); mm.SetTensorB(b, mode & 2);
    mm.SetBias(x); mm.IterateAll(c); mm.End();""")
def test_transposes(run, mode):
    same(run(a=A.T if mode & 1 else A, b=B.T if mode & 2 else B, mode=mode), AB + BIAS)


@kernel("""Usual mm; REGISTER mm.SetOrgShape(M, N, K, K, 50); mm.SetTail(7, 9, 11);
    mm.SetTensorA(a[K + 2]); mm.SetTensorB(b[3]); mm.IterateAll(c[1]);""")
def test_a_corner_with_its_own_pitch(run):
    expected = np.full((8, 50), 7, "float32")
    expected[:7, 1:10] = A[1:8, 2:13].astype("float32") @ B[:11, 3:12]
    same(run(c=np.full_like(expected, 7)), expected)


@pytest.mark.parametrize(("mode", "combine"), [(1, np.add), (2, np.maximum), (3, np.minimum)])
@kernel("Usual mm; REGISTER INPUTS mm.IterateAll(c, mode);")
def test_atomics(run, mode, combine):
    same(run(c=np.ones_like(AB), mode=mode), combine(AB, 1))


@kernel("""if (mode) {
        Direct mm; mm.Init(&t, &pipe);
        if ASCEND_IS_AIC { INPUTS mm.SetBias(x); mm.IterateAll(c); INPUTS mm.IterateAll(c, 1); }
        return;
    }
    Usual mm; REGISTER INPUTS mm.SetBias(x); mm.IterateAll(c); INPUTS mm.IterateAll(c, 1);""")
def test_only_a_client_forgets_its_bias(run):
    same(run(mode=0), 2 * AB + BIAS)
    same(run(mode=1), 2 * (AB + BIAS))


ORDERS = {0: "00 10 01 11 02 12", 2: "00 01 10 11 02 12", 1: "00 01 02 10 11 12"}


@pytest.mark.parametrize("mode", ORDERS)
@kernel("""t.iterateOrder = mode == 1; t.stepN = mode == 2 ? 2 : 1; Usual mm; REGISTER INPUTS
    for (int i = 0; mm.Iterate(); i++) mm.GetTensorC(c[512 * i], 0, true);""")
def test_tile_order(run, mode):
    tiles = packed(tile(int(i), int(j)) for i, j in ORDERS[mode].split())
    same(run(c=np.zeros_like(tiles), mode=mode), tiles)


@pytest.mark.parametrize("mode", range(3))
@kernel("""t.N = t.singleCoreN = 32; t.M = t.singleCoreM = 32;
    Matmul<H, H, MatmulType<TPosition::VECIN, ND, float>> mm; REGISTER INPUTS
    auto ub = buffer.Get<float>(512); mm.SetWorkspace(x);
    for (int i = 0; mode ? mm.Iterate<false>() : mm.Iterate(); i++) {
        if (mode == 2) { mm.AsyncGetTensorC(ub); mm.WaitGetTensorC(); }
        else mm.GetTensorC(ub, 0, true);
        Muls(ub, ub, 2.f, 512); ALL DataCopy(c[512 * i], ub, 512); ALL
    }""")
def test_tiles_reach_ub(run, mode):
    room = np.zeros((2, 512), "float32")
    same(run(b=B[:, :32], c=room, x=room, mode=mode), 2 * packed([tile(0, 0), tile(0, 1)]))


@kernel("""Matmul<MatmulType<TPosition::VECOUT, ND, half>, H,
        MatmulType<TPosition::VECIN, CubeFormat::ND_ALIGN, float>> mm; REGISTER
    auto in = buffer.Get<half>(M * K); auto out = buffer.GetWithOffset<float>(M * 40, 8192);
    DataCopy(in, a, M * K); ALL mm.SetTensorA(in); ALL Duplicate(in, half(0), M * K);
    mm.SetTensorB(b); mm.IterateAll(out); ALL DataCopy(c, out, M * 40);""")
def test_an_input_in_ub_is_taken_when_set_and_aligned_rows_are_padded(run):
    same(run(c=np.ones((M, 40), "float32")), np.pad(AB, [(0, 0), (0, 4)]))


@kernel("""Matmul<MatmulType<TPosition::TSCM, NZ, half>, MatmulType<GM, NZ, half, true>,
        MatmulType<GM, NZ, float>> mm; REGISTER
    TSCM<GM> l1; pipe.InitBuffer(l1, 1, 48 * K * 2); auto in = l1.AllocTensor<half>();
    DataCopy(in, a, Nd2NzParams(1, M, K, 0, K, 48, 1, 0)); l1.EnQue(in); in = l1.DeQue<half>();
    mm.SetTensorA(in); mm.SetTensorB(b, true); mm.IterateAll(c); l1.FreeTensor(in);""")
def test_fractals(run):
    same(run(b=nz(B.T), c=np.ones(M * 48, "float32")), nz(AB, rows=1))


@kernel(
    """MatmulImpl<H, H, MatmulType<GM, NZ, float>, F, SPLIT> mm; mm.Init(&t); INPUTS
    while (mm.Iterate()) mm.GetTensorC(c);""",
    "AIC_ONLY",
)
def test_split_channels(run):
    same(run(c=np.zeros(48 * 40, "float32")), nz(AB, width=8))


@kernel(
    """MatmulImpl<H, H, F, F, FIXED> mm; mm.Init(nullptr); mm.SetSingleShape(32, 16, 24);
    for (int k = 0; k < K; k += 24) {
        mm.SetTensorA(a[k]); mm.SetTensorB(b[k * N]); mm.SetBias(x); mm.Iterate(k > 0);
    }
    mm.GetTensorC(c, 0, true);""",
    "AIC_ONLY",
)
def test_partial_sums_with_a_static_tiling(run):
    same(run(c=np.zeros((32, 16), "float32")), tile(0, 0) + BIAS[:16])


@kernel("""Matmul<H, H, F, F, SLICED> mm; REGISTER INPUTS mm.SetTail(32, 16);
    for (int i = 0; mm.Iterate(); i++) mm.GetTensorC(c[512 * i], 0, true);""")
def test_slices_of_the_depth(run):
    slices = [A[:32, k : k + 16].astype("float32") @ B[k : k + 16, :16] for k in range(0, K, 16)]
    same(run(c=np.zeros((3, 512), "float32")), packed(slices))


@kernel(
    """MatmulImpl<H, H, F, F, PAIRED> mm; t.stepN = 2; mm.Init(&t); INPUTS
    mm.Iterate(); mm.GetTensorC(c);""",
    "AIC_ONLY",
)
def test_an_outer_product_takes_two_tiles(run):
    same(run(), np.pad(AB[:32, :32], [(0, M - 32), (0, N - 32)]))


@kernel(
    """using L1 = MatmulType<TPosition::TSCM, NZ, half>; t.M = t.singleCoreM = 32;
    MatmulImpl<H, H, L1, F> first; MatmulImpl<L1, H, F> second; first.Init(&t); second.Init(&t);
    LocalTensor<half> l1(TPosition::TSCM, 0, 32 * 48);
    first.SetTensorA(a); first.SetTensorB(b); first.IterateAll(l1); ALL
    second.SetTail(-1, -1, N); second.SetTensorA(l1); second.SetTensorB(b);
    second.IterateAll(c);""",
    "AIC_ONLY",
)
def test_a_result_in_l1_is_the_next_input(run):
    same(run()[:32], AB[:32] @ B[:N])


@kernel(
    """MatmulImpl<H, H, MatmulType<TPosition::CO1, NZ, float>, F, CFG_MDL> mm; mm.Init(&t); INPUTS
    TQue<TPosition::CO1, 1> queue; pipe.InitBuffer(queue, 1, 2048); mm.SetTail(30, 16);
    auto sums = queue.AllocTensor<float>(); mm.Iterate(false, sums); INPUTS mm.Iterate(true, sums);
    queue.EnQue(sums); sums = queue.DeQue<float>();
    Fixpipe(c, sums, FixpipeParamsV220(16, 30, 32, 16, false)); queue.FreeTensor(sums);""",
    "AIC_ONLY",
)
def test_a_tile_left_in_l0c(run):
    same(run(c=np.zeros((30, 16), "float32")), 2 * AB[:30, :16])


@kernel(
    """MatmulImpl<H, H, F, F, CFG_NORM, MatmulCallBackFunc<>, Impl::Detail::TrianUpperMatmulPolicy>
        mm; t.baseM = 16; mm.Init(&t); INPUTS mm.IterateAll(c);""",
    "AIC_ONLY",
)
def test_upper_triangle_of_tiles(run):
    i, j = np.indices(AB.shape) // 16
    same(run(), np.where(i <= j, AB, 0))


@kernel("""Matmul<H, H, F, F, CFG_NORM, MatmulCallBackFunc<CopyOutWithRelu, CopyA>> mm; REGISTER
    mm.SetUserDefInfo(2 * K); mm.SetSelfDefineData(K); INPUTS mm.IterateAll(c);""")
def test_a_clients_callbacks_run_as_the_cube(run):
    same(run(a=np.hstack([-A, A])), np.maximum(AB, 0))


@kernel(
    """Matmul<H, H, F, F, DUAL> mm; REGISTER INPUTS mm.IterateAll(g_coreType == AIC ? c : x);
    if ASCEND_IS_AIV { auto ub = buffer.Get<float>(); const int at = 8 * GetSubBlockIdx();
        DataCopy(ub, c[at], 8); ALL DataCopy(c[M * N + at], ub, 8); }""",
    "MIX_AIC_1_2",
)
def test_dual_master_takes_the_cubes_arguments(run):
    same(run(c=np.zeros(M * N + 16, "float32")), np.append(AB, AB[0, :16]))


@kernel(
    """using S = MatmulType<GM, ND, half, false, LayoutMode::NONE, true>;
    Matmul<S, S, F> mm; REGISTER INPUTS mm.IterateAll(c, 1);""",
    "MIX_AIC_1_2",
)
def test_shared_inputs_are_multiplied_once(run):
    same(run(), AB)


@kernel(
    """MatmulImpl<Nd<int8_t>, Nd<int8_t>, H, Nd<int32_t>> mm; mm.Init(&t);
    mm.SetTensorA(Of<int8_t>(pa)); mm.SetTensorB(Of<int8_t>(pb)); mm.SetBias(Of<int32_t>(px));
    if (mode) mm.SetQuantVector(Of<uint64_t>(px)[N / 2]); else mm.SetQuantScalar(0x3E99999A);
    while (mm.Iterate()) mm.GetTensorC(Of<half>(pc));""",
    "AIC_ONLY",
)
def test_scales(run):
    scales = np.arange(1, N + 1, dtype="float32") / 4
    words = np.append(BIAS.astype("int32").view("uint64"), scales.view("uint32").astype("uint64"))
    arrays = {"a": A.astype("int8"), "b": B.astype("int8"), "c": 0 * A[:, :N], "x": words}
    same(run(**arrays), ((AB + BIAS) * 0.2998046875).astype("float16"))
    same(run(**arrays, mode=1), ((AB + BIAS) * scales).astype("float16"))


@kernel(
    """MatmulImpl<Nd<int4b_t>, Nd<int4b_t>, Nd<int32_t>> mm; mm.Init(&t);
    mm.SetTensorA(Of<int4b_t>(pa)); mm.SetTensorB(Of<int4b_t>(pb));
    while (mm.Iterate()) mm.GetTensorC(Of<int32_t>(pc));""",
    "AIC_ONLY",
)
def test_int4(run):
    a, b = (m[:, ::2] & 15 | m[:, 1::2] << 4 for m in (A.astype("int8"), B.astype("int8")))
    same(run(a=a, b=b, c=np.zeros((M, N), "int32")), AB)


@kernel(
    """MatmulImpl<Nd<int8_t>, SparseMatmulType<GM, GM, ND, int8_t, true>, Nd<int32_t>> mm;
    mm.Init(&t); mm.SetTensorA(Of<int8_t>(pa)); mm.SetTensorB(Of<int8_t>(pb), true);
    mm.SetSparseIndex(Of<uint8_t>(px)); mm.IterateAll(Of<int32_t>(pc));""",
    "AIC_ONLY",
)
def test_sparse(run):
    kept = whole(N, K // 4, 2, dtype="int8")
    places = np.sort(rng.random((N, K // 4, 4)).argsort()[..., :2])
    dense = np.zeros((N, K // 4, 4), "int32")
    np.put_along_axis(dense, places, kept, 2)
    index = ((places - [0, 1]).reshape(N, -1, 4) << [0, 2, 4, 6]).sum(2).astype("uint8")
    c = run(a=A.astype("int8"), b=kept, c=np.zeros((M, N), "int32"), x=nz(index, width=8))
    same(c, A.astype("int32") @ dense.reshape(N, K).T)


@pytest.mark.parametrize(("mode", "ulps"), [(0, 1.5), (1, 2), (2, 1)])
@kernel(
    """MatmulImpl<MatmulType<GM, CubeFormat::VECTOR, float>, F, F> mm; mm.Init(&t);
    mm.SetHF32(mode, mode - 1); mm.SetSingleShape(1, 1, 1); mm.SetTensorA(Of<float>(pa));
    mm.SetTensorB(Of<float>(pb)); mm.IterateAll(c);""",
    "AIC_ONLY",
)
def test_hf32_ties(run, mode, ulps):
    one = np.ones(1, "float32")
    assert run(a=one + 3 * 2**-12, b=one, c=one, mode=mode) == 1 + ulps * 2**-11


@kernel(
    """using L = Nd<half, false, LayoutMode::NORMAL>;
    MatmulImpl<L, L, Nd<float, false, LayoutMode::NORMAL>> mm; mm.Init(&t); INPUTS
    mm.SetBias(x); mm.SetBatchNum(2, 4); mm.IterateBatch(c, false, 0, false);""",
    "AIC_ONLY",
)
def test_batches_broadcast(run):
    a, b, bias = whole(2, M, K), whole(4, K, N), whole(4, 1, N, dtype="float32")
    expected = a.repeat(2, 0).astype("float32") @ b + bias
    same(run(a=a, b=b, c=0 * expected, x=bias), expected)


HEADS = """
    t.ALayoutInfoB = t.BLayoutInfoB = t.CLayoutInfoB = 2; t.ALayoutInfoS = t.CLayoutInfoS1 = M;
    t.ALayoutInfoN = t.BLayoutInfoN = t.CLayoutInfoN = 1; t.ALayoutInfoD = t.BLayoutInfoD = K;
    t.ALayoutInfoG = t.BLayoutInfoG = t.CLayoutInfoG = 3; t.BLayoutInfoS = t.CLayoutInfoS2 = N;"""


@kernel(f"""{HEADS} Matmul<Nd<half, false, LayoutMode::BSNGD>, Nd<half, true, LayoutMode::SBNGD>,
        Nd<float, false, LayoutMode::BNGS1S2>, F, LOOPED> mm; REGISTER
    mm.SetTensorA(a); mm.SetTensorB(b, true); mm.SetWorkspace(c);
    if (mode == 0) return mm.IterateBatch(c, 6, 6, false);
    mm.IterateNBatch<false>(2, 3, 3, false);
    auto ub = LocalTensor<float>(TPosition::VECIN, 0, 5000);
    mm.GetBatchTensorC<false>(3, 3); mm.GetBatchTensorC<false>(ub, 3, 3);
    Muls(ub, ub, -1.f, 3 * M * N); ALL DataCopy(c[3 * M * N], ub, 3 * M * N);""")
def test_batch_layouts(run):
    a, b = whole(2, M, 3, K), whole(N, 2, 3, K)
    expected = np.einsum("bmgk,nbgk->bgmn", a.astype("float32"), b)
    same(run(a=a, b=b, c=np.zeros(expected.shape, "float32")), expected)
    expected[1] *= -1
    same(run(a=a, b=b, c=np.zeros(expected.shape, "float32"), mode=1), expected)


@kernel(f"""{HEADS} t.CLayoutInfoG = 1; using L = Nd<half, true, LayoutMode::BNGS1S2>;
    Matmul<L, L, Nd<float, false, LayoutMode::BNGS1S2>> mm; REGISTER
    mm.SetTensorA(a); mm.SetTensorB(b, true); mm.IterateBatch(c, 6, 6, false);""")
def test_groups_are_summed(run):
    a, b = whole(2, 3, M, K), whole(2, 3, N, K)
    expected = np.einsum("bgmk,bgnk->bmn", a.astype("float32"), b)
    same(run(a=a, b=b, c=np.zeros(expected.shape, "float32")), expected)


MISTAKES = {}


def mistake(name, kind, words, text, code=0, mix="MIX_AIC_1_1"):
    guilty, innocent = (re.sub(r"«(.*?)\|(.*?)»", group, text) for group in (r"\1", r"\2"))
    compiled, line = add(guilty, mix)
    line += guilty.partition("//!")[0].count("\n") if "//!" in guilty else 0
    MISTAKES[name] = compiled, add(innocent, mix)[0], (kind, code, line), words


def client(name, kind, words, text, code=0, tiling=""):
    mistake(name, kind, words, f"{tiling} Usual mm; REGISTER {text}", code)


def direct(name, kind, words, text, code=0, tiling=""):
    mistake(name, kind, words, f"{tiling} Direct mm; mm.Init(&t); {text}", code, "AIC_ONLY")


MISUSE, BOUNDS, WHOLE = "queue-misuse", "out-of-bounds", "INPUTS mm.IterateAll(c);"
READ_C = "DataCopy(buffer.Get<float>(), c, 8);"
direct("transposing", MISUSE, "isTrans", "mm.SetTensorA(a, «true|false»);")
direct("bias", MISUSE, "isBias", "mm.SetBias(x);", tiling="t.isBias = «0|1»;")
direct("no tile", MISUSE, "no tile", "INPUTS «|mm.Iterate();» mm.GetTensorC(c);", HANG)
direct("no input", MISUSE, "SetTensorB", "«mm.SetTensorA(a);|INPUTS» mm.Iterate();", FAULT)
direct(
    "tail",
    BOUNDS,
    "A covers bytes",
    "«|mm.SetTail(8);» mm.SetTensorA(a[32 * K]); mm.SetTensorB(b); mm.IterateAll(c);",
    FAULT,
)
direct("result", BOUNDS, "C covers", "INPUTS mm.IterateAll(c[«N|0»]);", FAULT)
direct("negative tail", BOUNDS, "is -8 by", f"mm.SetTail(«-8|8»); {WHOLE}", FAULT)
direct(
    "partial sum",
    MISUSE,
    "one tile",
    "«|mm.SetTail(32, 16);» INPUTS mm.Iterate(); INPUTS mm.Iterate(true);",
    FAULT,
)
direct("L0C", "ub-overflow", "of L0C", WHOLE, FAULT, "t.baseM = 256; t.baseN = «144|128»;")
direct("L0A", "ub-overflow", "of L0A", WHOLE, FAULT, "t.baseK = «1040|1024»;")
direct("L1", "ub-overflow", "of L1", WHOLE, FAULT, "t.depthA1 = «512|511»;")
direct(
    "bias table",
    "ub-overflow",
    "bias table",
    f"mm.SetBias(x); {WHOLE}",
    FAULT,
    "t.baseN = «272|256»;",
)
direct("empty tiling", BOUNDS, "was it filled", WHOLE, FAULT, "«t = {};|»")
direct(
    "own result",
    "pipe-race",
    "FIX_MTE2",
    f"{WHOLE} «|ALL» mm.SetTail(1, 1, 1); mm.SetTensorA(Of<half>(pc)); mm.IterateAll(x);",
)
client(
    "workspace",
    MISUSE,
    "SetWorkspace",
    "mm.SetTail(8, 8); «|mm.SetWorkspace(c);» INPUTS mm.Iterate<false>();",
    FAULT,
)
client(
    "late shape",
    MISUSE,
    "came after SetTensorA",
    """«INPUTS|» mm.SetOrgShape(M, N, K); «|INPUTS»
    mm.IterateAll(c); //!""",
)
client(
    "early read",
    "pipe-race",
    "no WaitIterateAll",
    f"""INPUTS mm.IterateAll<false>(c, 0, false, true); «ALL|mm.WaitIterateAll();»
    {READ_C} //!""",
)
client(
    "early write",
    "pipe-race",
    "no WaitIterateAll",
    """INPUTS mm.IterateAll<false>(c, 0, false, true); «|mm.WaitIterateAll();»
    auto ub = buffer.Get<half>(); Duplicate(ub, half(0), 16); ALL DataCopy(a, ub, 16); //!""",
)
client(
    "idle wait",
    "flag-mismatch",
    "no result is outstanding",
    "INPUTS mm.IterateAll<false>(c, 0, false, «false|true»); mm.WaitIterateAll();",
    HANG,
)
client("flag id", "flag-mismatch", "ids 0 to 1", "CrossCoreSetFlag<0, PIPE_MTE3>(«1|2»);")
client(
    "small UB",
    BOUNDS,
    "its tensor in UB",
    "INPUTS mm.Iterate(); mm.GetTensorC(buffer.Get<float>(512), 0, «false|true»);",
    507035,
)
client(
    "unwritten UB",
    "uninit-read",
    "never written",
    """auto ub = buffer.Get<half>(M * K); Duplicate(ub, half(1), «M|M * K»);
    mm.SetTensorA(ub); mm.SetTensorB(b); mm.IterateAll(c); //!""",
)
mistake("unregistered", "flag-mismatch", "in no REGIST", f"Usual mm; «|REGISTER» {WHOLE}", HANG)
mistake(
    "no scale",
    "unsupported-dtype",
    "takes a scale",
    """MatmulImpl<H, H, Nd<int8_t>, F> mm; mm.Init(&t); INPUTS «|mm.SetQuantScalar(0x40003F800000);»
    mm.IterateAll(Of<int8_t>(pc)); //!""",
    FAULT,
    "AIC_ONLY",
)


LONG_ROWS, _ = add(
    f"Direct mm; mm.Init(&t); mm.SetOrgShape(2, N, mode, K); mm.SetTail(2); {WHOLE}", "AIC_ONLY"
)
NO_CUBE, _ = add("Usual mm; REGISTER", "AIV_ONLY")


@pytest.mark.parametrize(("pitch", "count"), [(65535, 0), (65536, 1)])
def test_rows_too_far_apart(pitch, count, findings):
    launch(LONG_ROWS, a=whole(pitch + K), mode=pitch).numpy()
    assert ["intrinsicsCheck" in finding.message for finding in findings()] == [True] * count


def test_a_client_with_no_cube_would_hang(findings):
    assert outcome(NO_CUBE) == HANG
    assert ["no cube core" in finding.message for finding in findings()] == [True]


def outcome(compiled):
    launch(compiled)
    try:
        aclshim.synchronize()
    except aclshim.AclError as error:
        return error.code
    return 0


@pytest.mark.parametrize("name", MISTAKES)
def test_guilty(name, findings):
    guilty, _, expected, words = MISTAKES[name]
    code = outcome(guilty)
    (finding,) = findings()
    assert (finding.kind, code, finding.line) == expected
    assert words in finding.message
    assert re.search(r"kernel snippet\d+, (cube )?core \d+", finding.text)


@pytest.mark.parametrize("name", MISTAKES)
def test_innocent(name, findings):
    assert (outcome(MISTAKES[name][1]), findings()) == (0, [])


def test_a_policy_of_ones_own_is_refused():
    source = """#include "lib/matmul_intf.h"
    using namespace AscendC;
    template <const auto &config, typename... Types>
    struct Own : Impl::Detail::MatmulPolicy<config, Types...> {};
    using T = MatmulType<TPosition::GM, CubeFormat::ND, float>;
    void f(MatmulImpl<T, T, T, T, CFG_NORM, MatmulCallBackFunc<>, Own> &mm) { mm.Init(nullptr); }"""
    with pytest.raises(aclshim.ascendc.CompileError, match="MatmulPolicy of your own"):
        aclshim.ascendc.compile(source, options=["-O0"])

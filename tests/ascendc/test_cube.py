"""The numbers that the cube's basic instructions give."""

import ml_dtypes
import numpy as np
import pytest

import aclshim
from ascendc.rig import Snippets, c_type

BYTES = 16384
PRELUDE = f"""
#include "kernel_operator.h"
using namespace AscendC;

#define THEN PipeBarrier<PIPE_ALL>();
template <typename T>
LocalTensor<T> On(TPosition position, uint32_t address = 0)
{{
    return LocalTensor<T>(position, address, {BYTES} / sizeof(T));
}}

template <typename T>
GlobalTensor<T> Off(GM_ADDR address)
{{
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer((T *)address);
    return tensor;
}}

// x is in L1 and in L0A, y in L0B, and z further up in L1. Unwritten memory has every bit set.
void SetUp(GM_ADDR x, GM_ADDR y, GM_ADDR z, bool fillsL0)
{{
    DataCopy(On<uint8_t>(TPosition::A1), Off<uint8_t>(x), {BYTES});
    DataCopy(On<uint8_t>(TPosition::C1, {BYTES}), Off<uint8_t>(z), {BYTES});
    const LoadData2DParams all(0, fillsL0 ? {BYTES} / 512 : 0, 1, 0, 0, false, 0);
    LoadData(On<uint8_t>(TPosition::A2), Off<uint8_t>(x), all);
    LoadData(On<uint8_t>(TPosition::B2), Off<uint8_t>(y), all);
    THEN
}}

// No instruction copies L0A or L0B out, but the simulator's memory can be looked at.
#define SHOW(tensor) memcpy(result, (void *)(tensor).GetPhyAddr(), {BYTES});
const uint8_t NO_PADS[] = {{0, 0, 0, 0}}, PADS[] = {{1, 1, 1, 1}}, UNEVEN_PADS[] = {{2, 0, 1, 0}};
"""
CUBE = Snippets(PRELUDE)
random = np.random.default_rng(0)
pytestmark = pytest.mark.usefixtures("no_findings")


@pytest.fixture
def no_findings(findings):
    yield
    assert findings() == []


def kernel(code, dtype="float16", out=None, core="AIC"):
    """`code` sees x, a1, a2 and b2 of `dtype`, the sums c, the output `out` and `mode`."""
    element, out = c_type(dtype), out or dtype
    sums = "int32_t" if "int" in dtype else "float"
    fills_l0 = "Mmad(" in code
    set_up = f"SetUp(xs, ys, zs, {int(fills_l0)});" if core == "AIC" else ""
    run, _ = CUBE.add_kernel(
        "GM_ADDR xs, GM_ADDR ys, GM_ADDR zs, GM_ADDR result, uint64_t mode",
        f"""KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_{core}_ONLY); using T = {element};
        {set_up}
        auto x = Off<T>(xs); auto out = Off<{c_type(out)}>(result);
        auto a1 = On<T>(TPosition::A1), a2 = On<T>(TPosition::A2), b2 = On<T>(TPosition::B2);
        auto c = On<{sums}>(TPosition::CO1); {code};""",
    )

    def call(x=(), y=(), z=(), before=(), mode=0):
        images = np.zeros((4, BYTES), np.uint8)
        for image, values in zip(images, (x, y, z, before), strict=True):
            data = np.ascontiguousarray(values).ravel().view(np.uint8)
            image[: data.size] = data
        tensors = [aclshim.tensor(image) for image in images]
        run()(*tensors, mode)
        return tensors[3].numpy().view("uint8" if out == "int4" else out)

    return call


def indices(dtype):
    return np.arange(2048).astype(dtype)


def is_untouched(values):
    return (values.view(np.uint8) == 255).all()


def packed(nibbles):
    flat = np.ravel(nibbles).astype(np.uint8) & 15
    return flat[0::2] | flat[1::2] << 4


def padded(matrix, rows, columns):
    return np.pad(matrix, [(0, -matrix.shape[0] % rows), (0, -matrix.shape[1] % columns)])


def zz(matrix, c0):
    matrix = padded(matrix, 16, c0)
    return matrix.reshape(-1, 16, matrix.shape[1] // c0, c0).swapaxes(1, 2).ravel()


def zn(matrix, c0):
    matrix = padded(matrix, 16, c0)
    return matrix.reshape(len(matrix), -1, c0).swapaxes(0, 1).ravel()


def small(shape, dtype):
    return random.integers(-7, 8, shape).astype(dtype)


# ---- Copies ----

TO_NZ = kernel(
    "auto l1 = On<T>(TPosition::B1, 65536); DataCopy(l1, x, {1, 3, 20, 0, 24, 16, 1, 0}); SHOW(l1)"
)
MATRICES_TO_NZ = kernel(
    "DataCopy(a1, x, {2, 2, 24, 144, 48, 11, 2, 96}); THEN DataCopy(out, a1, 512)", "int16"
)
THROUGH_UB = kernel(
    """auto ub = On<T>(TPosition::VECIN); DataCopy(ub, x, {1, 5, 48, 0, 50, 5, 1, 0}); THEN
    DataCopy(out, ub, Nz2NdParamsFull(1, 5, 48, 1, 5, 64, 1)); DataCopy(out[512], ub, 240)""",
    core="AIV",
)
UB_TO_L1 = kernel(
    """auto ub = On<T>(TPosition::VECIN), l1 = On<T>(TPosition::TSCM); DataCopy(ub, x, 512); THEN
    DataCopyPad(l1, ub, DataCopyExtParams(2, 40, 0, 0, 0), {1, 2, 20, 0, 20, 2, 1, 0});
    DataCopy(l1[64], ub, {2, 1, 1, 0}); SHOW(l1)""",
    core="AIV",
)
FILL = kernel(
    """InitConstValue(a2, {2, 1, 1, 3}); Fill(a1, {2, 1, 2, 5}); THEN
    if (mode) DataCopy(out, a1, 64); else SHOW(a2)"""
)


def test_nd_to_nz_zeroes_the_rest_of_a_row_and_leaves_other_rows():
    dst = TO_NZ(indices("float16"))
    assert list(dst[[0, 15, 16, 32, 47, 256, 259, 272, 291]]) == [0, 15, 24, 48, 63, 16, 19, 40, 67]
    assert not dst[260:272].any()
    assert is_untouched(dst[48:256])


def test_nd_to_nz_of_the_manuals_two_matrices():
    blocks = MATRICES_TO_NZ(indices("int16")).reshape(-1, 16)
    assert list(blocks[[0, 2, 6, 8, 11, 13, 17, 19], 0]) == [0, 48, 144, 192, 16, 64, 160, 208]


def test_a_vector_core_copies_to_nz_and_back():
    dst = THROUGH_UB(indices("float16"))
    matrix = np.arange(250).reshape(5, 50)[:, :48]
    np.testing.assert_array_equal(dst[:320].reshape(5, 64), padded(matrix, 1, 64))
    np.testing.assert_array_equal(dst[512:752], matrix.reshape(5, 3, 16).swapaxes(0, 1).ravel())


def test_a_vector_core_fills_tscm():
    dst = UB_TO_L1(indices("float16"))
    assert list(dst[[0, 16, 32, 35, 36, 48, 51, 64, 80]]) == [0, 32, 16, 19, 0, 48, 51, 0, 32]


def test_a_fill_counts_fractals_in_l0_and_blocks_in_l1():
    l0 = FILL()
    assert (set(l0[:256]), set(l0[512:768]), is_untouched(l0[256:512])) == ({3}, {3}, True)
    assert list(FILL(mode=1)[:64:16]) == [5, 0, 0, 5]


# ---- Loads ----

LOAD_2D = kernel("LoadData(a2, a1, {1, 2, 2, 0, 1, true, 0}); SHOW(a2)")
DESCENDING = kernel("LoadData(a1, x, {4, 2, 3, 0, 0, false, 1}); THEN DataCopy(out, a1, 512)")
SQUARES = {
    dtype: kernel("LoadDataWithTranspose(b2, a1, {0, 1, 1, 0, uint16_t(mode)}); SHOW(b2)", dtype)
    for dtype in ("int4", "uint8", "float32")
}
WINDOWS_TO_B = kernel(
    "LoadData(b2, a1, {NO_PADS, 1, 16, 16, 16, 16, 0, 0, 1, 1, 1, 1, 1, 1, 0, 0, 0}); SHOW(b2)",
    "float32",
)
WINDOWS = kernel(
    "LoadData(a2, a1, {PADS, 4, 4, 16, 144, 16, 0, 0, 1, 1, 3, 3, 1, 1, 0, 0, -1}); SHOW(a2)"
)
STRIDED_WINDOWS = kernel(
    """SetFmatrix(9, 12, UNEVEN_PADS, FmatrixMode::FMATRIX_RIGHT); SetLoadDataPaddingValue(T(-1));
    LoadData(a2, a1, {32, mode == 1, 0, 0, 0, true, 0x0003'0010'0020'00a0, 0x01'02'02'03'01'02});
    SHOW(a2)""",
    "int16",
)
REPEATED = kernel(
    """if (mode == 2) SetLoadDataBoundary(1024); else SetLoadDataRepeat({2, 2, uint8_t(mode)});
    LoadData(a2, a1, {NO_PADS, 1, 48, 48, 16, 16, uint16_t(mode == 2 ? 16 : 0), 0, 1, 1, 1, 1, 1, 1,
                      0, 0, 0}); SHOW(a2)""",
    "int16",
)


def test_fractals_are_picked_spread_and_transposed():
    dst = LOAD_2D(indices("float16"))
    assert list(dst[[0, 1, 16, 512, 513]]) == [256, 272, 257, 768, 784]
    assert is_untouched(dst[256:512])
    assert list(DESCENDING(indices("float16"))[[0, 256]]) == [1024, 256]


def test_squares_of_bytes_and_of_nibbles():
    square = random.integers(0, 255, (32, 32), np.uint8)
    dst = SQUARES["uint8"](square, mode=1)
    np.testing.assert_array_equal(np.r_[dst[:512], dst[1024:1536]], square.T.ravel())
    assert is_untouched(dst[512:1024])
    square = small((64, 64), "int8")
    np.testing.assert_array_equal(SQUARES["int4"](packed(square))[:2048], packed(square.T))


@pytest.mark.parametrize("load", [SQUARES["float32"], WINDOWS_TO_B])
def test_a_square_of_floats(load):
    assert list(load(indices("float32"))[[0, 1, 8, 64, 128, 255]]) == [0, 8, 1, 128, 64, 255]


def test_windows_reach_into_the_padding():
    dst = WINDOWS(indices("float16"))
    assert list(dst[[0, 80, 1024, 1025, 1040, 2048, 2288]]) == [-1, 0, 0, 1, 16, 80, -1]


@pytest.mark.parametrize("transposes", [0, 1])
def test_strided_and_dilated_windows_from_the_registers(transposes):
    image = random.integers(0, 999, (2, 9, 12, 16), np.int16)
    framed = np.pad(image, [(0, 0), (1, 0), (2, 0), (0, 0)], constant_values=-1)
    windows = np.lib.stride_tricks.sliding_window_view(framed, (2, 5), (1, 2))[:, :, ::2, ..., ::2]
    block = windows.transpose(1, 2, 0, 4, 5, 3).reshape(45, 192)[3:35, 16:176]
    expected = zz(block.T if transposes else block, 16)
    np.testing.assert_array_equal(STRIDED_WINDOWS(image, mode=transposes)[:5120], expected)


def test_windows_repeat_down_or_along_and_wrap_at_the_boundary():
    source = np.arange(48 * 48, dtype="int16")
    assert list(REPEATED(source, mode=0)[[0, 256]]) == [0, 32 * 16]
    assert list(REPEATED(source, mode=1)[[0, 256]]) == [0, 2 * 48 * 16]
    assert REPEATED(source, mode=2)[0] == 48 * 16 % 512


# ---- Mmad ----

DRAIN = "THEN Fixpipe(out, c, {40, 19, 32, 40, false})"
BY_HAND = kernel(
    "Mmad(c, a2, b2, {uint16_t(mode), 17, 17, 0, false, true}); SHOW(c)", out="float32"
)
TWICE = {
    dtype: kernel(
        f"""MmadParams params(19, 40, 70, 0, false, true); params.kDirectionAlign = true;
        Mmad(c, a2, b2, params); THEN params.isBias = true; Mmad(c, a2, b2, params); {DRAIN}""",
        dtype,
        "int32" if "int" in dtype else "float32",
    )
    for dtype in ("float16", "bfloat16", "float32", "int8", "int4")
}
WITH_BIAS = kernel(
    f"""LocalTensor<float> table(TPosition::C2, 64, 128);
    DataCopy(table, On<T>(TPosition::C1, {BYTES}), {{1, 2, 0, 0}}); THEN
    Mmad(c, a2, b2, table, {{19, 40, 16, 0, false, false}}); {DRAIN}""",
    out="float32",
)
HF32 = kernel(
    f"""SetHF32Mode(mode > 0); SetHF32TransMode(mode == 2);
    Mmad(c, a2, b2, {{19, 40, 1, 0, false, true}}); {DRAIN}""",
    "float32",
)
SPARSE = kernel(
    f"""LoadData(a2, x, {{0, 8, 1, 0, 0, false, 0}}); DataCopy(a1, Off<T>(ys), 3072); THEN
    LoadDataWithSparse(b2, a1, On<uint8_t>(TPosition::B1, {BYTES}), {{0, 6, 0, 0, 0, false, 0}});
    THEN MmadWithSparse(c, a2, b2, {{19, 40, 128, 0, false, true}}); {DRAIN}""",
    "int8",
    "int32",
)
INNER_NAMES = kernel(
    """DataCopy(a1, x, {1, 16, 16, 0, 16, 16, 1, 0}); THEN
    const LoadData2DParams plain(0, 1, 1, 0, 0, false, 0), turned(0, 1, 1, 0, 0, true, 0);
    LoadDataImpl(a2, a1, plain); LoadDataImpl(b2, a1, turned); THEN
    MmadImpl(c, a2, b2, {16, 16, 16, UFMode3, false, true});
    Fixpipe(out, c, FixpipeParamsV220(16, 16, 16, 16, false, NoQuant, 0, 1, 0, 0, UFMode3))""",
    out="float32",
)
RAW = kernel(
    """auto *l1 = (half *)1024, *l0 = (half *)0; // Addresses may be plain numbers
    copy_gm_to_cbuf_multi_nd2nz_b16(l1, (half *)xs, 0, 1, 16, 16, 0, 16, 16, 1, 0); THEN
    load_cbuf_to_ca(l0, l1, 0, 1, 1, 0, 0, false, inc);
    load_cbuf_to_cb_transpose((half *)b2.GetPhyAddr(), l1, 0, 1, 1, 0, inc, 0); THEN
    mad((float *)c.GetPhyAddr(), l0, l0, 16, 16, 16, 3, false, false, true); set_nd_para(1);
    copy_matrix_cc_to_gm((float *)result, (float *)0, 0, 16, 16, 16, 16, 3, NoQuant, 0, 0, true)""",
    out="float32",
)


def sums_of(dst):
    return dst[: 19 * 40].reshape(19, 40)


def test_the_pitches_come_from_the_sizes_and_one_row_is_a_vector():
    a, b = np.zeros((2, 1024), "float16")
    a[[0, 16, 256]] = 1, 3, 2
    b[[0, 256, 512, 768]] = 10, 5, 100, 7
    assert list(BY_HAND(a, b, mode=2)[[0, 16, 256, 272]]) == [210, 30, 19, 15]
    assert list(BY_HAND(a, b, mode=1)[[0, 256]]) == [310, 26]


@pytest.mark.parametrize("dtype", TWICE)
def test_products_accumulate_in_every_type(dtype):
    a, b = small((19, 70), int), small((70, 40), int)
    storage = {"int4": np.int8, "bfloat16": ml_dtypes.bfloat16}.get(dtype, dtype)
    c0 = 64 if dtype == "int4" else 32 // np.dtype(storage).itemsize
    operands = [zz(padded(a, 1, 16), c0).astype(storage), zn(b.T, c0).astype(storage)]
    dst = TWICE[dtype](*(map(packed, operands) if dtype == "int4" else operands))
    np.testing.assert_array_equal(sums_of(dst), 2 * a @ b)


def test_a_half_bias_is_widened_and_starts_every_row():
    a, b, bias = small((19, 16), "float16"), small((16, 40), "float16"), small(40, "float16")
    np.testing.assert_array_equal(sums_of(WITH_BIAS(zz(a, 16), zn(b.T, 16), bias)), a @ b + bias)


def test_hf32_keeps_eleven_bits_and_breaks_ties_as_asked():
    tie = 1 + 3 * 2.0**-12
    results = [HF32(np.float32([tie]), np.float32([1]), mode=mode)[0] for mode in range(3)]
    assert results == [tie, 1 + 2.0**-10, 1 + 2.0**-11]


def test_sparse_weights_stand_for_two_of_every_four():
    a, weights = small((19, 128), "int8"), small((40, 64), "int8")
    places = np.sort(random.random((40, 32, 4)).argsort()[..., :2])
    b = np.zeros((40, 32, 4), int)
    np.put_along_axis(b, places, weights.reshape(40, 32, 2), -1)
    index = zn((places - [0, 1]).reshape(40, 64), 32).reshape(-1, 4) @ [1, 4, 16, 64]
    dst = SPARSE(zz(a, 32), zn(weights, 32), index.astype("uint8"))
    np.testing.assert_array_equal(sums_of(dst), a @ b.reshape(40, 128).T)


def test_raw_intrinsics():
    a = small((16, 16), "float16")
    np.testing.assert_array_equal(RAW(a)[:256].reshape(16, 16), a @ a)
    np.testing.assert_array_equal(INNER_NAMES(a)[:256].reshape(16, 16), a @ a)


# ---- Fixpipe ----

# With an identity for a, L0C holds b: 16 rows, and 48 columns.
FLOATS = "Mmad(c, a2, b2, {16, 48, 16, 0, false, true}); THEN"
SUMS = np.arange(768, dtype="float32").reshape(3, 16, 16).swapaxes(0, 1).reshape(16, 48)
# With a of zeros, each row of L0C is the bias, which is the first 16 integers of z.
INTEGERS = f"""LocalTensor<int32_t> table(TPosition::C2, 0, 16);
    DataCopy(table, On<int32_t>(TPosition::C1, {BYTES}), 16); THEN
    Mmad(c, a2, b2, table, {{16, 16, 32, 0, false, false}}); THEN
    auto scales = On<uint64_t>(TPosition::C1, {BYTES} + 64);"""


def from_floats(code, out="float32"):
    call = kernel(f"{FLOATS} {code}", "float32", out)
    return lambda sums=SUMS, **rest: call(zz(np.eye(16, dtype="f"), 8), zn(sums.T, 8), **rest)


ROWS = from_floats("Fixpipe(out, c, {18, 2, 16, 20, false})")
OLDER = from_floats(
    "FixpipeParams<float> old(2, 4, 0, 20); old.nz2ndParams = {true, 1, 0, 0, 18};"
    "Fixpipe(out, c, old)"
)
MATRICES = from_floats("Fixpipe(out, c, {16, 2, 16, 16, false, NoQuant, 0, 2, 2, 100, 0})")
PANELS = from_floats(
    "Fixpipe<T, T, CFG_NZ>(out, c, {32, 16, 16, 32, false, NoQuant, 0, 1, 0, 0, 0, mode == 1})"
)
MERGED = from_floats(
    "Fixpipe<int8_t, T, CFG_NZ>(out, c, {48, 16, 16, 16, false, QF322B8_PRE, mode, 1, 0, 0, 0})",
    "int8",
)
TO_L1 = from_floats(
    """auto l1 = On<bfloat16_t>(TPosition::A1);
    DataCopy(l1, c, {48, 16, 16, 16, F322BF16, 1, false, false}); THEN DataCopy(out, l1, 768)""",
    "bfloat16",
)
ADDED = from_floats(
    "SetAtomicAdd<half>(); Fixpipe(out, c, {48, 16, 16, 48, false, F322F16, 0, 1, 0, 0, 0})",
    "float16",
)
DEQUANTISED = kernel(
    f"{INTEGERS} Fixpipe(out, c, {{16, 1, 16, 16, false, DEQF16, mode, 1, 0, 0, 0}})",
    "int8",
    "float16",
)
REQUANTISED = kernel(
    f"{INTEGERS} Fixpipe(out, c, {{16, 1, 16, 16, false, REQ8, mode, 1, 0, 0, 0}})", "int8"
)
BY_COLUMN = kernel(
    f"""{INTEGERS} LocalTensor<uint64_t> buffer(TPosition::C2PIPE2GM, 256, 16);
    DataCopy(buffer, scales, 16); SetFixPipeConfig(buffer); SetFixpipeNz2ndFlag(1, 0, 0); THEN
    DataCopy(out, c, {{16, 1, 16, 16, VDEQF16, 1, false, true}});
    Fixpipe(out[16], c, scales, {{16, 1, 16, 16, false, VDEQF16, 0, 1, 0, 0, 0}})""",
    "int8",
    "float16",
)


@pytest.mark.parametrize("fixpipe", [ROWS, OLDER])
def test_rows_get_exactly_their_columns(fixpipe):
    dst = fixpipe(before=np.full(64, -1, "f"))
    assert list(dst[[0, 15, 16, 17, 18, 19, 20, 37]]) == [0, 15, 256, 257, -1, -1, 16, 273]


def test_several_matrices():
    assert list(MATRICES()[[0, 31, 32, 100, 131]]) == [0, 31, 0, 512, 543]


def test_panels_are_kept_split_or_merged():
    np.testing.assert_array_equal(PANELS()[:512], zn(SUMS[:, :32], 16))
    split = PANELS(mode=1)[:1024].reshape(4, 256)
    np.testing.assert_array_equal(split[:, :128].ravel(), zn(SUMS[:, :32], 8))
    sums = small((16, 48), "f")
    expected = np.r_[sums[:, :32].ravel(), sums[:, 32:].ravel()]
    np.testing.assert_array_equal(MERGED(sums, mode=1 << 46 | 0x3F800000)[:768], expected)


def test_sums_are_rectified_and_narrowed_into_l1():
    expected = zn(np.maximum(SUMS - 99, 0), 16).astype(ml_dtypes.bfloat16)
    np.testing.assert_array_equal(TO_L1(SUMS - 99)[:768], expected)


def test_an_atomic_adds_after_converting():
    np.testing.assert_array_equal(ADDED(before=np.ones(768, "float16"))[:768], SUMS.ravel() + 1)


def test_the_scale_word():
    assert list(DEQUANTISED(z=np.int32([1000, -(10**6)]), mode=0x3E99999A)[:2]) == [299.75, -65504]
    sums = np.int32([5, 7, 1000, -1000])
    assert list(REQUANTISED(z=sums, mode=0x7FA03F000000)[:4]) == [-1, 1, 127, -128]
    assert list(REQUANTISED(z=sums, mode=0x3FA03F000000)[:4].view("uint8")) == [0, 1, 252, 0]


def test_each_column_has_its_scale_from_either_memory():
    sums, scales = np.arange(-8, 8, dtype="int32"), np.arange(16, dtype="float32") / 4
    words = scales.view("uint32").astype("uint64")
    dst = BY_COLUMN(z=np.r_[sums.view("uint64"), words])
    np.testing.assert_array_equal(dst[:32], np.r_[np.maximum(sums, 0) * scales, sums * scales])

"""The vector core's less common instructions and forms, against NumPy and the vendor's pages."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import aclshim
from ascendc.rig import PRELUDE, Snippets

K = Snippets(
    "#define K_MAX_SHAPE_DIM 0\n"
    + PRELUDE
    + """
#include "c_api/asc_simd.h"
template <typename T> T *P(LocalTensor<T> tensor) { return (T *)tensor.GetPhyAddr(); }
static_assert(GetDataBlockSizeInBytes() == 32 && ONE_BLK_FLOAT_NUM == 8);
static_assert(sizeof(float32_t) == 4 && Std::is_floating_point_v<float16_t>);
using Rows = Layout<Shape<Std::Int<4>, Std::Int<8>>, Stride<Std::Int<8>, Std::Int<1>>>;
using Tile = TensorTrait<float, TPosition::VECCALC, Rows>;
"""
)
N = np.arange(256)
X = (N * 37 % 101 - 50) / 4
Y = (N * 11 % 53 - 26) / 2
XI, YI = (X * 4).astype(int), (Y * 2).astype(int)
F16, I8, U8, I16, I32, U32 = "float16", "int8", "uint8", "int16", "int32", "uint32"


def relu(values):
    return np.maximum(values, 0)


def case(code, expected, d="float32", a=None, b=None, **inputs):
    snippet = K.add(code, d, a, b)
    inputs = {"D": (), "A": X, "B": Y} | inputs
    return pytest.param(snippet, [inputs[name] for name in "DAB"], expected, id=code.strip()[:40])


def blocks(dtype, high=False):
    step = 32 // np.dtype(dtype).itemsize
    return f"""uint64_t to[16], from[16];
        for (int i = 0; i < 16; i++)
            to[i] = (uint64_t)P(d[i * {step}]), from[i] = (uint64_t)P(a[i * {step}]);
        TransDataTo5HD<decltype(d)::PrimType>(to, from, {{{int(high)}, {int(high)}, 1, 0, 0}})"""


def in_halves(values, high):
    padded = np.pad(np.reshape(values, (-1, 16)), [(0, 0), (16, 0) if high else (0, 16)])
    return padded.ravel()


BYTES = np.arange(512) % 251
BITS = np.packbits(X < Y, bitorder="little")
LEAST = np.minimum(X, Y)
CASES = [
    case(
        """using Tensor = const LocalTensor<float> &;
        void (*unary)(Tensor, Tensor, const int32_t &) = Abs;
        void (*scaled)(Tensor, Tensor, const float &, const int32_t &) = Muls<float>;
        void (*masked)(Tensor, Tensor, Tensor, uint64_t, uint8_t, const BinaryRepeatParams &) = Sub;
        unary(d, a, 256); scaled(d, d, 2, 256); masked(d, d, b, 8, 1, {})""",
        2 * abs(X) - Y * (N < 8),
    ),
    case("Muls<float, float>(d, a, 3, 256)", 3 * X),
    case("d.SetSize(256); d = a - b", XI - YI, I32, A=XI, B=YI),
    case("d.SetSize(256); d = a * b; PipeBarrier<PIPE_V>(); d = d + a", X * Y + X),
    case("d.SetSize(256); d = a & b", XI & YI, I32, A=XI, B=YI),
    case("a.SetSize(256); d = a < b", BITS, U8, "float32"),
    # Compound instructions.
    case("AddRelu(d, a, b, 256)", relu(X + Y)),
    case("SubRelu(d, a, b, 128, 2, {})", relu(XI - YI), I16, A=XI, B=YI),
    case("MulAddRelu(d, a, b, 256)", relu(X * N + Y), D=N),
    case("AddReluCast(d, a, b, 256)", relu(np.rint(X + Y)), I8, F16),
    case("SubReluCast(d, a, b, 256)", np.clip(9 * XI - YI, 0, 127), I8, I16, A=9 * XI, B=YI),
    case("MulCast(d, a, b, 256)", np.clip(np.rint(X * Y), 0, 255), U8, F16),
    case("SetDeqScale(-.5); AddDeqRelu(d, a, b, 256)", relu((XI + YI) / -2), F16, I32, A=XI, B=YI),
    case("SetDeqScale(.25); CastDeq(d, a, 256)", X, F16, I32, A=XI),
    case(
        "SetDeqScale(3, -9, true); CastDequant<int8_t, int16_t, false, true>(d, a, 256)",
        in_halves(np.clip(3 * XI - 9, -128, 127), high=True),
        *(I8, I16),
        A=XI,
    ),
    case(
        """VdeqInfo info; for (int i = 0; i < 16; i++) info.vdeqScale[i] = info.vdeqOffset[i] = i;
        SetDeqScale(b, info); PipeBarrier<PIPE_ALL>();
        CastDeq<uint8_t, int16_t, true, true, false>(d, a, 128, 2, {})""",
        in_halves(np.clip((XI + 1) * (N % 16), 0, 255), high=False),
        *(U8, I16, "uint64"),
        A=XI,
        B=(),
    ),
    case("ShiftRight(d, a, 2, 64, 4, {}, true)", np.floor(XI / 4 + 0.5), I32, A=XI),
    case(
        """Duplicate(a[512], 2, 1); a.SetValue(513, 3);
        BilinearInterpolation(d, a, b, a[512], 128, 2, false, 1, 128, 1,
                              d[2048].ReinterpretCast<uint8_t>())""",
        2 * X[:128] + 3 * X[128:],
        *(F16, F16, U32),
        B=N[:16] * 32,
    ),
    # Registers.
    case("Compare(a, b, CMPMODE::LT, 128, {}); GetCmpMask(d)", BITS[:16], U8, F16),
    case(
        "Compare(a, b, CMPMODE::LT, 64, {});"
        "Select<float, SELMODE::VSEL_CMPMASK_SPR>(d, a, b, 1, {})",
        LEAST[:64],
    ),
    case(
        "Duplicate(a[512], 7, 8); SetCmpMask(a[512]); Select(d, b, a, 4, {})",
        np.where(X < Y, X, 7),
        b=U8,
        B=BITS,
    ),
    case(
        """auto bits = a[512].ReinterpretCast<uint8_t>(); Compare(bits, a, b, CMPMODE::LT, 256);
        auto place = a[1024].ReinterpretCast<uint32_t>(); Duplicate(place, (uint64_t)P(bits), 8);
        SetCmpMask(place); Select<float, SELMODE::VSEL_TENSOR_TENSOR_MODE>(d, a, b, 4, {})""",
        LEAST,
    ),
    case(
        """WholeReduceMax(b, a, 64, 4, 1, 1, 8); float top, at; GetReduceRepeatMaxMinSpr(top, at);
        d.SetValue(0, top); d.SetValue(1, GetScalarBitcodeValue(at))""",
        [120, 200],
        A=np.where(N == 200, 120, X),
    ),
    case(
        "SetCtrlSpr<48, 48>(0); Div(d, a, b, 3); AscendCUtils::SetOverflow(1); Div(d[16], a, b, 1)",
        [65504, -65504, *[0] * 14, np.inf],
        F16,
        A=[1, -1, 0],
        B=(),
    ),
    case("AscendCUtils::SetMask<float>(5); Add<float, false>(d, a, b, 0, 1, {})", (X + Y)[:5]),
    case("RepeatReduceSum(d, a, 4, 64, 0, 1, 1, 8)", X.reshape(4, 64).sum(1)),
    # Rearranging.
    case(blocks(F16), X.reshape(16, 16).T.ravel(), F16),
    case(blocks("float32"), X[:128].reshape(16, 8).T.ravel()),
    case(blocks(U8, True), in_halves(BYTES.reshape(16, 32)[:, 16:].T, True), U8, A=BYTES, B=()),
    case(
        """LocalTensor<float> to[16], from[16];
        for (int i = 0; i < 16; i++) to[i] = d[i * 8], from[i] = a[i * 16];
        TransDataTo5HD(to, from, {false, false, 2, 16, 1})""",
        X.reshape(16, 16).T.ravel(),
    ),
    case(
        """for (int i = 0; i < 16; i++)
            b.SetValue(i, (uint64_t)P(d[i * 16])), b.SetValue(16 + i, (uint64_t)P(a[i * 16]));
        TransDataTo5HD<half>(b, b[16], {false, false, 1, 1, 0})""",
        [*[0] * 16, *X.reshape(16, 16).T.ravel()],
        *(F16, F16, "uint64"),
        B=(),
    ),
    case(
        "Transpose(d, a, b, {2, 3, 2, 4, TransposeType::TRANSPOSE_NCHW2NHWC})",
        X[:48].reshape(2, 3, 8).transpose(0, 2, 1).ravel(),
        b=U8,
        B=(),
    ),
    case(
        "Transpose(d, a, b, {2, 3, 2, 4, TransposeType::TRANSPOSE_NHWC2NCHW})",
        X[:48].reshape(2, 8, 3).transpose(0, 2, 1).ravel(),
        b=U8,
        B=(),
    ),
    case("Gatherb(d, a, b, 1, {})", N[:64].reshape(8, 8)[::-1].ravel(), U32, A=N, B=N[7::-1] * 32),
    case("Gather(d, a, b, 8, 3, 2, 1)", [*X[2:5], *[0] * 5, *X[66:69]], b=U32, B=N * 4),
    # Raw built-ins.
    case(
        "vadd(P(d), P(a), P(b), 4, 1, 1, 1, 8, 8, 8); vabs(P(d), P(d), 4, 1, 1, 8, 8)", abs(X + Y)
    ),
    case(
        "set_mask_count(); set_vector_mask(0, 70); vmuls(P(d), P(a), 2, 1, 1, 1, 8, 8)", 2 * X[:70]
    ),
    case("vconv_f322s32f(P(d), P(a), 4, 1, 1, 8, 8)", np.floor(X), I32, "float32"),
    case("vcmpv_lt(P(d), P(a), P(b), 4, 1, 1, 1, 8, 8, 8)", BITS, U8, "float32"),
    case(
        "vcmp_lt(P(a), P(b), 1, 1, 1, 1, 8, 8, 8); vsel(P(d), P(a), P(b), 1, 1, 1, 1, 8, 8, 8)",
        LEAST[:64],
    ),
    case("vcmax(P(d), P(a), 4, 1, 1, 8, ONLY_VALUE)", X.reshape(4, 64).max(1)),
    case("vreducev2(P(d), P(a), P(a), 4, 1, 2, 8, 0)", X[1::2]),
    case("vgather(P(d), P(b), (uint64_t)P(a), 8, 4)", X[::-1], b=U32, B=N[::-1] * 4),
    case("vector_dup((float *)32, 5, 1, 1, 1, 8, 0)", [*[0] * 8, *[5] * 64]),
    case("copy_gm_to_ubuf_align_b32(P(d), memory + 8192, 0, 1, 32, 0, 0, 0, 0)", X[:8]),
    case(
        """__ubuf__ float x[72]; __ubuf__ float y[8]; y[0] = 9;
        asc_copy_gm2ub_sync(x, memory + 8192, sizeof x); asc_mul_sync(P(d), x, P(b), 70);
        d.SetValue(70, y[0])""",
        [*(X * Y)[:70], 9],
    ),
    # Scalars and layouts: the values are those that the vendor's pages print.
    case(
        """int64_t results[] = {GetSFFValue<1>(0xFF00), GetSFFValue<0>(-1), CountLeadingZero(1),
            GetBitCount<0>(7), CountBitsCntSameAsSignBit(0x00F0000000000000),
            Cast<float, int32_t, RoundMode::CAST_ROUND>(2.5),
            Crd2Idx(MakeCoord(11, 12), MakeShape(MakeShape(2, 4), MakeShape(3, 5)),
                    MakeStride(MakeStride(3, 6), MakeStride(1, 24))),
            LocalTensor<Tile>(64).GetSize(), LocalMemAllocator<>().Alloc<Tile>().GetSize()};
        for (int i = 0; i < 9; i++) d.SetValue(i, results[i])""",
        [8, -1, 63, 61, 7, 3, 129, 32, 32],
    ),
    case("d.SetValue(0, Cast<float, half, RoundMode::CAST_ODD>(3.14159f))", [3.142578125]),
    # Memory.
    case("DataCopy(d, a, {2, 1, 1, 0}, DataCopyEnhancedParams())", X[np.r_[:8, 16:24]]),
    case(
        """GlobalTensor<float> all; all.SetGlobalBuffer((float *)memory + 2048);
        SliceInfo from[] = {{3, 23, 5, 1, 30}, {1, 3, 1, 1, 4}};
        SliceInfo to[] = {{0, 15, 0, 1, 16}, {0, 1, 0, 1, 2}};
        DataCopy(d, all, to, from, 2)""",
        X[:120].reshape(4, 30)[1::2, np.r_[3:11, 16:24]].ravel(),
    ),
    case(
        "auto t = rig.buffers[0].AllocTensor<float>(); Duplicate(t, 1, 16);"
        "rig.buffers[0].FreeTensor(t); TPipe copy = rig.pipe; copy = rig.pipe",
        [1] * 16,
    ),
    case(
        """LocalTensor<float> t; t.InitBuffer(32, 8);
        t.address_.logicPos = (uint8_t)TPosition::VECIN; Duplicate(t, 1, 8);
        t.address_.bufferAddr = get_imm(0); Duplicate(t, 2, 8)""",
        [*[2] * 8, *[1] * 8],
    ),
    case(
        """TBufPool<TPosition::VECCALC> all, part; rig.pipe.InitBufPool(all, 1024);
        for (int i = 0; i < 100; i++) {
            TQue<TPosition::VECIN, 1> queue;
            all.InitBufPool(part, 1024, all); part.InitBuffer(queue, 2, 500);
            auto t = queue.AllocTensor<float>(); Adds(t, d, 1, 8); Adds(d, t, 1, 8);
            queue.FreeTensor(t); part.Reset();
        }""",
        [200] * 8,
    ),
    case(
        """TQue<TPosition::VECIN, 1> queue; rig.pipe.InitBuffer(queue, Std::make_tuple(32, 32));
        auto t = queue.AllocTensor<float>(); Duplicate(t, 1, 8); queue.FreeTensor(t)""",
        [*[0] * 8, *[1] * 8],
    ),
    case(
        "rig.pipe.InitSpmBuffer(rig.memory, 1024); rig.pipe.WriteSpmBuffer(a, 256, 8);"
        "rig.pipe.ReadSpmBuffer(d, 128, 16)",
        X[8:136],
    ),
]


@pytest.mark.parametrize(("snippet", "inputs", "expected"), CASES)
def test_results(snippet, inputs, expected, findings):
    found = snippet(*inputs)
    assert_array_equal(found[: len(expected) + 1], [*expected, 0])
    assert findings() == []


LISTED = K.add(
    """ListTensorDesc list(extra); TensorDesc<float> desc; uint64_t shape[2];
    desc.SetShapeAddr(shape); list.GetDesc(desc, mode);
    d.SetValue(0, list.GetSize()); d.SetValue(1, desc.GetShape(1));
    d.SetValue(2, desc.GetDataObj().GetValue(3))"""
)


def test_a_list_of_tensors_is_decoded_and_its_index_is_checked(findings):
    members = [aclshim.tensor(np.float32(values)) for values in (X, Y)]
    words = [56, 2, 8, 32, 2 | 1 << 32, 4, 64, *(member.data_ptr for member in members)]
    listed = aclshim.tensor(np.uint64(words))
    assert list(LISTED(g=listed, mode=1)[:3]) == [2, 64, Y[3]]
    assert findings() == []
    with pytest.raises(aclshim.AclError, match="the list has 2 tensors"):
        LISTED(g=listed, mode=2)


REFUSALS = {
    "the arrays need": K.add("__ubuf__ char x[64]; if (mode) { __ubuf__ char y[170 << 10]; }"),
    "is not in UB": K.add("float host[64]; vabs(mode ? host : P(d), P(a), 1, 1, 1, 8, 8)"),
    "do not saturate": K.add("SetSaturationFlag<SaturationMode::CAST>(!mode)"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_kernel_is_stopped_and_its_twin_is_not(message, findings):
    REFUSALS[message]()
    assert findings() == []
    with pytest.raises(aclshim.AclError, match=message):
        REFUSALS[message](mode=1)


POOL = "TBufPool<TPosition::VECCALC, 2> pool; TBuf<> t; rig.pipe.InitBufPool(pool, 96);"
MISTAKES = {
    "the pool is": K.add(POOL + "pool.InitBuffer(t, 96 + mode)"),
    "declared for 2": K.add(POOL + "for (int i = 0; i < 2 + mode; i++) pool.InitBuffer(t, 32)"),
    "needs SetDeqScale": K.add("if (!mode) SetDeqScale(1); AddDeqRelu(d, a, b, 8)", F16, I32),
    "overlap": K.add(
        "Transpose(d, mode ? d : a, b, {1, 2, 1, 8, TransposeType::TRANSPOSE_NCHW2NHWC})", b=U8
    ),
    "a block of dstList": K.add(
        """LocalTensor<half> to[16], from[16];
        for (int i = 0; i < 16; i++) to[i] = d[i * 16], from[i] = a[i * 16];
        TransDataTo5HD(to, from, {false, false, 1, 240 + mode, 0})""",
        F16,
    ),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_reported_and_its_twin_is_not(message, findings):
    MISTAKES[message]()
    assert findings() == []
    MISTAKES[message](mode=1)
    [finding] = findings()
    assert message in finding.message

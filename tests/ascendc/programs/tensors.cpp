// The members of the tensor types, numbered as the examples of LocalTensor's reference page, and
// the CPU debugger's flow. The argument picks a scenario.
#include <cassert>
#include <map>
#include <string>

#include "kernel_operator.h" // which brings the debugger with it

#define EXPECT(...) ((__VA_ARGS__) ? void() : fail(__LINE__, #__VA_ARGS__))

static void fail(int line, const char *condition)
{
    fprintf(stderr, "line %d: %s\n", line, condition);
    exit(1);
}

// Kernels define such names while using the namespace.
constexpr int BLOCK_SIZE = 32;

template <typename T>
T Min(T a, T b)
{
    return a < b ? a : b;
}

using namespace AscendC;

// The vendor's function of this name is not implemented, which must not get in the way.
template <typename T>
int RmsNorm(const LocalTensor<T> &, uint64_t)
{
    return 1;
}

template <typename T, TPosition position = TPosition::VECIN>
LocalTensor<T> allocate(uint32_t count)
{
    TQue<position, 1> queue;
    GetTPipePtr()->InitBuffer(queue, 1, count * sizeof(T));
    return queue.template AllocTensor<T>();
}

__global__ __aicore__ void values()
{
    TPipe pipe;
    const LocalTensor<int32_t> x = allocate<int32_t>(256);
    for (int i = 0; i < 256; i++)
        x.SetValue(i, 100.0); // 1
    for (int i = 0; i < 256; i++)
        EXPECT(x.GetValue(i) == 100); // 2
    Duplicate(x, 0, 256);
    for (int i = 0; i < 256; i++)
        x(i) = 100; // 3
    for (int i = 0; i < 256; i++)
        EXPECT(x(i) == 100);    // 4
    EXPECT(x.GetSize() == 256); // 5

    const auto y = allocate<int32_t>(256);
    const auto z = allocate<int32_t>(256);
    ArithProgression(y, 1, 1, 66);
    Duplicate(z, 0, 256);
    Add(z[16], x[16], y[16], 50); // 6
    for (int i = 0; i < 256; i++)
        EXPECT(z.GetValue(i) == (i >= 16 && i <= 65 ? 101 + i : 0));
    EXPECT(x[16].GetSize() == 240 && Min(BLOCK_SIZE, 40) == 32 && RmsNorm(x, 1) == 1);
}

__global__ __aicore__ void tags()
{
    TPipe pipe;
    TQue<TPosition::VECIN, 2> queue;
    pipe.InitBuffer(queue, 2, 32);
    for (const int tag : {10, 9}) {
        const auto x = queue.AllocTensor<half>();
        EXPECT(x.GetUserTag() == -1);
        x.SetUserTag(tag); // 7
        Duplicate(x, tag, 16);
        EXPECT(queue.VacantInQue());
        queue.EnQue(x[8].ReinterpretCast<float>());
    }
    EXPECT(!queue.VacantInQue() && !queue.HasIdleBuffer() && queue.GetTensorCountInQue() == 2);
    const auto a = queue.DeQue<half>();
    const auto b = queue.DeQue<half>();
    const auto c = allocate<half>(16);
    if (a.GetUserTag() <= 10 && b.GetUserTag() >= 9) // 8
        Add(c, a, b, a.GetSize());
    EXPECT(c.GetValue(15) == 19 && a.GetUserTag() == 10 && !queue.HasTensorInQue());
}

__global__ __aicore__ void addresses()
{
    TPipe pipe;
    const auto first = allocate<float>(3);
    const auto x = allocate<int32_t>(16);
    CreateVecIndex(x, 0, 16);
    const LocalTensor<int16_t> halves = x.ReinterpretCast<int16_t>(); // 9
    EXPECT(halves.GetSize() == 32 && first.GetSize() == 8);
    for (int i = 0; i < 32; i++)
        EXPECT(halves.GetValue(i) == (i % 2 ? 0 : i / 2));

    const uint8_t *base = GetTPipePtr()->GetBaseAddr(int8_t(TPosition::VECCALC));
    const auto offset = [base](auto at) { return reinterpret_cast<const uint8_t *>(at) - base; };
    EXPECT(offset(x.GetPhyAddr()) == 32 && offset(x.GetPhyAddr(3)) == 44); // 10
    EXPECT(QuePosition(x.GetPosition()) == QuePosition::VECIN);            // 11
    EXPECT(QuePosition(allocate<half, TPosition::A1>(16).GetPosition()) == QuePosition::A1);
    EXPECT(x.GetLength() == 64); // 12

    TBuf<> scratch;
    pipe.InitBuffer(scratch, 16 * 1024 * sizeof(float));
    LocalTensor<float> wide = scratch.Get<float>();
    EXPECT(QuePosition(wide.GetPosition()) == QuePosition::VECCALC);
    const uint32_t shape[] = {16, 1024};
    wide.SetShapeInfo(ShapeInfo(2, shape, DataFormat::ND)); // 13
    const ShapeInfo info = wide.GetShapeInfo();             // 14
    EXPECT(info.originalShape[0] == 16 && info.originalShape[1] == 1024);
    EXPECT(info.originalShape[2] == 0 && info.shape[2] == 0 && GetShapeSize(info) == 16384);

    LocalTensor<half> narrow;
    narrow.SetAddrWithOffset(wide, 2 * 32); // 15
    EXPECT(offset(narrow.GetPhyAddr()) == 96 + 8 * 32 && narrow.GetLength() == wide.GetLength());

    TBuffAddr address;
    address.dataLen = 1024;
    address.bufferAddr = 32;
    address.bufferHandle = reinterpret_cast<uint8_t *>(1);
    address.logicPos = uint8_t(TPosition::VECCALC);
    LocalTensor<float> placed;
    placed.SetAddr(address); // 16
    EXPECT(placed.GetSize() == 256 && offset(placed.GetPhyAddr()) == 32);
    placed.SetAddr(64);
    EXPECT(placed.ReinterpretCast<int32_t>().GetValue(0) == 8);
    EXPECT(LocalTensor<int32_t>(TPosition::VECOUT, 64, 8).GetValue(1) == 9);

    wide.SetBufferLen(1024); // 17
    EXPECT(wide.GetSize() == 256);
    wide = scratch.Get<float>();
    wide.SetSize(256); // 18
    EXPECT(wide.GetLength() == 1024);

    LocalTensor<float> spare;
    EXPECT(PopStackBuffer<float, TPosition::LCM>(spare) && spare.GetLength() == 128 * 1024 - 96);
    EXPECT(offset(scratch.GetWithOffset<half>(16, 64).GetPhyAddr()) == 160);
    EXPECT(pipe.AllocEventID<HardEvent::V_S>() == 0 && pipe.FetchEventID(HardEvent::V_S) == 1);
}

__global__ __aicore__ void printing()
{
    TPipe pipe;
    const auto x = allocate<int32_t>(16);
    CreateVecIndex(x, 0, 16);
    EXPECT(x.ToFile("tmpTensor.bin") == 0); // 19
    x.Print();                              // 20
    x.ReinterpretCast<int8_t>().Print(5);

    const auto h = allocate<half>(16);
    ArithProgression(h, 0.5, 1, 16);
    const uint32_t shape[] = {2, 2};
    DumpTensor(h, 5, 2);
    DumpTensor(x, 6, 4, ShapeInfo(2, shape));
    printf("%d %f %f %u %x %s %5.1f|%-3d|%%\n", -(int64_t{1} << 40), h.GetValue(1), bfloat16_t(3),
           uint8_t{200}, -1, "text", 2.25, 7);
    PRINTF("%d of %*ld\n", GetBlockIdx(), 2, block_num);
}

template <typename Trait>
void expect_layout(const Trait &trait)
{
    EXPECT(trait.GetLayout().GetShape() == MakeShape(10, 20, 30));
    EXPECT(Std::get<0>(trait.GetStride()) == 1 && Std::get<1>(trait.GetStride()) == 100);
    EXPECT(Std::get<2>(trait.GetLayout().GetStride()) == 200);
    EXPECT(trait.GetLayout()(MakeCoord(1, 2, 3)) == 801);
}

__global__ __aicore__ void traits()
{
    using Three = Layout<Shape<int, int, int>, Stride<int, int, int>>;
    const Three layout = MakeLayout(MakeShape(10, 20, 30), MakeStride(1, 100, 200));
    expect_layout(MakeTensorTrait<float, TPosition::VECIN>(layout));
    expect_layout(TensorTrait<half, TPosition::VECCALC, Three>(layout));
    TensorTrait<half, TPosition::VECCALC, Three> later;
    later.SetLayout(layout);
    expect_layout(later);

    static_assert(is_tensorTrait<decltype(later)>::value && !is_tensorTrait<half>::value);
    static_assert(IsSameType<PrimT<TensorTrait<half>>, half>::value);
    static_assert(!std::is_convertible_v<LocalTensor<half>, LocalTensor<TensorTrait<half>>>);
    static_assert(sizeof(half) == 2 && half(0.5) + half(1) == 1.5F &&
                  ToFloat(ToBfloat16(257)) == 256);
    static_assert(int(HardEvent::MTE2_V) == 4 && int(HardEvent::MAX) == 35 &&
                  AlignUp(33, 32) == 64);
}

struct Tiling {
    uint32_t base;
    int16_t steps[2];
};

__global__ __aicore__ void tiled(__gm__ int32_t *out, GM_ADDR tilingAddress)
{
    REGISTER_TILING_DEFAULT(Tiling);
    GET_TILING_DATA(tiling, tilingAddress);
    GET_TILING_DATA_MEMBER(Tiling, steps, steps, tilingAddress);
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    KERNEL_TASK_TYPE(2, KERNEL_TYPE_MIX_AIC_1_2);
    if ASCEND_IS_AIV
        out[GetBlockIdx()] = tiling.base + steps[TILING_KEY_IS(2)] * GetBlockIdx();
}

static void debug_flow()
{
    auto *out = static_cast<int32_t *>(GmAlloc(6 * sizeof(int32_t)));
    auto *tiling = static_cast<uint8_t *>(GmAlloc(sizeof(Tiling)));
    *reinterpret_cast<Tiling *>(tiling) = {100, {1, 10}};
    SetKernelMode(KernelMode::AIV_MODE);
    ICPU_SET_TILING_KEY(0);
    ICPU_RUN_KF(tiled, 3, out, tiling);
    EXPECT(out[2] == 102 && out[3] == 0);
    ICPU_SET_TILING_KEY(2);
    ICPU_RUN_KF(tiled, 3, out, tiling);
    EXPECT(out[2] == 120 && out[5] == 150);
    GmFree(out);
    GmFree(tiling);
}

__global__ __aicore__ void overrun(__gm__ int32_t *out)
{
    GlobalTensor<int32_t> tensor;
    tensor.SetGlobalBuffer(out);
    tensor.SetValue(16, 1);
}

static void debug_fault()
{
    auto *out = static_cast<int32_t *>(GmAlloc(32));
    ICPU_RUN_KF(overrun, 2, out);
    ICPU_RUN_KF(values, 1);
    GmFree(out);
    puts("the host goes on");
}

static void copies()
{
    float numbers[8] = {};
    GlobalTensor<float> global;
    global.SetGlobalBuffer(numbers);
    DataCopy(LocalTensor<float>(TPosition::VECCALC, 0, 8), global, 8);
}

int main(int, char **argv)
{
    const std::string name = argv[1];
    const std::map<std::string, void (*)()> kernels = {{"values", values},
                                                       {"tags", tags},
                                                       {"addresses", addresses},
                                                       {"printing", printing},
                                                       {"traits", traits}};
    if (name == "debug_flow")
        debug_flow();
    else if (name == "debug_fault")
        debug_fault();
    else if (name == "called_directly")
        values();
    else if (name == "copies_directly")
        copies();
    else
        ICPU_RUN_KF(kernels.at(name), 1);
    puts("done");
}

// RMS norm of half-precision rows, computed in float. A row must fit in UB: up to 9,800 columns.
#include "kernel_operator.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void rms_norm(__gm__ half *x, __gm__ half *gamma, __gm__ half *y,
                                               uint32_t rows, uint32_t columns, float epsilon)
{
    TPipe pipe;
    TQue<TPosition::VECIN, 1> in;
    TQue<TPosition::VECOUT, 1> out;
    TBuf<> buffers[3];
    pipe.InitBuffer(in, 2, columns * sizeof(half));
    pipe.InitBuffer(out, 2, columns * sizeof(half));
    for (TBuf<> &buffer : buffers)
        pipe.InitBuffer(buffer, columns * sizeof(float));
    const LocalTensor<float> weights = buffers[0].Get<float>();
    const LocalTensor<float> values = buffers[1].Get<float>();
    const LocalTensor<float> squares = buffers[2].Get<float>();

    const DataCopyExtParams oneRow(1, columns * sizeof(half), 0, 0, 0);
    const auto load = [&](const LocalTensor<float> &wide, __gm__ half *address) {
        GlobalTensor<half> source;
        source.SetGlobalBuffer(address);
        LocalTensor<half> narrow = in.AllocTensor<half>();
        DataCopyPad(narrow, source, oneRow, {});
        in.EnQue(narrow);
        narrow = in.DeQue<half>();
        Cast(wide, narrow, RoundMode::CAST_NONE, columns);
        in.FreeTensor(narrow);
    };

    GlobalTensor<half> result;
    result.SetGlobalBuffer(y);
    load(weights, gamma);
    for (uint64_t row = GetBlockIdx(); row < rows; row += GetBlockNum()) {
        load(values, x + row * columns);
        Mul(squares, values, values, columns);
        ReduceSum(squares, squares, squares, columns);
        const float meanSquare = squares.GetValue(0) / static_cast<int32_t>(columns);
        Muls(values, values, 1 / sqrt(meanSquare + epsilon), columns);
        Mul(values, values, weights, columns);

        LocalTensor<half> narrow = out.AllocTensor<half>();
        Cast(narrow, values, RoundMode::CAST_RINT, columns);
        out.EnQue(narrow);
        narrow = out.DeQue<half>();
        DataCopyPad(result[row * columns], narrow, oneRow);
        out.FreeTensor(narrow);
    }
}

// Softmax over float rows of any length. A row is taken in tiles, the last of which is ragged:
// one pass keeps a running maximum and sum, and a second writes the result.
#include "kernel_operator.h"

using namespace AscendC;

class RowSoftmax
{
public:
    __aicore__ RowSoftmax(GM_ADDR x, GM_ADDR y)
    {
        x_.SetGlobalBuffer(reinterpret_cast<__gm__ float *>(x));
        y_.SetGlobalBuffer(reinterpret_cast<__gm__ float *>(y));
        pipe_.InitBuffer(in_, 2, TILE * sizeof(float));
        pipe_.InitBuffer(out_, 2, TILE * sizeof(float));
        pipe_.InitBuffer(work_, TILE * sizeof(float));
        pipe_.InitBuffer(result_, ONE_BLK_SIZE);
    }

    __aicore__ void Process(uint64_t begin, uint64_t end)
    {
        top_ = -FLT_MAX;
        sum_ = 0;
        for (uint64_t first = begin; first < end; first += TILE)
            Accumulate(first, Std::min(end - first, TILE));
        for (uint64_t first = begin; first < end; first += TILE)
            Normalise(first, Std::min(end - first, TILE));
    }

private:
    static constexpr uint32_t TILE = 2048;

    __aicore__ LocalTensor<float> Load(uint64_t first, uint32_t count)
    {
        LocalTensor<float> tile = in_.AllocTensor<float>();
        DataCopyPad(tile, x_[first], DataCopyExtParams(1, count * sizeof(float), 0, 0, 0), {});
        in_.EnQue(tile);
        return in_.DeQue<float>();
    }

    __aicore__ void Accumulate(uint64_t first, uint32_t count)
    {
        LocalTensor<float> tile = Load(first, count);
        LocalTensor<float> work = work_.Get<float>();
        LocalTensor<float> result = result_.Get<float>();
        ReduceMax(result, tile, work, count);
        const float top = Std::max(top_, result.GetValue(0));

        // The scalar unit has no exp, so the old sum is rescaled on the vector unit too.
        Duplicate(result, top_ - top, 1);
        Exp(result, result, 1);
        sum_ *= result.GetValue(0);
        top_ = top;

        Adds(tile, tile, -top, count);
        Exp(tile, tile, count);
        ReduceSum(result, tile, work, count);
        sum_ += result.GetValue(0);
        in_.FreeTensor(tile);
    }

    __aicore__ void Normalise(uint64_t first, uint32_t count)
    {
        LocalTensor<float> tile = Load(first, count);
        LocalTensor<float> y = out_.AllocTensor<float>();
        Adds(y, tile, -top_, count);
        Exp(y, y, count);
        Muls(y, y, 1 / sum_, count);
        in_.FreeTensor(tile);
        out_.EnQue(y);

        y = out_.DeQue<float>();
        DataCopyPad(y_[first], y, DataCopyExtParams(1, count * sizeof(float), 0, 0, 0));
        out_.FreeTensor(y);
    }

    TPipe pipe_;
    TQue<TPosition::VECIN, 1> in_;
    TQue<TPosition::VECOUT, 1> out_;
    TBuf<> work_;
    TBuf<> result_;
    GlobalTensor<float> x_;
    GlobalTensor<float> y_;
    float top_ = 0;
    float sum_ = 0;
};

extern "C" __global__ __aicore__ void softmax(GM_ADDR x, GM_ADDR y, uint32_t rows, uint32_t columns)
{
    RowSoftmax kernel(x, y);
    for (uint64_t row = GetBlockIdx(); row < rows; row += GetBlockNum())
        kernel.Process(row * columns, (row + 1) * columns);
}

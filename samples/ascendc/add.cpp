// z = x + y in half precision. Each queue has two buffers, so that on hardware one tile loads
// while the one before is added.
#include "kernel_operator.h"

using namespace AscendC;

class Adder
{
public:
    static constexpr uint32_t TILE = 8192; // elements: 16 KiB

    __aicore__ Adder(GM_ADDR x, GM_ADDR y, GM_ADDR z)
    {
        x_.SetGlobalBuffer(reinterpret_cast<__gm__ half *>(x));
        y_.SetGlobalBuffer(reinterpret_cast<__gm__ half *>(y));
        z_.SetGlobalBuffer(reinterpret_cast<__gm__ half *>(z));
        pipe_.InitBuffer(xQueue_, 2, TILE * sizeof(half));
        pipe_.InitBuffer(yQueue_, 2, TILE * sizeof(half));
        pipe_.InitBuffer(zQueue_, 2, TILE * sizeof(half));
    }

    __aicore__ void Process(uint64_t first, uint32_t count)
    {
        // DataCopyPad moves exact bytes, so the last tile may have any length.
        const DataCopyExtParams tile(1, count * sizeof(half), 0, 0, 0);
        CopyIn(first, tile);
        Compute(count);
        CopyOut(first, tile);
    }

private:
    __aicore__ void CopyIn(uint64_t first, const DataCopyExtParams &tile)
    {
        LocalTensor<half> x = xQueue_.AllocTensor<half>();
        LocalTensor<half> y = yQueue_.AllocTensor<half>();
        DataCopyPad(x, x_[first], tile, {});
        DataCopyPad(y, y_[first], tile, {});
        xQueue_.EnQue(x);
        yQueue_.EnQue(y);
    }

    __aicore__ void Compute(uint32_t count)
    {
        LocalTensor<half> x = xQueue_.DeQue<half>();
        LocalTensor<half> y = yQueue_.DeQue<half>();
        LocalTensor<half> z = zQueue_.AllocTensor<half>();
        Add(z, x, y, count);
        zQueue_.EnQue(z);
        xQueue_.FreeTensor(x);
        yQueue_.FreeTensor(y);
    }

    __aicore__ void CopyOut(uint64_t first, const DataCopyExtParams &tile)
    {
        LocalTensor<half> z = zQueue_.DeQue<half>();
        DataCopyPad(z_[first], z, tile);
        zQueue_.FreeTensor(z);
    }

    TPipe pipe_;
    TQue<TPosition::VECIN, 2> xQueue_;
    TQue<TPosition::VECIN, 2> yQueue_;
    TQue<TPosition::VECOUT, 2> zQueue_;
    GlobalTensor<half> x_;
    GlobalTensor<half> y_;
    GlobalTensor<half> z_;
};

extern "C" __global__ __aicore__ void add(GM_ADDR x, GM_ADDR y, GM_ADDR z, uint32_t length)
{
    Adder adder(x, y, z);
    const uint64_t share = AlignUp(DivCeil(length, GetBlockNum()), Adder::TILE);
    const uint64_t end = Std::min(share * (GetBlockIdx() + 1), length);
    for (uint64_t first = share * GetBlockIdx(); first < end; first += Adder::TILE)
        adder.Process(first, Std::min(end - first, Adder::TILE));
}

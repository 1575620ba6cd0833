// Adds a bias to each row of a 16 x 64 tile, a tile to a core. The tensors carry a TensorTrait in
// place of a ShapeInfo, and the tile's layout comes from it.
#include "kernel_operator.h"

using namespace AscendC;

using Half = TensorTrait<half>;

extern "C" __global__ __aicore__ void add_bias(__gm__ half *x, __gm__ half *bias, __gm__ half *y)
{
    const auto trait =
        MakeTensorTrait<half, TPosition::VECIN>(MakeLayout(MakeShape(16, 64), MakeStride(64, 1)));
    const int rows = Std::get<0>(trait.GetShape());
    const int columns = Std::get<1>(trait.GetShape());
    const int size = rows * columns;

    GlobalTensor<Half> xGm;
    GlobalTensor<Half> biasGm;
    GlobalTensor<Half> yGm;
    xGm.SetGlobalBuffer(x + GetBlockIdx() * size);
    biasGm.SetGlobalBuffer(bias);
    yGm.SetGlobalBuffer(y + GetBlockIdx() * size);

    TPipe pipe;
    TQue<TPosition::VECIN, 1> in;
    TQue<TPosition::VECOUT, 1> out;
    pipe.InitBuffer(in, 1, (size + columns) * sizeof(PrimT<Half>));
    pipe.InitBuffer(out, 1, size * sizeof(PrimT<Half>));

    LocalTensor<Half> inputs = in.AllocTensor<Half>();
    DataCopy(inputs, xGm, size);
    DataCopy(inputs[size], biasGm, columns);
    in.EnQue(inputs);

    inputs = in.DeQue<Half>();
    LocalTensor<Half> sums = out.AllocTensor<Half>();
    for (int row = 0; row < rows; row++) {
        const int start = trait.GetLayout()(MakeCoord(row, 0));
        Add(sums[start], inputs[start], inputs[size], columns);
    }
    in.FreeTensor(inputs);
    out.EnQue(sums);

    sums = out.DeQue<Half>();
    DataCopy(yGm, sums, sums.GetSize());
    out.FreeTensor(sums);
}

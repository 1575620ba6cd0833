// y = gelu(a b + bias), for half matrices of any size. Each vector core asks the cube for its share
// of the product a tile at a time, and applies the activation while the tile is in UB.
#include "lib/matmul_intf.h"

using namespace AscendC;

using Operand = MatmulType<TPosition::GM, CubeFormat::ND, half>;
using Bias = MatmulType<TPosition::GM, CubeFormat::ND, float>;
// ND_ALIGN pads the rows of a ragged tile to whole blocks, as the vector unit needs them.
using Sums = MatmulType<TPosition::VECIN, CubeFormat::ND_ALIGN, float>;

template <typename T>
__aicore__ GlobalTensor<T> TensorAt(GM_ADDR address)
{
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T *>(address));
    return tensor;
}

// Takes tiles from the product and writes their activations.
class Epilogue
{
public:
    __aicore__ Epilogue(TPipe &pipe, const TCubeTiling &tiling) : pitch_(tiling.N)
    {
        pipe.InitBuffer(sums_, 1, tiling.baseM * tiling.baseN * sizeof(float));
        pipe.InitBuffer(results_, 1, tiling.baseM * tiling.baseN * sizeof(float));
    }

    template <typename Product>
    __aicore__ void Finish(Product &product, GlobalTensor<float> y, int height, int width)
    {
        LocalTensor<float> sums = sums_.AllocTensor<float>();
        product.GetTensorC(sums, /*atomic=*/0, /*sequential=*/true);
        sums_.EnQue(sums);

        sums = sums_.DeQue<float>();
        LocalTensor<float> results = results_.AllocTensor<float>();
        Gelu(results, sums, height * AlignUp(width, ONE_BLK_SIZE / sizeof(float)));
        sums_.FreeTensor(sums);
        results_.EnQue(results);

        results = results_.DeQue<float>();
        const uint32_t gap = (pitch_ - width) * sizeof(float);
        DataCopyPad(y, results, DataCopyExtParams(height, width * sizeof(float), 0, gap, 0));
        results_.FreeTensor(results);
    }

private:
    TQue<TPosition::VECIN, 1> sums_;
    TQue<TPosition::VECOUT, 1> results_;
    int pitch_;
};

// The tiling counts vector cores, of which a block has two. UB must hold its tile twice, as floats.
extern "C" __global__ __mix__(1, 2) void matmul_gelu(GM_ADDR a, GM_ADDR b, GM_ADDR bias, GM_ADDR y,
                                                     __kfc_workspace__ GM_ADDR workspace,
                                                     TCubeTiling tiling)
{
    TPipe pipe;
    Matmul<Operand, Operand, Sums, Bias> product;
    // The cube core serves requests in here. Only the vector cores go on.
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &tiling);
    if (GetBlockIdx() >= tiling.usedCoreNum)
        return;

    const int sharesDown = Ceil(tiling.M, tiling.singleCoreM);
    const int64_t top = GetBlockIdx() % sharesDown * tiling.singleCoreM;
    const int64_t left = GetBlockIdx() / sharesDown * tiling.singleCoreN;
    const int height = Std::min<int, int>(tiling.singleCoreM, tiling.M - top);
    const int width = Std::min<int, int>(tiling.singleCoreN, tiling.N - left);
    product.SetTail(height, width);
    product.SetTensorA(TensorAt<half>(a)[top * tiling.Ka]);
    product.SetTensorB(TensorAt<half>(b)[left]);
    product.SetBias(TensorAt<float>(bias)[left]);

    // With iterateOrder 0 and stepN 1, the tiles come down each column in turn.
    Epilogue epilogue(pipe, tiling);
    for (int column = 0; column < width; column += tiling.baseN)
        for (int row = 0; row < height; row += tiling.baseM) {
            product.Iterate();
            epilogue.Finish(product, TensorAt<float>(y)[(top + row) * tiling.N + left + column],
                            Std::min(tiling.baseM, height - row),
                            Std::min(tiling.baseN, width - column));
        }
    product.End();
}

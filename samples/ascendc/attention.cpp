// out = softmax(scale q k^T) v, on half tensors [heads, length, depth]. A block takes a band of
// queries at a time. Its cube core and its two vector cores share no on-chip memory, so the band
// passes between them through device memory, announced by flags:
//
//     cube     q k^T --SCORED-->             --WEIGHED--> weights v
//     vectors                    softmax, a row each
#include "lib/matmul_intf.h"

using namespace AscendC;

enum Flag : uint16_t {
    SCORED,
    WEIGHED
};

template <typename T, bool transposed = false>
using Matrix = MatmulType<TPosition::GM, CubeFormat::ND, T, transposed>;

template <typename T>
__aicore__ GlobalTensor<T> TensorAt(GM_ADDR address)
{
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T *>(address));
    return tensor;
}

// The vector cores' part: a row of float scores becomes a row of half weights.
class RowWeigher
{
public:
    __aicore__ RowWeigher(TPipe &pipe, int keys, float scale) : keys_(keys), scale_(scale)
    {
        pipe.InitBuffer(scores_, 2, keys * sizeof(float));
        pipe.InitBuffer(weights_, 2, keys * sizeof(half));
        pipe.InitBuffer(work_, keys * sizeof(float));
        pipe.InitBuffer(total_, ONE_BLK_SIZE);
    }

    __aicore__ void Weigh(GlobalTensor<half> to, GlobalTensor<float> from)
    {
        LocalTensor<float> row = scores_.AllocTensor<float>();
        DataCopyPad(row, from, DataCopyExtParams(1, keys_ * sizeof(float), 0, 0, 0), {});
        scores_.EnQue(row);

        row = scores_.DeQue<float>();
        Softmax(row);
        LocalTensor<half> weights = weights_.AllocTensor<half>();
        Cast(weights, row, RoundMode::CAST_RINT, keys_);
        scores_.FreeTensor(row);
        weights_.EnQue(weights);

        weights = weights_.DeQue<half>();
        DataCopyPad(to, weights, DataCopyExtParams(1, keys_ * sizeof(half), 0, 0, 0));
        weights_.FreeTensor(weights);
    }

private:
    __aicore__ void Softmax(const LocalTensor<float> &row)
    {
        LocalTensor<float> total = total_.Get<float>();
        Muls(row, row, scale_, keys_);
        ReduceMax(total, row, work_.Get<float>(), keys_);
        Adds(row, row, -total.GetValue(0), keys_);
        Exp(row, row, keys_);
        ReduceSum(total, row, work_.Get<float>(), keys_);
        Muls(row, row, 1 / total.GetValue(0), keys_);
    }

    TQue<TPosition::VECIN, 1> scores_;
    TQue<TPosition::VECOUT, 1> weights_;
    TBuf<> work_;
    TBuf<> total_;
    int keys_;
    float scale_;
};

// The tilings are those of one band's two products: [band, depth] by [keys, depth] transposed, and
// [band, keys] by [keys, depth]. `scores` and `weights` have room for [blocks, band, keys].
extern "C" __global__ __mix__(1, 2) void attention(GM_ADDR q, GM_ADDR k, GM_ADDR v, GM_ADDR out,
                                                   GM_ADDR scores, GM_ADDR weights, int heads,
                                                   int queries, float scale, TCubeTiling scoring,
                                                   TCubeTiling mixing)
{
    const int band = scoring.M;
    const int keys = scoring.N;
    const int64_t depth = scoring.Ka;
    const int bandsInHead = Ceil(queries, band);
    const int64_t block = GetBlockIdx() / GetTaskRation();
    const GlobalTensor<float> bandScores = TensorAt<float>(scores)[block * band * keys];
    const GlobalTensor<half> bandWeights = TensorAt<half>(weights)[block * band * keys];
    TPipe pipe;

    if ASCEND_IS_AIC {
        MatmulImpl<Matrix<half>, Matrix<half, true>, Matrix<float>> score;
        MatmulImpl<Matrix<half>, Matrix<half>, Matrix<half>> mix;
        score.SetSubBlockIdx(0);
        score.Init(&scoring, &pipe);
        mix.SetSubBlockIdx(0);
        mix.Init(&mixing, &pipe);
        for (int64_t i = block; i < heads * bandsInHead; i += GetBlockNum()) {
            const int64_t head = i / bandsInHead;
            const int first = i % bandsInHead * band;
            const int rows = Std::min(band, queries - first);
            score.SetTail(rows);
            score.SetTensorA(TensorAt<half>(q)[(head * queries + first) * depth]);
            score.SetTensorB(TensorAt<half>(k)[head * keys * depth], /*transpose=*/true);
            score.IterateAll(bandScores);
            score.End();
            CrossCoreSetFlag<2, PIPE_FIX>(SCORED);

            CrossCoreWaitFlag(WEIGHED);
            mix.SetTail(rows);
            mix.SetTensorA(bandWeights);
            mix.SetTensorB(TensorAt<half>(v)[head * keys * depth]);
            mix.IterateAll(TensorAt<half>(out)[(head * queries + first) * depth]);
            mix.End();
        }
    }

    if ASCEND_IS_AIV {
        RowWeigher weigher(pipe, keys, scale);
        for (int64_t i = block; i < heads * bandsInHead; i += GetBlockNum()) {
            const int first = i % bandsInHead * band;
            const int rows = Std::min(band, queries - first);
            CrossCoreWaitFlag(SCORED);
            for (int64_t row = GetSubBlockIdx(); row < rows; row += GetTaskRation())
                weigher.Weigh(bandWeights[row * keys], bandScores[row * keys]);
            CrossCoreSetFlag<2, PIPE_MTE3>(WEIGHED);
        }
    }
}

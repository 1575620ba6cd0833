// c = a @ b on the cube core, in basic instructions: half [m, k] by half [k, n] into float [m, n].
// The cores take tiles of c in turn. The sizes need not be multiples of anything.
#include "kernel_operator.h"

using namespace AscendC;

constexpr int TILE_M = 128;
constexpr int TILE_N = 256;
constexpr int TILE_K = 64;
constexpr int SIDE = 16; // of a fractal of half
constexpr int FRACTAL = SIDE * SIDE;

class TiledProduct
{
public:
    __aicore__ TiledProduct(__gm__ half *a, __gm__ half *b, __gm__ float *c, int n, int k)
        : n_(n), k_(k)
    {
        a_.SetGlobalBuffer(a);
        b_.SetGlobalBuffer(b);
        c_.SetGlobalBuffer(c);
        pipe_.InitBuffer(a1_, 2, sizeof(half) * TILE_M * TILE_K);
        pipe_.InitBuffer(a2_, 2, sizeof(half) * TILE_M * TILE_K);
        pipe_.InitBuffer(b1_, 2, sizeof(half) * TILE_K * TILE_N);
        pipe_.InitBuffer(b2_, 2, sizeof(half) * TILE_K * TILE_N);
        pipe_.InitBuffer(sums_, 1, sizeof(float) * TILE_M * TILE_N);
    }

    __aicore__ void Tile(int64_t row, int64_t column, uint16_t rows, uint16_t columns)
    {
        auto sums = sums_.AllocTensor<float>();
        for (int64_t done = 0; done < k_; done += TILE_K) {
            const uint16_t depth = k_ - done < TILE_K ? k_ - done : TILE_K;
            CopyIn(a1_, a_[row * k_ + done], rows, depth, k_);
            CopyIn(b1_, b_[done * n_ + column], depth, columns, n_);
            Split(a1_, a2_, rows, depth, false);
            Split(b1_, b2_, depth, columns, true);

            auto a = a2_.DeQue<half>();
            auto b = b2_.DeQue<half>();
            // With an m of 1, Mmad would take a for a plain vector.
            Mmad(sums, a, b, MmadParams(rows == 1 ? 2 : rows, columns, depth, 0, false, done == 0));
            if (Fractals(rows) * Fractals(columns) < 10)
                PipeBarrier<PIPE_M>();
            a2_.FreeTensor(a);
            b2_.FreeTensor(b);
        }
        sums_.EnQue(sums);
        sums = sums_.DeQue<float>();
        Fixpipe(c_[row * n_ + column], sums,
                FixpipeParamsV220(columns, rows, Fractals(rows) * SIDE, n_, false));
        sums_.FreeTensor(sums);
    }

private:
    static __aicore__ uint16_t Fractals(int size)
    {
        return (size + SIDE - 1) / SIDE;
    }

    // To L1, where the fractals of a matrix lie column by column.
    template <typename Queue>
    static __aicore__ void CopyIn(Queue &queue, const GlobalTensor<half> &from, uint16_t rows,
                                  uint16_t columns, uint32_t pitch)
    {
        auto tile = queue.template AllocTensor<half>();
        DataCopy(tile, from, Nd2NzParams(1, rows, columns, 0, pitch, Fractals(rows) * SIDE, 1, 0));
        queue.EnQue(tile);
    }

    // To L0, where they lie row by row. In L0B each is transposed too.
    template <typename From, typename To>
    static __aicore__ void Split(From &from, To &to, int rows, int columns, bool transposes)
    {
        auto source = from.template DeQue<half>();
        auto target = to.template AllocTensor<half>();
        const uint16_t down = Fractals(rows);
        const uint16_t across = Fractals(columns);
        for (uint16_t i = 0; i < down; i++)
            LoadData(target[i * across * FRACTAL], source,
                     LoadData2DParams(i, across, down, 0, 0, transposes, 0));
        to.EnQue(target);
        from.FreeTensor(source);
    }

    TPipe pipe_;
    TQue<TPosition::A1, 1> a1_;
    TQue<TPosition::B1, 1> b1_;
    TQue<TPosition::A2, 1> a2_;
    TQue<TPosition::B2, 1> b2_;
    TQue<TPosition::CO1, 1> sums_;
    GlobalTensor<half> a_;
    GlobalTensor<half> b_;
    GlobalTensor<float> c_;
    int n_;
    int k_;
};

extern "C" __global__ __cube__ void tiled_product(__gm__ half *a, __gm__ half *b, __gm__ float *c,
                                                  int m, int n, int k)
{
    TiledProduct product(a, b, c, n, k);
    const int64_t across = (n + TILE_N - 1) / TILE_N;
    const int64_t tiles = (m + TILE_M - 1) / TILE_M * across;
    for (int64_t tile = GetBlockIdx(); tile < tiles; tile += GetBlockNum()) {
        const int64_t row = tile / across * TILE_M;
        const int64_t column = tile % across * TILE_N;
        product.Tile(row, column, m - row < TILE_M ? m - row : TILE_M,
                     n - column < TILE_N ? n - column : TILE_N);
    }
}

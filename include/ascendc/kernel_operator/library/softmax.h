// The softmax family.
#ifndef ACLSHIM_ASCENDC_LIBRARY_SOFTMAX_H
#define ACLSHIM_ASCENDC_LIBRARY_SOFTMAX_H

#include <math.h>

#include "../sync.h"
#include "rows.h"

namespace AscendC
{

// The shapes of a reduction over the last axis, which published kernels borrow for their own.
struct ReduceLastND {
    uint32_t originalSrcM;
    uint32_t originalSrcK;
    uint32_t srcM;
    uint32_t srcK;
    uint32_t dstM;
    uint32_t dstK;
};

enum class SoftmaxMode {
    SOFTMAX_NORMAL,
    SOFTMAX_OUTPUT_WITHOUT_BRC
};

struct SoftmaxConfig {
    constexpr SoftmaxConfig(bool checks = true, uint32_t rows = 0, uint32_t columns = 0,
                            SoftmaxMode form = SoftmaxMode::SOFTMAX_NORMAL)
        : isCheckTiling(checks), oriSrcM(rows), oriSrcK(columns), mode(form)
    {
    }

    bool isCheckTiling;
    uint32_t oriSrcM;
    uint32_t oriSrcK;
    SoftmaxMode mode;
};

inline constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG;

struct SoftMaxShapeInfo {
    uint32_t srcM = 0;
    uint32_t srcK = 0;
    uint32_t oriSrcM = 0;
    uint32_t oriSrcK = 0;
};

struct SoftMaxParams {
    uint32_t srcM = 0;
    uint32_t srcK = 0;
    uint32_t oriSrcM = 0;
    uint32_t oriSrcK = 0;
    uint32_t loopCnt = 1;
    uint32_t splitMeanCnt = 8;
    float alpha = 0.9375;
};

namespace Shim
{

// The matrix that a softmax works on.
struct Scores {
    template <typename T>
    Scores(const LocalTensor<T> &src, const SoftMaxShapeInfo &given, bool fractal,
           bool is_basic = false, const SoftmaxConfig &config = SOFTMAX_DEFAULT_CFG)
        : shape(given), is_fractal(fractal), is_half(sizeof(T) == 2)
    {
        if (shape.srcM == 0 || shape.srcK == 0) {
            const ShapeInfo info = src.GetShapeInfo();
            flatten(info.shape, info.shapeDim, shape.srcM, shape.srcK);
            flatten(info.originalShape, info.originalShapeDim, shape.oriSrcM, shape.oriSrcK);
        }
        if (config.oriSrcM != 0 && config.oriSrcK != 0 && !fractal)
            shape.oriSrcK = config.oriSrcK;
        else if (is_basic && !fractal) // That path knows of no padding.
            shape.oriSrcK = shape.srcK;
        rows = shape.srcM;
    }

    static void flatten(const uint32_t *sizes, int rank, uint32_t &height, uint32_t &width)
    {
        height = 1;
        width = rank > 0 ? sizes[rank - 1] : 0;
        for (int i = 0; i + 1 < rank; i++)
            height *= sizes[i];
    }

    // A tiling for another shape is made again, and then leaves out the rows of padding.
    template <typename Tiling>
    Scores &checked_against(const Tiling &tiling)
    {
        if (tiling.srcM != shape.srcM || tiling.srcK != shape.srcK)
            rows = shape.oriSrcM;
        return *this;
    }

    aclshimRowView operator()(const Rows &tensor) const
    {
        if (!is_fractal)
            return tensor.matrix(shape.srcK);
        return tensor.laid(axis(FRACTAL_SIDE), axis(1, FRACTAL_SIDE, shape.srcM * FRACTAL_SIDE),
                           shape.srcK);
    }

    // float16 is widened a row at a time, at the least.
    RowJob &start(RowJob &job, uint32_t float_scratch = 32) const
    {
        return job.over(rows, shape.srcK, shape.oriSrcK)
            .works_in(is_half ? shape.srcK * sizeof(float) : float_scratch);
    }

    SoftMaxShapeInfo shape;
    bool is_fractal;
    bool is_half;
    uint32_t rows;
};

inline void softmax(RowJob &job, aclshimRowFormula formula, const Scores &scores, const Rows &dst,
                    const Rows &sum, const Rows &max, const Rows &src)
{
    scores.start(job).run(formula, {scores(dst), sum.each_in_a_block(), max.each_in_a_block()},
                          {scores(src)});
}

struct FlashState {
    Rows sum;
    Rows max;
};

// Without an update, the state before is that of no scores at all.
inline void flash(RowJob &job, aclshimRowFormula formula, const Scores &scores, bool updates,
                  bool spreads, const Rows &dst, const FlashState &after, const Rows &src,
                  const Rows &decay, const FlashState &before, const Rows &own_max = {})
{
    const auto each = [&](const Rows &tensor) {
        return spreads ? tensor.each_in_a_block() : tensor.each();
    };
    scores.start(job).run(formula,
                          {scores(dst), each(after.sum), each(after.max),
                           each(decay.only_if(updates)), each(own_max.only_if(updates))},
                          {scores(src), each(before.sum.only_if(updates, scalar(0.0F))),
                           each(before.max.only_if(updates, scalar(-HUGE_VALF)))});
}

inline Scores as_tiled(Scores scores, const SoftMaxTiling &tiling, bool trusted)
{
    if (trusted) {
        scores.rows = scores.shape.srcM = tiling.srcM;
        scores.shape.srcK = tiling.srcK;
    }
    return scores;
}

inline void softmax_grad(RowJob &job, const Scores &scores, bool front, const Rows &dst,
                         const Rows &grad, const Rows &src)
{
    scores.start(job).run(ACLSHIM_ROWS_SOFTMAX_GRAD,
                          {scores(dst.only_if(!front)), dst.only_if(front).each_in_a_block()},
                          {scores(src), scores(grad)});
}

} // namespace Shim

// Sums and maxima of float16 scores may be float32, so both types are deduced and T says nothing.
ACLSHIM_ROWWISE(
    SoftMax,
    (typename T = void, bool isReuseSource = false, bool isBasicBlock = false,
     bool isDataFormatNZ = false, const SoftmaxConfig &config = SOFTMAX_DEFAULT_CFG, typename V,
     typename S),
    (const LocalTensor<V> &dst, const LocalTensor<S> &sum, const LocalTensor<S> &max,
     const LocalTensor<V> &src),
    (const SoftMaxTiling &tiling, const SoftMaxShapeInfo &shape = {}), {
        Shim::softmax(
            job, ACLSHIM_ROWS_SOFTMAX,
            Shim::Scores(src, shape, isDataFormatNZ, isBasicBlock, config).checked_against(tiling),
            ACLSHIM_ROWS(dst), ACLSHIM_ROWS(sum), ACLSHIM_ROWS(max), ACLSHIM_ROWS(src));
    })

ACLSHIM_ROWWISE(SoftMax,
                (typename T, bool isReuseSource = false, bool isBasicBlock = false,
                 const SoftmaxConfig &config = SOFTMAX_DEFAULT_CFG),
                (const LocalTensor<T> &dst, const LocalTensor<T> &src),
                (const SoftMaxTiling &tiling, const SoftMaxShapeInfo &shape = {}), {
                    Shim::softmax(
                        job.reuses(0, isReuseSource && sizeof(T) == 4), ACLSHIM_ROWS_SOFTMAX,
                        Shim::Scores(src, shape, false, false, config).checked_against(tiling),
                        ACLSHIM_ROWS(dst), {}, {}, ACLSHIM_ROWS(src));
                })

// The logarithm is to base 10.
template <typename T, bool isReuseSource = false, bool isDataFormatNZ = false>
void LogSoftMax(const LocalTensor<T> &dst, const LocalTensor<T> &sum, const LocalTensor<T> &max,
                const LocalTensor<T> &src, const LocalTensor<uint8_t> &sharedTmpBuffer,
                const LogSoftMaxTiling &tiling, const SoftMaxShapeInfo &shape = {},
                Shim::Site site = Shim::Site())
{
    Shim::RowJob job(site.of("LogSoftMax"), sharedTmpBuffer.handle);
    Shim::softmax(job, ACLSHIM_ROWS_LOG_SOFTMAX,
                  Shim::Scores(src, shape, isDataFormatNZ).checked_against(tiling),
                  ACLSHIM_ROWS(dst), ACLSHIM_ROWS(sum), ACLSHIM_ROWS(max), ACLSHIM_ROWS(src));
}

ACLSHIM_ROWWISE(SimpleSoftMax,
                (typename T = void, bool isReuseSource = false, bool isBasicBlock = false,
                 bool isDataFormatNZ = false, const SoftmaxConfig &config = SOFTMAX_DEFAULT_CFG,
                 typename V, typename S),
                (const LocalTensor<V> &dst, const LocalTensor<S> &inSum,
                 const LocalTensor<S> &inMax, const LocalTensor<V> &src),
                (const SoftMaxTiling &tiling, const SoftMaxShapeInfo &shape = {}), {
                    Shim::Scores scores(src, shape, isDataFormatNZ, isBasicBlock, config);
                    scores.checked_against(tiling).start(job, 0).run(
                        ACLSHIM_ROWS_SIMPLE_SOFTMAX, {scores(ACLSHIM_ROWS(dst))},
                        {scores(ACLSHIM_ROWS(src)), ACLSHIM_ROWS(inSum).each_in_a_block(),
                         ACLSHIM_ROWS(inMax).each_in_a_block()});
                })

ACLSHIM_ROWWISE(SoftmaxFlash,
                (typename T = void, bool isReuseSource = false, bool isBasicBlock = false,
                 typename V, typename S),
                (const LocalTensor<V> &dst, const LocalTensor<S> &sum, const LocalTensor<S> &max,
                 const LocalTensor<V> &src, const LocalTensor<V> &expMax,
                 const LocalTensor<S> &inSum, const LocalTensor<S> &inMax),
                (const SoftMaxTiling &, bool isUpdate = false, const SoftMaxShapeInfo &shape = {}),
                {
                    Shim::flash(job, ACLSHIM_ROWS_FLASH, Shim::Scores(src, shape, false), isUpdate,
                                true, ACLSHIM_ROWS(dst), {ACLSHIM_ROWS(sum), ACLSHIM_ROWS(max)},
                                ACLSHIM_ROWS(src), ACLSHIM_ROWS(expMax),
                                {ACLSHIM_ROWS(inSum), ACLSHIM_ROWS(inMax)});
                })

ACLSHIM_ROWWISE(SoftmaxFlashV2,
                (typename T = void, bool isUpdate = false, bool isReuseSource = false,
                 bool isBasicBlock = false, bool isDataFormatNZ = false,
                 const SoftmaxConfig &config = SOFTMAX_DEFAULT_CFG, typename V, typename S),
                (const LocalTensor<V> &dst, const LocalTensor<S> &expSum, const LocalTensor<S> &max,
                 const LocalTensor<V> &src, const LocalTensor<V> &expMax,
                 const LocalTensor<S> &inExpSum, const LocalTensor<S> &inMax),
                (const SoftMaxTiling &tiling, const SoftMaxShapeInfo &shape = {}), {
                    Shim::flash(job, ACLSHIM_ROWS_FLASH_2,
                                Shim::as_tiled({src, shape, isDataFormatNZ, isBasicBlock, config},
                                               tiling, !config.isCheckTiling && !isDataFormatNZ),
                                isUpdate,
                                isDataFormatNZ || config.mode == SoftmaxMode::SOFTMAX_NORMAL,
                                ACLSHIM_ROWS(dst), {ACLSHIM_ROWS(expSum), ACLSHIM_ROWS(max)},
                                ACLSHIM_ROWS(src), ACLSHIM_ROWS(expMax),
                                {ACLSHIM_ROWS(inExpSum), ACLSHIM_ROWS(inMax)});
                })

// In the normal mode the vendor's version of this form does nothing.
ACLSHIM_ROWWISE(
    SoftmaxFlashV2,
    (typename T, bool isUpdate = false, bool isReuseSource = false, bool isBasicBlock = false,
     bool isDataFormatNZ = false, const SoftmaxConfig &config = SOFTMAX_DEFAULT_CFG),
    (const LocalTensor<T> &dst, const LocalTensor<T> &reduceMax, const LocalTensor<T> &expSum,
     const LocalTensor<T> &max, const LocalTensor<T> &src, const LocalTensor<T> &expMax,
     const LocalTensor<T> &inExpSum, const LocalTensor<T> &inMax),
    (const SoftMaxTiling &tiling, const SoftMaxShapeInfo &shape = {}), {
        if (config.mode == SoftmaxMode::SOFTMAX_OUTPUT_WITHOUT_BRC)
            Shim::flash(job, ACLSHIM_ROWS_FLASH_2,
                        Shim::as_tiled({src, shape, false, isBasicBlock}, tiling, true), isUpdate,
                        false, ACLSHIM_ROWS(dst), {ACLSHIM_ROWS(expSum), ACLSHIM_ROWS(max)},
                        ACLSHIM_ROWS(src), ACLSHIM_ROWS(expMax),
                        {ACLSHIM_ROWS(inExpSum), ACLSHIM_ROWS(inMax)}, ACLSHIM_ROWS(reduceMax));
    })

ACLSHIM_ROWWISE(
    SoftmaxFlashV3,
    (typename T, typename U, bool isUpdate = false, bool isReuseSource = false,
     bool isBasicBlock = false, bool isDataFormatNZ = false,
     const SoftmaxConfig &config = SOFTMAX_DEFAULT_CFG),
    (const LocalTensor<T> &dst, const LocalTensor<U> &mean, const LocalTensor<U> &expSum,
     const LocalTensor<U> &max, const LocalTensor<T> &src, const LocalTensor<T> &expMax,
     const LocalTensor<U> &inMean, const LocalTensor<U> &inExpSum, const LocalTensor<U> &inMax),
    (const SoftMaxTiling &, const SoftMaxParams &params), {
        const Shim::Scores scores(src, {params.srcM, params.srcK, params.oriSrcM, params.oriSrcK},
                                  false);
        scores.start(job).run(
            ACLSHIM_ROWS_FLASH_3,
            {scores(ACLSHIM_ROWS(dst)), ACLSHIM_ROWS(expSum).each_in_a_block(),
             ACLSHIM_ROWS(max).each_in_a_block(),
             ACLSHIM_ROWS(expMax).only_if(isUpdate).each_in_a_block(),
             ACLSHIM_ROWS(mean).each_in_a_block()},
            {scores(ACLSHIM_ROWS(src)),
             ACLSHIM_ROWS(inExpSum).only_if(isUpdate, Shim::scalar(0.0F)).each_in_a_block(),
             ACLSHIM_ROWS(inMax).only_if(isUpdate, Shim::scalar(-HUGE_VALF)).each_in_a_block(),
             ACLSHIM_ROWS(inMean).only_if(isUpdate, Shim::scalar(0.0F)).each_in_a_block()},
            {params.alpha, isUpdate ? static_cast<float>(params.loopCnt) : 1,
             static_cast<float>(params.splitMeanCnt)});
    })

ACLSHIM_ROWWISE(SoftmaxGrad, (typename T, bool isReuseSource = false, bool isDataFormatNZ = false),
                (const LocalTensor<T> &dst, const LocalTensor<T> &grad, const LocalTensor<T> &src),
                (const SoftMaxTiling &, bool isFront = false, const SoftMaxShapeInfo &shape = {}), {
                    Shim::softmax_grad(job, {src, shape, isDataFormatNZ}, isFront,
                                       ACLSHIM_ROWS(dst), ACLSHIM_ROWS(grad), ACLSHIM_ROWS(src));
                })

ACLSHIM_ROWWISE(SoftmaxGradFront,
                (typename T, bool isBasicBlock = false, bool isDataFormatNZ = false),
                (const LocalTensor<T> &dst, const LocalTensor<T> &grad, const LocalTensor<T> &src),
                (const SoftMaxTiling &, const SoftMaxShapeInfo &shape = {}), {
                    Shim::softmax_grad(job, {src, shape, isDataFormatNZ, isBasicBlock}, true,
                                       ACLSHIM_ROWS(dst), ACLSHIM_ROWS(grad), ACLSHIM_ROWS(src));
                })

// Fills each row whose maximum has the bits `from`, and says whether there was one.
template <typename T, typename S, bool isDataFormatNZ = false, uint8_t stepSizeMode = 0>
bool AdjustSoftMaxRes(const LocalTensor<T> &softMaxRes, const LocalTensor<S> &max, uint32_t from,
                      T to, const SoftMaxShapeInfo &shape, Shim::Site site = Shim::Site())
{
    const aclshimSite *call = site.of("AdjustSoftMaxRes");
    const aclshimEvent fetched = {PIPE_V, PIPE_S};
    const int32_t id = aclshimCoreEventId(fetched, false, call);
    aclshimCoreSetFlag(fetched, id, call);
    aclshimCoreWaitFlag(fetched, id, call);

    const uint32_t step = stepSizeMode == 0 || isDataFormatNZ ? 32 : sizeof(S);
    const Shim::Scores scores(softMaxRes, shape, isDataFormatNZ);
    bool found = false;
    for (uint32_t row = 0; row < shape.srcM; row++) {
        const void *value =
            aclshimCoreLocalElement(&max.handle, row * step, sizeof(S), ACLSHIM_SCALAR_READ, call);
        if (std::memcmp(value, &from, sizeof(S)) != 0)
            continue;
        aclshimRowView results = scores(ACLSHIM_ROWS(softMaxRes));
        results.first = row * results.rows.step;
        Shim::RowJob(call, {})
            .over(1, shape.srcK)
            .copy(results, Shim::Rows("to", Shim::scalar(to)).line(shape.srcK));
        found = true;
    }
    return found;
}

// How many rows fit the scratch space at once. The sizes are bytes.
constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(const SoftMaxShapeInfo &shape, uint32_t scoreSize,
                                                 uint32_t sumSize, uint32_t scratchSize,
                                                 bool /* isUpdate */ = false,
                                                 bool isBasicBlock = false,
                                                 bool isDataFormatNZ = false,
                                                 bool isFlashOutputBrc = false)
{
    const uint32_t m = shape.srcM;
    const uint32_t k = shape.srcK;
    const uint32_t block = 32 / sumSize;
    const bool is_half = scoreSize == 2;
    const bool is_basic = isBasicBlock && !isDataFormatNZ && k % 64 == 0 && m % 8 == 0;
    const uint32_t floats_for_a_row =
        isDataFormatNZ ? k + 48 : 64 + block + (is_half ? k + (is_basic ? 0 : block) : 0);
    uint32_t rows = Std::min(scratchSize / 4 / floats_for_a_row, m);
    if (is_basic && rows > 8) {
        for (rows -= rows % 8; m % rows != 0;)
            rows -= 8;
        while (rows * k >= 64 * 256)
            rows /= 2;
    }
    const uint32_t multiple = isFlashOutputBrc && is_half ? 16 : 8;
    if (rows < m && rows > multiple)
        rows -= rows % multiple;

    SoftMaxTiling tiling{};
    tiling.srcM = tiling.outMaxM = m;
    tiling.srcK = tiling.splitK = k;
    tiling.srcSize = m * k;
    tiling.outMaxK = tiling.reduceK = block;
    tiling.outMaxSize = m * block;
    tiling.splitM = tiling.reduceM = rows;
    tiling.splitSize = rows * k;
    tiling.reduceSize = rows * block;
    tiling.rangeM = rows == 0 ? 0 : m / rows;
    tiling.tailM = m - tiling.rangeM * rows;
    tiling.tailSplitSize = tiling.tailM * k;
    tiling.tailReduceSize = tiling.tailM * block;
    return tiling;
}

} // namespace AscendC
#endif

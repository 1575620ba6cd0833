// The normalisations, their gradients, and Welford's running mean and variance.
#ifndef ACLSHIM_ASCENDC_LIBRARY_NORMS_H
#define ACLSHIM_ASCENDC_LIBRARY_NORMS_H

#include "rows.h"

namespace AscendC
{

struct LayerNormConfig {
    bool isNoBeta = false;
    bool isNoGamma = false;
    bool isOnlyOutput = false;
    bool isOutputRstd = true;
};

struct NormalizeConfig {
    ReducePattern reducePattern = ReducePattern::AR;
    int32_t aLength = -1;
    bool isNoBeta = false;
    bool isNoGamma = false;
    bool isOnlyOutput = false;
};

struct WelfordUpdateConfig {
    bool isInplace = false;
};

inline constexpr LayerNormConfig LNCFG_NORM;
inline constexpr NormalizeConfig NLCFG_NORM;
inline constexpr NormalizeConfig NLCFG_NOBETA = {ReducePattern::AR, -1, true, false};
inline constexpr NormalizeConfig NLCFG_NOGAMMA = {ReducePattern::AR, -1, false, true};
inline constexpr NormalizeConfig NLCFG_NOOPT = {ReducePattern::AR, -1, true, true};
inline constexpr WelfordUpdateConfig WFUPDATE_DEFAULT_CFG;

struct LayerNormPara {
    uint32_t aLength;
    uint32_t rLength;
    uint32_t rLengthWithPadding;
};

struct NormalizePara {
    uint32_t aLength;
    uint32_t rLength;
    uint32_t rLengthWithPadding;
};

struct LayerNormGradShapeInfo {
    DataFormat dataFormat = DataFormat::ND;
};

struct WelfordUpdateParam {
    uint32_t rnLength;
    uint32_t abLength;
    uint32_t abComputeLength;
    float nRec;
};

struct WelfordFinalizePara {
    uint32_t rnLength;
    uint32_t abLength;
    uint32_t headCount;
    uint32_t headCountLength;
    uint32_t tailCount;
    uint32_t tailCountLength;
    float abRec;
    float rRec;
};

// The sums run over the padding too, as the vendor's do.
ACLSHIM_ROWWISE(LayerNorm, (typename T, bool isReuseSource = false),
                (const LocalTensor<T> &output, const LocalTensor<T> &outputMean,
                 const LocalTensor<T> &outputVariance, const LocalTensor<T> &inputX,
                 const LocalTensor<T> &gamma, const LocalTensor<T> &beta),
                (PrimT<T> epsilon, const LayerNormTiling &tiling), {
                    const uint32_t h = tiling.hLength;
                    job.over(tiling.bLength * tiling.sLength, h).works_in(h * sizeof(float));
                    job.reuses(0, isReuseSource && sizeof(T) == 4)
                        .run(ACLSHIM_ROWS_LAYER_NORM,
                             {ACLSHIM_ROWS(output).matrix(h), ACLSHIM_ROWS(outputMean).each(),
                              ACLSHIM_ROWS(outputVariance).each()},
                             {ACLSHIM_ROWS(inputX).matrix(h), ACLSHIM_ROWS(gamma).line(h),
                              ACLSHIM_ROWS(beta).line(h)},
                             {static_cast<float>(epsilon), tiling.lastDimValueBack});
                })

ACLSHIM_ROWWISE(
    LayerNorm,
    (typename U, typename T, bool isReuseSource = false,
     const LayerNormConfig &config = LNCFG_NORM),
    (const LocalTensor<T> &output, const LocalTensor<float> &outputMean,
     const LocalTensor<float> &outputRstd, const LocalTensor<T> &inputX,
     const LocalTensor<U> &gamma, const LocalTensor<U> &beta, float epsilon),
    (const LayerNormPara &para, const LayerNormSeparateTiling &), {
        static_assert(!config.isOnlyOutput && config.isOutputRstd,
                      "a 910B's LayerNorm always gives the mean and the rstd");
        const uint32_t r = para.rLength;
        const uint32_t pitch = para.rLengthWithPadding;
        job.over(para.aLength, r)
            .works_in(r * sizeof(float))
            .run(ACLSHIM_ROWS_LAYER_NORM,
                 {ACLSHIM_ROWS(output).matrix(pitch, r),
                  ACLSHIM_ROWS(outputMean).each(),
                  {},
                  ACLSHIM_ROWS(outputRstd).each()},
                 {ACLSHIM_ROWS(inputX).matrix(pitch, r),
                  ACLSHIM_ROWS(gamma).only_if(!config.isNoGamma, Shim::scalar(1.0F)).line(r),
                  ACLSHIM_ROWS(beta).only_if(!config.isNoBeta, Shim::scalar(0.0F)).line(r)},
                 {epsilon, 1 / static_cast<float>(r)});
    })

ACLSHIM_ROWWISE(
    Normalize,
    (typename U, typename T, bool isReuseSource = false,
     const NormalizeConfig &config = NLCFG_NORM),
    (const LocalTensor<T> &output, const LocalTensor<float> &outputRstd,
     const LocalTensor<float> &inputMean, const LocalTensor<float> &inputVariance,
     const LocalTensor<T> &inputX, const LocalTensor<U> &gamma, const LocalTensor<U> &beta),
    (float epsilon, const NormalizePara &para), {
        static_assert(config.reducePattern == ReducePattern::AR && !config.isOnlyOutput,
                      "a 910B's Normalize takes the pattern AR, and always gives the rstd");
        const uint32_t r = para.rLength;
        const uint32_t pitch = para.rLengthWithPadding;
        job.over(para.aLength, r)
            .works_in(32)
            .run(ACLSHIM_ROWS_NORMALIZE,
                 {ACLSHIM_ROWS(output).matrix(pitch, r), ACLSHIM_ROWS(outputRstd).each()},
                 {ACLSHIM_ROWS(inputX).matrix(pitch, r),
                  ACLSHIM_ROWS(gamma).only_if(!config.isNoGamma, Shim::scalar(1.0F)).line(r),
                  ACLSHIM_ROWS(beta).only_if(!config.isNoBeta, Shim::scalar(0.0F)).line(r),
                  ACLSHIM_ROWS(inputMean).each(), ACLSHIM_ROWS(inputVariance).each()},
                 {epsilon});
    })

ACLSHIM_ROWWISE(RmsNorm, (typename T, bool isBasicBlock = false),
                (const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<T> &gamma),
                (PrimT<T> epsilon, const RmsNormTiling &tiling), {
                    const uint32_t h = tiling.hLength;
                    job.over(tiling.bLength * tiling.sLength, h, tiling.originalHLength)
                        .works_in(h * sizeof(float))
                        .run(ACLSHIM_ROWS_RMS_NORM, {ACLSHIM_ROWS(dst).matrix(h)},
                             {ACLSHIM_ROWS(src).matrix(h), ACLSHIM_ROWS(gamma).line(h)},
                             {static_cast<float>(epsilon), tiling.reciprocalOfHLength});
                })

// Despite its name, `rstd` gets the variance.
ACLSHIM_ROWWISE(DeepNorm, (typename T, bool isReuseSrc = false, bool isBasicBlock = false),
                (const LocalTensor<T> &dst, const LocalTensor<T> &mean, const LocalTensor<T> &rstd,
                 const LocalTensor<T> &src, const LocalTensor<T> &gx, const LocalTensor<T> &beta,
                 const LocalTensor<T> &gamma),
                (PrimT<T> alpha, PrimT<T> epsilon, const DeepNormTiling &tiling), {
                    const uint32_t h = tiling.hLength;
                    job.over(tiling.bLength * tiling.sLength, h, tiling.originalHLength)
                        .works_in(h * sizeof(float));
                    job.reuses(0, isReuseSrc && sizeof(T) == 4)
                        .run(ACLSHIM_ROWS_DEEP_NORM,
                             {ACLSHIM_ROWS(dst).matrix(h), ACLSHIM_ROWS(mean).each(),
                              ACLSHIM_ROWS(rstd).each()},
                             {ACLSHIM_ROWS(src).matrix(h), ACLSHIM_ROWS(gx).matrix(h),
                              ACLSHIM_ROWS(gamma).line(h), ACLSHIM_ROWS(beta).line(h)},
                             {static_cast<float>(epsilon), tiling.lastDimValueBack,
                              static_cast<float>(alpha)});
                })

// Gamma and beta have an element for each member of the batch.
ACLSHIM_ROWWISE(BatchNorm, (typename T, bool isReuseSource = false, bool isBasicBlock = false),
                (const LocalTensor<T> &output, const LocalTensor<T> &outputMean,
                 const LocalTensor<T> &outputVariance, const LocalTensor<T> &inputX,
                 const LocalTensor<T> &gamma, const LocalTensor<T> &beta),
                (PrimT<T> epsilon, const BatchNormTiling &tiling), {
                    const uint32_t b = tiling.originalBLength;
                    const uint32_t features = tiling.meanVarSize;
                    job.over(features, b)
                        .works_in(32)
                        .run(ACLSHIM_ROWS_LAYER_NORM,
                             {ACLSHIM_ROWS(output).columns(features, b),
                              ACLSHIM_ROWS(outputMean).each(), ACLSHIM_ROWS(outputVariance).each()},
                             {ACLSHIM_ROWS(inputX).columns(features, b),
                              ACLSHIM_ROWS(gamma).line(b), ACLSHIM_ROWS(beta).line(b)},
                             {static_cast<float>(epsilon), tiling.firstDimValueBack});
                })

// A row is a group: d channels, each padded to whole blocks.
ACLSHIM_ROWWISE(
    GroupNorm, (typename T, bool isReuseSource = false),
    (const LocalTensor<T> &output, const LocalTensor<T> &outputMean,
     const LocalTensor<T> &outputVariance, const LocalTensor<T> &inputX,
     const LocalTensor<T> &gamma, const LocalTensor<T> &beta),
    (PrimT<T> epsilon, const GroupNormTiling &tiling), {
        const uint32_t size = tiling.d * tiling.hw;
        const auto data = [&](const Shim::Rows &tensor) {
            return tensor.laid(Shim::axis(tiling.dhwAlignSize),
                               Shim::axis(1, tiling.hw, tiling.hwAlignSize), size);
        };
        const auto weights = [&](const Shim::Rows &tensor) {
            return tensor.laid(Shim::axis(tiling.d, tiling.g, 0), Shim::axis(0, tiling.hw, 1),
                               size);
        };
        job.over(tiling.n * tiling.g, size).works_in(32).reuses(0, isReuseSource && sizeof(T) == 4);
        job.run(
            ACLSHIM_ROWS_LAYER_NORM,
            {data(ACLSHIM_ROWS(output)), ACLSHIM_ROWS(outputMean).each(),
             ACLSHIM_ROWS(outputVariance).each()},
            {data(ACLSHIM_ROWS(inputX)), weights(ACLSHIM_ROWS(gamma)), weights(ACLSHIM_ROWS(beta))},
            {static_cast<float>(epsilon), tiling.factor});
    })

ACLSHIM_ROWWISE(
    LayerNormGrad, (typename T, bool isReuseSource = false),
    (const LocalTensor<T> &outputPdX, const LocalTensor<T> &resForGamma,
     const LocalTensor<T> &inputDy, const LocalTensor<T> &inputX,
     const LocalTensor<T> &inputVariance, const LocalTensor<T> &inputMean,
     const LocalTensor<T> &inputGamma),
    (PrimT<T> epsilon, const LayerNormGradTiling &tiling, const LayerNormGradShapeInfo & = {}), {
        const uint32_t h = tiling.hLength;
        job.over(tiling.bLength * tiling.sLength, h).works_in(32);
        job.reuses(0, isReuseSource && sizeof(T) == 4)
            .run(ACLSHIM_ROWS_NORM_GRAD,
                 {ACLSHIM_ROWS(outputPdX).matrix(h), ACLSHIM_ROWS(resForGamma).matrix(h)},
                 {ACLSHIM_ROWS(inputX).matrix(h), ACLSHIM_ROWS(inputDy).matrix(h),
                  ACLSHIM_ROWS(inputGamma).line(h), ACLSHIM_ROWS(inputMean).each(),
                  ACLSHIM_ROWS(inputVariance).each()},
                 {static_cast<float>(epsilon), 1 / static_cast<float>(tiling.originalHLength)});
    })

ACLSHIM_ROWWISE(
    LayerNormGradBeta, (typename T, bool isReuseSource = false),
    (const LocalTensor<T> &outputPdGamma, const LocalTensor<T> &outputPdBeta,
     const LocalTensor<T> &resForGamma, const LocalTensor<T> &inputDy),
    (const LayerNormGradBetaTiling &tiling), {
        const uint32_t height = tiling.bLength * tiling.sLength;
        job.over(tiling.originalHLength, height).reuses(1, isReuseSource && sizeof(T) == 4);
        job.run(ACLSHIM_ROWS_NORM_GRAD_BETA,
                {ACLSHIM_ROWS(outputPdGamma).each(), ACLSHIM_ROWS(outputPdBeta).each()},
                {ACLSHIM_ROWS(resForGamma).columns(tiling.hLength, height),
                 ACLSHIM_ROWS(inputDy).columns(tiling.hLength, height)});
    })

ACLSHIM_ROWWISE(WelfordUpdate,
                (typename T, typename U, bool isReuseSource = false,
                 const WelfordUpdateConfig &config = WFUPDATE_DEFAULT_CFG),
                (const LocalTensor<U> &outputMean, const LocalTensor<U> &outputVariance,
                 const LocalTensor<U> &inputMean, const LocalTensor<U> &inputVariance,
                 const LocalTensor<T> &inputX),
                (const WelfordUpdateParam &para), {
                    const uint32_t n = para.abComputeLength;
                    if (config.isInplace && n < para.abLength) {
                        const auto rest = [&](const Shim::Rows &tensor) {
                            return tensor.laid({}, Shim::axis(1), para.abLength - n, n);
                        };
                        job.over(1, para.abLength - n);
                        job.copy(rest(ACLSHIM_ROWS(outputMean)), rest(ACLSHIM_ROWS(inputMean)));
                        job.copy(rest(ACLSHIM_ROWS(outputVariance)),
                                 rest(ACLSHIM_ROWS(inputVariance)));
                    }
                    job.over(1, n).works_in(32).reuses(0, isReuseSource && sizeof(T) == 4);
                    job.run(
                        ACLSHIM_ROWS_WELFORD_UPDATE,
                        {ACLSHIM_ROWS(outputMean).line(n), ACLSHIM_ROWS(outputVariance).line(n)},
                        {ACLSHIM_ROWS(inputX).line(n), ACLSHIM_ROWS(inputMean).line(n),
                         ACLSHIM_ROWS(inputVariance).line(n)},
                        {para.nRec});
                })

ACLSHIM_ROWWISE(WelfordFinalize, (bool isReuseSource = false),
                (const LocalTensor<float> &outputMean, const LocalTensor<float> &outputVariance,
                 const LocalTensor<float> &inputMean, const LocalTensor<float> &inputVariance,
                 const LocalTensor<int32_t> &counts),
                (const WelfordFinalizePara &para), {
                    const uint32_t n = para.abLength;
                    job.over(1, n).works_in(32).run(
                        ACLSHIM_ROWS_WELFORD_FINAL,
                        {ACLSHIM_ROWS(outputMean).line(8), ACLSHIM_ROWS(outputVariance).line(8)},
                        {ACLSHIM_ROWS(inputMean).line(n), ACLSHIM_ROWS(inputVariance).line(n),
                         ACLSHIM_ROWS(counts).line(n)},
                        {para.rRec, para.rRec, 0, 1, 1});
                })

// Without a tail, every mean stands for rnLength values.
ACLSHIM_ROWWISE(WelfordFinalize, (bool isReuseSource = false),
                (const LocalTensor<float> &outputMean, const LocalTensor<float> &outputVariance,
                 const LocalTensor<float> &inputMean, const LocalTensor<float> &inputVariance),
                (const WelfordFinalizePara &para), {
                    const uint32_t n = para.abLength;
                    const bool has_tail = para.tailCountLength != 0;
                    const auto head = static_cast<float>(has_tail ? para.headCount : para.rnLength);
                    job.over(1, n).works_in(32).run(
                        ACLSHIM_ROWS_WELFORD_FINAL,
                        {ACLSHIM_ROWS(outputMean).line(8), ACLSHIM_ROWS(outputVariance).line(8)},
                        {ACLSHIM_ROWS(inputMean).line(n), ACLSHIM_ROWS(inputVariance).line(n),
                         Shim::Rows("counts", Shim::scalar(1.0F)).line(n)},
                        {has_tail ? para.rRec : para.abRec / head, para.rRec,
                         static_cast<float>(has_tail ? para.headCountLength : n), head,
                         static_cast<float>(para.tailCount)});
                })

} // namespace AscendC
#endif

// Reductions and running sums, of rows or of columns.
#ifndef ACLSHIM_ASCENDC_LIBRARY_SUMS_H
#define ACLSHIM_ASCENDC_LIBRARY_SUMS_H

#include "rows.h"

namespace AscendC
{

struct SumParams {
    uint32_t outter = 1;
    uint32_t inner = 0;
    uint32_t n = 0;
};

template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T> &dst, const LocalTensor<T> &src, const SumParams &params,
         Shim::Site site = Shim::Site())
{
    const aclshimInstruction work = Shim::instruction(
        site.of("Sum"), ACLSHIM_OP_ADD, Shim::counted(0), Shim::operand(dst), Shim::operand(src));
    aclshimCoreSumRows(&work, params.outter, params.inner, params.n);
}

template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T> &dst, const LocalTensor<T> &src, Shim::Scratch,
         const SumParams &params, Shim::Site site = Shim::Site())
{
    Sum(dst, src, params, site);
}

struct MeanParams {
    uint32_t outter = 1;
    uint32_t inner = 0;
    uint32_t n = 0;
};

ACLSHIM_ROWWISE(Mean,
                (typename T, typename Accumulator = T, bool isReuseSource = false,
                 bool isBasicBlock = false, int32_t reduceDim = -1),
                (const LocalTensor<T> &dst, const LocalTensor<T> &src), (const MeanParams &params),
                {
                    job.over(params.outter, params.n)
                        .works_in(sizeof(Accumulator) > sizeof(T) ? params.n * sizeof(float) : 0)
                        .run(ACLSHIM_ROWS_MEAN, {ACLSHIM_ROWS(dst).each()},
                             {ACLSHIM_ROWS(src).matrix(params.inner, params.n)},
                             {1 / static_cast<float>(params.n), sizeof(Accumulator) == 2});
                })

ACLSHIM_ROWWISE(
    ReduceXorSum, (typename T, bool isReuseSource = false),
    (const LocalTensor<T> &dst, const LocalTensor<T> &src0, const LocalTensor<T> &src1),
    (uint32_t calCount), {
        job.over(1, calCount).works_in(32).reuses(0, isReuseSource).reuses(1, isReuseSource);
        job.run(ACLSHIM_ROWS_XOR_SUM, {ACLSHIM_ROWS(dst).each()},
                {ACLSHIM_ROWS(src0).line(calCount), ACLSHIM_ROWS(src1).line(calCount)});
    })

// R is the axis that is reduced, and A the one that is kept.
namespace Pattern::Reduce
{
struct AR {
};
struct RA {
};
} // namespace Pattern::Reduce

namespace Shim
{

template <typename T, typename pattern>
void reduce_axis(RowJob &job, aclshimRowFormula formula, bool averages, bool reuses,
                 const LocalTensor<T> &dst, const LocalTensor<T> &src, const uint32_t *shape,
                 bool is_padded)
{
    constexpr bool by_rows = std::is_same_v<pattern, Pattern::Reduce::AR>;
    static_assert(by_rows || std::is_same_v<pattern, Pattern::Reduce::RA>,
                  "a 910B reduces by the patterns AR and RA");
    const uint32_t pitch = is_padded ? padded(shape[1], per_block<T>) : shape[1];
    const uint32_t length = shape[by_rows];
    // A short axis needs no partial results, in the source or anywhere else.
    const bool is_long = length > (by_rows ? 16 * per_block<T> : 4);
    job.over(shape[!by_rows], length).works_in(is_long && !reuses ? 32 : 0);
    job.reuses(0, is_long && reuses)
        .run(formula, {ACLSHIM_ROWS(dst).each()},
             {by_rows ? ACLSHIM_ROWS(src).matrix(pitch, length)
                      : ACLSHIM_ROWS(src).columns(pitch, length)},
             {averages ? 1 / static_cast<float>(length) : 1});
}

} // namespace Shim

#define ACLSHIM_BY_PATTERN(Name, formula, averages)                                                \
    ACLSHIM_ROWWISE(Name, (typename T, typename pattern, bool isReuseSource = false),              \
                    (const LocalTensor<T> &dst, const LocalTensor<T> &src),                        \
                    (const uint32_t *srcShape, bool srcInnerPad), {                                \
                        Shim::reduce_axis<T, pattern>(job, formula, averages, isReuseSource, dst,  \
                                                      src, srcShape, srcInnerPad);                 \
                    })

ACLSHIM_BY_PATTERN(ReduceSum, ACLSHIM_ROWS_SUM, false)
ACLSHIM_BY_PATTERN(ReduceMean, ACLSHIM_ROWS_SUM, true)
ACLSHIM_BY_PATTERN(ReduceProd, ACLSHIM_ROWS_PRODUCT, false)
ACLSHIM_BY_PATTERN(ReduceMax, ACLSHIM_ROWS_MAX, false)
ACLSHIM_BY_PATTERN(ReduceMin, ACLSHIM_ROWS_MIN, false)
ACLSHIM_BY_PATTERN(ReduceAny, ACLSHIM_ROWS_ANY, false)
ACLSHIM_BY_PATTERN(ReduceAll, ACLSHIM_ROWS_ALL, false)
#undef ACLSHIM_BY_PATTERN

enum class CumSumAlgorithm {
    CUMSUM_ALGORITHM_LINEBYLINE,
    CUMSUM_ALGORITHM_SKLANSKY
};

struct CumSumConfig {
    bool isLastAxis = true;
    bool isReuseSource = false;
    bool outputLastRow = false;
    CumSumAlgorithm algorithm = CumSumAlgorithm::CUMSUM_ALGORITHM_LINEBYLINE;
};

inline constexpr CumSumConfig defaultCumSumConfig = {true, false, true};

struct CumSumInfo {
    uint32_t outter = 0;
    uint32_t inner = 0;
};

ACLSHIM_ROWWISE(
    CumSum, (typename T, const CumSumConfig &config = defaultCumSumConfig),
    (const LocalTensor<T> &dst, const LocalTensor<T> &lastRow, const LocalTensor<T> &src),
    (const CumSumInfo &info), {
        const uint32_t inner = info.inner;
        if (config.isLastAxis)
            job.over(info.outter, inner)
                .works_in(32)
                .run(ACLSHIM_ROWS_RUNNING_SUM, {ACLSHIM_ROWS(dst).matrix(inner)},
                     {ACLSHIM_ROWS(src).matrix(inner)});
        else
            job.over(inner, info.outter)
                .run(ACLSHIM_ROWS_RUNNING_SUM, {ACLSHIM_ROWS(dst).columns(inner, info.outter)},
                     {ACLSHIM_ROWS(src).columns(inner, info.outter)});
        if (config.outputLastRow && info.outter > 0)
            job.over(1, inner).works_in(0).copy(
                ACLSHIM_ROWS(lastRow).line(inner),
                ACLSHIM_ROWS(dst).laid({}, Shim::axis(1), inner, (info.outter - 1) * inner));
    })

} // namespace AscendC
#endif

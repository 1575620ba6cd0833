// Scratch sizes of reductions, running sums and sorts, and the tiling of TopK.
#ifndef ACLSHIM_ASCENDC_TILING_REDUCE_H
#define ACLSHIM_ASCENDC_TILING_REDUCE_H

#include "../kernel_operator/options.h"
#include "sizes.h"

namespace AscendC
{

enum class SortType {
    RADIX_SORT,
    MERGE_SORT
};

struct SortConfig {
    SortType type = SortType::RADIX_SORT;
    bool isDescend = false;
    bool hasSrcIndex = false;
    bool hasDstIndex = false;
};

namespace Host
{

enum class Reduction {
    Sum,
    Prod,
    Extreme,
    Truth
};

// What is left after the first fold: the largest power of two below `count`, and at least 1.
inline uint64_t Folded(uint64_t count)
{
    uint64_t power = 1;
    while (2 * power < count)
        power *= 2;
    return power;
}

inline uint64_t RowReductionBytes(Reduction kind, uint64_t rows, uint64_t width, uint64_t typeSize,
                                  bool reuse)
{
    if (kind == Reduction::Truth && typeSize == 1)
        return 2 * RoundUp(width, block) + rows * block;
    if (reuse)
        return kind == Reduction::Prod ? repeat : 0;
    const uint64_t bytes = width * typeSize;
    // A single row whose length is a power of two is not folded first.
    const uint64_t folded = Folded(rows == 1 ? width + 1 : width);
    switch (kind) {
    case Reduction::Sum:
        return bytes <= repeat ? 0 : rows * folded * typeSize;
    case Reduction::Prod:
        return Larger(folded * typeSize, block) + rows * block + repeat;
    default:
        return bytes <= block ? 0 : rows * (bytes < repeat ? block : repeat);
    }
}

template <Reduction kind>
void ReductionSizes(const ge::Shape &shape, ge::DataType type, ReducePattern pattern,
                    bool /*padded*/, bool reuse, uint32_t &maxValue, uint32_t &minValue)
{
    const uint32_t narrow = type == ge::DT_FLOAT16 ? 2 : 1;
    const uint32_t typeSize = type == ge::DT_FLOAT || type == ge::DT_INT32 ? 4 : narrow;
    const uint64_t rows = Dim(shape, 0);
    const uint64_t width = Dim(shape, 1);
    maxValue = minValue = 0;
    if (!IsUsable("GetReduce...MaxMinTmpSize", shape, typeSize, 2))
        return;
    if (pattern == ReducePattern::AR)
        Exactly(RowReductionBytes(kind, rows, width, typeSize, reuse)).Give(maxValue, minValue);
    else if (!reuse)
        Exactly(Folded(rows) * RoundUp(width * typeSize, block)).Give(maxValue, minValue);
}

inline uint64_t TopKBytes(uint64_t inner, uint64_t outer, bool hasIndices, TopKMode mode,
                          bool largest, uint64_t negatedSize)
{
    const uint64_t indexSize = hasIndices ? 0 : 4;
    if (mode == TopKMode::TOPK_NORMAL)
        return inner * (16 + indexSize);
    return inner * outer * (8 + indexSize + (largest ? 0 : negatedSize)) + 64;
}

inline bool IsTopKShape(const char *function, int32_t inner, int32_t outer, uint32_t typeSize)
{
    return IsTypeSize(function, typeSize) &&
           Require(inner > 0 && inner % 32 == 0 && outer > 0, function,
                   "there must be rows, of a multiple of 32 elements");
}

} // namespace Host

constexpr auto *GetReduceSumMaxMinTmpSize = Host::ReductionSizes<Host::Reduction::Sum>;
constexpr auto *GetReduceMeanMaxMinTmpSize = Host::ReductionSizes<Host::Reduction::Sum>;
constexpr auto *GetReduceProdMaxMinTmpSize = Host::ReductionSizes<Host::Reduction::Prod>;
constexpr auto *GetReduceMaxMaxMinTmpSize = Host::ReductionSizes<Host::Reduction::Extreme>;
constexpr auto *GetReduceMinMaxMinTmpSize = Host::ReductionSizes<Host::Reduction::Extreme>;
constexpr auto *GetReduceAnyMaxMinTmpSize = Host::ReductionSizes<Host::Reduction::Truth>;
constexpr auto *GetReduceAllMaxMinTmpSize = Host::ReductionSizes<Host::Reduction::Truth>;

inline void GetReduceXorSumMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize, bool reuse,
                                         uint32_t &maxValue, uint32_t &minValue)
{
    maxValue = minValue = 0;
    if (Host::IsUsable(__func__, shape, typeSize))
        Host::Exactly((reuse ? 2 : 3) * Host::Larger(Host::Count(shape) * typeSize, Host::repeat))
            .Give(maxValue, minValue);
}

inline void GetSumMaxMinTmpSize(uint32_t count, uint32_t typeSize, bool /*reuse*/,
                                uint32_t &maxValue, uint32_t &minValue)
{
    const uint64_t repeats = Host::Pieces(uint64_t{count} * typeSize, Host::repeat);
    Host::Exactly(Host::RoundUp(repeats * typeSize, Host::block)).Give(maxValue, minValue);
}

inline void GetMeanMaxMinTmpSize(uint32_t count, uint32_t typeSize, uint32_t sumSize,
                                 bool /*reuse*/, uint32_t &maxValue, uint32_t &minValue)
{
    const uint64_t repeats = Host::Pieces(uint64_t{count} * sumSize, Host::repeat);
    const uint64_t widened = sumSize > typeSize ? Host::RoundUp(count, 16) * Host::floatSize : 0;
    Host::Exactly(Host::RoundUp(repeats, Host::block) + widened).Give(maxValue, minValue);
}

inline void GetCumSumMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize, bool lastAxis,
                                   bool /*reuse*/, uint32_t &maxValue, uint32_t &minValue)
{
    maxValue = minValue = 0;
    if (!Host::IsUsable(__func__, shape, typeSize, 2))
        return;
    const uint64_t row = Host::Dim(shape, 1) * (typeSize == 2 ? 6 : 8);
    if (lastAxis)
        Host::Range{Host::RoundUp(Host::Dim(shape, 0), 16) * row, 16 * row}.Give(maxValue,
                                                                                 minValue);
    else if (typeSize == 2)
        Host::Exactly(Host::Count(shape) * Host::floatSize).Give(maxValue, minValue);
}

inline uint32_t GetConcatTmpSize(const Host::Platform & /*platform*/, uint32_t /*count*/,
                                 uint32_t /*typeSize*/)
{
    return 0;
}

inline uint32_t GetSortTmpSize(const Host::Platform & /*platform*/, uint32_t count,
                               uint32_t /*typeSize*/)
{
    return Host::Narrow(uint64_t{count} * 8);
}

// The vendor's gives a 910B no answer, yet its example asks. A 910B sorts by merging.
inline void GetSortMaxMinTmpSize(const ge::Shape &shape, ge::DataType /*value*/,
                                 ge::DataType /*index*/, bool /*reuse*/,
                                 const SortConfig & /*config*/, uint32_t &maxValue,
                                 uint32_t &minValue)
{
    Host::Exactly(Host::IsUsable(__func__, shape, 1) ? Host::Count(shape) * 8 : 0)
        .Give(maxValue, minValue);
}

inline bool GetTopKMaxMinTmpSize(const Host::Platform & /*platform*/, int32_t inner, int32_t outer,
                                 bool /*reuse*/, bool hasIndices, TopKMode mode, bool largest,
                                 uint32_t typeSize, uint32_t &maxValue, uint32_t &minValue)
{
    const bool usable = Host::IsTopKShape(__func__, inner, outer, typeSize);
    return Host::Exactly(
               usable ? Host::TopKBytes(inner, outer, hasIndices, mode, largest, Host::floatSize)
                      : 0)
        .Give(maxValue, minValue);
}

template <typename Tiling>
bool TopKTilingFunc(const Host::Platform & /*platform*/, int32_t inner, int32_t outer, int32_t k,
                    uint32_t typeSize, bool hasIndices, TopKMode mode, bool largest, Tiling &out)
{
    if (!Host::IsTopKShape(__func__, inner, outer, typeSize) ||
        !Host::Require(k >= 1 && k <= inner, __func__, "k must be from 1 to a row's length") ||
        !Host::Require(int64_t{inner} * outer <= INT32_MAX / 32, __func__,
                       "the rows are far too large for UB"))
        return false;
    tiling::TopkTiling t;
    t.tmpLocalSize = static_cast<int32_t>(
        Host::TopKBytes(inner, outer, hasIndices, mode, largest, typeSize) / typeSize);
    t.allDataSize = inner * outer;
    t.innerDataSize = (mode == TopKMode::TOPK_NORMAL ? inner : inner * outer) *
                      static_cast<int32_t>(8 / typeSize);
    t.kAlignFourBytes = static_cast<int32_t>(Host::RoundUp(k, 8));
    t.kAlignTwoBytes = static_cast<int32_t>(Host::RoundUp(k, 16));
    Host::Store(t, out);
    return true;
}

} // namespace AscendC
#endif

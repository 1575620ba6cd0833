// Sorting on top of Sort32 and MrgSort, whose records are a score and an id in 8 bytes.
#ifndef ACLSHIM_ASCENDC_LIBRARY_SORTING_H
#define ACLSHIM_ASCENDC_LIBRARY_SORTING_H

#include "../rearrange.h"
#include "rows.h"

namespace AscendC
{

// How many elements of T so many records take.
template <typename T>
constexpr uint32_t GetSortLen(uint32_t records)
{
    return records * (sizeof(PrimT<T>) == 2 ? 4 : 2);
}

template <typename T>
constexpr uint32_t GetSortOffset(uint32_t record)
{
    return GetSortLen<T>(record);
}

// A 910B sorts scores as they are, so only the handle is copied.
template <typename T>
void Concat(LocalTensor<T> &concat, const LocalTensor<T> &src, const LocalTensor<T> & /* tmp */,
            int32_t /* repeatTime */)
{
    concat = src;
}

namespace Shim
{

constexpr uint32_t SORTED_IN_A_REPEAT = 32;

template <typename T>
aclshimRowView record_words(const char *name, const LocalTensor<T> &records, uint32_t word,
                            uint32_t count)
{
    return Rows(name, records.template ReinterpretCast<float>()).laid({}, axis(2), count, word);
}

} // namespace Shim

template <typename T, bool isFullSort>
void Sort(const LocalTensor<T> &dst, const LocalTensor<T> &concat,
          const LocalTensor<uint32_t> &index, const LocalTensor<T> &tmp, int32_t repeatTime,
          Shim::Site site = Shim::Site())
{
    Sort32(dst, concat, index, repeatTime, site);
    const uint32_t count = static_cast<uint8_t>(repeatTime) * Shim::SORTED_IN_A_REPEAT;
    if (!isFullSort || count <= Shim::SORTED_IN_A_REPEAT)
        return;
    const aclshimRowView scores = Shim::record_words("dst", dst, 0, count);
    const aclshimRowView ids = Shim::record_words("dst", dst, 1, count);
    Shim::RowJob(site.of("Sort"), tmp.handle)
        .over(1, count)
        .works_in(8 * count)
        .run(ACLSHIM_ROWS_SORT, {scores, ids},
             {ACLSHIM_ROWS(dst).laid({}, Shim::axis(GetSortLen<T>(1)), count), scores, ids}, {1});
}

template <typename T>
void Extract(const LocalTensor<T> &dstValue, const LocalTensor<uint32_t> &dstIndex,
             const LocalTensor<T> &sorted, int32_t repeatTime, Shim::Site site = Shim::Site())
{
    const uint32_t count = static_cast<uint32_t>(repeatTime) * Shim::SORTED_IN_A_REPEAT;
    Shim::RowJob job(site.of("Extract"), {});
    job.over(1, count).copy(
        ACLSHIM_ROWS(dstValue).bits().line(count),
        ACLSHIM_ROWS(sorted).bits().laid({}, Shim::axis(GetSortLen<T>(1)), count));
    job.copy(ACLSHIM_ROWS(dstIndex).bits().line(count),
             Shim::record_words("sorted", sorted, 1, count));
}

template <typename T, bool isExhaustedSuspension = false>
void MrgSort(const LocalTensor<T> &dst, const MrgSortSrcList<T> &sortList,
             const uint16_t elementCountList[4], uint32_t sortedNum[4], uint16_t validBit,
             int32_t repeatTime, Shim::Site site = Shim::Site())
{
    MrgSort(dst, sortList,
            MrgSort4Info(elementCountList, isExhaustedSuspension, validBit,
                         static_cast<uint16_t>(repeatTime)),
            site);
    for (int list = 0; isExhaustedSuspension && list < 4; list++)
        sortedNum[list] = aclshimCoreRegisters()->merged[list];
}

struct TopKInfo {
    int32_t outter = 1;
    int32_t inner = 0;
    int32_t n = 0;
};

// The small mode packs its results, and takes indices for every row.
ACLSHIM_ROWWISE(TopK,
                (typename T, bool isInitIndex = false, bool isHasfinish = false,
                 bool isReuseSrc = false, TopKMode topkMode = TopKMode::TOPK_NORMAL),
                (const LocalTensor<T> &dstValue, const LocalTensor<int32_t> &dstIndex,
                 const LocalTensor<T> &src, const LocalTensor<int32_t> &srcIndex,
                 const LocalTensor<bool> &finish),
                (int32_t k, const TopkTiling &, const TopKInfo &info, bool isLargest = true), {
                    constexpr bool is_small = topkMode == TopKMode::TOPK_NSMALL;
                    const auto inner = static_cast<uint32_t>(info.inner);
                    const auto kept = static_cast<uint32_t>(k);
                    const auto results = [&](const Shim::Rows &tensor, uint32_t block) {
                        return tensor.laid(Shim::axis(is_small ? kept : Shim::padded(kept, block)),
                                           Shim::axis(1), kept);
                    };
                    job.over(static_cast<uint32_t>(info.outter), inner)
                        .works_in(8 * inner)
                        .run(ACLSHIM_ROWS_SORT,
                             {results(ACLSHIM_ROWS(dstValue), Shim::per_block<T>),
                              results(ACLSHIM_ROWS(dstIndex).bits(), 8)},
                             {ACLSHIM_ROWS(src).matrix(inner), ACLSHIM_ROWS(src).matrix(inner),
                              ACLSHIM_ROWS(srcIndex)
                                  .bits()
                                  .only_if(isInitIndex)
                                  .matrix(is_small ? inner : 0, inner),
                              ACLSHIM_ROWS(finish).only_if(isHasfinish && !is_small).each()},
                             {isLargest ? 1.0F : -1.0F, static_cast<float>(info.n)});
                })

} // namespace AscendC
#endif

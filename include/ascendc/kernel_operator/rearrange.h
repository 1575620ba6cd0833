// The vector instructions that move elements between lanes: broadcasts, gathers and sorts.
#ifndef ACLSHIM_ASCENDC_REARRANGE_H
#define ACLSHIM_ASCENDC_REARRANGE_H

#include "mask.h"

namespace AscendC
{

struct BrcbRepeatParams {
    constexpr BrcbRepeatParams() = default;

    constexpr BrcbRepeatParams(uint16_t dstBlock, uint16_t dstRepeat)
        : dstBlkStride(dstBlock), dstRepStride(dstRepeat)
    {
    }

    uint16_t dstBlkStride = 1;
    uint16_t dstRepStride = 8;
};

struct GatherRepeatParams {
    constexpr GatherRepeatParams() = default;

    constexpr GatherRepeatParams(uint8_t dstBlock, uint8_t dstRepeat)
        : dstBlkStride(dstBlock), dstRepStride(dstRepeat)
    {
    }

    uint8_t dstBlkStride = 1;
    uint16_t dstRepStride = 8;
};

// A 910B has one GatherMask, whichever is named.
enum class GatherMaskMode : uint8_t {
    VERSION_V1,
    VERSION_V2
};
constexpr GatherMaskMode defaultGatherMaskMode = GatherMaskMode::VERSION_V2;

struct GatherMaskParams {
    constexpr GatherMaskParams() = default;

    constexpr GatherMaskParams(uint8_t srcBlock, uint16_t repeats, uint16_t srcRepeat,
                               uint8_t patternRepeat)
        : src0BlockStride(srcBlock), repeatTimes(repeats), src0RepeatStride(srcRepeat),
          src1RepeatStride(patternRepeat)
    {
    }

    uint8_t src0BlockStride = 1;
    uint16_t repeatTimes = 0;
    uint16_t src0RepeatStride = 8;
    uint8_t src1RepeatStride = 8;
};

template <typename T>
struct MrgSortSrcList {
    MrgSortSrcList() = default;

    MrgSortSrcList(const LocalTensor<T> &first, const LocalTensor<T> &second,
                   const LocalTensor<T> &third, const LocalTensor<T> &fourth)
        : src1(first), src2(second), src3(third), src4(fourth)
    {
    }

    LocalTensor<T> src1;
    LocalTensor<T> src2;
    LocalTensor<T> src3;
    LocalTensor<T> src4;
};

struct MrgSort4Info {
    constexpr MrgSort4Info() = default;

    constexpr MrgSort4Info(const uint16_t lengths[4], bool stopsEarly, uint16_t valid,
                           uint16_t repeats)
        : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
          ifExhaustedSuspension(stopsEarly), validBit(valid), repeatTimes(repeats)
    {
    }

    uint16_t elementLengths[4] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0;
    uint16_t repeatTimes = 1;
};

namespace Shim
{

template <typename T>
uint64_t gather_mask(const aclshimSite *site, const LocalTensor<T> &dst, const LocalTensor<T> &src,
                     const aclshimOperand &pattern, bool counts, uint32_t mask,
                     const GatherMaskParams &params)
{
    const aclshimInstruction work =
        instruction(site, ACLSHIM_OP_COPY, Mask(mask).times<T>(params.repeatTimes), operand(dst),
                    operand(src, params.src0BlockStride, params.src0RepeatStride), pattern);
    return aclshimCoreRegisters()->kept = aclshimCoreGatherMask(&work, counts);
}

} // namespace Shim

template <typename T>
void Brcb(const LocalTensor<T> &dst, const LocalTensor<T> &src, int64_t repeat,
          const BrcbRepeatParams &params, Shim::Site site = Shim::Site())
{
    const aclshimInstruction work = Shim::instruction(
        site.of("Brcb"), ACLSHIM_OP_COPY, Shim::repeated(repeat),
        Shim::operand(dst, params.dstBlkStride, params.dstRepStride), Shim::operand(src));
    aclshimCoreBrcb(&work);
}

template <typename T, typename Offset>
void Gather(const LocalTensor<T> &dst, const LocalTensor<T> &src,
            const LocalTensor<Offset> &offsets, uint32_t base, uint32_t count,
            Shim::Site site = Shim::Site())
{
    static_assert(std::is_same_v<PrimT<Offset>, uint32_t>, "Gather's offsets are uint32_t");
    const aclshimInstruction work =
        Shim::instruction(site.of("Gather"), ACLSHIM_OP_COPY, Shim::counted(count),
                          Shim::operand(dst), Shim::operand(src), Shim::operand(offsets));
    aclshimCoreGather(&work, base);
}

template <typename T>
void Gather(const LocalTensor<T> &dst, const LocalTensor<T> &src,
            const LocalTensor<uint32_t> &offsets, uint32_t base, Shim::Mask mask, int64_t repeat,
            uint16_t dstRepStride, Shim::Site site = Shim::Site())
{
    const aclshimInstruction work = Shim::instruction(
        site.of("Gather"), ACLSHIM_OP_COPY, mask.times<T>(repeat),
        Shim::operand(dst, 1, dstRepStride), Shim::operand(src), Shim::operand(offsets));
    aclshimCoreGather(&work, base);
}

template <typename T>
void Gatherb(const LocalTensor<T> &dst, const LocalTensor<T> &src,
             const LocalTensor<uint32_t> &offsets, int64_t repeat, const GatherRepeatParams &params,
             Shim::Site site = Shim::Site())
{
    const aclshimInstruction work = Shim::instruction(
        site.of("Gatherb"), ACLSHIM_OP_COPY, Shim::repeated(repeat),
        Shim::operand(dst, params.dstBlkStride ? params.dstBlkStride : 1, params.dstRepStride),
        Shim::operand(src), Shim::operand(offsets));
    aclshimCoreGatherBlocks(&work);
}

template <typename T, typename U, GatherMaskMode = defaultGatherMaskMode>
void GatherMask(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<U> &pattern,
                bool reduceMode, uint32_t mask, const GatherMaskParams &params, uint64_t &kept,
                Shim::Site site = Shim::Site())
{
    kept = Shim::gather_mask(site.of("GatherMask"), dst, src,
                             Shim::operand(pattern, 1, params.src1RepeatStride), reduceMode, mask,
                             params);
}

template <typename T, GatherMaskMode = defaultGatherMaskMode>
void GatherMask(const LocalTensor<T> &dst, const LocalTensor<T> &src, uint8_t pattern,
                bool reduceMode, uint32_t mask, const GatherMaskParams &params, uint64_t &kept,
                Shim::Site site = Shim::Site())
{
    kept = Shim::gather_mask(site.of("GatherMask"), dst, src, Shim::scalar(pattern), reduceMode,
                             mask, params);
}

template <typename T>
void Sort32(const LocalTensor<T> &dst, const LocalTensor<T> &scores,
            const LocalTensor<uint32_t> &ids, int32_t repeat, Shim::Site site = Shim::Site())
{
    const aclshimInstruction work =
        Shim::instruction(site.of("Sort32"), ACLSHIM_OP_COPY, Shim::repeated(repeat),
                          Shim::operand(dst), Shim::operand(scores), Shim::operand(ids));
    aclshimCoreSort32(&work);
}

template <typename T>
void MrgSort(const LocalTensor<T> &dst, const MrgSortSrcList<T> &src, const MrgSort4Info &params,
             Shim::Site site = Shim::Site())
{
    const aclshimLocal lists[] = {src.src1.handle, src.src2.handle, src.src3.handle,
                                  src.src4.handle};
    const aclshimInstruction work =
        Shim::instruction(site.of("MrgSort"), ACLSHIM_OP_COPY, Shim::repeated(params.repeatTimes),
                          Shim::operand(dst), {});
    aclshimCoreMerge(&work, lists, params.elementLengths, params.validBit,
                     params.ifExhaustedSuspension);
}

// How many records the last MrgSort took from each list.
inline void GetMrgSortResult(uint16_t &first, uint16_t &second, uint16_t &third, uint16_t &fourth)
{
    const uint16_t *merged = aclshimCoreRegisters()->merged;
    first = merged[0];
    second = merged[1];
    third = merged[2];
    fourth = merged[3];
}

} // namespace AscendC
#endif

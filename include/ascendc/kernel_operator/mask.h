// Which lanes a vector instruction works on, and where they lie.
#ifndef ACLSHIM_ASCENDC_MASK_H
#define ACLSHIM_ASCENDC_MASK_H

#include "tensor.h"

namespace AscendC
{

// Strides are in blocks, from start to start.
struct BinaryRepeatParams {
    constexpr BinaryRepeatParams() = default;

    constexpr BinaryRepeatParams(uint8_t dstBlock, uint8_t src0Block, uint8_t src1Block,
                                 uint8_t dstRepeat, uint8_t src0Repeat, uint8_t src1Repeat)
        : dstBlkStride(dstBlock), src0BlkStride(src0Block), src1BlkStride(src1Block),
          dstRepStride(dstRepeat), src0RepStride(src0Repeat), src1RepStride(src1Repeat)
    {
    }

    uint8_t dstBlkStride = 1;
    uint8_t src0BlkStride = 1;
    uint8_t src1BlkStride = 1;
    uint8_t dstRepStride = 8;
    uint8_t src0RepStride = 8;
    uint8_t src1RepStride = 8;
    // Hardware does not look at these.
    uint32_t blockNumber = 8;
    bool repeatStrideMode = false;
    bool strideSizeMode = false;
};

struct UnaryRepeatParams {
    constexpr UnaryRepeatParams() = default;

    constexpr UnaryRepeatParams(uint16_t dstBlock, uint16_t srcBlock, uint8_t dstRepeat,
                                uint8_t srcRepeat, bool half = false)
        : dstBlkStride(dstBlock), srcBlkStride(srcBlock), dstRepStride(dstRepeat),
          srcRepStride(srcRepeat), halfBlock(half)
    {
    }

    uint16_t dstBlkStride = 1;
    uint16_t srcBlkStride = 1;
    uint8_t dstRepStride = 8;
    uint8_t srcRepStride = 8;
    // Hardware does not look at these.
    uint32_t blockNumber = 8;
    bool repeatStrideMode = false;
    bool strideSizeMode = false;
    bool halfBlock = false;
};

enum class MaskMode : uint8_t {
    NORMAL,
    COUNTER
};

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low)
{
    aclshimRegisters *registers = aclshimCoreRegisters();
    registers->mask[0] = low;
    registers->mask[1] = high;
    registers->maskLeftBy = nullptr;
}

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t length)
{
    const auto first = [](int32_t lanes) {
        return lanes <= 0 ? 0 : lanes >= 64 ? UINT64_MAX : (uint64_t{1} << lanes) - 1;
    };
    if (mode == MaskMode::COUNTER)
        SetVectorMask<T>(0, static_cast<uint32_t>(length));
    else
        SetVectorMask<T>(first(length - 64), first(length));
}

inline void ResetMask()
{
    SetVectorMask<half>(UINT64_MAX, UINT64_MAX);
}

inline void SetMaskCount()
{
    aclshimCoreRegisters()->maskCounts = true;
}

inline void SetMaskNorm()
{
    aclshimCoreRegisters()->maskCounts = false;
}

inline void InitSocState()
{
    SetMaskNorm();
    ResetMask();
    aclshimCoreRegisters()->atomicOpcode = ACLSHIM_OP_NONE;
}

constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {0, 0};

namespace Shim
{

// Stands for both of an instruction's mask overloads: a number of lanes, or two words of bits.
class Mask
{
public:
    template <typename T, IfInteger<T> = 0>
    Mask(T lanes) : form_(ACLSHIM_LANES_FIRST), lanes_(static_cast<uint64_t>(lanes))
    {
    }

    Mask(const uint64_t *bits) : form_(ACLSHIM_LANES_BITS), bits_(bits)
    {
    }

    // Repeats are taken wide, so that one that would wrap in the vendor's uint8_t is noticed.
    template <typename T>
    aclshimLanes times(int64_t repeats, bool sets_mask = true) const
    {
        if (bits_ == nullptr || !sets_mask)
            return {form_, sets_mask, repeats, {lanes_, 0}};
        // Kernels pass a single word for 64 lanes or fewer.
        return {form_, true, repeats, {bits_[0], element_bits<PrimT<T>> < 32 ? bits_[1] : 0}};
    }

private:
    int32_t form_;
    uint64_t lanes_ = 0;
    const uint64_t *bits_ = nullptr;
};

inline aclshimLanes counted(int64_t count, bool sets_mask = true)
{
    return {ACLSHIM_LANES_COUNT, sets_mask, count, {}};
}

// Every lane of so many repeats, whatever the core's mask.
inline aclshimLanes repeated(int64_t repeats)
{
    return {ACLSHIM_LANES_BITS, true, repeats, {UINT64_MAX, UINT64_MAX}};
}

// So many repeats under the core's mask.
inline aclshimLanes as_masked(int64_t repeats)
{
    return {ACLSHIM_LANES_BITS, false, repeats, {}};
}

inline aclshimInstruction instruction(const aclshimSite *site, int32_t opcode,
                                      const aclshimLanes &lanes, const aclshimOperand &dst,
                                      const aclshimOperand &a, const aclshimOperand &b = {},
                                      const aclshimOperand &c = {})
{
    return {*site, opcode, 0, lanes, dst, {a, b, c}};
}

template <typename Mode = int32_t>
void elementwise(aclshimInstruction work, Mode mode = {})
{
    work.mode = static_cast<int32_t>(mode);
    aclshimCoreElementwise(&work);
}

inline void elementwise(aclshimInstruction work, aclshimFinish finish)
{
    work.mode = finish;
    aclshimCoreCompound(&work);
}

template <typename T>
void ramp(const aclshimSite *site, const aclshimLanes &lanes, const aclshimOperand &dst, T first,
          T step, bool whole_blocks)
{
    const aclshimInstruction work =
        instruction(site, ACLSHIM_OP_RAMP, lanes, dst, scalar(first), scalar(step));
    aclshimCoreRamp(&work, whole_blocks);
}

// The lanes of a call: a count, or a mask with repeats and every operand's strides.
struct Extent {
    aclshimLanes lanes;
    uint32_t block[3];
    uint32_t repeat[3];

    explicit Extent(const aclshimLanes &count) : lanes(count), block{1, 1, 1}, repeat{8, 8, 8}
    {
    }

    Extent(const aclshimLanes &masked, const UnaryRepeatParams &p)
        : lanes(masked), block{p.dstBlkStride, p.srcBlkStride, 0}, repeat{p.dstRepStride,
                                                                          p.srcRepStride, 0}
    {
    }

    Extent(const aclshimLanes &masked, const BinaryRepeatParams &p)
        : lanes(masked), block{p.dstBlkStride, p.src0BlkStride, p.src1BlkStride},
          repeat{p.dstRepStride, p.src0RepStride, p.src1RepStride}
    {
    }

    aclshimInstruction on(const aclshimSite *site, int32_t opcode, const aclshimOperand &dst,
                          const aclshimOperand &a, const aclshimOperand &b = {},
                          const aclshimOperand &c = {}) const
    {
        aclshimInstruction work = instruction(site, opcode, lanes, dst, a, b, c);
        aclshimOperand *strided[] = {&work.dst, &work.src[0], &work.src[1]};
        for (int i = 0; i < 3; i++) {
            strided[i]->blockStride = block[i];
            strided[i]->repeatStride = repeat[i];
        }
        return work;
    }
};

} // namespace Shim
} // namespace AscendC
#endif

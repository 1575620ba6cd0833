// The vector unit's registers other than the mask, and the instructions that work through them.
#ifndef ACLSHIM_ASCENDC_REGISTERS_H
#define ACLSHIM_ASCENDC_REGISTERS_H

#include "vector.h"

namespace AscendC
{

// ---- The compare mask ----

template <typename T, bool isSetMask = true>
void Compare(const LocalTensor<T> &src0, const LocalTensor<T> &src1, CMPMODE mode, Shim::Mask mask,
             const BinaryRepeatParams &params, Shim::Site site = Shim::Site())
{
    aclshimInstruction work = Shim::Extent(mask.times<T>(1, isSetMask), params)
                                  .on(site.of("Compare"), ACLSHIM_OP_COMPARE, {},
                                      Shim::operand(src0), Shim::operand(src1));
    work.mode = static_cast<int32_t>(mode);
    aclshimCoreCompareToRegister(&work);
}

template <typename T>
void GetCmpMask(const LocalTensor<T> &dst, Shim::Site site = Shim::Site())
{
    aclshimCoreMoveCompareMask(&dst.handle, true, site.of("GetCmpMask"));
}

template <typename T>
void SetCmpMask(const LocalTensor<T> &src, Shim::Site site = Shim::Site())
{
    aclshimCoreMoveCompareMask(&src.handle, false, site.of("SetCmpMask"));
}

namespace Shim
{

// The register holds the bits, or the address of the bits, or the scalar with the bits in `second`.
inline void select_by_register(const aclshimSite *site, SELMODE mode, const aclshimOperand &dst,
                               const aclshimOperand &first, const aclshimOperand &second,
                               int64_t repeat, const BinaryRepeatParams &params)
{
    aclshimInstruction work =
        Extent(as_masked(repeat), params).on(site, ACLSHIM_OP_SELECT, dst, first, second);
    work.mode = static_cast<int32_t>(mode);
    aclshimCoreSelectByRegister(&work);
}

} // namespace Shim

template <typename T, SELMODE mode>
void Select(const LocalTensor<T> &dst, const LocalTensor<T> &src0, const LocalTensor<T> &src1,
            int64_t repeat, const BinaryRepeatParams &params, Shim::Site site = Shim::Site())
{
    static_assert(mode != SELMODE::VSEL_TENSOR_SCALAR_MODE, "the scalar mode takes selMask");
    Shim::select_by_register(site.of("Select"), mode, Shim::operand(dst), Shim::operand(src0),
                             Shim::operand(src1), repeat, params);
}

template <typename T, typename U>
void Select(const LocalTensor<T> &dst, const LocalTensor<U> &bits, const LocalTensor<T> &src0,
            int64_t repeat, const BinaryRepeatParams &params, Shim::Site site = Shim::Site())
{
    Shim::select_by_register(site.of("Select"), SELMODE::VSEL_TENSOR_SCALAR_MODE,
                             Shim::operand(dst), Shim::operand(src0), Shim::operand(bits), repeat,
                             params);
}

// ---- The scale of conversions ----

struct VdeqInfo {
    VdeqInfo() = default;

    VdeqInfo(const float scales[], const int16_t offsets[], const bool signs[])
    {
        std::memcpy(vdeqScale, scales, sizeof vdeqScale);
        std::memcpy(vdeqOffset, offsets, sizeof vdeqOffset);
        std::memcpy(vdeqSignMode, signs, sizeof vdeqSignMode);
    }

    float vdeqScale[VDEQ_TENSOR_SIZE] = {};
    int16_t vdeqOffset[VDEQ_TENSOR_SIZE] = {};
    bool vdeqSignMode[VDEQ_TENSOR_SIZE] = {};
};

namespace Shim
{

inline uint64_t quantisation(float scale, int16_t offset, bool is_signed)
{
    return bits_of(scale) | (bits_of(offset) & 0x1FF) << 37 | uint64_t{is_signed} << 46;
}

} // namespace Shim

inline void SetDeqScale(half scale)
{
    aclshimCoreRegisters()->dequantForm = ACLSHIM_DEQUANT_HALF;
    aclshimCoreRegisters()->dequantScale = scale;
}

inline void SetDeqScale(float scale, int16_t offset, bool signMode)
{
    aclshimCoreRegisters()->dequantForm = ACLSHIM_DEQUANT_ONE;
    aclshimCoreRegisters()->quantisation = Shim::quantisation(scale, offset, signMode);
}

template <typename T>
void SetDeqScale(const LocalTensor<T> &table, const VdeqInfo &info, Shim::Site site = Shim::Site())
{
    static_assert(sizeof(PrimT<T>) == sizeof(uint64_t), "the table's elements are uint64_t");
    for (uint32_t i = 0; i < VDEQ_TENSOR_SIZE; i++)
        table.SetValue(
            i, Shim::quantisation(info.vdeqScale[i], info.vdeqOffset[i], info.vdeqSignMode[i]),
            site);
    aclshimCoreRegisters()->dequantForm = ACLSHIM_DEQUANT_TABLE;
    aclshimCoreRegisters()->quantisation = table.handle.address;
}

// ---- Saturation ----

enum class SaturationMode : uint8_t {
    FLOAT,
    CAST
};

template <SaturationMode mode>
void SetSaturationFlag(bool saturates, Shim::Site site = Shim::Site())
{
    if (mode == SaturationMode::FLOAT)
        aclshimCoreRegisters()->saturatesHalves = saturates;
    else if (!saturates)
        aclshimCoreRefuse(site.of("SetSaturationFlag"),
                          "casts to integers that do not saturate are not implemented");
}

template <SaturationMode mode>
bool GetSaturationFlag()
{
    return mode == SaturationMode::CAST || aclshimCoreRegisters()->saturatesHalves;
}

template <int8_t first, int8_t last>
int64_t GetCtrlSpr()
{
    static_assert(first == 48 && last == 48, "a 910B offers only bit 48 of the control register");
    return !GetSaturationFlag<SaturationMode::FLOAT>();
}

template <int8_t first, int8_t last>
void SetCtrlSpr(int64_t value)
{
    static_assert(first == 48 && last == 48, "a 910B offers only bit 48 of the control register");
    SetSaturationFlag<SaturationMode::FLOAT>(value == 0);
}

// The vendor's inner helpers, which published kernels call.
struct AscendCUtils {
    template <typename T, bool isSetMask = true>
    static void SetMask(uint64_t high, uint64_t low)
    {
        if (isSetMask)
            SetVectorMask<T>(high, low);
    }

    template <typename T, bool isSetMask = true>
    static void SetMask(int32_t lanes)
    {
        if (isSetMask)
            SetVectorMask<T>(lanes);
    }

    template <bool isSetMask = true>
    static void ResetMask()
    {
        SetMask<half, isSetMask>(FULL_MASK, FULL_MASK);
    }

    template <typename T>
    static void SetMaskCount()
    {
        AscendC::SetMaskCount();
    }

    template <typename T>
    static void SetMaskNorm()
    {
        AscendC::SetMaskNorm();
    }

    static void SetOverflow(uint64_t overflows)
    {
        SetCtrlSpr<48, 48>(overflows == 1);
    }

    static int64_t GetRsvdCnt()
    {
        return static_cast<int64_t>(aclshimCoreRegisters()->kept);
    }

    static constexpr int32_t GetBitSize(int32_t bytes)
    {
        return bytes * ONE_BYTE_BIT_SIZE;
    }

    static constexpr int32_t GetC0Size()
    {
        return DEFAULT_C0_SIZE;
    }

    static constexpr int32_t GetC0Count(int32_t elementBytes)
    {
        return DEFAULT_C0_SIZE / elementBytes;
    }
};

} // namespace AscendC
#endif

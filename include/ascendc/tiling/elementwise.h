// Scratch sizes of the functions that work element by element.
#ifndef ACLSHIM_ASCENDC_TILING_ELEMENTWISE_H
#define ACLSHIM_ASCENDC_TILING_ELEMENTWISE_H

#include "sizes.h"

namespace AscendC
{
namespace Host
{

// Scratch space as so many copies of the source, each at least a repeat long.
inline Range Copies(const char *function, const ge::Shape &shape, uint32_t typeSize,
                    uint64_t copies)
{
    if (!IsUsable(function, shape, typeSize))
        return {};
    return {copies * Larger(Count(shape) * typeSize, repeat), copies * repeat};
}

inline uint32_t PowerCopies(bool bothTensors, bool isInteger, uint32_t typeSize)
{
    if (typeSize != floatSize && !isInteger)
        return 14;
    return (isInteger ? 6 : 4) + (bothTensors ? 0 : 1);
}

} // namespace Host

#define ACLSHIM_FACTORS(Name, ofHalf, ofFloat)                                                     \
    inline void Get##Name##TmpBufferFactorSize(uint32_t typeSize, uint32_t &copies,                \
                                               uint32_t &extra)                                    \
    {                                                                                              \
        copies = typeSize == Host::floatSize ? (ofFloat) : (ofHalf);                               \
        extra = 0;                                                                                 \
    }
#define ACLSHIM_SIZES(Name, ofHalf, ofFloat, ofReusedFloat)                                        \
    inline void Get##Name##MaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize, bool reuse,    \
                                         uint32_t &maxValue, uint32_t &minValue)                   \
    {                                                                                              \
        const uint32_t copies[] = {ofHalf, ofFloat, ofReusedFloat};                                \
        const int column = typeSize != Host::floatSize ? 0 : reuse ? 2 : 1;                        \
        Host::Copies(__func__, shape, typeSize, copies[column]).Give(maxValue, minValue);          \
    }
#define ACLSHIM_COPIES(Name, ofHalf, ofFloat, ofReusedFloat)                                       \
    ACLSHIM_SIZES(Name, ofHalf, ofFloat, ofReusedFloat)                                            \
    ACLSHIM_FACTORS(Name, ofHalf, ofFloat)

// NOLINTBEGIN(misc-redundant-expression): some rows repeat a number
ACLSHIM_COPIES(Acos, 6, 2, 2)
ACLSHIM_COPIES(Acosh, 2, 1, 1)
ACLSHIM_COPIES(Asin, 6, 2, 2)
ACLSHIM_COPIES(Asinh, 3, 3, 3)
ACLSHIM_COPIES(Atan, 12, 5, 5)
ACLSHIM_COPIES(Atanh, 4, 1, 1)
ACLSHIM_COPIES(Ceil, 2, 1, 1)
ACLSHIM_COPIES(Cos, 8, 3, 2)
ACLSHIM_COPIES(Cosh, 6, 2, 2)
ACLSHIM_COPIES(Digamma, 16, 7, 6)
ACLSHIM_COPIES(Erf, 8, 3, 3)
ACLSHIM_COPIES(Erfc, 16, 7, 7)
ACLSHIM_COPIES(Floor, 2, 0, 0)
ACLSHIM_COPIES(Fmod, 8, 1, 1)
ACLSHIM_COPIES(Frac, 4, 0, 0)
ACLSHIM_COPIES(GeGLU, 4, 0, 0)
ACLSHIM_COPIES(Log, 0, 0, 0)
ACLSHIM_COPIES(Log10, 0, 0, 0)
ACLSHIM_COPIES(Sigmoid, 1, 1, 1)
ACLSHIM_COPIES(Sign, 3, 3, 3)
ACLSHIM_COPIES(Sin, 8, 3, 2)
ACLSHIM_COPIES(Sinh, 4, 1, 1)
ACLSHIM_COPIES(Tan, 10, 4, 4)
ACLSHIM_COPIES(Tanh, 4, 1, 1)
ACLSHIM_COPIES(Trunc, 2, 1, 1)
ACLSHIM_COPIES(Xor, 1, 1, 1)
// The vendor's two answers disagree for these.
ACLSHIM_SIZES(Axpy, 4, 0, 0)
ACLSHIM_FACTORS(Axpy, 4, 1)
ACLSHIM_SIZES(Lgamma, 26, 8, 7)
ACLSHIM_FACTORS(Lgamma, 13, 8)
// The sizes of these follow other rules.
ACLSHIM_FACTORS(Clamp, 1, 1)
ACLSHIM_FACTORS(Exp, 8, 3)
ACLSHIM_FACTORS(Log2, 2, 0)
ACLSHIM_FACTORS(Mean, 1, 1)
ACLSHIM_FACTORS(SwiGLU, 6, 0)
// NOLINTEND(misc-redundant-expression)
#undef ACLSHIM_COPIES
#undef ACLSHIM_SIZES
#undef ACLSHIM_FACTORS

inline void GetClampMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize, bool /*reuse*/,
                                  uint32_t &maxValue, uint32_t &minValue)
{
    const Host::Range source = Host::Copies(__func__, shape, typeSize, 1);
    const uint64_t unit = Host::Larger(typeSize, 1); // a byte for each element
    Host::Range{source.most / unit, source.least / unit}.Give(maxValue, minValue);
}

inline bool GetExpMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize, bool reuse,
                                uint32_t &maxValue, uint32_t &minValue)
{
    const uint32_t ofFloat = reuse ? 2 : 3;
    return Host::Copies(__func__, shape, Host::floatSize, typeSize == Host::floatSize ? ofFloat : 4)
        .Give(maxValue, minValue);
}

inline void GetLog2MaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize, bool /*reuse*/,
                                 uint32_t &maxValue, uint32_t &minValue)
{
    Host::Copies(__func__, shape, Host::floatSize, typeSize == 2 ? 1 : 0).Give(maxValue, minValue);
}

inline void GetRoundTmpBufferFactorSize(const Host::Platform & /*platform*/, uint32_t typeSize,
                                        uint32_t &copies, uint32_t &extra)
{
    copies = typeSize == Host::floatSize ? 0 : 1;
    extra = 0;
}

inline void GetRoundMaxMinTmpSize(const Host::Platform & /*platform*/, const ge::Shape &shape,
                                  uint32_t typeSize, bool /*reuse*/, uint32_t &maxValue,
                                  uint32_t &minValue)
{
    Host::Copies(__func__, shape, typeSize, typeSize == Host::floatSize ? 0 : 1)
        .Give(maxValue, minValue);
}

inline void GetPowerTmpBufferFactorSize(bool baseIsTensor, bool exponentIsTensor, bool isInteger,
                                        uint32_t typeSize, uint32_t &copies, uint32_t &extra)
{
    copies = Host::PowerCopies(baseIsTensor && exponentIsTensor, isInteger, typeSize);
    extra = isInteger ? 0 : Host::repeat;
}

// A shape of {1} stands for a scalar.
inline void GetPowerMaxMinTmpSize(const ge::Shape &base, const ge::Shape &exponent, bool isInteger,
                                  uint32_t typeSize, bool /*reuse*/, uint32_t &maxValue,
                                  uint32_t &minValue)
{
    const std::vector<int64_t> scalar{1};
    const ge::Shape &shape = base.GetDims() != scalar ? base : exponent;
    Host::Range range{};
    if (Host::IsUsable(__func__, shape, typeSize)) {
        uint32_t copies = 0;
        uint32_t extra = 0;
        GetPowerTmpBufferFactorSize(base.GetDims() != scalar, exponent.GetDims() != scalar,
                                    isInteger, typeSize, copies, extra);
        const uint64_t step = Host::repeat / Host::floatSize * typeSize;
        range = {copies * Host::Larger(Host::Count(shape) * typeSize, step) + extra,
                 copies * step + extra};
    }
    range.Give(maxValue, minValue);
}

inline void GetGeluMaxMinTmpSize(const ge::Shape &shape, uint32_t /*typeSize*/, uint32_t &maxValue,
                                 uint32_t &minValue)
{
    Host::Copies(__func__, shape, Host::floatSize, 3).Give(maxValue, minValue);
}

inline uint32_t GetGeluMaxTmpSize(const ge::Shape &shape, uint32_t /*typeSize*/)
{
    return Host::Narrow(Host::Copies(__func__, shape, Host::floatSize, 3).most);
}

inline uint32_t GetGeluMinTmpSize(const ge::Shape &shape, uint32_t /*typeSize*/)
{
    return Host::Narrow(Host::Copies(__func__, shape, Host::floatSize, 3).least);
}

inline void GetSwiGLUMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize, uint32_t &maxValue,
                                   uint32_t &minValue, bool /*reuse*/)
{
    Host::Copies(__func__, shape, typeSize, typeSize == Host::floatSize ? 0 : 6)
        .Give(maxValue, minValue);
}

inline void GetReGluMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize, bool /*reuse*/,
                                  uint32_t &maxValue, uint32_t &minValue)
{
    (typeSize == Host::floatSize ? Host::Exactly(Host::repeat)
                                 : Host::Copies(__func__, shape, typeSize, 6))
        .Give(maxValue, minValue);
}

inline void GetSiluTmpSize(const ge::Shape &shape, uint32_t typeSize, bool /*reuse*/,
                           uint32_t &maxValue, uint32_t &minValue)
{
    Host::Copies(__func__, shape, typeSize, 0).Give(maxValue, minValue);
}

constexpr auto *GetSwishTmpSize = GetSiluTmpSize;

inline void GetDropOutMaxMinTmpSize(const ge::Shape &shape, uint32_t /*typeSize*/, bool /*reuse*/,
                                    uint32_t &maxValue, uint32_t &minValue)
{
    Host::Copies(__func__, shape, Host::floatSize, 2).Give(maxValue, minValue);
}

inline uint32_t GetDropOutMaxTmpSize(const ge::Shape &shape, uint32_t /*typeSize*/, bool /*reuse*/)
{
    return Host::Narrow(Host::Copies(__func__, shape, Host::floatSize, 2).most);
}

inline uint32_t GetDropOutMinTmpSize(const ge::Shape &shape, uint32_t /*typeSize*/, bool /*reuse*/)
{
    return Host::Narrow(Host::Copies(__func__, shape, Host::floatSize, 2).least);
}

inline void GetArangeMaxMinTmpSize(uint32_t &maxValue, uint32_t &minValue)
{
    maxValue = minValue = 0;
}

constexpr auto *GetArithProgressionMaxMinTmpSize = GetArangeMaxMinTmpSize;

// One of the two sources may be a scalar.
inline void GetSelectMaxMinTmpSize(const ge::Shape &first, const ge::Shape &second,
                                   uint32_t typeSize, const ge::Shape &mask, uint32_t maskTypeSize,
                                   bool reuseMask, uint32_t &maxValue, uint32_t &minValue)
{
    const ge::Shape &shape = first.GetShapeSize() > 1 ? first : second;
    Host::Range range{};
    if (Host::IsUsable(__func__, shape, typeSize) && Host::IsUsable(__func__, mask, maskTypeSize)) {
        const uint64_t count = Host::Count(shape);
        const uint64_t width = Host::LastDim(mask);
        const bool repacks = !reuseMask && width > 1 && width != Host::LastDim(shape);
        const uint64_t packed = repacks ? Host::RoundUp(count * maskTypeSize, Host::block) : 0;
        const uint64_t halves = Host::Larger(Host::RoundUp(count, 32) * 2, 512);
        range = {halves + 512 + packed, std::min<uint64_t>(halves, 8192) + 512 + packed};
    }
    range.Give(maxValue, minValue);
}

inline uint32_t GetSelectMaxTmpSize(const ge::Shape &first, const ge::Shape &second,
                                    uint32_t typeSize, const ge::Shape &mask, uint32_t maskTypeSize,
                                    bool reuseMask)
{
    uint32_t most = 0;
    uint32_t least = 0;
    GetSelectMaxMinTmpSize(first, second, typeSize, mask, maskTypeSize, reuseMask, most, least);
    return most;
}

inline uint32_t GetSelectMinTmpSize(const ge::Shape &first, const ge::Shape &second,
                                    uint32_t typeSize, const ge::Shape &mask, uint32_t maskTypeSize,
                                    bool reuseMask)
{
    uint32_t most = 0;
    uint32_t least = 0;
    GetSelectMaxMinTmpSize(first, second, typeSize, mask, maskTypeSize, reuseMask, most, least);
    return least;
}

constexpr auto *GetSelectWithBytesMaskMaxMinTmpSize = GetSelectMaxMinTmpSize;
constexpr auto *GetSelectWithBytesMaskMaxTmpSize = GetSelectMaxTmpSize;
constexpr auto *GetSelectWithBytesMaskMinTmpSize = GetSelectMinTmpSize;

} // namespace AscendC
#endif

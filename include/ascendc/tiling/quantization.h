// Scratch sizes of the conversions to and from integers.
#ifndef ACLSHIM_ASCENDC_TILING_QUANTIZATION_H
#define ACLSHIM_ASCENDC_TILING_QUANTIZATION_H

#include "sizes.h"

namespace AscendC
{
namespace Host
{

inline Range AntiQuantRange(const char *function, const ge::Shape &shape, const ge::Shape &scale,
                            bool transposed, ge::DataType result)
{
    if (result == ge::DT_FLOAT16 || !IsUsable(function, shape, 1) || !IsUsable(function, scale, 1))
        return {};
    const uint64_t scales = Count(scale);
    if (scales == 1)
        return {Count(shape) * floatSize, 1024};
    return Exactly((transposed ? 80 * scales : 2 * scales + 64 * Dim(shape, 0)) * floatSize);
}

} // namespace Host

inline void GetAscendQuantMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize,
                                        uint32_t &maxValue, uint32_t &minValue)
{
    Host::Range range{};
    if (Host::IsUsable(__func__, shape, typeSize))
        range = {Host::Larger(Host::RoundUp(Host::Count(shape) * 2, Host::block), 512), 512};
    range.Give(maxValue, minValue);
}

inline void GetAscendQuantTmpBufferFactorSize(uint32_t &copies, uint32_t &extra)
{
    copies = 2;
    extra = 0;
}

inline void GetAscendDequantMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize,
                                          uint32_t &maxValue, uint32_t &minValue)
{
    Host::Range range{};
    if (Host::IsUsable(__func__, shape, typeSize)) {
        const uint64_t fixed = Host::LastDim(shape) + 72;
        range = {(Host::Count(shape) + fixed) * Host::floatSize,
                 (Host::LastDim(shape) + fixed) * Host::floatSize};
    }
    range.Give(maxValue, minValue);
}

inline void GetAscendDequantTmpBufferFactorSize(const ge::Shape &shape, uint32_t &copies,
                                                uint32_t &extra)
{
    const size_t rank = shape.GetDimNum();
    copies = extra = 0;
    if (!Host::Require(rank == 1 || rank == 2, __func__, "the shape must have 1 or 2 dimensions"))
        return;
    copies = rank == 1 ? 2 : 1;
    extra = Host::Narrow(Host::Dim(shape, 1) + 72);
}

inline void GetAscendAntiQuantMaxMinTmpSize(const ge::Shape &shape, const ge::Shape &scale,
                                            bool transposed, ge::DataType /*source*/,
                                            ge::DataType result, uint32_t &maxValue,
                                            uint32_t &minValue)
{
    Host::AntiQuantRange(__func__, shape, scale, transposed, result).Give(maxValue, minValue);
}

inline uint32_t GetAscendAntiQuantMaxTmpSize(const ge::Shape &shape, const ge::Shape &scale,
                                             bool transposed, ge::DataType /*source*/,
                                             ge::DataType result)
{
    return Host::Narrow(Host::AntiQuantRange(__func__, shape, scale, transposed, result).most);
}

inline uint32_t GetAscendAntiQuantMinTmpSize(const ge::Shape &shape, const ge::Shape &scale,
                                             bool transposed, ge::DataType /*source*/,
                                             ge::DataType result)
{
    return Host::Narrow(Host::AntiQuantRange(__func__, shape, scale, transposed, result).least);
}

inline void GetAscendAntiQuantTmpBufferFactorSize(const ge::Shape &shape, const ge::Shape &scale,
                                                  bool transposed, ge::DataType /*source*/,
                                                  ge::DataType result, uint32_t &copies,
                                                  uint32_t &extra)
{
    const Host::Range range = Host::AntiQuantRange(__func__, shape, scale, transposed, result);
    copies = range.most != 0 && scale.GetShapeSize() == 1 ? 1 : 0;
    extra = copies != 0 ? 0 : Host::Narrow(range.most);
}

} // namespace AscendC
#endif

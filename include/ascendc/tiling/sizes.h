// What the host's sizing calls share. They return the vendor's sizes for a 910B although nothing
// here needs scratch space, since a smaller answer would hide a kernel that overflows UB.
#ifndef ACLSHIM_ASCENDC_TILING_SIZES_H
#define ACLSHIM_ASCENDC_TILING_SIZES_H

#include <algorithm>
#include <cstdio>

#include "../../graph/tensor.h"
#include "platform/platform_ascendc.h"
#include "tiling_data.h"

namespace AscendC
{

using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;

namespace Host
{

using Platform = platform_ascendc::PlatformAscendC;

constexpr uint64_t block = 32;
constexpr uint64_t repeat = 256;
constexpr uint64_t floatSize = 4;

inline uint64_t Pieces(uint64_t size, uint64_t unit)
{
    return (size + unit - 1) / unit;
}

inline uint64_t RoundUp(uint64_t size, uint64_t unit)
{
    return Pieces(size, unit) * unit;
}

inline uint64_t Larger(uint64_t a, uint64_t b)
{
    return std::max(a, b);
}

// A size that does not fit is still too large for any buffer.
inline uint32_t Narrow(uint64_t size)
{
    return static_cast<uint32_t>(std::min<uint64_t>(size, UINT32_MAX));
}

inline uint64_t Dim(const ge::Shape &shape, size_t axis)
{
    return static_cast<uint64_t>(shape.GetDim(axis));
}

inline uint64_t LastDim(const ge::Shape &shape)
{
    return Dim(shape, shape.GetDimNum() - 1);
}

inline uint64_t Count(const ge::Shape &shape)
{
    return static_cast<uint64_t>(shape.GetShapeSize());
}

inline bool Require(bool holds, const char *function, const char *sentence)
{
    if (!holds)
        std::fprintf(stderr, "aclshim: %s: %s\n", function, sentence);
    return holds;
}

inline bool IsTypeSize(const char *function, uint32_t size)
{
    return Require(size == 1 || size == 2 || size == 4 || size == 8, function,
                   "a type's size must be 1, 2, 4 or 8");
}

inline bool IsUsable(const char *function, const ge::Shape &shape, uint32_t typeSize,
                     size_t rank = 1)
{
    if (shape.GetDimNum() >= rank && shape.GetShapeSize() > 0)
        return IsTypeSize(function, typeSize);
    std::fprintf(stderr, "aclshim: %s: the shape needs at least %zu dimensions, all positive\n",
                 function, rank);
    return false;
}

// The bytes of scratch space with which a function takes one pass, and the fewest that it accepts.
struct Range {
    uint64_t most;
    uint64_t least;

    // A refused call gives {0, 0}.
    bool Give(uint32_t &maxValue, uint32_t &minValue) const
    {
        maxValue = Narrow(most);
        minValue = Narrow(least);
        return most != 0;
    }
};

inline Range Exactly(uint64_t bytes)
{
    return {bytes, bytes};
}

} // namespace Host
} // namespace AscendC
#endif

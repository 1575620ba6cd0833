// The integer roundings that the vendor's operator collections share.
#ifndef ACLSHIM_ASCENDC_MATH_UTIL_H
#define ACLSHIM_ASCENDC_MATH_UTIL_H

#include "../kernel_operator.h"

namespace Ops::Base
{

template <typename T>
constexpr T CeilDiv(T size, T unit)
{
    return static_cast<T>((static_cast<uint64_t>(size) + unit - 1) / unit);
}

template <typename T>
constexpr T FloorDiv(T size, T unit)
{
    return size / unit;
}

template <typename T>
constexpr T CeilAlign(T size, T unit)
{
    return CeilDiv(size, unit) * unit;
}

template <typename T>
constexpr T FloorAlign(T size, T unit)
{
    return size / unit * unit;
}

} // namespace Ops::Base
#endif

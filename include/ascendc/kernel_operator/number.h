// half, bfloat16_t and int4b_t, and the number by which the library knows each element type.
#ifndef ACLSHIM_ASCENDC_NUMBER_H
#define ACLSHIM_ASCENDC_NUMBER_H

#include <cstdint>
#include <type_traits>

#include "../../aclshim/float16.h"

namespace AscendC
{
namespace Shim
{

using aclshim::Float16;

} // namespace Shim

// Two to a byte in a tensor, the even element in the low half.
class int4b_t
{
public:
    int4b_t() = default;

    constexpr int4b_t(int value) : bits_(static_cast<uint8_t>(value & 15))
    {
    }

    constexpr operator int() const
    {
        return (bits_ ^ 8) - 8;
    }

private:
    uint8_t bits_;
};

// A 910B has no such number, and the vendor's header gives the name to bytes.
using fp8_e8m0_t = uint8_t;

} // namespace AscendC

using half = AscendC::Shim::Float16<5>;
using bfloat16_t = AscendC::Shim::Float16<8>;
using float16_t = half;
using float32_t = float;

namespace AscendC
{

constexpr float ToFloat(bfloat16_t value)
{
    return value;
}

template <int e>
constexpr float ToFloat(Shim::Float16<e> value)
{
    return value;
}

constexpr bfloat16_t ToBfloat16(float value)
{
    return value;
}

namespace Shim
{

template <typename T>
constexpr int32_t element_bits = std::is_same_v<std::remove_cv_t<T>, int4b_t> ? 4 : 8 * sizeof(T);

// The aclDataType of T, or -1.
template <typename Qualified>
constexpr int32_t element_type()
{
    using T = std::remove_cv_t<Qualified>;
    if constexpr (std::is_enum_v<T>) {
        return element_type<std::underlying_type_t<T>>();
    } else if constexpr (std::is_same_v<T, bool>) {
        return 12;
    } else if constexpr (std::is_integral_v<T>) {
        constexpr int32_t by_size[2][9] = {{0, 4, 7, 0, 8, 0, 0, 0, 10},
                                           {0, 2, 6, 0, 3, 0, 0, 0, 9}};
        return by_size[std::is_signed_v<T>][sizeof(T)];
    } else {
        return std::is_same_v<T, float>        ? 0
               : std::is_same_v<T, half>       ? 1
               : std::is_same_v<T, double>     ? 11
               : std::is_same_v<T, bfloat16_t> ? 27
               : std::is_same_v<T, int4b_t>    ? 29
                                               : -1;
    }
}

} // namespace Shim
} // namespace AscendC
#endif

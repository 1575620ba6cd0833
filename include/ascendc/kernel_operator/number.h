// half, bfloat16_t and int4b_t, and the number by which the library knows each element type.
#ifndef ACLSHIM_ASCENDC_NUMBER_H
#define ACLSHIM_ASCENDC_NUMBER_H

#include <cstdint>
#include <type_traits>

namespace AscendC
{
namespace Shim
{

// An IEEE-style 16-bit float. Mixed with other numbers, it computes as a float.
template <int exponent_bits>
class Float16
{
public:
    Float16() = default;

    template <typename T, std::enable_if_t<std::is_convertible_v<T, double>, int> = 0>
    constexpr Float16(T value) : bits_(encode(static_cast<double>(value)))
    {
    }

    constexpr operator float() const
    {
        const uint32_t sign = uint32_t{bits_} >> 15 << 31;
        const uint32_t exponent = (bits_ & INFINITE) >> FRACTION_BITS;
        const uint32_t fraction = bits_ & ((1U << FRACTION_BITS) - 1);
        if (exponent == 0 && exponent_bits < 8)
            return (sign ? -0x1p-24F : 0x1p-24F) * static_cast<float>(fraction);
        const uint32_t wide = (bits_ & INFINITE) == INFINITE ? 255 : exponent + 127 - BIAS;
        return __builtin_bit_cast(float, sign | wide << 23 | fraction << (23 - FRACTION_BITS));
    }

    constexpr Float16 operator-() const
    {
        return -static_cast<float>(*this);
    }

    constexpr Float16 &operator+=(Float16 other)
    {
        return *this = float(*this) + float(other);
    }

    constexpr Float16 &operator-=(Float16 other)
    {
        return *this = float(*this) - float(other);
    }

    constexpr Float16 &operator*=(Float16 other)
    {
        return *this = float(*this) * float(other);
    }

    constexpr Float16 &operator/=(Float16 other)
    {
        return *this = float(*this) / float(other);
    }

    constexpr Float16 &operator++()
    {
        return *this += 1;
    }

    constexpr Float16 &operator--()
    {
        return *this -= 1;
    }

    constexpr Float16 operator++(int)
    {
        const Float16 before = *this;
        ++*this;
        return before;
    }

    constexpr Float16 operator--(int)
    {
        const Float16 before = *this;
        --*this;
        return before;
    }

private:
    static constexpr int FRACTION_BITS = 15 - exponent_bits;
    static constexpr int BIAS = (1 << (exponent_bits - 1)) - 1;
    static constexpr uint32_t INFINITE = 0x7FFFU >> FRACTION_BITS << FRACTION_BITS;

    // Rounds once, to nearest even.
    static constexpr uint16_t encode(double value)
    {
        const auto wide = __builtin_bit_cast(uint64_t, value);
        const uint64_t sign = wide >> 63 << 15;
        const int exponent = static_cast<int>(wide >> 52 & 0x7FF) - 1023 + BIAS;
        const uint64_t fraction = wide & ((uint64_t{1} << 52) - 1);
        if (exponent == 1024 + BIAS && fraction != 0)
            return static_cast<uint16_t>(sign | INFINITE | 1U << (FRACTION_BITS - 1));

        const int dropped = 52 - FRACTION_BITS + (exponent < 1 ? 1 - exponent : 0);
        if (dropped > 53)
            return static_cast<uint16_t>(sign);
        const uint64_t digits = fraction | uint64_t{1} << 52;
        const uint64_t nudge = (uint64_t{1} << (dropped - 1)) - 1 + (digits >> dropped & 1);
        // The leading digit, and any carry out of the fraction, add into the exponent.
        const uint64_t scale = exponent < 1 ? 0 : static_cast<uint64_t>(exponent - 1);
        const uint64_t size = (scale << FRACTION_BITS) + ((digits + nudge) >> dropped);
        return static_cast<uint16_t>(sign | (size < INFINITE ? size : INFINITE));
    }

    uint16_t bits_;
};

template <int e>
constexpr Float16<e> operator+(Float16<e> a, Float16<e> b)
{
    return a += b;
}

template <int e>
constexpr Float16<e> operator-(Float16<e> a, Float16<e> b)
{
    return a -= b;
}

template <int e>
constexpr Float16<e> operator*(Float16<e> a, Float16<e> b)
{
    return a *= b;
}

template <int e>
constexpr Float16<e> operator/(Float16<e> a, Float16<e> b)
{
    return a /= b;
}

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

} // namespace AscendC

using half = AscendC::Shim::Float16<5>;
using bfloat16_t = AscendC::Shim::Float16<8>;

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

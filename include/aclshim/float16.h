// The 16-bit floats of C++ programs: a kernel's half and bfloat16_t, and a host's op::fp16_t.
#ifndef ACLSHIM_FLOAT16_H
#define ACLSHIM_FLOAT16_H

#include <cstdint>
#include <type_traits>

namespace aclshim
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

} // namespace aclshim

#endif

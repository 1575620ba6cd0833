// op::fp16_t, in which hosts prepare and read float16 data.
#ifndef ACLSHIM_ACLNN_OPDEV_FP16_T_H
#define ACLSHIM_ACLNN_OPDEV_FP16_T_H

#include "../../aclshim/float16.h"

namespace op
{

struct fp16_t {
    uint16_t val = 0;

    fp16_t() = default;

    // As in the vendor's class, a uint16_t is bits when it constructs and a number when assigned.
    constexpr fp16_t(uint16_t bits) : val(bits)
    {
    }

    template <typename T, std::enable_if_t<std::is_convertible_v<T, double>, int> = 0>
    constexpr fp16_t(T value) : val(__builtin_bit_cast(uint16_t, aclshim::Float16<5>(value)))
    {
    }

    template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
    constexpr fp16_t &operator=(T value)
    {
        *this = fp16_t(static_cast<double>(value));
        return *this;
    }

    constexpr operator float() const
    {
        return __builtin_bit_cast(aclshim::Float16<5>, val);
    }

    constexpr float toFloat() const
    {
        return *this;
    }

    constexpr double toDouble() const
    {
        return toFloat();
    }

    constexpr fp16_t &operator+=(fp16_t other)
    {
        return *this = toFloat() + other.toFloat();
    }

    constexpr fp16_t &operator-=(fp16_t other)
    {
        return *this = toFloat() - other.toFloat();
    }

    constexpr fp16_t &operator*=(fp16_t other)
    {
        return *this = toFloat() * other.toFloat();
    }

    constexpr fp16_t &operator/=(fp16_t other)
    {
        return *this = toFloat() / other.toFloat();
    }
};

} // namespace op

#endif

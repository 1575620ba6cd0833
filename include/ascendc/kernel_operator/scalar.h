// The scalar unit's own instructions: bit counts, conversions, and the caches.
#ifndef ACLSHIM_ASCENDC_SCALAR_H
#define ACLSHIM_ASCENDC_SCALAR_H

#include "vector.h"

namespace AscendC
{

template <int bit>
constexpr int64_t GetBitCount(uint64_t value)
{
    static_assert(bit == 0 || bit == 1, "a bit is 0 or 1");
    return __builtin_popcountll(bit ? value : ~value);
}

// The place of the lowest such bit, or -1.
template <int bit>
constexpr int64_t GetSFFValue(uint64_t value)
{
    static_assert(bit == 0 || bit == 1, "a bit is 0 or 1");
    return __builtin_ffsll(static_cast<int64_t>(bit ? value : ~value)) - 1;
}

constexpr int64_t CountLeadingZero(uint64_t value)
{
    return value == 0 ? 64 : __builtin_clzll(value);
}

constexpr int64_t CountBitsCntSameAsSignBit(int64_t value)
{
    return value == 0 || value == -1 ? -1 : __builtin_clrsbll(value);
}

template <typename From, typename To, RoundMode mode>
To Cast(From value)
{
    constexpr bool to_whole = mode >= RoundMode::CAST_RINT && mode <= RoundMode::CAST_ROUND;
    static_assert(std::is_same_v<From, float> &&
                      (std::is_same_v<To, half> ? mode == RoundMode::CAST_ODD
                                                : std::is_same_v<To, int32_t> && to_whole),
                  "a 910B casts a scalar float to half by CAST_ODD, or to int32_t by CAST_RINT, "
                  "CAST_FLOOR, CAST_CEIL or CAST_ROUND");
    To result;
    aclshimCoreCastScalar(&result, Shim::element_type<To>(), value, static_cast<int32_t>(mode));
    return result;
}

constexpr bfloat16_t Cast(const float &value)
{
    return value;
}

constexpr float Cast(const bfloat16_t &value)
{
    return value;
}

// The older names.
template <int bit>
constexpr int64_t ScalarGetCountOfValue(uint64_t value)
{
    return GetBitCount<bit>(value);
}

template <int bit>
constexpr int64_t ScalarGetSFFValue(uint64_t value)
{
    return GetSFFValue<bit>(value);
}

constexpr int64_t ScalarCountLeadingZero(uint64_t value)
{
    return CountLeadingZero(value);
}

template <typename From, typename To, RoundMode mode>
To ScalarCast(From value)
{
    return Cast<From, To, mode>(value);
}

template <typename T>
uint64_t GetScalarBitcodeValue(T value)
{
    return Shim::bits_of(value);
}

template <typename From, typename To>
To GetScalarBitcodeValue(From value)
{
    const uint64_t bits = Shim::bits_of(value);
    return Shim::load<To>(&bits, 0);
}

// Orders only the compiler, not the pipes.
inline void Barrier()
{
    asm volatile("" ::: "memory");
}

// Instructions are not fetched here, so a preload is over at once.
inline void ICachePreLoad(int64_t)
{
}

inline int64_t GetICachePreloadStatus()
{
    return 0;
}

} // namespace AscendC

#define PRELOAD(length) AscendC::ICachePreLoad(length)

// The compiler's own names for the bit counts.
#define ACLSHIM_RAW_BITS(name, function)                                                           \
    constexpr int64_t name(uint64_t value)                                                         \
    {                                                                                              \
        return AscendC::function(value);                                                           \
    }
ACLSHIM_RAW_BITS(clz, CountLeadingZero)
ACLSHIM_RAW_BITS(bcnt0, GetBitCount<0>)
ACLSHIM_RAW_BITS(bcnt1, GetBitCount<1>)
ACLSHIM_RAW_BITS(sff0, GetSFFValue<0>)
ACLSHIM_RAW_BITS(sff1, GetSFFValue<1>)
#undef ACLSHIM_RAW_BITS

#endif

#include "kernels/simd/converters.h"

#include "kernels/half.h"

#if defined(__F16C__)
#include <immintrin.h>
#endif

static inline int64_t saturate(double value)
{
    int64_t extreme = value > 0 ? INT64_MAX : value < 0 ? INT64_MIN : 0;
    return value > -0x1p63 && value < 0x1p63 ? (int64_t)value : extreme;
}

/* A 910B has an instruction for this, which saturates. */
static inline int32_t saturate_int32(double value)
{
    int32_t extreme = value > 0 ? INT32_MAX : value < 0 ? INT32_MIN : 0;
    return value > -0x1p31 && value < 0x1p31 ? (int32_t)value : extreme;
}

static inline uint64_t saturate_unsigned(double value)
{
    uint64_t large = value < 0x1p64 && value >= 0x1p63 ? (uint64_t)value : UINT64_MAX;
    return value >= 0x1p63 ? large : (uint64_t)saturate(value);
}

/* Name, dtype, stored type; then, in terms of x: the value of a stored element, the element for a
 * floating value, and the element for an integer. */
#define EACH_REAL_TYPE(ROW)                                                                        \
    ROW(f32, DT_F32, float, x, x, x)                                                               \
    ROW(f64, DT_F64, double, x, x, x)                                                              \
    ROW(f16, DT_F16, uint16_t, widen_f16(x), narrow_f16((float)x), narrow_f16((float)x))           \
    ROW(bf16, DT_BF16, uint16_t, widen_bf16(x), narrow_bf16((float)x), narrow_bf16((float)x))      \
    ROW(i8, DT_I8, int8_t, x, saturate(x), x)                                                      \
    ROW(i16, DT_I16, int16_t, x, saturate(x), x)                                                   \
    ROW(i32, DT_I32, int32_t, x, saturate_int32(x), x)                                             \
    ROW(i64, DT_I64, int64_t, x, saturate(x), x)                                                   \
    ROW(u8, DT_U8, uint8_t, x, saturate(x), x)                                                     \
    ROW(u16, DT_U16, uint16_t, x, saturate(x), x)                                                  \
    ROW(u32, DT_U32, uint32_t, x, saturate(x), x)                                                  \
    ROW(u64, DT_U64, uint64_t, x, saturate_unsigned(x), x)                                         \
    ROW(bool, DT_BOOL, uint8_t, x != 0, x != 0, x != 0)

/* memcpy is how C reads an address that may be unaligned. */
#define LOOP(function, to_type, from_type, value)                                                  \
    static inline void function(void *restrict to, const void *restrict from, int64_t count)       \
    {                                                                                              \
        for (int64_t i = 0; i < count; i++) {                                                      \
            from_type x;                                                                           \
            memcpy(&x, (const char *)from + i * sizeof x, sizeof x);                               \
            to_type y = (to_type)(value);                                                          \
            memcpy((char *)to + i * sizeof y, &y, sizeof y);                                       \
        }                                                                                          \
    }

#define LOOPS(name, type, stored, value, of_floating, of_integer)                                  \
    LOOP(load_##name##_as_f32, float, stored, value)                                               \
    LOOP(load_##name##_as_f64, double, stored, value)                                              \
    LOOP(load_##name##_as_i64, int64_t, stored,                                                    \
         dtype_in(type, FLOATS) ? saturate((double)(value)) : (int64_t)(value))                    \
    LOOP(store_##name##_from_f32, stored, float, of_floating)                                      \
    LOOP(store_##name##_from_f64, stored, double, of_floating)                                     \
    LOOP(store_##name##_from_i64, stored, int64_t, of_integer)

EACH_REAL_TYPE(LOOPS)

#if defined(__F16C__)
static void load_f16_by_instruction(void *to, const void *from, int64_t count)
{
    char *wide = to;
    const char *narrow = from;
#if defined(__AVX512F__)
    for (; count >= 16; count -= 16, wide += 64, narrow += 32)
        _mm512_storeu_ps(wide, _mm512_cvtph_ps(_mm256_loadu_si256((const void *)narrow)));
#endif
    for (; count >= 8; count -= 8, wide += 32, narrow += 16)
        _mm256_storeu_ps((void *)wide, _mm256_cvtph_ps(_mm_loadu_si128((const void *)narrow)));
    load_f16_as_f32(wide, narrow, count);
}

static void store_f16_by_instruction(void *to, const void *from, int64_t count)
{
    char *narrow = to;
    const char *wide = from;
#if defined(__AVX512F__)
    for (; count >= 16; count -= 16, wide += 64, narrow += 32) {
        __m256i halves = _mm512_cvtps_ph(_mm512_loadu_ps(wide), _MM_FROUND_TO_NEAREST_INT);
        _mm256_storeu_si256((void *)narrow, halves);
    }
#endif
    for (; count >= 8; count -= 8, wide += 32, narrow += 16) {
        __m256 floats = _mm256_loadu_ps((const void *)wide);
        _mm_storeu_si128((void *)narrow, _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT));
    }
    store_f16_from_f32(narrow, wide, count);
}

#define load_f16_as_f32 load_f16_by_instruction
#define store_f16_from_f32 store_f16_by_instruction
#endif

#define ENTRIES(name, type, ...)                                                                   \
    .load[type] = {load_##name##_as_f32, load_##name##_as_f64, load_##name##_as_i64},              \
    .store[type] = {store_##name##_from_f32, store_##name##_from_f64, store_##name##_from_i64},

const converter_table ISA_NAME(converters) = {EACH_REAL_TYPE(ENTRIES)};

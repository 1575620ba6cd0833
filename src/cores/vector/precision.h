/* Where the vector unit is less exact than float arithmetic. Free of branches, so loops over
 * these vectorise. */
#ifndef ACLSHIM_CORES_VECTOR_PRECISION_H
#define ACLSHIM_CORES_VECTOR_PRECISION_H

#include <float.h>
#include <math.h>
#include <stdint.h>

enum {
    FRACTION_BITS = FLT_MANT_DIG - 1
};

typedef union float_bits {
    float value;
    uint32_t bits;
} float_bits;

/* The nearest float16, as a float. */
static inline float as_half(float x)
{
    const float size = fabsf(x);
    /* Adding 2^13 times the leading digit pushes out the 13 digits that a half lacks. */
    float_bits pivot = {size < 0x1p-14F ? 0x1p-14F : size < 0x1p16F ? size : 0x1p16F};
    pivot.bits = ((pivot.bits >> FRACTION_BITS) + 13) << FRACTION_BITS;
    const float rounded = size + pivot.value - pivot.value;
    return copysignf(rounded > 65504 ? INFINITY : rounded, x);
}

/* Reciprocal and Rsqrt look up the leading digits of their input in a table. These two functions
 * give the outputs that the vendor's pages print: the value at the middle of the interval that
 * those digits cover, rounded to 8 digits of fraction. */
static inline float interval_middle(float x, int digits)
{
    const uint32_t unit = 1U << (FRACTION_BITS - digits);
    float_bits middle = {x};
    middle.bits = (middle.bits & -unit) | unit / 2;
    return fabsf(x) >= FLT_MIN && fabsf(x) <= FLT_MAX ? middle.value : x;
}

static inline float table_entry(float x)
{
    const uint32_t unit = 1U << (FRACTION_BITS - 8);
    float_bits entry = {x};
    entry.bits = (entry.bits + unit / 2) & -unit;
    return x == x ? entry.value : x;
}

static inline float estimate_reciprocal(float x)
{
    return table_entry(1 / interval_middle(x, 8));
}

static inline float estimate_rsqrt(float x)
{
    return table_entry(1 / sqrtf(interval_middle(x, 7)));
}

#endif

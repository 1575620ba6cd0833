/* float16 and bfloat16 to and from float, without branches so that loops over them vectorise. */
#ifndef ACLSHIM_KERNELS_HALF_H
#define ACLSHIM_KERNELS_HALF_H

#include <stdint.h>
#include <string.h>

static inline uint32_t bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float widen_bf16(uint16_t bits)
{
    return float_of_bits((uint32_t)bits << 16);
}

static inline uint16_t narrow_bf16(float value)
{
    uint32_t bits = bits_of_float(value);
    uint32_t rounded = bits + 0x7fff + ((bits >> 16) & 1);
    return (uint16_t)((value != value ? bits | 0x400000 : rounded) >> 16);
}

static inline float widen_f16(uint16_t bits)
{
    uint32_t sign = (uint32_t)(bits & 0x8000) << 16;
    int32_t magnitude = bits & 0x7fff;
    uint32_t rebias = magnitude >= 0x7c00 ? 224 : 112;
    uint32_t normal = ((uint32_t)magnitude << 13) + (rebias << 23);
    uint32_t subnormal = bits_of_float((float)magnitude * 0x1p-24F);
    return float_of_bits(sign | (magnitude < 0x400 ? subnormal : normal));
}

static inline uint16_t narrow_f16(float value)
{
    uint32_t bits = bits_of_float(value);
    uint32_t magnitude = bits & 0x7fffffff;
    uint32_t normal = (magnitude - (112U << 23) + 0xfff + ((magnitude >> 13) & 1)) >> 13;
    /* Floats near one half are spaced as float16's subnormals are, so the addition rounds. */
    uint32_t subnormal = bits_of_float(float_of_bits(magnitude) + 0.5F) - bits_of_float(0.5F);
    uint32_t result = magnitude < (113U << 23) ? subnormal : normal;
    result = magnitude >= (143U << 23) ? 0x7c00 : result;
    result = magnitude > 0x7f800000 ? 0x7e00 | ((magnitude >> 13) & 0x3ff) : result;
    return (uint16_t)(result | ((bits >> 16) & 0x8000));
}

#endif

/* A register of floats, and loading one from the types that matrices are stored in. */
#ifndef ACLSHIM_KERNELS_SIMD_VECTOR_H
#define ACLSHIM_KERNELS_SIMD_VECTOR_H

#include "kernels/dtype.h"
#include "kernels/half.h"

#if defined(__AVX2__)
#include <immintrin.h>
#define VECTOR_LANES 8
#else
#define VECTOR_LANES 4
#endif
#if defined(__aarch64__)
#include <arm_neon.h>
#endif

/* For a function whose caller passes constants, such as a dtype, that should shape its loops. */
#define SPECIALISED static inline __attribute__((always_inline))

typedef float vector __attribute__((vector_size(VECTOR_LANES * sizeof(float))));

/* The byte that holds an element of float32, float16, bfloat16, int8 or int4. */
SPECIALISED int64_t byte_of(dtype type, int64_t position)
{
    if (type == DT_I4)
        return position >> 1;
    return position * (type == DT_F32 ? 4 : type == DT_I8 ? 1 : 2);
}

SPECIALISED float load_element(dtype type, const char *data, int64_t position)
{
    const char *at = data + byte_of(type, position);
    if (type == DT_I4)
        return (float)(((*at >> (position & 1) * 4 & 0xf) ^ 8) - 8);
    if (type == DT_I8)
        return *(const int8_t *)at;
    if (type == DT_F32)
        return *(const float *)at;
    uint16_t bits = *(const uint16_t *)at;
    return type == DT_F16 ? widen_f16(bits) : widen_bf16(bits);
}

SPECIALISED vector load_floats(const void *at)
{
    vector values;
    memcpy(&values, at, sizeof values);
    return values;
}

SPECIALISED void store_floats(float *at, vector values)
{
    memcpy(at, &values, sizeof values);
}

#if defined(__AVX2__)

SPECIALISED vector load_vector(dtype type, const char *at)
{
    if (type == DT_F32)
        return load_floats(at);
    if (type == DT_F16)
        return _mm256_cvtph_ps(_mm_loadu_si128((const void *)at));
    if (type == DT_BF16) {
        __m256i words = _mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)at));
        return _mm256_castsi256_ps(_mm256_slli_epi32(words, 16));
    }
    if (type == DT_I8)
        return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)at)));
    int32_t nibbles;
    memcpy(&nibbles, at, sizeof nibbles);
    __m256i to_top = _mm256_setr_epi32(28, 24, 20, 16, 12, 8, 4, 0);
    __m256i on_top = _mm256_sllv_epi32(_mm256_set1_epi32(nibbles), to_top);
    return _mm256_cvtepi32_ps(_mm256_srai_epi32(on_top, 28));
}

SPECIALISED void transpose_vectors(vector v[VECTOR_LANES])
{
    vector pairs[8];
    vector fours[8];
#pragma GCC unroll 4
    for (int i = 0; i < 8; i += 2) {
        pairs[i] = _mm256_unpacklo_ps(v[i], v[i + 1]);
        pairs[i + 1] = _mm256_unpackhi_ps(v[i], v[i + 1]);
    }
#pragma GCC unroll 4
    for (int i = 0; i < 8; i += 2) {
        int first = i / 4 * 4 + i % 4 / 2;
        fours[i] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0x44);
        fours[i + 1] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0xee);
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        v[i] = _mm256_insertf128_ps(fours[i], _mm256_castps256_ps128(fours[i + 4]), 1);
        v[i + 4] = _mm256_permute2f128_ps(fours[i], fours[i + 4], 0x31);
    }
}

SPECIALISED float sum_of_lanes(vector v)
{
    __m128 half = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
}

#else

SPECIALISED vector load_vector(dtype type, const char *at)
{
    if (type == DT_F32)
        return load_floats(at);
#if defined(__aarch64__)
    if (type == DT_F16)
        return (vector)vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16((const uint16_t *)at)));
#endif
    float values[VECTOR_LANES];
    for (int i = 0; i < VECTOR_LANES; i++)
        values[i] = load_element(type, at, i);
    return load_floats(values);
}

SPECIALISED void transpose_vectors(vector v[VECTOR_LANES])
{
    const vector rows[] = {v[0], v[1], v[2], v[3]};
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        v[i] = (vector){rows[0][i], rows[1][i], rows[2][i], rows[3][i]};
}

SPECIALISED float sum_of_lanes(vector v)
{
    return (v[0] + v[2]) + (v[1] + v[3]);
}

#endif
#endif

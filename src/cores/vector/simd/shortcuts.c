#include "cores/vector/simd/shortcuts.h"

#include <string.h>

#include "ascendc/kernel_operator/abi.h"

enum {
    CACHE_LINE = 64
};

#ifdef __AVX2__
#include <immintrin.h>

enum {
    LANES = 8,
    LINE_LANES = CACHE_LINE / sizeof(uint16_t)
};

/* Inlined for each opcode, so that the loop has no branch. */
__attribute__((always_inline)) static inline bool combine(int opcode, uint16_t *out,
                                                          const lane_input inputs[2], int64_t count)
{
    const uint16_t *a = inputs[0].bytes;
    const uint16_t *b = inputs[1].bytes;
    const uint16_t *next_a = inputs[0].upcoming ? (const uint16_t *)inputs[0].upcoming : a;
    const uint16_t *next_b = inputs[1].upcoming ? (const uint16_t *)inputs[1].upcoming : b;
    for (int64_t line = 0; line < count; line += LINE_LANES) {
        _mm_prefetch(next_a + line, _MM_HINT_T1);
        _mm_prefetch(next_b + line, _MM_HINT_T1);
#pragma GCC unroll 4
        for (int64_t at = line; at < line + LINE_LANES; at += LANES) {
            const __m256 x = _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(a + at)));
            const __m256 y = _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(b + at)));
            const __m256 result = opcode == ACLSHIM_OP_ADD   ? x + y
                                  : opcode == ACLSHIM_OP_SUB ? x - y
                                                             : x * y;
            _mm_storeu_si128((__m128i *)(out + at),
                             _mm256_cvtps_ph(result, _MM_FROUND_TO_NEAREST_INT));
        }
    }
    return true;
}

bool ISA_NAME(combine_halves)(int opcode, uint16_t *out, const lane_input inputs[2], int64_t count)
{
    switch (count % LINE_LANES == 0 ? opcode : ACLSHIM_OP_NONE) {
    case ACLSHIM_OP_ADD:
        return combine(ACLSHIM_OP_ADD, out, inputs, count);
    case ACLSHIM_OP_SUB:
        return combine(ACLSHIM_OP_SUB, out, inputs, count);
    case ACLSHIM_OP_MUL:
        return combine(ACLSHIM_OP_MUL, out, inputs, count);
    default:
        return false;
    }
}

bool ISA_NAME(stream_out)(char *to, const char *from, int64_t bytes)
{
    if (((uintptr_t)to | bytes) % CACHE_LINE != 0)
        return false;
    for (int64_t done = 0; done < bytes; done += sizeof(__m256i))
        _mm256_stream_si256((__m256i *)(to + done),
                            _mm256_loadu_si256((const __m256i *)(from + done)));
    return true;
}

#else

bool ISA_NAME(combine_halves)(int opcode, uint16_t *out, const lane_input inputs[2], int64_t count)
{
    (void)opcode, (void)out, (void)inputs, (void)count;
    return false;
}

bool ISA_NAME(stream_out)(char *to, const char *from, int64_t bytes)
{
    (void)to, (void)from, (void)bytes;
    return false;
}

#endif

static void copy_line(char *to, const char *from)
{
    typedef char block __attribute__((vector_size(CACHE_LINE / 2), aligned(1), may_alias));
    ((block *)to)[0] = ((const block *)from)[0];
    ((block *)to)[1] = ((const block *)from)[1];
}

void ISA_NAME(stream_in)(char *to, const char *from, int64_t bytes, bool is_cached)
{
    enum {
        STREAMS = 4,
        LEAD_BYTES = 2048
    };
    const int64_t share = bytes / CACHE_LINE / STREAMS * CACHE_LINE;
    const int64_t most = STREAMS * share;
    if (is_cached) {
        /* The processor drops some of the earlier prefetches, so they are asked for again. */
        for (int64_t at = 0; at < most; at += CACHE_LINE) {
            __builtin_prefetch(from + at + LEAD_BYTES);
            copy_line(to + at, from + at);
        }
    } else {
        for (int64_t done = 0; done < share; done += CACHE_LINE)
            for (int64_t at = done; at < most; at += share)
                copy_line(to + at, from + at);
    }
    memcpy(to + most, from + most, bytes - most);
}

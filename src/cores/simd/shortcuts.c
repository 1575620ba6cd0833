#include "cores/simd/shortcuts.h"

#include <string.h>

#include "ascendc/kernel_operator/abi.h"

#ifdef __AVX2__
#include <immintrin.h>

enum {
    LANES = 8,
    CACHE_LINE = 64
};

/* Inlined for each opcode, so that the loop has no branch. */
__attribute__((always_inline)) static inline bool
combine(int opcode, uint16_t *out, const uint16_t *a, const uint16_t *b, int64_t count)
{
#pragma GCC unroll 4
    for (int64_t done = 0; done < count; done += LANES) {
        const __m256 x = _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(a + done)));
        const __m256 y = _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(b + done)));
        const __m256 result = opcode == ACLSHIM_OP_ADD   ? x + y
                              : opcode == ACLSHIM_OP_SUB ? x - y
                                                         : x * y;
        _mm_storeu_si128((__m128i *)(out + done),
                         _mm256_cvtps_ph(result, _MM_FROUND_TO_NEAREST_INT));
    }
    return true;
}

bool ISA_NAME(combine_halves)(int opcode, uint16_t *out, const uint16_t *a, const uint16_t *b,
                              int64_t count)
{
    switch (count % LANES == 0 ? opcode : ACLSHIM_OP_NONE) {
    case ACLSHIM_OP_ADD:
        return combine(ACLSHIM_OP_ADD, out, a, b, count);
    case ACLSHIM_OP_SUB:
        return combine(ACLSHIM_OP_SUB, out, a, b, count);
    case ACLSHIM_OP_MUL:
        return combine(ACLSHIM_OP_MUL, out, a, b, count);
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

bool ISA_NAME(combine_halves)(int opcode, uint16_t *out, const uint16_t *a, const uint16_t *b,
                              int64_t count)
{
    (void)opcode, (void)out, (void)a, (void)b, (void)count;
    return false;
}

bool ISA_NAME(stream_out)(char *to, const char *from, int64_t bytes)
{
    (void)to, (void)from, (void)bytes;
    return false;
}

#endif

void ISA_NAME(stream_in)(char *to, const char *from, int64_t bytes)
{
    typedef char block __attribute__((vector_size(32), aligned(1), may_alias));
    enum {
        STREAMS = 4,
        STEP = 2 * sizeof(block)
    };
    const int64_t share = bytes / STEP / STREAMS * STEP;
    for (int64_t done = 0; done < share; done += STEP)
        for (int64_t at = done; at < STREAMS * share; at += share) {
            ((block *)(to + at))[0] = ((const block *)(from + at))[0];
            ((block *)(to + at))[1] = ((const block *)(from + at))[1];
        }
    memcpy(to + STREAMS * share, from + STREAMS * share, bytes - STREAMS * share);
}

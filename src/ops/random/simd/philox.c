#include "ops/random/simd/philox.h"

enum {
    ROUNDS = 10
};

void ISA_NAME(philox_group)(uint64_t seed, uint64_t offset, uint64_t group,
                            uint32_t words[PHILOX_WORDS])
{
    uint64_t first = group * PHILOX_COUNTERS;
    for (uint32_t i = 0; i < PHILOX_COUNTERS; i++) {
        uint32_t a = (uint32_t)first + i;
        uint32_t b = (uint32_t)(first >> 32);
        uint32_t c = (uint32_t)offset;
        uint32_t d = (uint32_t)(offset >> 32);
#pragma GCC unroll 10
        for (uint32_t round = 0; round < ROUNDS; round++) {
            uint64_t low = (uint64_t)a * 0xd2511f53U;
            uint64_t high = (uint64_t)c * 0xcd9e8d57U;
            a = (uint32_t)(high >> 32) ^ b ^ ((uint32_t)seed + round * 0x9e3779b9U);
            b = (uint32_t)high;
            c = (uint32_t)(low >> 32) ^ d ^ ((uint32_t)(seed >> 32) + round * 0xbb67ae85U);
            d = (uint32_t)low;
        }
        words[i] = a;
        words[PHILOX_COUNTERS + i] = b;
        words[2 * PHILOX_COUNTERS + i] = c;
        words[3 * PHILOX_COUNTERS + i] = d;
    }
}

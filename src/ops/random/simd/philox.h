/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): random bits as a function of a counter. */
#ifndef ACLSHIM_OPS_RANDOM_SIMD_PHILOX_H
#define ACLSHIM_OPS_RANDOM_SIMD_PHILOX_H

#include <stdint.h>

#include "kernels/isa.h"

enum {
    PHILOX_COUNTERS = 32,
    PHILOX_WORDS = 4 * PHILOX_COUNTERS
};

/* The key is `seed`. Counter i of a group has `group * PHILOX_COUNTERS + i` in its low half and
 * `offset` in its high one, and gives pair i of each half of `words`. */
void ISA_NAME(philox_group)(uint64_t seed, uint64_t offset, uint64_t group,
                            uint32_t words[PHILOX_WORDS]);
ISA_VARIANTS(philox_group);

#endif

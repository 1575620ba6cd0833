/* Faster ways to do what most kernels spend their time on. False means that nothing was done. */
#ifndef ACLSHIM_CORES_VECTOR_SIMD_SHORTCUTS_H
#define ACLSHIM_CORES_VECTOR_SIMD_SHORTCUTS_H

#include <stdbool.h>
#include <stdint.h>

#include "cores/vector/arithmetic.h"
#include "kernels/isa.h"

/* Adds, subtracts or multiplies float16 lanes without storing them as floats in between. */
bool ISA_NAME(combine_halves)(int opcode, uint16_t *out, const lane_input inputs[2], int64_t count);
ISA_VARIANTS(combine_halves);

/* Copies bytes out of UB without first reading the cache lines that they replace. Other
 * threads see them only after a fence. */
bool ISA_NAME(stream_out)(char *to, const char *from, int64_t bytes);
ISA_VARIANTS(stream_out);

/* Copies bytes into UB. If they are not in the cache it reads several streams at once, which
 * memory serves faster. */
void ISA_NAME(stream_in)(char *to, const char *from, int64_t bytes, bool is_cached);
ISA_VARIANTS(stream_in);

#endif

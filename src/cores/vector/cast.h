/* Cast: the pairs that hardware has, and its seven roundings. */
#ifndef ACLSHIM_CORES_VECTOR_CAST_H
#define ACLSHIM_CORES_VECTOR_CAST_H

#include "cores/vector/arithmetic.h"

/* A bit for each rounding that hardware has for this pair. */
unsigned cast_roundings(dtype from, dtype to);
void cast_lanes(void *out, dtype type, lane_input input, int64_t count, rounding mode, float scale);

/* If they are 16-bit floats, makes infinities the largest numbers and NaNs zero. */
void saturate_halves(void *values, dtype type, int64_t count);

#endif

/* What instructions compute, on dense arrays of at most CHUNK_LANES elements. */
#ifndef ACLSHIM_CORES_VECTOR_ARITHMETIC_H
#define ACLSHIM_CORES_VECTOR_ARITHMETIC_H

#include <stdbool.h>
#include <stddef.h>

#include "kernels/dtype.h"

enum {
    CHUNK_LANES = 1024
};

/* RoundMode */
typedef enum rounding {
    ROUND_NONE,
    ROUND_EVEN,
    ROUND_FLOOR,
    ROUND_CEIL,
    ROUND_AWAY,
    ROUND_TRUNC,
    ROUND_ODD,
    ROUNDINGS
} rounding;

typedef struct lane_input {
    const void *bytes; /* NULL if there is no such input */
    dtype type;
    const char *upcoming; /* as many bytes to prefetch meanwhile, or NULL; see read_ahead.h */
} lane_input;

/* The input as `wide` elements: itself if it already is, and else converted into `spare`. */
const void *widened(lane_input input, dtype wide, void *spare, int64_t count);

/* Whether compute_lanes heeds `upcoming`. Only a loop that can spread the fetches out gains. */
bool prefetches(int opcode, dtype type);

void compute_lanes(int opcode, void *out, dtype type, const lane_input inputs[3], int64_t count);

/* A bit for each lane, low bit first. `count` is a multiple of 8. */
void compare_lanes(int mode, uint8_t *bits, const lane_input inputs[2], int64_t count);

/* Of any length. */
void fill_lanes(void *out, const void *element, size_t size, int64_t count);

#endif

/* A sparse linear map along one axis of a dense array. */
#ifndef ACLSHIM_OPS_SPATIAL_REAL_TAPS_H
#define ACLSHIM_OPS_SPATIAL_REAL_TAPS_H

#include "kernels/real.h"

/* Output `to` gains input `from` times the weight. */
typedef struct tap {
    int64_t to;
    int64_t from;
    double weight;
} tap;

/* The arrays are [outer, size, inner]. */
typedef struct tap_job {
    const tap *taps;
    int64_t count;
    bool transposed;
    const void *from;
    int64_t from_size;
    void *to;
    int64_t to_size;
    int64_t inner;
} tap_job;

/* A parallel body over `outer`. */
void REAL_NAME(apply_taps)(void *context, int64_t begin, int64_t end);
REAL_VARIANTS(apply_taps);

#endif

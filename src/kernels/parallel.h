/* The one thread pool. */
#ifndef ACLSHIM_KERNELS_PARALLEL_H
#define ACLSHIM_KERNELS_PARALLEL_H

#include "base/settings.h"
#include <stdint.h>

enum {
    /* The fewest elements that are worth a thread. */
    PARALLEL_PIECE_ELEMENTS = 32768,
};

typedef void range_body(void *context, int64_t begin, int64_t end);

/* Calls `body` on [0, grain), [grain, 2 * grain) and so on up to `count`, on any of the pool's
 * threads. The pieces are the same for every thread count, so results are too. A single piece,
 * a nested call, or a call while the pool is busy runs on the caller. */
void parallel_for(int64_t count, int64_t grain, range_body *body, void *context);

/* The grain that makes a piece worth a thread, for items of about `cost` elements each. */
int64_t parallel_grain(int64_t cost);

/* The default is the number of processors that this process may use. Call before any work. */
void parallel_set_threads(int threads);

#endif

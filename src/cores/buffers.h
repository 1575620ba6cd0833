/* TPipe's buffers in the on-chip memories. */
#ifndef ACLSHIM_CORES_BUFFERS_H
#define ACLSHIM_CORES_BUFFERS_H

#include "cores/memories.h"

enum {
    POSITION_GM = 0,
    POSITION_BIAS = 6,
    POSITION_SUMS = 7,
    POSITION_VECCALC = 11,
    POSITION_TSCM = 13,
    POSITION_SCALES = 14,
};

chip_memory memory_of(int position);
const char *position_name(int position);

void reset_buffers(core *self);

/* Adds `count` buffers, or fails if they do not fit. Returns the first. */
chip_buffer *add_buffers(core *self, int position, int64_t count, int64_t bytes);

/* NULL if the tensor was placed by hand, or its buffer has been forgotten. */
chip_buffer *buffer_of(core *self, const aclshimLocal *tensor);

#endif

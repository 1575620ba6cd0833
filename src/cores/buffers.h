/* The on-chip memories, and TPipe's buffers in them. */
#ifndef ACLSHIM_CORES_BUFFERS_H
#define ACLSHIM_CORES_BUFFERS_H

#include "cores/core.h"

enum {
    POSITION_GM = 0
};

chip_memory memory_of(int position);
const char *position_name(int position);
const char *memory_name(chip_memory memory);
uint32_t memory_capacity(chip_memory memory);

/* Where a memory starts in the core's `memory`. UB is first; CHIP_MEMORIES gives the total. */
size_t chip_offset(chip_memory memory);

void reset_buffers(core *self);

/* Adds `count` buffers, or fails if they do not fit. Returns the first. */
chip_buffer *add_buffers(core *self, int position, int64_t count, int64_t bytes);

/* NULL if the tensor was placed by hand, or its buffer has been forgotten. */
chip_buffer *buffer_of(core *self, const aclshimLocal *tensor);

#endif

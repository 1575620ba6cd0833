/* Buffers that a thread keeps between calls, and that go when it ends. */
#ifndef ACLSHIM_KERNELS_SCRATCH_H
#define ACLSHIM_KERNELS_SCRATCH_H

#include <stdint.h>

/* Each user declares its own: `static _Thread_local scratch_buffer patches;` */
typedef struct scratch_buffer {
    struct scratch_buffer *next; /* of the same thread */
    void *bytes;
    int64_t capacity; /* 0 until its first use */
} scratch_buffer;

/* Aligned to 64 bytes, and valid until the next call for this buffer. NULL when out of memory. */
void *scratch_take(scratch_buffer *buffer, int64_t bytes);

#endif

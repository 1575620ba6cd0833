/* Copies and fills: the one path behind all of aclrtMemcpy* and aclrtMemset*. */
#ifndef ACLSHIM_RUNTIME_COPY_TRANSFER_H
#define ACLSHIM_RUNTIME_COPY_TRANSFER_H

#include "runtime/entry.h"

/* `height` rows of `width` bytes. With no source, they are filled with the pattern. */
typedef struct transfer {
    void *target;
    const void *source;
    size_t width;
    size_t height;
    size_t target_pitch;
    size_t source_pitch;
    uint32_t pattern;
    const char *target_name;
    const char *source_name;
} transfer;

/* Moves the bytes now, waiting for no stream. */
aclError transfer_now(const api_call *call, const transfer *move);

/* Queues it; or, with ordinary host memory, waits for the stream and then moves the bytes. */
aclError transfer_on_stream(const api_call *call, const transfer *move, aclrtStream stream);

bool is_transfer(const task *work);

/* False, after refusing, if transfer_now would not touch the bytes. Hold the lock. */
bool transfer_is_possible(const api_call *call, const transfer *move);

#endif

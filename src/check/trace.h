/* Events in Chrome's trace format, one a line, for `aclshim run --trace`. Hold the lock. */
#ifndef ACLSHIM_CHECK_TRACE_H
#define ACLSHIM_CHECK_TRACE_H

#include "check/access.h"

/* A moment on a track. Track 0 is the host's. */
typedef struct trace_point {
    uint64_t track;
    uint64_t nanoseconds;
} trace_point;

/* The rest may be called only if this returned true. */
bool trace_start(void);

uint64_t trace_new_track(const stream_info *stream);
trace_point trace_now(uint64_t track);

/* A slice from `start` until now. */
void trace_slice(trace_point start, const actor *who, const operand *operands, int32_t count);

/* The same in two halves, for a task that waits: a process that is killed meanwhile shows where. */
void trace_open_slice(trace_point start, const actor *who, const operand *operands, int32_t count);
void trace_close_slice(uint64_t track, const char *name);

/* Both ends must lie inside slices. */
void trace_arrow(trace_point from, trace_point to);

#endif

/* Saturation mode and the overflow status, as running tasks see them. */
#ifndef ACLSHIM_RUNTIME_STREAM_OVERFLOW_H
#define ACLSHIM_RUNTIME_STREAM_OVERFLOW_H

#include <stdbool.h>

#include "base/call.h"

typedef enum overflow_mode {
    OVERFLOW_TO_INFINITY,
    OVERFLOW_SATURATES,
    OVERFLOW_SATURATES_AND_REPORTS, /* the stream's overflow switch is on */
} overflow_mode;

/* Of the task that this thread is running: what its stream had when it was queued. */
extern _Thread_local overflow_mode running_overflow_mode;

/* The mode that a new stream takes, and keeps. */
bool new_streams_saturate(void);

/* From inside `run`: a result was not finite. */
void note_overflow(void);

/* For work that cannot saturate: 0, or the code after refusing. `what` names the work. */
int32_t refuse_saturating_stream(const api_call *call, void *stream, const char *what);

#endif

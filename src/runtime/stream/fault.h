/* What becomes of the faults that jobs raise. Hold the lock. */
#ifndef ACLSHIM_RUNTIME_STREAM_FAULT_H
#define ACLSHIM_RUNTIME_STREAM_FAULT_H

#include "runtime/stream/scheduler.h"

/* Where a flag in device or pinned memory is; or NULL after faulting the job. */
void *job_resolve(struct stream *stream, const struct job *job, const void *address, int64_t size,
                  unsigned use);

/* The job has faulted. Calls the user's exception callback, with the lock suspended. */
void stream_fault(struct stream *stream, const struct job *job, int32_t code, const char *text);

/* Refuses with the stream's fault, which is reported only once unless the context has stopped. */
aclError stream_take_fault(const api_call *call, struct stream *stream);

/* True, after refusing, if a fault has stopped the context. */
bool context_has_stopped(const api_call *call, const struct context *context);
void context_clear_faults(struct context *context);

#endif

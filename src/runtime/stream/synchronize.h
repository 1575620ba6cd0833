/* Waiting for streams and contexts. Hold the lock, which is suspended meanwhile. */
#ifndef ACLSHIM_RUNTIME_STREAM_SYNCHRONIZE_H
#define ACLSHIM_RUNTIME_STREAM_SYNCHRONIZE_H

#include "runtime/stream/wait.h"

/* Waits for the work queued so far, leaving any fault where it is. */
aclError stream_drain(const api_call *call, struct stream *stream, int32_t timeout);

/* The same for every stream of the context. */
aclError context_drain(const api_call *call, struct context *context, int32_t timeout);

/* What aclrtSynchronizeStream and aclrtSynchronizeDevice do. */
aclError synchronize_stream(const api_call *call, struct stream *stream, int32_t timeout);
aclError synchronize_device(const api_call *call, int32_t timeout);

/* True, after refusing with 507035, if `aclshim run --fail` chose this synchronisation. */
bool sync_sabotaged(const api_call *call);

#endif

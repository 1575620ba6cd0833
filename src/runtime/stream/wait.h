/* How the host waits for streams. Hold the lock, which is suspended meanwhile. */
#ifndef ACLSHIM_RUNTIME_STREAM_WAIT_H
#define ACLSHIM_RUNTIME_STREAM_WAIT_H

#include "runtime/stream/stream.h"

/* Timeouts are in milliseconds. */
enum {
    WAIT_FOR_EVER = -1
};

/* False, after refusing with 107000, for 0 and anything below -1. */
bool require_timeout(const api_call *call, int32_t timeout);

typedef struct host_wait {
    const api_call *call;
    bool (*is_over)(const void *subject);
    const void *subject;
    const struct stream *stream; /* what it waits for, if that is one stream */
    int32_t timeout;
    aclError timeout_status;
} host_wait;

/* Refuses with `timeout_status` when the time is up, or when the wait provably cannot end. */
aclError host_await(const host_wait *wait);

/* Names the thread that only polls, and so cannot release a wait by itself; 0 for none. */
void set_watcher_thread(int32_t thread);

/* Waits for the work queued so far, leaving any fault where it is. */
aclError stream_drain(const api_call *call, struct stream *stream, int32_t timeout);

/* What aclrtSynchronizeStream and aclrtSynchronizeDevice do. */
aclError synchronize_stream(const api_call *call, struct stream *stream, int32_t timeout);
aclError synchronize_device(const api_call *call, int32_t timeout);

/* True, after refusing with 507035, if `aclshim run --fail` chose this synchronisation. */
bool sync_sabotaged(const api_call *call);

#endif

/* How the host waits, and which waits can never end. Hold the lock, which is suspended meanwhile.
 */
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

/* A thread in a wait with no timeout, which the proof of a deadlock counts as asleep. */
typedef struct waiter {
    LIST_ENTRY(waiter) neighbours;
    int32_t thread;
    const host_wait *wait;
} waiter;

/* A NULL wait is for a thread of ours that only polls, or sleeps on a descriptor, to wake jobs. */
void waiter_enter(waiter *self, const host_wait *wait);
void waiter_leave(waiter *self);

#endif

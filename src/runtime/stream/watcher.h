/* Threads that sleep on a descriptor for a waiting job, and then run its stream. Each wait has one
 * to itself, so that streams do not hold each other up, and idle ones are kept. Hold the lock. */
#ifndef ACLSHIM_RUNTIME_STREAM_WATCHER_H
#define ACLSHIM_RUNTIME_STREAM_WATCHER_H

#include <stdbool.h>
#include <stdint.h>

struct watcher;

/* Sets `*place`. Once the descriptor is readable or the deadline (unless 0) has passed, the watcher
 * clears it and runs the scheduler. False if the host has no thread or descriptor to spare. */
bool watch_begin(struct watcher **place, int descriptor, int64_t deadline);

/* Clears `*place` now, if it is set. */
void watch_cancel(struct watcher **place);

#endif

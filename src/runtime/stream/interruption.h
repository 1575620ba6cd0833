/* Lets Ctrl-C end a wait in a Python program. */
#ifndef ACLSHIM_RUNTIME_STREAM_INTERRUPTION_H
#define ACLSHIM_RUNTIME_STREAM_INTERRUPTION_H

#include <stdbool.h>
#include <stdint.h>

#include "base/call.h"

/* For each turn of a wait. Hold the lock, which may be suspended meanwhile. True, after refusing
 * with `status`, if a signal's handler raised an exception: Python gets it when the call returns.
 */
bool wait_is_interrupted(const api_call *call, int32_t status);

/* When such a wait should next wake: at `deadline`, or sooner on Python's main thread. Takes and
 * gives 0 for never. */
int64_t interruptible_until(int64_t deadline);

#endif

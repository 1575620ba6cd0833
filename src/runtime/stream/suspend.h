/* Waiting tasks written as straight-line code: `run` gets a stack of its own, and may stop midway.
 */
#ifndef ACLSHIM_RUNTIME_STREAM_SUSPEND_H
#define ACLSHIM_RUNTIME_STREAM_SUSPEND_H

#include <stdbool.h>

#include "runtime/task.h"

#ifdef __cplusplus
extern "C" {
#endif

/* As stream_submit, for a task whose `run` may call task_suspend. */
int32_t stream_submit_suspendable(void *stream, task *work);

/* From inside such a `run`, without the lock. Waits as a waiting_task does, and may return early
 * and on another thread. False if the wait is given up: the lock is then held, and `run` must
 * return without touching its operands. */
bool task_suspend(const char *awaits, int descriptor, int64_t deadline);

#ifdef __cplusplus
}
#endif
#endif

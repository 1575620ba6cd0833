/* Putting tasks on streams: all that a front door needs of them. These take the lock. */
#ifndef ACLSHIM_RUNTIME_STREAM_SUBMIT_H
#define ACLSHIM_RUNTIME_STREAM_SUBMIT_H

#include "runtime/task.h"

/* Tells the checker, then runs, parks or captures the task. NULL is the default stream.
 * Owns the task from here on, also when it refuses. Returns an aclError. */
int32_t stream_submit(void *stream, task *work);

/* From inside `run`: the device has faulted with this code, which the next sync returns. */
void task_fault(task *work, int32_t code, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

/* From inside `run`: where a byte range's bytes are; or NULL after faulting the task. */
char *resolve_range(task *work, const operand *range);

/* A task that may wait for what the runtime cannot see: another process, or a thread of a front
 * door's own, which wakes it through an eventfd.
 *
 * To wait, `run` sets `awaits`, `descriptor` and `deadline`, and returns. It is called again, on
 * any thread, once the descriptor is readable or closed or the deadline has passed, and perhaps
 * sooner. The task is over when `run` faults, or returns without setting `awaits`. It keeps track
 * of its own progress, and starts afresh after its end, since a graph may replay it.
 *
 * From the first `run` to the end, the checker counts the operands as in use, and their bytes stay
 * where memory_resolve found them, so any thread may work on them. */
typedef struct waiting_task {
    task base;
    const char *awaits; /* for messages, such as "rank 3"; NULL whenever `run` is called */
    int descriptor;     /* -1 for none */
    int64_t deadline;   /* on clock_now's clock; 0 for never */
    task *inner;        /* optional: a task that this one runs, whose faults are its own */
    /* Optional. The wait is given up, as by aclrtStreamAbort: nothing may touch the operands once
     * this returns. The lock is held, so it must not queue, or wait for whoever may take that. */
    void (*cancel)(struct waiting_task *self);
} waiting_task;

/* As stream_submit. */
int32_t stream_submit_waiting(void *stream, waiting_task *work);

#endif

#include "runtime/stream/suspend.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "base/fibre.h"
#include "runtime/entry.h"
#include "runtime/stream/submit.h"

typedef struct pooled_fibre {
    fibre fibre;
    SLIST_ENTRY(pooled_fibre) next_idle;
} pooled_fibre;

typedef struct suspendable {
    waiting_task waiting;
    pooled_fibre *stack; /* only while a run is in progress */
    bool is_cancelled;
} suspendable;

static SLIST_HEAD(, pooled_fibre) idle;
static _Thread_local suspendable *current;

static void run_inner(void)
{
    suspendable *self = current;
    self->waiting.inner->run(self->waiting.inner);
    fibre_finish(&self->stack->fibre);
}

static pooled_fibre *take_stack(void)
{
    LOCK_SCOPE;
    pooled_fibre *stack = SLIST_FIRST(&idle);
    if (stack) {
        SLIST_REMOVE_HEAD(&idle, next_idle);
        return stack;
    }
    stack = calloc(1, sizeof *stack);
    if (stack && fibre_create(&stack->fibre))
        return stack;
    free(stack);
    return NULL;
}

static void resume(suspendable *self)
{
    suspendable *outer = current;
    current = self;
    fibre_resume(&self->stack->fibre);
    current = outer;
    if (!self->stack->fibre.finished)
        return;
    LOCK_SCOPE;
    SLIST_INSERT_HEAD(&idle, self->stack, next_idle);
    self->stack = NULL;
}

static void run(task *queued)
{
    suspendable *self = (suspendable *)queued;
    if (!self->stack) {
        self->stack = take_stack();
        if (!self->stack) {
            task_fault(queued, ACL_ERROR_RT_MEMORY_ALLOCATION,
                       "the host has no memory for its stack");
            return;
        }
        self->is_cancelled = false;
        fibre_prepare(&self->stack->fibre, run_inner);
    }
    resume(self);
}

static void cancel(waiting_task *queued)
{
    suspendable *self = (suspendable *)queued;
    self->is_cancelled = true;
    resume(self);
}

static void release_inner(task *work)
{
    if (work->release)
        work->release(work);
}

static void release(task *queued)
{
    release_inner(((suspendable *)queued)->waiting.inner);
    free(queued);
}

int32_t stream_submit_suspendable(void *stream, task *work)
{
    suspendable *self = new_object(&work->call, sizeof *self);
    if (!self) {
        release_inner(work);
        return refusal();
    }
    self->waiting = (waiting_task){.base = *work, .inner = work, .cancel = cancel};
    self->waiting.base.run = run;
    self->waiting.base.release = release;
    return stream_submit_waiting(stream, &self->waiting);
}

bool task_suspend(const char *awaits, int descriptor, int64_t deadline)
{
    suspendable *self = current;
    if (self->is_cancelled)
        return false;
    self->waiting.awaits = awaits;
    self->waiting.descriptor = descriptor;
    self->waiting.deadline = deadline;
    fibre_pause(&self->stack->fibre);
    return !self->is_cancelled;
}

/* The smallest front door whose task waits: it reads from a pipe into device memory. */
#pragma redefine_extname call_from aclshim_call_from
#pragma redefine_extname resolve_range aclshim_resolve_range
#pragma redefine_extname stream_submit_waiting aclshim_stream_submit_waiting
#pragma redefine_extname task_fault aclshim_task_fault

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "runtime/byte_range.h"
#include "runtime/stream/submit.h"

typedef struct pipe_task {
    waiting_task waiting;
    operand target;
    int64_t size;
    int timeout; /* in milliseconds; 0 for none */
    char *bytes; /* NULL unless it is under way */
    int64_t received;
} pipe_task;

static atomic_int runs, cancellations, releases;

static void run_pipe_task(task *work)
{
    pipe_task *self = (pipe_task *)work;
    waiting_task *waiting = &self->waiting;
    runs++;
    if (!self->bytes) {
        self->bytes = resolve_range(work, &self->target);
        if (!self->bytes)
            return;
        self->received = 0;
        waiting->deadline = self->timeout ? clock_now() + (int64_t)self->timeout * MILLISECOND : 0;
    }
    ssize_t count =
        read(waiting->descriptor, self->bytes + self->received, self->size - self->received);
    self->received += count > 0 ? count : 0;
    if (self->received < self->size) {
        if (count == 0 || (count < 0 && errno != EAGAIN))
            task_fault(work, ACL_ERROR_RT_SYS_DMA, "the writer has gone");
        else if (waiting->deadline && clock_now() >= waiting->deadline)
            task_fault(work, ACL_ERROR_RT_WAIT_TIMEOUT, "the writer is late");
        else
            waiting->awaits = "a pipe's writer";
    }
    if (!waiting->awaits)
        self->bytes = NULL;
}

static void cancel_pipe_task(waiting_task *waiting)
{
    ((pipe_task *)waiting)->bytes = NULL;
    cancellations++;
}

static void release_pipe_task(task *work)
{
    free(work);
    releases++;
}

int receive_async(void *target, int size, int descriptor, int timeout, void *stream)
{
    const api_call call = THIS_CALL;
    pipe_task *self = calloc(1, sizeof *self);
    if (!self || fcntl(descriptor, F_SETFL, O_NONBLOCK) != 0)
        abort();
    self->size = size;
    self->timeout = timeout;
    self->target = byte_range("target", USE_WRITE, target, &self->size);
    self->waiting.base = (task){.call = call,
                                .operands = &self->target,
                                .operand_count = 1,
                                .run = run_pipe_task,
                                .release = release_pipe_task};
    self->waiting.descriptor = descriptor;
    self->waiting.cancel = cancel_pipe_task;
    return stream_submit_waiting(stream, &self->waiting);
}

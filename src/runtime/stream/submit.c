#include "runtime/stream/submit.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/memory/blocks.h"
#include "runtime/memory/resolve.h"
#include "runtime/stream/fault.h"
#include "runtime/stream/watcher.h"

/* A task in progress. It may fault from any of the threads that share its work. */
typedef struct task_run {
    LIST_ENTRY(task_run) neighbours;
    const task *work;
    const task *inner;
    int32_t thread;
    int32_t code;
    char *text;
} task_run;

typedef struct waiting_job {
    struct job job;
    memory_claim claim;
    struct watcher *watcher; /* NULL once woken */
} waiting_job;

static LIST_HEAD(, task_run) runs;

/* A repeatable task may be running on two streams; the caller's own run is then the one. */
static task_run *run_of(const task *work)
{
    task_run *found = NULL;
    for (task_run *run = LIST_FIRST(&runs); run; run = LIST_NEXT(run, neighbours)) {
        if ((run->work == work || run->inner == work) && (!found || run->thread == thread_id()))
            found = run;
    }
    return found;
}

void task_fault(task *work, int32_t code, const char *format, ...)
{
    LOCK_SCOPE;
    task_run *run = run_of(work);
    if (!run || run->code != 0)
        return;
    run->code = code;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&run->text, format, arguments) < 0)
        run->text = NULL;
    va_end(arguments);
}

char *resolve_range(task *work, const operand *range)
{
    memory_span span = memory_resolve(range->base);
    if (span.bytes && span.after >= (size_t)*range->shape)
        return span.bytes;
    task_fault(work, ACL_ERROR_RT_SYS_DMA, "the %zu bytes at %s are not in one live allocation",
               (size_t)*range->shape, range->name);
    return NULL;
}

/* False if it faulted. */
static inline bool run_task(struct stream *stream, struct job *job, const task *inner)
{
    task_run run = {.work = job->work, .inner = inner, .thread = stream->runner};
    memory_hold hold;
    LIST_INSERT_HEAD(&runs, &run, neighbours);
    memory_hold_begin(&hold);
    int depth = lock_suspend();
    running_overflow_mode = job->overflow;
    job->work->run(job->work);
    lock_resume(depth);
    memory_hold_end(&hold);
    LIST_REMOVE(&run, neighbours);
    if (run.code != 0) {
        stream_fault(stream, job, run.code, run.text ? run.text : "no details");
        free(run.text);
    }
    return run.code == 0;
}

static bool step_task(struct stream *stream, struct job *job)
{
    run_task(stream, job, NULL);
    return true;
}

static void release(task *work)
{
    if (work->release)
        work->release(work);
}

static void release_task(struct job *job)
{
    release(job->work);
}

static const job_type task_type = {.name = "task", .step = step_task, .release = release_task};

/* Leaves the job as new, for a graph's next replay. */
static void stop_waiting(struct stream *stream, struct job *job)
{
    (void)stream;
    waiting_job *self = (waiting_job *)job;
    waiting_task *work = (waiting_task *)job->work;
    watch_cancel(&self->watcher);
    if (work->awaits && work->cancel)
        work->cancel(work);
    work->awaits = NULL;
    memory_claim_end(&self->claim);
}

static bool step_waiting_task(struct stream *stream, struct job *job)
{
    waiting_job *self = (waiting_job *)job;
    waiting_task *work = (waiting_task *)job->work;
    if (self->watcher)
        return false;
    if (!work->awaits)
        memory_claim_begin(&self->claim, &work->base);
    work->awaits = NULL;
    if (run_task(stream, job, work->inner) && work->awaits) {
        if (watch_begin(&self->watcher, work->descriptor, work->deadline))
            return false;
        stream_fault(stream, job, ACL_ERROR_RT_RESOURCE_ALLOC_FAIL,
                     "the host would not give a thread and a descriptor for it to wait with");
    }
    stop_waiting(stream, job);
    return true;
}

static const job_type waiting_type = {
    .name = "task",
    .awaits_outside = true,
    .step = step_waiting_task,
    .cancel = stop_waiting,
    .release = release_task,
};

static overflow_mode overflow_mode_of(const struct stream *stream)
{
    if (!stream->saturates)
        return OVERFLOW_TO_INFINITY;
    return stream->overflow_switch ? OVERFLOW_SATURATES_AND_REPORTS : OVERFLOW_SATURATES;
}

static inline struct stream *require_launch(aclrtStream handle, const task *work)
{
    struct stream *stream = require_open_stream(&work->call, handle);
    return stream && !launch_sabotaged(&work->call) ? stream : NULL;
}

/* Takes the task. A NULL stream gives the latest refusal. */
static aclError enqueue(struct stream *stream, task *work, const job_type *type, size_t size)
{
    struct job *job = stream ? job_create(&work->call, type, size) : NULL;
    if (!job) {
        const aclError status = refusal();
        release(work);
        return status;
    }
    job->info.work = job->work = work;
    job->overflow = overflow_mode_of(stream);
    return stream_enqueue(stream, job);
}

int32_t stream_submit(void *stream, task *work)
{
    {
        LOCK_SCOPE;
        struct stream *found = require_launch(stream, work);
        if (!found || !stream_is_idle(found) || stream_stores_jobs(found))
            return enqueue(found, work, &task_type, sizeof(struct job));
        struct job job = {.info.work = work, .type = &task_type, .work = work};
        job.overflow = overflow_mode_of(found);
        stream_run_at_once(found, &job);
    }
    release(work);
    return ACL_SUCCESS;
}

int32_t stream_submit_waiting(void *stream, waiting_task *work)
{
    LOCK_SCOPE;
    return enqueue(require_launch(stream, &work->base), &work->base, &waiting_type,
                   sizeof(waiting_job));
}

#include "runtime/stream/scheduler.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/stream/deferred_free.h"
#include "runtime/stream/fault.h"

/* How far other threads may queue ahead of the one that is running a stream. */
enum {
    BACKLOG_LIMIT = 1024
};

STAILQ_HEAD(stream_queue, stream);

static struct stream_queue ready = STAILQ_HEAD_INITIALIZER(ready);
static struct stream_queue stalled = STAILQ_HEAD_INITIALIZER(stalled);
static LIST_HEAD(, stream) busy;
static uint64_t progress;
static uint64_t last_job_number;
static int sleepers;
static pthread_cond_t progressed = PTHREAD_COND_INITIALIZER;
static job_timer *profiler;

void scheduler_time_jobs(job_timer *timer)
{
    profiler = timer;
}

static void job_init(struct job *job, const api_call *call, const job_type *type)
{
    job->info.call = *call;
    job->type = type;
    job->number = ++last_job_number;
    job->thread = thread_id();
    job->made_at = profiler ? clock_now() : 0;
    this_thread.last_job = (uint32_t)job->number;
}

void *job_create(const api_call *call, const job_type *type, size_t size)
{
    struct job *job = new_object(call, size);
    if (job)
        job_init(job, call, type);
    return job;
}

void job_free(struct job *job)
{
    if (job->type->release)
        job->type->release(job);
    /* If it was dropped, those who wait for it must not wait for ever. */
    if (job->type->sets_mark && job->mark)
        job->mark->reached = true;
    mark_release(job->mark);
    free(job);
}

static void note_progress(void)
{
    progress++;
    STAILQ_CONCAT(&ready, &stalled);
    if (sleepers > 0)
        pthread_cond_broadcast(&progressed);
}

static void finish(struct stream *stream, struct job *job)
{
    job->started = false;
    job->deadline = 0;
    stream->blocker = NULL;
    if (profiler)
        profiler(stream, job);
    if (settings.checks)
        on_job_finished(&stream->info, &job->info);
    note_progress();
}

void job_cancel(struct stream *stream, struct job *job)
{
    if (job->type->cancel)
        job->type->cancel(stream, job);
    finish(stream, job);
}

static bool has_timed_out(struct job *job)
{
    if (job->timeout == 0)
        return false;
    if (job->deadline == 0)
        job->deadline = clock_now() + job->timeout;
    return clock_now() >= job->deadline;
}

static void fault_on_timeout(struct stream *stream, const struct job *job)
{
    char text[FAULT_TEXT_BYTES];
    snprintf(text, sizeof text, "it waited %g s for %s", (double)job->timeout / SECOND,
             job->type->awaits);
    stream_fault(stream, job, ACL_ERROR_RT_WAIT_TIMEOUT, text);
}

bool job_advance(struct stream *stream, struct job *job)
{
    if (!job->started) {
        job->started = true;
        if (settings.checks)
            on_job_started(&stream->info, &job->info);
        job->started_at = profiler ? clock_now() : 0;
    }
    stream->blocker = NULL;
    if (!job->type->step(stream, job)) {
        if (!has_timed_out(job)) {
            /* Within a graph launch, the innermost job is the one that waits. */
            if (!stream->blocker)
                stream->blocker = job;
            return false;
        }
        fault_on_timeout(stream, job);
    }
    finish(stream, job);
    return true;
}

bool stream_is_dropping(const struct stream *stream)
{
    return stream->retired < stream->drop_until || stream->context->stopped_by.code != 0;
}

static void drop(struct stream *stream, struct job *job)
{
    if (job->started) {
        job_cancel(stream, job);
        return;
    }
    if (settings.checks && !job->info.replay)
        on_job_discarded(&job->info);
    note_progress();
}

static void schedule(struct stream_queue *queue, struct stream *stream)
{
    if (stream->scheduled)
        return;
    stream->scheduled = true;
    stream_retain(stream);
    STAILQ_INSERT_TAIL(queue, stream, schedule);
}

/* The caller holds a reference to the stream. */
static void run_stream(struct stream *stream)
{
    if (stream->runner)
        return;
    stream->runner = thread_id();
    for (struct job *job; (job = stream->first);) {
        bool finished = !stream_is_dropping(stream) && !stream->halted && job_advance(stream, job);
        if (!finished && !stream_is_dropping(stream))
            break;
        if (!finished)
            drop(stream, job);
        stream->first = job->next;
        stream->retired++;
        if (!stream->first)
            LIST_REMOVE(stream, busy);
        job_free(job);
        deferred_frees_collect();
    }
    stream->runner = 0;
    if (stream->first)
        schedule(&stalled, stream);
}

static void run_ready_streams(void)
{
    for (struct stream *stream; (stream = STAILQ_FIRST(&ready));) {
        STAILQ_REMOVE_HEAD(&ready, schedule);
        stream->scheduled = false;
        run_stream(stream);
        stream_release(stream);
    }
}

void scheduler_run(void)
{
    STAILQ_CONCAT(&ready, &stalled);
    run_ready_streams();
}

uint64_t scheduler_progress(void)
{
    return progress;
}

bool scheduler_has_jobs_up_to(uint64_t number)
{
    for (const struct stream *each = LIST_FIRST(&busy); each; each = LIST_NEXT(each, busy)) {
        if (each->first->number <= number)
            return true;
    }
    return false;
}

uint64_t scheduler_newest_job(void)
{
    return last_job_number;
}

void scheduler_sleep(int64_t deadline)
{
    sleepers++;
    lock_sleep(&progressed, deadline);
    sleepers--;
}

struct stream *scheduler_find_stalled(bool (*test)(const struct stream *stream))
{
    struct stream *stream = STAILQ_FIRST(&stalled);
    while (stream && !(stream->first && test(stream)))
        stream = STAILQ_NEXT(stream, schedule);
    return stream;
}

static bool visit_jobs(const struct stream_queue *queue, job_visitor *visit, void *context)
{
    for (struct stream *each = STAILQ_FIRST(queue); each; each = STAILQ_NEXT(each, schedule)) {
        for (const struct job *job = each->first; job; job = job->next) {
            if (!visit(&each->info, &job->info, context) ||
                (job->type->visit_inner && !job->type->visit_inner(each, job, visit, context)))
                return false;
        }
    }
    return true;
}

void each_waiting_job(job_visitor *visit, void *context)
{
    if (visit_jobs(&stalled, visit, context))
        visit_jobs(&ready, visit, context);
}

static void link_job(struct stream *stream, struct job *job)
{
    if (stream->first) {
        stream->last->next = job;
    } else {
        stream->first = job;
        LIST_INSERT_HEAD(&busy, stream, busy);
    }
    stream->last = job;
    stream->queued++;
}

void stream_append(struct stream *stream, struct job *job)
{
    link_job(stream, job);
    schedule(&ready, stream);
}

void stream_drop_jobs(struct stream *stream)
{
    stream->drop_until = stream->queued;
    stream->halted = false;
    if (stream->first)
        schedule(&ready, stream);
    note_progress();
}

static bool is_outrunning_runner(const struct stream *stream)
{
    return stream->runner && stream->runner != thread_id() &&
           stream->queued - stream->retired > BACKLOG_LIMIT;
}

void job_list_append(job_list *list, struct job *job)
{
    if (list->first)
        list->last->next = job;
    else
        list->first = job;
    list->last = job;
}

void job_store(struct stream *stream, job_list *list, struct job *job)
{
    job_list_append(list, job);
    if (job->work && settings.checks)
        on_job_captured(&stream->info, &job->info);
}

void stored_jobs_discard(job_list *list)
{
    for (struct job *job; (job = list->first);) {
        list->first = job->next;
        job->info.replay = NULL;
        if (job->work && settings.checks)
            on_job_discarded(&job->info);
        job_free(job);
    }
}

aclError stream_enqueue(struct stream *stream, struct job *job)
{
    if (!job)
        return refusal();
    if (stream->recorder)
        return stream->recorder->take(stream, job);
    if (stream_stores_jobs(stream)) {
        job_store(stream, &stream->unbound, job);
        return ACL_SUCCESS;
    }
    if (settings.checks)
        on_job_queued(&stream->info, &job->info, !stream_is_idle(stream));
    link_job(stream, job);
    stream_retain(stream);
    run_stream(stream);
    run_ready_streams();
    while (is_outrunning_runner(stream))
        scheduler_sleep(clock_now() + MILLISECOND);
    stream_release(stream);
    return ACL_SUCCESS;
}

void stream_run_at_once(struct stream *stream, struct job *job)
{
    job_init(job, &job->work->call, job->type);
    if (settings.checks)
        on_job_queued(&stream->info, &job->info, false);
    stream_retain(stream);
    stream->queued++;
    stream->runner = job->thread;
    job_advance(stream, job);
    stream->runner = 0;
    stream->retired++;
    if (stream->first)
        run_stream(stream);
    if (!STAILQ_EMPTY(&ready))
        run_ready_streams();
    stream_release(stream);
}

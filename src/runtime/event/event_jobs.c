#include "runtime/event/event_jobs.h"

#include "runtime/event/peers.h"
#include "runtime/event/shared_event.h"
#include "runtime/stream/scheduler.h"

/* How long a stream waits for an event, in nanoseconds; 0 is for ever. */
static int64_t event_wait_timeout;

typedef struct event_job {
    struct job job;
    struct event *event;
    bool counted;    /* in the event's queued_waits */
    uint64_t ticket; /* of the record that it makes or waits for, if the event is shared */
} event_job;

static struct event *event_of(const struct job *job)
{
    return ((const event_job *)job)->event;
}

static void release_event_job(struct job *job)
{
    event_of(job)->queued_waits -= ((event_job *)job)->counted;
    event_release(event_of(job));
}

static void release_record(struct job *job)
{
    if (((event_job *)job)->ticket)
        ticket_finish(event_of(job), ((event_job *)job)->ticket);
    release_event_job(job);
}

static struct mark *bind_record(struct job *job, const api_call *call)
{
    struct event *event = event_of(job);
    struct mark *mark = event->first_future;
    if (mark)
        event->first_future = mark->next;
    else
        mark = mark_create(call);
    if (!mark)
        return NULL;
    mark->order.call = job->info.call;
    mark_release(event->latest);
    event->latest = mark;
    return mark_retain(mark);
}

static bool step_record(struct stream *stream, struct job *job)
{
    if (!job->mark)
        return true;
    if (event_of(job)->flags & ACL_EVENT_TIME_LINE)
        job->mark->time = clock_now();
    mark_reach(stream, job->mark);
    if (((event_job *)job)->ticket)
        peers_note_signal(stream, &job->info.call);
    return true;
}

static struct mark *bind_wait(struct job *job, const api_call *call)
{
    struct event *event = event_of(job);
    bool is_set = event->latest && !event->latest->cleared;
    if (is_set || (event->kind == EVENT_EX && !(event->flags & ACL_EVENT_EXTERNAL)))
        return mark_retain(event->latest);
    if (event->first_future && !event->last_future->cleared)
        return mark_retain(event->last_future);

    struct mark *future = mark_create(call);
    if (!future)
        return NULL;
    if (event->first_future)
        event->last_future->next = future;
    else
        event->first_future = future;
    event->last_future = future;
    return mark_retain(future);
}

static bool step_wait(struct stream *stream, struct job *job)
{
    return mark_pass(stream, job->mark);
}

static bool step_foreign_wait(struct stream *stream, struct job *job)
{
    return ticket_pass(stream, job, event_of(job)->share, ((event_job *)job)->ticket);
}

/* The reset uses up the record that the wait before it was tied to, made yet or not. */
static struct mark *bind_reset(struct job *job, const api_call *call)
{
    (void)call;
    struct event *event = event_of(job);
    struct mark *mark = event->first_future ? event->last_future : event->latest;
    if (mark)
        mark->cleared = true;
    return NULL;
}

static const job_type record_type = {
    .name = "event record",
    .sets_mark = true,
    .step = step_record,
    .release = release_record,
    .bind = bind_record,
};

static const job_type wait_type = {
    .name = "event wait",
    .awaits = "an event's record",
    .step = step_wait,
    .release = release_event_job,
    .bind = bind_wait,
};

static const job_type foreign_wait_type = {
    .name = "event wait",
    .awaits = "another process to reach an event's record",
    .awaits_outside = true,
    .step = step_foreign_wait,
    .release = release_event_job,
};

static const job_type reset_type = {
    .name = "event reset",
    .step = step_wait, /* on no mark */
    .release = release_event_job,
    .bind = bind_reset,
};

const struct job *captured_record_awaited_by(const struct job *job)
{
    return job->type == &wait_type ? event_of(job)->record : NULL;
}

static aclError enqueue(const api_call *call, struct stream *stream, const job_type *type,
                        struct event *event, int64_t timeout)
{
    const uint64_t awaited = type == &wait_type ? foreign_ticket(event) : 0;
    event_job *entry = job_create(call, awaited ? &foreign_wait_type : type, sizeof *entry);
    if (!entry)
        return refusal();
    entry->event = event;
    entry->job.timeout = timeout;
    event->references++;
    entry->ticket = awaited;
    if (event->share && type == &record_type) {
        entry->ticket = ticket_take(call, event);
        if (!entry->ticket) {
            job_free(&entry->job);
            return refusal();
        }
    }
    if (event->capture && type == &record_type)
        event->record = &entry->job;
    if (!stream_stores_jobs(stream) && !awaited) {
        entry->job.mark = type->bind(&entry->job, call);
        entry->counted = type == &wait_type;
        event->queued_waits += entry->counted;
        /* So that a fault can be found even if the record is dropped because of it. */
        if (type == &record_type && entry->job.mark)
            entry->job.mark->stream = stream->handle;
    }
    return stream_enqueue(stream, &entry->job);
}

static aclError refuse_uncapturable(const api_call *call, const struct capture *capture)
{
    return refuse_in_capture(call, capture, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                             "a capture takes only events from aclrtCreateEventExWithFlag, or "
                             "with ACL_EVENT_EXTERNAL");
}

/* The external flag makes a captured record or wait a real one at each replay. */
static aclError check_link_flag(const api_call *call, const struct stream *stream,
                                const struct event *event, uint32_t flag)
{
    if (stream_stores_jobs(stream) && event_is_for_ipc(call, event, "used in a graph"))
        return refusal();
    if (flag > 1)
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                      "flag is %u, but must be 0 (default) or 1 (external)", flag);
    if (flag && !stream->capture)
        return refuse(call, ACL_ERROR_RT_STREAM_NOT_CAPTURED,
                      "flag is external, but stream %d is not capturing", stream->info.id);
    if (flag && (event->kind != EVENT_EX || !(event->flags & ACL_EVENT_SYNC)))
        return refuse(call, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                      "the external flag needs an event from aclrtCreateEventExWithFlag with "
                      "ACL_EVENT_SYNC");
    return ACL_SUCCESS;
}

static aclError capture_record(const api_call *call, struct stream *stream, struct event *event)
{
    struct event *inner = new_object(call, sizeof *inner);
    if (!inner)
        return refusal();
    *inner = (struct event){.references = 1, .kind = EVENT_EX};
    inner->capture = stream->capture->number;
    if (enqueue(call, stream, &record_type, inner, 0) != ACL_SUCCESS) {
        event_release(inner);
        return refusal();
    }
    event_release(event->captured);
    event->captured = inner;
    return ACL_SUCCESS;
}

static aclError record_event(const api_call *call, aclrtEvent event_handle, aclrtStream handle,
                             uint32_t flag)
{
    LOCK_SCOPE;
    struct stream *stream =
        missing(call, event_handle, "event") ? NULL : require_open_stream(call, handle);
    struct event *event = stream ? require_object(call, event_handle, HANDLE_EVENT, "event") : NULL;
    if (!event || check_link_flag(call, stream, event, flag) != ACL_SUCCESS)
        return refusal();
    const struct capture *capture = stream->capture;
    if (capture && !flag && !(event->flags & ACL_EVENT_EXTERNAL))
        return event->kind == EVENT_EX ? capture_record(call, stream, event)
                                       : refuse_uncapturable(call, capture);
    event_release(event->captured);
    event->captured = NULL;
    return enqueue(call, stream, &record_type, event, 0);
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    return record_event(&call, event, stream, ACL_EVENT_RECORD_DEFAULT);
}

aclError aclrtRecordEventWithFlag(aclrtEvent event, aclrtStream stream, uint32_t flag)
{
    const api_call call = THIS_CALL;
    return record_event(&call, event, stream, flag);
}

static aclError spoil_capture(const api_call *call, struct capture *capture, aclError status,
                              const char *rule)
{
    capture->is_spoilt = true;
    return refuse_in_capture(call, capture, status, rule);
}

static aclError await_captured(const api_call *call, struct stream *stream, struct event *event)
{
    struct capture *capture = event_capture(event);
    struct capture *own = stream->capture;
    if (stream->info.is_default)
        return spoil_capture(call, capture, ACL_ERROR_RT_STREAM_CAPTURE_IMPLICIT,
                             "the default stream cannot join it by waiting for its event");
    if (own != capture && (stream_stores_jobs(stream) || stream->context != capture->context))
        return spoil_capture(call, own ? own : capture, ACL_ERROR_STREAM_CAPTURE_CONFLICT,
                             "an event cannot link it with another graph or context");
    if (!own && !capture->join(call, capture, stream))
        return refusal();
    return enqueue(call, stream, &wait_type, event->captured, 0);
}

static bool can_be_awaited(const struct event *event)
{
    uint32_t enough = ACL_EVENT_SYNC | ACL_EVENT_EXTERNAL;
    return event->flags & (event->kind == EVENT_EX ? enough | ACL_EVENT_IPC : enough);
}

static aclError await_event(const api_call *call, aclrtStream handle, aclrtEvent event_handle,
                            int64_t seconds, uint32_t flag)
{
    LOCK_SCOPE;
    struct stream *stream =
        missing(call, event_handle, "event") ? NULL : require_open_stream(call, handle);
    struct event *event = stream ? require_object(call, event_handle, HANDLE_EVENT, "event") : NULL;
    if (!event || check_link_flag(call, stream, event, flag) != ACL_SUCCESS)
        return refusal();
    if (!can_be_awaited(event))
        return refuse(call, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                      "event was created with flag %#x, but a stream needs ACL_EVENT_SYNC to wait",
                      event->flags);
    if (!flag && event_capture(event))
        return await_captured(call, stream, event);

    struct capture *capture = stream->capture;
    if (capture && !flag && !(event->flags & ACL_EVENT_EXTERNAL)) {
        if (event->kind != EVENT_EX)
            return refuse_uncapturable(call, capture);
        return event->latest ? spoil_capture(call, capture, ACL_ERROR_RT_CAPTURE_DEPENDENCY,
                                             "it cannot wait for an event recorded outside it")
                             : ACL_SUCCESS;
    }
    if (event->kind == EVENT_PLAIN && !event->latest && !stream_stores_jobs(stream))
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                      "event was never recorded; record it first, or create it with "
                      "aclrtCreateEventWithFlag and ACL_EVENT_SYNC");
    return enqueue(call, stream, &wait_type, event,
                   seconds > 0 ? seconds * SECOND : event_wait_timeout);
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event)
{
    const api_call call = THIS_CALL;
    return await_event(&call, stream, event, 0, ACL_EVENT_WAIT_DEFAULT);
}

aclError aclrtStreamWaitEventWithTimeout(aclrtStream stream, aclrtEvent event, int32_t timeout)
{
    const api_call call = THIS_CALL;
    return await_event(&call, stream, event, timeout, ACL_EVENT_WAIT_DEFAULT);
}

aclError aclrtStreamWaitEventWithFlag(aclrtStream stream, aclrtEvent event, uint32_t timeout,
                                      uint32_t flag)
{
    const api_call call = THIS_CALL;
    return await_event(&call, stream, event, timeout, flag);
}

aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct stream *queue =
        missing(&call, event, "event") ? NULL : require_open_stream(&call, stream);
    struct event *found = queue ? require_object(&call, event, HANDLE_EVENT, "event") : NULL;
    if (!found)
        return refusal();
    bool external = found->flags & ACL_EVENT_EXTERNAL;
    if (!external && (found->kind == EVENT_EX || !can_be_awaited(found)))
        return refuse(&call, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                      "only an event from aclrtCreateEventWithFlag, with ACL_EVENT_SYNC or "
                      "ACL_EVENT_EXTERNAL, can be reset");
    if (!external && queue->capture)
        return refuse_uncapturable(&call, queue->capture);
    return enqueue(&call, queue, &reset_type, found, 0);
}

aclError aclrtSetOpWaitTimeout(uint32_t timeout)
{
    LOCK_SCOPE;
    event_wait_timeout = (int64_t)timeout * SECOND;
    return ACL_SUCCESS;
}

/* Creating events, and what the host can ask of them. */
#include "runtime/event/event.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/device/process.h"
#include "runtime/event/shared_event.h"
#include "runtime/memory/share.h"
#include "runtime/stream/fault.h"
#include "runtime/stream/late_refusal.h"
#include "runtime/stream/synchronize.h"

void event_release(struct event *event)
{
    while (event && --event->references == 0) {
        mark_release(event->latest);
        for (struct mark *mark; (mark = event->first_future);) {
            event->first_future = mark->next;
            mark_release(mark);
        }
        share_release(event->share);
        struct event *captured = event->captured;
        free(event);
        event = captured;
    }
}

struct capture *event_capture(const struct event *event)
{
    return event->captured ? capture_numbered(event->captured->capture) : NULL;
}

bool event_is_for_ipc(const api_call *call, const struct event *event, const char *action)
{
    if (event->share)
        refuse(call, ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "an event with ACL_EVENT_IPC cannot be %s",
               action);
    return event->share;
}

/* `token` names another process's event to open, unless it is NULL. */
static aclError create(const api_call *call, aclrtEvent *handle, event_kind kind, uint32_t flags,
                       const uint64_t *token)
{
    static uint32_t next_id;
    const uint32_t known = ACL_EVENT_SYNC | ACL_EVENT_CAPTURE_STREAM_PROGRESS |
                           ACL_EVENT_TIME_LINE | ACL_EVENT_DEVICE_USE_ONLY | ACL_EVENT_EXTERNAL |
                           ACL_EVENT_IPC;
    const bool is_for_ipc = kind == EVENT_EX && (flags & ACL_EVENT_IPC);
    LOCK_SCOPE;
    if (missing(call, handle, "event"))
        return refusal();
    if (!(flags & known) || ((flags & ACL_EVENT_EXTERNAL) && flags != ACL_EVENT_EXTERNAL) ||
        (is_for_ipc && flags != ACL_EVENT_IPC))
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                      "flag is %#x, but needs at least one ACL_EVENT_* value, and "
                      "ACL_EVENT_EXTERNAL and ACL_EVENT_IPC must stand alone",
                      flags);
    const struct context *context = require_context(call);
    if (!context)
        return refusal();
    struct device *device = context->device;
    if (device->event_count == current_chip()->events)
        return refuse(call, ACL_ERROR_RT_NO_EVENT_RESOURCE,
                      "device %d already has %d events, which is the limit", device->id,
                      current_chip()->events);
    struct share *share = NULL;
    if (is_for_ipc) {
        share = token ? share_import(call, SHARE_EVENT, *token, "handle")
                      : share_export(call, SHARE_EVENT, device->id, false);
        if (!share)
            return refusal();
        share_device(share, device, true);
    }
    struct event *event = new_object(call, sizeof *event);
    void *created = publish_object(call, HANDLE_EVENT, event);
    if (!created) {
        share_release(share);
        return refusal();
    }
    *event = (struct event){
        .references = 1, .kind = kind, .flags = flags, .id = next_id++, .device = device};
    event->share = share;
    device->event_count++;
    *handle = created;
    return ACL_SUCCESS;
}

aclError aclrtCreateEvent(aclrtEvent *event)
{
    const api_call call = THIS_CALL;
    return create(&call, event, EVENT_PLAIN, ACL_EVENT_SYNC | ACL_EVENT_TIME_LINE, NULL);
}

aclError aclrtCreateEventWithFlag(aclrtEvent *event, uint32_t flag)
{
    const api_call call = THIS_CALL;
    return create(&call, event, EVENT_FLAGGED, flag, NULL);
}

aclError aclrtCreateEventExWithFlag(aclrtEvent *event, uint32_t flag)
{
    const api_call call = THIS_CALL;
    return create(&call, event, EVENT_EX, flag, NULL);
}

aclError aclrtIpcOpenEventHandle(aclrtIpcEventHandle handle, aclrtEvent *event)
{
    const api_call call = THIS_CALL;
    uint64_t token;
    memcpy(&token, &handle, sizeof token);
    return create(&call, event, EVENT_EX, ACL_EVENT_IPC, &token);
}

aclError aclrtIpcGetEventHandle(aclrtEvent event, aclrtIpcEventHandle *handle)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct event *found = require_object(&call, event, HANDLE_EVENT, "event");
    if (!found || missing(&call, handle, "handle"))
        return refusal();
    if (!found->share)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID,
                      "event must come from aclrtCreateEventExWithFlag with ACL_EVENT_IPC");
    memset(handle, 0, sizeof *handle);
    memcpy(handle, &found->share->token, sizeof found->share->token);
    return ACL_SUCCESS;
}

aclError aclrtDestroyEvent(aclrtEvent event)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct event *found = retire_object(&call, event, HANDLE_EVENT, "event");
    if (!found)
        return refusal();
    found->device->event_count--;
    share_withdraw(found->share);
    event_release(found);
    return ACL_SUCCESS;
}

/* An event whose state the host may ask about, or NULL after refusing. */
static const struct event *require_observable(const api_call *call, aclrtEvent handle,
                                              const char *argument)
{
    if (!require_own_process(call))
        return NULL;
    const struct event *event = require_object(call, handle, HANDLE_EVENT, argument);
    if (!event)
        return NULL;
    const struct capture *capture = event_capture(event);
    if (capture)
        refuse_in_capture(call, capture, ACL_ERROR_RT_EVENT_CAPTURED,
                          "an event that is recorded in it cannot be awaited, queried or timed");
    else if (event->flags & ACL_EVENT_EXTERNAL)
        refuse(call, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
               "%s was created with ACL_EVENT_EXTERNAL, so only streams can wait for it", argument);
    else
        return event;
    return NULL;
}

static bool is_reached(const void *mark)
{
    return ((const struct mark *)mark)->reached;
}

static void host_saw(const api_call *call, const struct mark *mark)
{
    if (mark->announced)
        on_host_awaited_mark(&mark->order, call);
}

static aclError await_mark(const api_call *call, const struct mark *mark, int32_t timeout)
{
    const host_wait wait = {
        .call = call,
        .is_over = is_reached,
        .subject = mark,
        .timeout = timeout,
        .timeout_status = ACL_ERROR_RT_EVENT_SYNC_TIMEOUT,
    };
    if (host_await(&wait) != ACL_SUCCESS)
        return refusal();
    host_saw(call, mark);
    struct stream *stream = handle_find(mark->stream, HANDLE_STREAM);
    if (stream && stream_take_fault(call, stream) != ACL_SUCCESS)
        return refusal();
    return late_refusal_take(call, mark->late_refusal);
}

static aclError synchronize(const api_call *call, aclrtEvent handle, int32_t timeout)
{
    LOCK_SCOPE;
    const struct event *event = require_observable(call, handle, "event");
    if (!event || !require_timeout(call, timeout))
        return refusal();
    const uint64_t ticket = foreign_ticket(event);
    struct mark *mark = mark_retain(event->latest);
    aclError status = ticket ? ticket_await(call, event->share, ticket, timeout)
                      : mark ? await_mark(call, mark, timeout)
                             : ACL_SUCCESS;
    mark_release(mark);
    return status == ACL_SUCCESS && sync_sabotaged(call) ? refusal() : status;
}

aclError aclrtSynchronizeEvent(aclrtEvent event)
{
    const api_call call = THIS_CALL;
    return synchronize(&call, event, WAIT_FOR_EVER);
}

aclError aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t timeout)
{
    const api_call call = THIS_CALL;
    return synchronize(&call, event, timeout);
}

static aclError query(const api_call *call, aclrtEvent handle, const void *output, bool takes_ipc,
                      bool *complete)
{
    LOCK_SCOPE;
    if (missing(call, output, "status") || !require_own_process(call))
        return refusal();
    scheduler_run();
    const struct event *event = require_observable(call, handle, "event");
    if (!event || (!takes_ipc && event_is_for_ipc(call, event, "queried by this call")))
        return refusal();
    const uint64_t ticket = foreign_ticket(event);
    if (ticket)
        return ticket_query(call, event->share, ticket, complete);
    const struct mark *mark = event->latest;
    const struct stream *stream = mark ? handle_find(mark->stream, HANDLE_STREAM) : NULL;
    if (stream && context_has_stopped(call, stream->context))
        return refusal();
    *complete = mark ? mark->reached && !mark->cleared : event->kind == EVENT_EX;
    if (mark && *complete)
        host_saw(call, mark);
    return ACL_SUCCESS;
}

aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus *status)
{
    const api_call call = THIS_CALL;
    bool complete = false;
    if (query(&call, event, status, true, &complete) != ACL_SUCCESS)
        return refusal();
    *status = complete ? ACL_EVENT_RECORDED_STATUS_COMPLETE : ACL_EVENT_RECORDED_STATUS_NOT_READY;
    return ACL_SUCCESS;
}

aclError aclrtQueryEvent(aclrtEvent event, aclrtEventStatus *status)
{
    const api_call call = THIS_CALL;
    bool complete = false;
    if (query(&call, event, status, false, &complete) != ACL_SUCCESS)
        return refusal();
    *status = complete ? ACL_EVENT_STATUS_COMPLETE : ACL_EVENT_STATUS_NOT_READY;
    return ACL_SUCCESS;
}

aclError aclrtQueryEventWaitStatus(aclrtEvent event, aclrtEventWaitStatus *status)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, status, "status") || !require_own_process(&call))
        return refusal();
    scheduler_run();
    const struct event *found = require_observable(&call, event, "event");
    if (!found || event_is_for_ipc(&call, found, "queried by this call"))
        return refusal();
    bool complete = found->queued_waits == 0;
    if (complete && found->latest && found->latest->reached)
        host_saw(&call, found->latest);
    *status = complete ? ACL_EVENT_WAIT_STATUS_COMPLETE : ACL_EVENT_WAIT_STATUS_NOT_READY;
    return ACL_SUCCESS;
}

static const struct mark *require_timestamp(const api_call *call, aclrtEvent handle,
                                            const char *argument)
{
    const struct event *event = require_observable(call, handle, argument);
    if (!event || event_is_for_ipc(call, event, "timed"))
        return NULL;
    if (!event->latest)
        refuse(call, ACL_ERROR_RT_INTERNAL_ERROR, "%s was never recorded", argument);
    else if (!(event->flags & ACL_EVENT_TIME_LINE))
        refuse(call, ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID,
               "%s has no timestamp, since it was created without ACL_EVENT_TIME_LINE", argument);
    else if (event->latest->time == 0)
        refuse(call, ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID,
               "%s has no timestamp, since its stream has not reached it", argument);
    else
        return event->latest;
    return NULL;
}

aclError aclrtEventElapsedTime(float *ms, aclrtEvent startEvent, aclrtEvent endEvent)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, ms, "ms") || missing(&call, endEvent, "endEvent"))
        return refusal();
    const struct mark *start = require_timestamp(&call, startEvent, "startEvent");
    const struct mark *end = start ? require_timestamp(&call, endEvent, "endEvent") : NULL;
    if (!end)
        return refusal();
    *ms = (float)((double)(end->time - start->time) / MILLISECOND);
    return ACL_SUCCESS;
}

aclError aclrtEventGetTimestamp(aclrtEvent event, uint64_t *timestamp)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, timestamp, "timestamp"))
        return refusal();
    const struct mark *mark = require_timestamp(&call, event, "event");
    if (!mark)
        return refusal();
    *timestamp = (uint64_t)mark->time / 1000;
    return ACL_SUCCESS;
}

aclError aclrtGetEventId(aclrtEvent event, uint32_t *eventId)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct event *found = require_object(&call, event, HANDLE_EVENT, "event");
    if (!found || missing(&call, eventId, "eventId") ||
        event_is_for_ipc(&call, found, "asked for its id"))
        return refusal();
    *eventId = found->id;
    return ACL_SUCCESS;
}

aclError aclrtGetEventAvailNum(uint32_t *eventCount)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, eventCount, "eventCount"))
        return refusal();
    const struct context *context = require_context(&call);
    if (!context)
        return refusal();
    *eventCount = (uint32_t)(current_chip()->events - context->device->event_count);
    return ACL_SUCCESS;
}

#include "runtime/stream/synchronize.h"

#include <stdlib.h>

#include "runtime/device/process.h"
#include "runtime/stream/capture_rules.h"
#include "runtime/stream/fault.h"
#include "runtime/stream/late_refusal.h"

/* A stream, and how many of its jobs to wait for. */
typedef struct stream_point {
    struct stream *stream;
    uint64_t jobs;
} stream_point;

static bool is_reached(const void *subject)
{
    const stream_point *point = subject;
    return point->stream->retired >= point->jobs;
}

static aclError await_point(const api_call *call, stream_point point, int32_t timeout)
{
    const host_wait wait = {
        .call = call,
        .is_over = is_reached,
        .subject = &point,
        .stream = point.stream,
        .timeout = timeout,
        .timeout_status = ACL_ERROR_RT_STREAM_SYNC_TIMEOUT,
    };
    aclError status = host_await(&wait);
    if (status == ACL_SUCCESS && settings.checks)
        on_host_awaited_stream(&point.stream->info, call);
    return status;
}

aclError stream_drain(const api_call *call, struct stream *stream, int32_t timeout)
{
    return await_point(call, (stream_point){stream, stream->queued}, timeout);
}

aclError context_drain(const api_call *call, struct context *context, int32_t timeout)
{
    /* Streams may come and go during a wait, so the busy ones are listed first. */
    size_t count = 0;
    struct stream *first = LIST_FIRST(&context->streams);
    for (struct stream *each = first; each; each = LIST_NEXT(each, siblings)) {
        if (each->retired < each->queued)
            count++;
        else if (settings.checks)
            on_host_awaited_stream(&each->info, call);
    }
    if (count == 0)
        return ACL_SUCCESS;
    stream_point *points = new_object(call, count * sizeof *points);
    if (!points)
        return refusal();
    count = 0;
    for (struct stream *each = first; each; each = LIST_NEXT(each, siblings)) {
        if (each->retired < each->queued && !each->halted)
            points[count++] = (stream_point){stream_retain(each), each->queued};
    }

    aclError status = ACL_SUCCESS;
    int64_t start = clock_now();
    for (size_t i = 0; i < count; i++) {
        int64_t left = timeout - (clock_now() - start) / MILLISECOND;
        int32_t share = timeout == WAIT_FOR_EVER ? timeout : (int32_t)(left > 0 ? left : 0);
        if (status == ACL_SUCCESS)
            status = await_point(call, points[i], share);
        stream_release(points[i].stream);
    }
    free(points);
    return status;
}

bool sync_sabotaged(const api_call *call)
{
    if (!injects_failures || !should_fail(FAIL_SYNC, call))
        return false;
    refuse(call, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, "a vector core faulted, as --fail asked");
    return true;
}

aclError synchronize_stream(const api_call *call, struct stream *stream, int32_t timeout)
{
    if (capture_forbids_stream(call, stream))
        return refusal();
    uint64_t dropped = stream->drop_until;
    stream_retain(stream);
    aclError status = stream_drain(call, stream, timeout);
    if (status == ACL_SUCCESS && stream->drop_until != dropped)
        status = refuse(call, ACL_ERROR_RT_STREAM_ABORT,
                        "stream %d was aborted, and the rest of its work dropped", stream->info.id);
    if (status == ACL_SUCCESS)
        status = stream_take_fault(call, stream);
    stream_release(stream);
    return status;
}

aclError synchronize_device(const api_call *call, int32_t timeout)
{
    struct context *context = require_context(call);
    if (!context || capture_forbids_context(call, context))
        return refusal();
    context->references++;
    aclError status = context_drain(call, context, timeout);
    if (status == ACL_SUCCESS && context_has_stopped(call, context))
        status = refusal();
    if (status == ACL_SUCCESS) {
        for (struct stream *each = LIST_FIRST(&context->streams); each;
             each = LIST_NEXT(each, siblings)) {
            if (each->fault.code != 0)
                status = stream_take_fault(call, each);
        }
    }
    context_release(context);
    return status;
}

static aclError synchronize_handle(const api_call *call, aclrtStream handle, int32_t timeout)
{
    const uint32_t never_awaited =
        ACL_STREAM_PERSISTENT | ACL_STREAM_DEVICE_USE_ONLY | ACL_STREAM_CPU_SCHEDULE;
    LOCK_SCOPE;
    struct stream *stream = require_timeout(call, timeout) ? require_stream(call, handle) : NULL;
    if (stream && (stream->flags & never_awaited))
        return ACL_SUCCESS;
    if (!stream || synchronize_stream(call, stream, timeout) != ACL_SUCCESS || sync_sabotaged(call))
        return refusal();
    /* Another thread may have destroyed it during the wait. */
    stream = handle ? handle_find(handle, HANDLE_STREAM) : require_stream(call, NULL);
    return stream ? late_refusal_take(call, stream->late_refusal) : ACL_SUCCESS;
}

aclError aclrtSynchronizeStream(aclrtStream stream)
{
    const api_call call = THIS_CALL;
    return synchronize_handle(&call, stream, WAIT_FOR_EVER);
}

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t timeout)
{
    const api_call call = THIS_CALL;
    return synchronize_handle(&call, stream, timeout);
}

static aclError synchronize_current(const api_call *call, int32_t timeout)
{
    LOCK_SCOPE;
    if (!require_timeout(call, timeout) || synchronize_device(call, timeout) != ACL_SUCCESS ||
        sync_sabotaged(call))
        return refusal();
    return late_refusals_take_all(call, handle_find(this_thread.context, HANDLE_CONTEXT));
}

aclError aclrtSynchronizeDevice(void)
{
    const api_call call = THIS_CALL;
    return synchronize_current(&call, WAIT_FOR_EVER);
}

aclError aclrtSynchronizeDeviceWithTimeout(int32_t timeout)
{
    const api_call call = THIS_CALL;
    return synchronize_current(&call, timeout);
}

aclError aclrtStreamQuery(aclrtStream stream, aclrtStreamStatus *status)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, status, "status") || !require_own_process(&call))
        return refusal();
    scheduler_run();
    struct stream *found = require_stream(&call, stream);
    if (!found || capture_forbids_stream(&call, found) ||
        context_has_stopped(&call, found->context))
        return refusal();
    bool complete = found->retired == found->queued;
    if (complete && settings.checks)
        on_host_awaited_stream(&found->info, &call);
    *status = complete ? ACL_STREAM_STATUS_COMPLETE : ACL_STREAM_STATUS_NOT_READY;
    return ACL_SUCCESS;
}

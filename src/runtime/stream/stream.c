/* Creating, finding, stopping and destroying streams. */
#include "runtime/stream/stream.h"

#include <stdlib.h>

#include "runtime/device/state_callbacks.h"
#include "runtime/stream/callback.h"
#include "runtime/stream/capture_rules.h"
#include "runtime/stream/fault.h"
#include "runtime/stream/synchronize.h"

enum {
    MAX_STREAM_IDS = 1 << 16,
};

static uint64_t ids_in_use[MAX_STREAM_IDS / 64];

/* The lowest free id, or -1. */
static int32_t take_id(void)
{
    for (int32_t word = 0; word < MAX_STREAM_IDS / 64; word++) {
        if (ids_in_use[word] != UINT64_MAX) {
            int bit = __builtin_ctzll(~ids_in_use[word]);
            ids_in_use[word] |= UINT64_C(1) << bit;
            return 64 * word + bit;
        }
    }
    return -1;
}

static void give_id(int32_t id)
{
    ids_in_use[id / 64] &= ~(UINT64_C(1) << id % 64);
}

bool require_spare_stream(const api_call *call, const struct device *device)
{
    if (device->stream_count >= current_chip()->streams)
        refuse(call, ACL_ERROR_RT_NO_STREAM_RESOURCE,
               "device %d already has %d streams, which is the limit; a captured graph holds one "
               "for each stream that took part, until it is destroyed",
               device->id, device->stream_count);
    return device->stream_count < current_chip()->streams;
}

struct stream *stream_create(const api_call *call, struct context *context, stream_role role)
{
    struct device *device = context->device;
    if (role == STREAM_ORDINARY && !require_spare_stream(call, device))
        return NULL;
    int32_t id = take_id();
    if (id < 0) {
        refuse(call, ACL_ERROR_RT_NO_STREAM_RESOURCE, "all %d stream ids are in use",
               MAX_STREAM_IDS);
        return NULL;
    }
    struct stream *stream = new_object(call, sizeof *stream);
    void *handle = role == STREAM_GRAPH_LANE ? NULL : publish_object(call, HANDLE_STREAM, stream);
    if (role == STREAM_GRAPH_LANE ? !stream : !handle) {
        give_id(id);
        return NULL;
    }
    stream->info = (stream_info){.id = id,
                                 .device = device->id,
                                 .is_default = role == STREAM_DEFAULT,
                                 .is_graph_lane = role == STREAM_GRAPH_LANE,
                                 .created = *call};
    stream->handle = handle;
    stream->references = 1;
    stream->saturates = new_streams_saturate();
    stream->context = context;
    context->references++;
    device->stream_count += role == STREAM_ORDINARY;
    if (handle)
        LIST_INSERT_HEAD(&context->streams, stream, siblings);
    if (role == STREAM_DEFAULT)
        handle_adopt(handle);
    if (settings.checks)
        on_stream_created(&stream->info);
    return stream;
}

void stream_release(struct stream *stream)
{
    if (--stream->references > 0)
        return;
    if (settings.checks)
        on_stream_destroyed(&stream->info, &stream->destroyed);
    give_id(stream->info.id);
    context_release(stream->context);
    free(stream);
}

void stream_destroy(const api_call *call, struct stream *stream)
{
    if (stream->handle) {
        retire_object(call, stream->handle, HANDLE_STREAM, "stream");
        stream->handle = NULL;
        stream->context->device->stream_count -= !stream->info.is_default;
        LIST_REMOVE(stream, siblings);
    }
    stream->destroyed = *call;
    if (stream->recorder)
        stream->recorder->leave(stream);
    stored_jobs_discard(&stream->unbound);
    stream_unsubscribe(stream);
    stream_drop_jobs(stream);
    scheduler_run();
    stream_release(stream);
}

static struct stream *find_stream(const api_call *call, const struct context *context,
                                  aclrtStream handle)
{
    if (!context)
        return NULL;
    if (!handle)
        return context->default_stream;
    struct stream *stream = require_object(call, handle, HANDLE_STREAM, "stream");
    if (stream && stream->reset_by.function)
        report_use_after_reset(call, "stream", &stream->reset_by);
    return stream;
}

struct stream *require_stream(const api_call *call, aclrtStream handle)
{
    return find_stream(call, require_context(call), handle);
}

__attribute__((cold)) static void
refuse_foreign_stream(const api_call *call, const struct stream *stream, const struct context *own)
{
    int32_t device = own->device->id;
    const char *format =
        stream->info.device == device
            ? "stream %d belongs to another context of device %d than the current one"
            : "stream %d belongs to device %d, but the current device is %d";
    finding found = {.kind = FINDING_WRONG_DEVICE, .call = *call};
    found.history[0] = (finding_step){"stream created", stream->info.created};
    found.history[1] = (finding_step){"current context set", own->made_current};
    report_finding(&found, format, stream->info.id, stream->info.device, device);
    refuse(call, ACL_ERROR_RT_STREAM_CONTEXT, format, stream->info.id, stream->info.device, device);
}

struct stream *require_own_stream(const api_call *call, aclrtStream handle)
{
    const struct context *context = require_context(call);
    struct stream *stream = find_stream(call, context, handle);
    if (!stream || stream->context == context)
        return stream;
    refuse_foreign_stream(call, stream, context);
    return NULL;
}

struct stream *require_open_stream(const api_call *call, aclrtStream handle)
{
    struct stream *stream = require_own_stream(call, handle);
    return stream && !context_has_stopped(call, stream->context) ? stream : NULL;
}

static aclError create(const api_call *call, aclrtStream *handle, uint32_t priority, uint32_t flags)
{
    const uint32_t known = ACL_STREAM_FAST_LAUNCH | ACL_STREAM_FAST_SYNC | ACL_STREAM_PERSISTENT |
                           ACL_STREAM_HUGE | ACL_STREAM_CPU_SCHEDULE | ACL_STREAM_DEVICE_USE_ONLY;
    LOCK_SCOPE;
    if (missing(call, handle, "stream"))
        return refusal();
    struct context *context = require_context(call);
    struct stream *stream = context ? stream_create(call, context, STREAM_ORDINARY) : NULL;
    if (!stream)
        return refusal();
    stream->flags = flags & known;
    stream->priority = priority < LEAST_PRIORITY ? priority : LEAST_PRIORITY;
    *handle = stream->handle;
    tell_stream_state(*handle, ACL_RT_STREAM_STATE_CREATE_POST);
    return ACL_SUCCESS;
}

aclError aclrtCreateStream(aclrtStream *stream)
{
    const api_call call = THIS_CALL;
    return create(&call, stream, 0, 0);
}

aclError aclrtCreateStreamWithConfig(aclrtStream *stream, uint32_t priority, uint32_t flag)
{
    const api_call call = THIS_CALL;
    return create(&call, stream, priority, flag);
}

aclError aclrtCreateStreamV2(aclrtStream *stream, const aclrtStreamConfigHandle *handle)
{
    const api_call call = THIS_CALL;
    return create(&call, stream, handle ? handle->priority : 0,
                  handle ? (uint32_t)handle->flag : 0);
}

static aclError destroy(const api_call *call, aclrtStream handle, bool waits)
{
    LOCK_SCOPE;
    if (!handle_find(handle, HANDLE_STREAM)) {
        retire_object(call, handle, HANDLE_STREAM, "stream");
        return refusal();
    }
    struct stream *stream = require_own_stream(call, handle);
    if (!stream || capture_forbids_stream(call, stream))
        return refusal();
    if (stream->info.is_default)
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                      "stream is its context's default stream, which cannot be destroyed");
    stream_retain(stream);
    tell_stream_state(handle, ACL_RT_STREAM_STATE_DESTROY_PRE);
    aclError status = ACL_SUCCESS;
    if (waits && !stream->halted)
        status = stream_drain(call, stream, WAIT_FOR_EVER);
    /* Another thread may have destroyed it meanwhile. */
    if (stream->handle)
        stream_destroy(call, stream);
    else if (!retire_object(call, handle, HANDLE_STREAM, "stream"))
        status = refusal();
    stream_release(stream);
    return status;
}

aclError aclrtDestroyStream(aclrtStream stream)
{
    const api_call call = THIS_CALL;
    return destroy(&call, stream, true);
}

aclError aclrtDestroyStreamForce(aclrtStream stream)
{
    const api_call call = THIS_CALL;
    return destroy(&call, stream, false);
}

aclError aclrtStreamAbort(aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct stream *found = require_own_stream(&call, stream);
    if (!found || capture_forbids_stream(&call, found))
        return refusal();
    /* Whatever had run is over, and the rest never will be. */
    if (settings.checks)
        on_host_awaited_stream(&found->info, &call);
    stream_drop_jobs(found);
    scheduler_run();
    return ACL_SUCCESS;
}

aclError aclrtStreamStop(aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, stream, "stream"))
        return refusal();
    struct stream *found = require_own_stream(&call, stream);
    if (!found || capture_forbids_stream(&call, found))
        return refusal();
    if (found->info.is_default)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID,
                      "stream is its context's default stream, which cannot be stopped");
    found->halted = true;
    return ACL_SUCCESS;
}

aclError aclrtDeviceTaskAbort(int32_t deviceId, uint32_t timeout)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct device *device = require_device(&call, deviceId, "deviceId");
    if (!device)
        return refusal();
    tell_task_abort(deviceId, ACL_RT_DEVICE_TASK_ABORT_PRE, timeout);
    for (struct context *context = LIST_FIRST(&all_contexts); context;
         context = LIST_NEXT(context, siblings)) {
        if (context->device != device)
            continue;
        for (struct stream *each = LIST_FIRST(&context->streams); each;
             each = LIST_NEXT(each, siblings)) {
            if (settings.checks)
                on_host_awaited_stream(&each->info, &call);
            stream_drop_jobs(each);
        }
        context_clear_faults(context);
    }
    scheduler_run();
    tell_task_abort(deviceId, ACL_RT_DEVICE_TASK_ABORT_POST, timeout);
    return ACL_SUCCESS;
}

aclError aclrtGetStreamAvailableNum(uint32_t *streamCount)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, streamCount, "streamCount"))
        return refusal();
    const struct context *context = require_context(&call);
    if (!context)
        return refusal();
    *streamCount = (uint32_t)(current_chip()->streams - context->device->stream_count);
    return ACL_SUCCESS;
}

aclError aclrtCtxGetCurrentDefaultStream(aclrtStream *stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, stream, "stream"))
        return refusal();
    const struct context *context = require_context(&call);
    if (!context)
        return refusal();
    *stream = context->default_stream->handle;
    return ACL_SUCCESS;
}

/* Notifies: one flag, which a stream sets and another takes. */
#include <stdlib.h>

#include "runtime/stream/scheduler.h"

struct notify {
    int references;
    uint32_t id;
    struct device *device;
    struct mark *signal; /* NULL while clear */
};

typedef struct notify_job {
    struct job job;
    struct notify *notify;
} notify_job;

static void clear(struct notify *notify)
{
    mark_release(notify->signal);
    notify->signal = NULL;
}

static void notify_release(struct notify *notify)
{
    if (--notify->references > 0)
        return;
    clear(notify);
    free(notify);
}

static bool step_record(struct stream *stream, struct job *job)
{
    struct notify *notify = ((notify_job *)job)->notify;
    mark_renew(stream, &job->info.call, &notify->signal);
    return true;
}

static bool step_wait(struct stream *stream, struct job *job)
{
    struct notify *notify = ((notify_job *)job)->notify;
    if (!notify->signal)
        return false;
    mark_pass(stream, notify->signal);
    clear(notify);
    return true;
}

static void release_notify_job(struct job *job)
{
    notify_release(((notify_job *)job)->notify);
}

static const job_type record_type = {
    .name = "notify record",
    .step = step_record,
    .release = release_notify_job,
};

static const job_type wait_type = {
    .name = "notify wait",
    .awaits = "aclrtRecordNotify",
    .step = step_wait,
    .release = release_notify_job,
};

aclError aclrtCreateNotify(aclrtNotify *notify, uint64_t flag)
{
    static uint32_t next_id;
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, notify, "notify"))
        return refusal();
    if (flag > ACL_NOTIFY_DEVICE_USE_ONLY)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID,
                      "flag must be ACL_NOTIFY_DEFAULT or ACL_NOTIFY_DEVICE_USE_ONLY");
    const struct context *context = require_context(&call);
    if (!context)
        return refusal();
    struct device *device = context->device;
    if (device->notify_count == current_chip()->notifies)
        return refuse(&call, ACL_ERROR_RT_NO_NOTIFY_RESOURCE,
                      "device %d already has %d notifies, which is the limit", device->id,
                      current_chip()->notifies);
    struct notify *created = new_object(&call, sizeof *created);
    void *handle = publish_object(&call, HANDLE_NOTIFY, created);
    if (!handle)
        return refusal();
    *created = (struct notify){.references = 1, .id = next_id++, .device = device};
    device->notify_count++;
    *notify = handle;
    return ACL_SUCCESS;
}

aclError aclrtDestroyNotify(aclrtNotify notify)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct notify *found = retire_object(&call, notify, HANDLE_NOTIFY, "notify");
    if (!found)
        return refusal();
    found->device->notify_count--;
    notify_release(found);
    return ACL_SUCCESS;
}

static aclError enqueue(const api_call *call, aclrtNotify notify_handle, aclrtStream handle,
                        const job_type *type, uint32_t seconds)
{
    LOCK_SCOPE;
    if (missing(call, notify_handle, "notify"))
        return refusal();
    struct stream *stream = require_open_stream(call, handle);
    struct notify *notify =
        stream ? require_object(call, notify_handle, HANDLE_NOTIFY, "notify") : NULL;
    notify_job *entry = notify ? job_create(call, type, sizeof *entry) : NULL;
    if (!entry)
        return refusal();
    entry->job.timeout = (int64_t)seconds * SECOND;
    entry->notify = notify;
    notify->references++;
    return stream_enqueue(stream, &entry->job);
}

aclError aclrtRecordNotify(aclrtNotify notify, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    return enqueue(&call, notify, stream, &record_type, 0);
}

aclError aclrtWaitAndResetNotify(aclrtNotify notify, aclrtStream stream, uint32_t timeout)
{
    const api_call call = THIS_CALL;
    return enqueue(&call, notify, stream, &wait_type, timeout);
}

aclError aclrtGetNotifyId(aclrtNotify notify, uint32_t *notifyId)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct notify *found = require_object(&call, notify, HANDLE_NOTIFY, "notify");
    if (!found || missing(&call, notifyId, "notifyId"))
        return refusal();
    *notifyId = found->id;
    return ACL_SUCCESS;
}

aclError aclrtNotifyBatchReset(aclrtNotify *notifies, size_t num)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, notifies, "notifies"))
        return refusal();
    for (size_t i = 0; i < num; i++) {
        if (!require_object(&call, notifies[i], HANDLE_NOTIFY, "a member of notifies"))
            return refusal();
    }
    for (size_t i = 0; i < num; i++)
        clear(handle_find(notifies[i], HANDLE_NOTIFY));
    return ACL_SUCCESS;
}

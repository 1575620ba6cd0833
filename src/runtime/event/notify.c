/* Notifies: one flag, which a stream sets and another takes. */
#include <inttypes.h>
#include <stdlib.h>

#include "runtime/event/peers.h"
#include "runtime/stream/fault.h"

enum {
    /* How long a wait goes on after the importers have left, in case that another one comes. */
    GRACE_SECONDS = 5
};

struct notify {
    int references;
    uint32_t id;
    struct device *device;
    struct mark *signal; /* NULL while clear */
    struct share *share; /* once that is set, the flag is the share's */
};

typedef struct notify_job {
    struct job job;
    struct notify *notify;
    int64_t alone_since; /* 0 while another process may record it */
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
    share_release(notify->share);
    free(notify);
}

static bool step_record(struct stream *stream, struct job *job)
{
    struct notify *notify = ((notify_job *)job)->notify;
    if (!notify->share) {
        mark_renew(stream, &job->info.call, &notify->signal);
        return true;
    }
    peers_note_signal(stream, &job->info.call);
    notify->share->record->latest = true;
    peers_wake(notify->share);
    return true;
}

static bool is_abandoned(notify_job *wait)
{
    const peer_state peers = share_peers(wait->notify->share);
    if (peers == PEERS_PRESENT)
        wait->alone_since = 0;
    else if (wait->alone_since == 0)
        wait->alone_since = clock_now();
    return peers == PEERS_GONE || (peers == PEERS_LEFT && clock_now() - wait->alone_since >=
                                                              (int64_t)GRACE_SECONDS * SECOND);
}

static bool step_shared_wait(struct stream *stream, struct job *job)
{
    notify_job *wait = (notify_job *)job;
    struct share *share = wait->notify->share;
    /* Asked first, since the other process may record it just before it leaves. */
    const bool is_hopeless = !share->record->latest && is_abandoned(wait);
    if (atomic_exchange(&share->record->latest, false)) {
        mark_pass(stream, wait->notify->signal);
        clear(wait->notify);
        stream_follow_peers(stream);
    } else if (is_hopeless) {
        stream_fault(stream, job, ACL_ERROR_RT_WAIT_TIMEOUT,
                     "the notify is not set, and every other process that could record it has "
                     "ended or destroyed it");
    } else if (!peers_await(stream, job, share)) {
        return false;
    }
    wait->alone_since = 0;
    return true;
}

static const job_type shared_wait_type;

static bool step_wait(struct stream *stream, struct job *job)
{
    struct notify *notify = ((notify_job *)job)->notify;
    if (notify->share) {
        job->type = &shared_wait_type;
        return step_shared_wait(stream, job);
    }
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

static const job_type shared_wait_type = {
    .name = "notify wait",
    .awaits = "another process's aclrtRecordNotify",
    .awaits_outside = true,
    .step = step_shared_wait,
    .release = release_notify_job,
};

/* NULL after refusing. */
static struct notify *create(const api_call *call, aclrtNotify *notify)
{
    static uint32_t next_id;
    const struct context *context = require_context(call);
    if (!context)
        return NULL;
    struct device *device = context->device;
    if (device->notify_count == current_chip()->notifies) {
        refuse(call, ACL_ERROR_RT_NO_NOTIFY_RESOURCE,
               "device %d already has %d notifies, which is the limit", device->id,
               current_chip()->notifies);
        return NULL;
    }
    struct notify *created = new_object(call, sizeof *created);
    void *handle = publish_object(call, HANDLE_NOTIFY, created);
    if (!handle)
        return NULL;
    *created = (struct notify){.references = 1, .id = next_id++, .device = device};
    device->notify_count++;
    *notify = handle;
    return created;
}

aclError aclrtCreateNotify(aclrtNotify *notify, uint64_t flag)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, notify, "notify"))
        return refusal();
    if (flag > ACL_NOTIFY_DEVICE_USE_ONLY)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID,
                      "flag must be ACL_NOTIFY_DEFAULT or ACL_NOTIFY_DEVICE_USE_ONLY");
    return create(&call, notify) ? ACL_SUCCESS : refusal();
}

aclError aclrtNotifyGetExportKey(aclrtNotify notify, char *key, size_t len, uint64_t flags)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct notify *found = require_object(&call, notify, HANDLE_NOTIFY, "notify");
    if (!found || !require_key_room(&call, key, len) || !require_context(&call))
        return refusal();
    if (flags != 0 && flags != ACL_RT_NOTIFY_EXPORT_FLAG_DISABLE_PID_VALIDATION)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID, "flags is %" PRIu64 ", but must be 0 or 2",
                      flags);
    if (!found->share) {
        found->share = share_export(&call, SHARE_NOTIFY, found->device->id, flags == 0);
        if (!found->share)
            return refusal();
        found->share->record->latest = found->signal != NULL;
    } else if (found->share->is_export) {
        found->share->record->checks_importers = flags == 0;
    }
    write_share_key(found->share, key);
    /* A wait that is queued already must begin to listen. */
    scheduler_run();
    return ACL_SUCCESS;
}

aclError aclrtNotifySetImportPid(aclrtNotify notify, int32_t *pid, size_t num)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct notify *found = require_object(&call, notify, HANDLE_NOTIFY, "notify");
    if (!found || missing(&call, pid, "pid"))
        return refusal();
    return share_admit(&call, found->share, pid, num);
}

aclError aclrtNotifyImportByKey(aclrtNotify *notify, const char *key, uint64_t flags)
{
    const api_call call = THIS_CALL;
    const uint64_t peer_access = ACL_RT_NOTIFY_IMPORT_FLAG_ENABLE_PEER_ACCESS;
    LOCK_SCOPE;
    uint64_t token = 0;
    if (missing(&call, notify, "notify") || !parse_share_key(&call, SHARE_NOTIFY, key, &token) ||
        !require_context(&call))
        return refusal();
    if (flags > (peer_access | ACL_NOTIFY_DEVICE_USE_ONLY))
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID, "flags is %" PRIu64 ", but must be 0 to 3",
                      flags);
    struct share *share = share_import(&call, SHARE_NOTIFY, token, "key");
    struct notify *created = share ? create(&call, notify) : NULL;
    if (!created) {
        share_release(share);
        return refusal();
    }
    created->share = share;
    share_device(share, created->device, flags & peer_access);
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
    share_withdraw(found->share);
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
    for (size_t i = 0; i < num; i++) {
        struct notify *each = handle_find(notifies[i], HANDLE_NOTIFY);
        clear(each);
        if (each->share)
            each->share->record->latest = false;
    }
    return ACL_SUCCESS;
}

/* Groups of captured tasks, and replacing them without capturing again. */
#include "runtime/copy/transfer.h"
#include "runtime/graph/graph.h"

/* Collects the new tasks, and is then queued to put them in place. */
struct task_update {
    struct job job;
    struct graph *graph;
    struct task_group group; /* a copy, since the group's handle dies with the graph's */
    job_list fresh;
    size_t count;
};

static struct job *next_task(struct job *job)
{
    do
        job = job->next;
    while (job && !job->work);
    return job;
}

static void replace_task(struct stream *stream, struct job *stored, struct job *fresh)
{
    stored->info.replay = NULL;
    if (settings.checks)
        on_job_discarded(&stored->info);
    task *old = stored->work;
    stored->work = fresh->work;
    stored->info = fresh->info;
    fresh->work = old;
    if (settings.checks)
        on_job_captured(&stream->info, &stored->info);
}

static bool step_update(struct stream *stream, struct job *job)
{
    const struct task_update *update = (struct task_update *)job;
    struct job *stored = update->group.first;
    for (size_t i = 0; i < update->count; i++, stored = next_task(stored)) {
        if (stored->started)
            return false;
    }
    stored = update->group.first;
    for (struct job *fresh = update->fresh.first; fresh; fresh = fresh->next) {
        replace_task(stream, stored, fresh);
        stored = next_task(stored);
    }
    return true;
}

static void release_update(struct job *job)
{
    struct task_update *update = (struct task_update *)job;
    for (struct job *each; (each = update->fresh.first);) {
        update->fresh.first = each->next;
        job_free(each);
    }
    graph_release(update->graph);
}

static const job_type update_type = {
    .name = "task update",
    .step = step_update,
    .release = release_update,
};

static aclError collect(struct stream *stream, struct job *job)
{
    if (!job->work) {
        refuse(&job->info.call, ACL_ERROR_RT_TASK_TYPE_NOT_SUPPORT,
               "the stream is updating a task group, which takes only operators, kernels and "
               "copies");
        job_free(job);
        return refusal();
    }
    job_list_append(&stream->update->fresh, job);
    stream->update->count++;
    return ACL_SUCCESS;
}

static struct task_update *stop_collecting(struct stream *stream)
{
    struct task_update *update = stream->update;
    stream->recorder = NULL;
    stream->update = NULL;
    return update;
}

static void abandon(struct stream *stream)
{
    job_free(&stop_collecting(stream)->job);
}

static const recorder into_update = {.take = collect, .leave = abandon};

static struct stream *require_named_stream(const api_call *call, aclrtStream handle)
{
    return missing(call, handle, "stream") ? NULL : require_open_stream(call, handle);
}

static struct lane *require_capturing_lane(const api_call *call, aclrtStream handle)
{
    const struct stream *stream = require_named_stream(call, handle);
    if (!stream || stream->capture)
        return stream ? stream->lane : NULL;
    refuse(call, ACL_ERROR_RT_STREAM_NOT_CAPTURED, "stream %d is not capturing", stream->info.id);
    return NULL;
}

aclError aclmdlRICaptureTaskGrpBegin(aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct lane *lane = require_capturing_lane(&call, stream);
    if (!lane)
        return refusal();
    if (lane->open_group)
        return refuse(&call, ACL_ERROR_STREAM_TASK_GROUP_STATUS,
                      "a task group is already open on stream %d", lane->source_id);
    struct task_group *group = new_object(&call, sizeof *group);
    void *handle = publish_object(&call, HANDLE_TASK_GROUP, group);
    if (!handle)
        return refusal();
    handle_adopt(handle);
    *group = (struct task_group){.next = lane->graph->groups, .handle = handle};
    group->graph = lane->graph;
    lane->graph->groups = lane->open_group = group;
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureTaskGrpEnd(aclrtStream stream, aclrtTaskGrp *handle)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct lane *lane = require_capturing_lane(&call, stream);
    if (!lane || missing(&call, handle, "handle"))
        return refusal();
    if (!lane->open_group)
        return refuse(&call, ACL_ERROR_STREAM_TASK_GROUP_STATUS,
                      "no task group is open on stream %d", lane->source_id);
    *handle = lane->open_group->handle;
    lane->open_group = NULL;
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureTaskUpdateBegin(aclrtStream stream, aclrtTaskGrp handle)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct stream *found = require_named_stream(&call, stream);
    if (!found || capture_forbids_stream(&call, found))
        return refusal();
    const struct task_group *group = require_object(&call, handle, HANDLE_TASK_GROUP, "handle");
    if (!group)
        return refusal();
    if (stream_stores_jobs(found))
        return refuse(&call, ACL_ERROR_STREAM_TASK_GROUP_STATUS,
                      "stream %d is persistent, or already updating a task group", found->info.id);
    if (group->graph->context != found->context)
        return refuse(&call, ACL_ERROR_RT_MODEL_CONTEXT,
                      "handle belongs to a graph of another context than the current one");
    struct task_update *update = job_create(&call, &update_type, sizeof *update);
    if (!update)
        return refusal();
    update->group = *group;
    update->graph = group->graph;
    update->graph->references++;
    found->recorder = &into_update;
    found->update = update;
    return ACL_SUCCESS;
}

static bool matches_group(const api_call *call, const struct task_update *update)
{
    if (update->count != update->group.count) {
        refuse(call, ACL_ERROR_RT_INTERNAL_ERROR,
               "the update has %zu tasks, but the group was captured with %zu", update->count,
               update->group.count);
        return false;
    }
    struct job *stored = update->group.first;
    for (const struct job *fresh = update->fresh.first; fresh; fresh = fresh->next) {
        if (fresh->type != stored->type || is_transfer(fresh->work) != is_transfer(stored->work)) {
            refuse(call, ACL_ERROR_RT_INTERNAL_ERROR,
                   "%s cannot replace %s, which is another type of task", fresh->info.call.function,
                   stored->info.call.function);
            return false;
        }
        stored = next_task(stored);
    }
    return true;
}

aclError aclmdlRICaptureTaskUpdateEnd(aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct stream *found = require_named_stream(&call, stream);
    if (!found)
        return refusal();
    if (!found->update)
        return refuse(&call, ACL_ERROR_STREAM_TASK_GROUP_STATUS,
                      "stream %d is not updating a task group", found->info.id);
    if (matches_group(&call, found->update))
        return stream_enqueue(found, &stop_collecting(found)->job);
    abandon(found);
    return refusal();
}

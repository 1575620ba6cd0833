#include "runtime/graph/condition.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/byte_range.h"
#include "runtime/graph/replay.h"
#include "runtime/memory/blocks.h"
#include "runtime/memory/device_memory.h"
#include "runtime/stream/fault.h"

struct condition {
    struct condition *next;
    void *handle;
    const struct graph *graph;
    api_call created;
    void *address;
    uint64_t block_id;
    uint64_t default_value;
    bool takes_default;
    bool is_used;
};

typedef struct condition_job {
    struct job job;
    const void *address;
    aclmdlRICondTaskType type;
    struct job *replay; /* of the branch that is running */
    uint32_t count;
    struct graph *branches[];
} condition_job;

/* NULL if the program has freed it, or reset the device. */
static struct block *block_of(const struct condition *condition)
{
    struct block *block = block_at(condition->address);
    return block && block->info.live && block->info.id == condition->block_id ? block : NULL;
}

void conditions_assign_defaults(const struct graph *root)
{
    for (const struct condition *each = root->conditions; each; each = each->next) {
        const struct block *block = each->takes_default ? block_of(each) : NULL;
        if (block)
            memcpy(block->info.bytes, &each->default_value, sizeof each->default_value);
    }
}

void conditions_retire(const api_call *call, struct graph *root)
{
    for (const struct condition *each = root->conditions; each; each = each->next)
        retire_object(call, each->handle, HANDLE_CONDITION, "handle");
}

void conditions_release(struct graph *root)
{
    for (struct condition *each; (each = root->conditions);) {
        root->conditions = each->next;
        struct block *block = block_of(each);
        if (block)
            device_free(&each->created, block);
        free(each);
    }
}

static bool allocate_zero(const api_call *call, struct condition *condition)
{
    const int64_t size = sizeof(uint64_t);
    if (device_allocate(call, &condition->address, size) != ACL_SUCCESS)
        return false;
    const allocation *block = allocation_at(condition->address);
    condition->block_id = block->id;
    const operand value = byte_range("the condition", USE_WRITE, condition->address, &size);
    if (settings.checks)
        on_host_access(call, &value, 1);
    memset(block->bytes, 0, size);
    return true;
}

aclError aclmdlRICondHandleCreate(aclmdlRI modelRI, uint32_t defaultLaunchValue,
                                  aclmdlRICondHandleFlag flag, aclmdlRICondHandle *handle)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct graph *graph = require_graph(&call, modelRI);
    if (!graph || missing(&call, handle, "handle"))
        return refusal();
    if ((unsigned)flag > ACL_MODEL_RI_COND_HANDLE_ASSIGN_DEFAULT)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID, "flag is %d, but must be 0 or 1", flag);
    if (graph->state != GRAPH_CAPTURING)
        return refuse(&call,
                      graph->state == GRAPH_BUILDING ? ACL_ERROR_RT_FEATURE_NOT_SUPPORT
                                                     : ACL_ERROR_RT_PARAM_INVALID,
                      "modelRI is not being captured");
    struct condition *condition = new_object(&call, sizeof *condition);
    void *made = publish_object(&call, HANDLE_CONDITION, condition);
    if (!made)
        return refusal();
    if (!allocate_zero(&call, condition)) {
        free(retire_object(&call, made, HANDLE_CONDITION, "handle"));
        return refusal();
    }
    handle_adopt(made);
    condition->handle = made;
    condition->graph = graph;
    condition->created = call;
    condition->default_value = defaultLaunchValue;
    condition->takes_default = flag;
    condition->next = graph->root->conditions;
    graph->root->conditions = condition;
    *handle = made;
    return ACL_SUCCESS;
}

aclError aclmdlRICondHandleGetCondPtr(aclmdlRICondHandle handle, uint64_t **ptr)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct condition *condition = require_object(&call, handle, HANDLE_CONDITION, "handle");
    if (!condition || missing(&call, ptr, "ptr"))
        return refusal();
    *ptr = condition->address;
    return ACL_SUCCESS;
}

static struct graph *chosen_branch(struct stream *stream, const condition_job *self)
{
    uint64_t value = 0;
    const void *bytes = job_resolve(stream, &self->job, self->address, sizeof value, USE_READ);
    if (!bytes)
        return NULL;
    memcpy(&value, bytes, sizeof value);
    const uint64_t index = self->type == ACL_MODEL_RI_COND_TYPE_SWITCH ? value : value == 0;
    return index < self->count ? self->branches[index] : NULL;
}

static void end_branch(condition_job *self)
{
    job_free(self->replay);
    self->replay = NULL;
}

static bool step_condition(struct stream *stream, struct job *job)
{
    condition_job *self = (condition_job *)job;
    if (!self->replay) {
        struct graph *branch = chosen_branch(stream, self);
        if (!branch)
            return true;
        self->replay = replay_create(job->info.replay, branch);
        if (!self->replay) {
            stream_fault(stream, job, ACL_ERROR_RT_MODEL_EXECUTE, "out of host memory");
            return true;
        }
    }
    if (!self->replay->type->step(stream, self->replay))
        return false;
    end_branch(self);
    /* A loop is a jump to itself, so that an endless one gives way as those do. */
    if (self->type == ACL_MODEL_RI_COND_TYPE_WHILE)
        job->lane->following = job;
    return true;
}

static void cancel_condition(struct stream *stream, struct job *job)
{
    condition_job *self = (condition_job *)job;
    if (self->replay) {
        self->replay->type->cancel(stream, self->replay);
        end_branch(self);
    }
}

static void release_condition(struct job *job)
{
    const condition_job *self = (condition_job *)job;
    for (uint32_t i = 0; i < self->count; i++)
        graph_release(self->branches[i]);
}

static const job_type condition_type = {
    .name = "condition",
    .step = step_condition,
    .cancel = cancel_condition,
    .release = release_condition,
};

static bool require_branch_count(const api_call *call, const aclmdlRICondTaskParams *params)
{
    /* Each branch holds a stream, so no more could be captured. */
    const uint32_t most[] = {
        [ACL_MODEL_RI_COND_TYPE_IF] = 2,
        [ACL_MODEL_RI_COND_TYPE_WHILE] = 1,
        [ACL_MODEL_RI_COND_TYPE_SWITCH] = (uint32_t)current_chip()->streams,
    };
    if ((unsigned)params->type > ACL_MODEL_RI_COND_TYPE_SWITCH)
        refuse(call, ACL_ERROR_RT_PARAM_INVALID, "params.type is %d, but must be 0 to 2",
               params->type);
    else if (params->size < 1 || params->size > most[params->type])
        refuse(call, ACL_ERROR_RT_PARAM_INVALID, "params.size is %u, but this type takes 1 to %u",
               params->size, most[params->type]);
    else
        return true;
    return false;
}

static bool add_branches(const api_call *call, condition_job *self, struct graph *root,
                         uint32_t count)
{
    while (self->count < count) {
        struct graph *branch = graph_create(call, root->context, GRAPH_UNCAPTURED);
        if (!branch)
            return false;
        handle_adopt(branch->handle);
        branch->root = root;
        branch->references++;
        LIST_REMOVE(branch, siblings);
        LIST_INSERT_HEAD(&root->branches, branch, siblings);
        self->branches[self->count++] = branch;
    }
    return true;
}

aclError aclmdlRIAddCondTask(aclmdlRICondTaskParams params, aclrtStream stream, uint32_t flags)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, stream, "stream") ||
        missing(&call, params.modelRIArray, "params.modelRIArray") ||
        !require_branch_count(&call, &params))
        return refusal();
    if (flags != 0)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID, "flags is %u, but must be 0", flags);
    struct condition *condition =
        require_object(&call, params.handle, HANDLE_CONDITION, "params.handle");
    struct stream *source = condition ? require_open_stream(&call, stream) : NULL;
    if (!source)
        return refusal();
    if (!source->capture)
        return refuse(&call, ACL_ERROR_RT_STREAM_NOT_CAPTURED, "stream %d is not capturing",
                      source->info.id);
    struct graph *graph = source->lane->graph;
    if (condition->is_used || condition->graph != graph)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID, "params.handle %s",
                      condition->is_used ? "has a task already, and serves only one"
                                         : "was made for another graph than the stream's");

    size_t size = sizeof(condition_job) + params.size * sizeof(struct graph *);
    condition_job *self = job_create(&call, &condition_type, size);
    if (!self)
        return refusal();
    self->address = condition->address;
    self->type = params.type;
    if (!add_branches(&call, self, graph->root, params.size)) {
        job_free(&self->job);
        return refusal();
    }
    if (stream_enqueue(source, &self->job) != ACL_SUCCESS)
        return refusal();
    condition->is_used = true;
    for (uint32_t i = 0; i < params.size; i++)
        params.modelRIArray[i] = self->branches[i]->handle;
    return ACL_SUCCESS;
}

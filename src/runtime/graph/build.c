/* Graphs that are built by hand from persistent streams, and the jobs that steer them. */
#include <stdlib.h>
#include <string.h>

#include "runtime/graph/replay.h"
#include "runtime/stream/fault.h"

enum {
    MAX_LABELS = 65535
};

/* A label is nothing but its handle, which is never given twice. */
typedef struct label_list {
    size_t count;
    aclrtLabel labels[];
} label_list;

typedef struct label_job {
    struct job job;
    aclrtLabel label;
} label_job;

typedef struct jump_job {
    struct job job;
    const void *index;
    size_t count;
    aclrtLabel labels[];
} jump_job;

/* With no operands it starts the other lane and goes on; with them it hands over or goes on. */
typedef struct branch_job {
    struct job job;
    aclrtStream target;
    const void *left;
    const void *right;
    aclrtCondition condition;
    int64_t width;
} branch_job;

aclError aclmdlRIBuildBegin(aclmdlRI *modelRI, uint32_t flag)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, modelRI, "modelRI"))
        return refusal();
    if (flag != 0)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID, "flag is %u, but must be 0", flag);
    struct context *context = require_context(&call);
    const struct graph *graph = context ? graph_create(&call, context, GRAPH_BUILDING) : NULL;
    if (!graph)
        return refusal();
    *modelRI = graph->handle;
    return ACL_SUCCESS;
}

static struct graph *require_building(const api_call *call, aclmdlRI handle)
{
    struct graph *graph = require_graph(call, handle);
    if (!graph || graph->state == GRAPH_BUILDING)
        return graph;
    refuse(call, ACL_ERROR_RT_PARAM_INVALID,
           "modelRI is not between aclmdlRIBuildBegin and aclmdlRIBuildEnd");
    return NULL;
}

static struct stream *require_persistent(const api_call *call, aclrtStream handle)
{
    struct stream *stream =
        missing(call, handle, "stream") ? NULL : require_own_stream(call, handle);
    if (!stream || (stream->flags & ACL_STREAM_PERSISTENT))
        return stream;
    refuse(call, ACL_ERROR_RT_STREAM_MODEL, "stream %d was not created with ACL_STREAM_PERSISTENT",
           stream->info.id);
    return NULL;
}

static struct stream *require_bound(const api_call *call, const struct graph *graph,
                                    aclrtStream handle)
{
    struct stream *stream = graph ? require_persistent(call, handle) : NULL;
    if (!stream || (stream->lane && stream->lane->graph == graph))
        return stream;
    refuse(call, ACL_ERROR_RT_STREAM_MODEL, "stream %d is not bound to modelRI", stream->info.id);
    return NULL;
}

aclError aclmdlRIBindStream(aclmdlRI modelRI, aclrtStream stream, uint32_t flag)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct graph *graph = require_building(&call, modelRI);
    struct stream *source = graph ? require_persistent(&call, stream) : NULL;
    if (!source)
        return refusal();
    if (flag != ACL_MODEL_STREAM_FLAG_HEAD && flag != ACL_MODEL_STREAM_FLAG_DEFAULT)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID,
                      "flag is %u, but must be ACL_MODEL_STREAM_FLAG_HEAD or _DEFAULT", flag);
    if (graph->context != source->context)
        return refuse(&call, ACL_ERROR_RT_MODEL_CONTEXT,
                      "modelRI belongs to another context than the current one");
    if (source->lane)
        return refuse(&call, ACL_ERROR_RT_STREAM_MODEL, "stream %d is already bound to a graph",
                      source->info.id);
    struct lane *lane = graph_add_lane(&call, graph, source);
    if (!lane)
        return refusal();
    lane->starts_at_launch = flag == ACL_MODEL_STREAM_FLAG_HEAD;
    lane->source_handle = stream;
    return ACL_SUCCESS;
}

aclError aclmdlRIUnbindStream(aclmdlRI modelRI, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct stream *source = require_bound(&call, require_graph(&call, modelRI), stream);
    if (!source)
        return refusal();
    source->lane->starts_at_launch = false;
    source->lane->source_handle = NULL;
    stream_leave_lane(source);
    return ACL_SUCCESS;
}

static bool step_nothing(struct stream *stream, struct job *job)
{
    (void)stream;
    (void)job;
    return true;
}

/* A replay ends when all of its lanes have, so this only marks the place. */
static const job_type end_type = {.name = "end", .step = step_nothing};
static const job_type label_type = {.name = "label", .step = step_nothing};

aclError aclmdlRIEndTask(aclmdlRI modelRI, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct stream *source = require_bound(&call, require_building(&call, modelRI), stream);
    if (!source)
        return refusal();
    return stream_enqueue(source, job_create(&call, &end_type, sizeof(struct job)));
}

aclError aclmdlRIBuildEnd(aclmdlRI modelRI, void *reserve)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    (void)reserve;
    struct graph *graph = require_building(&call, modelRI);
    return graph && graph_seal(&call, graph) ? ACL_SUCCESS : refusal();
}

aclError aclrtCreateLabel(aclrtLabel *label)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, label, "label") || !require_context(&call))
        return refusal();
    static char no_content;
    void *handle = handle_create(&call, HANDLE_LABEL, &no_content);
    if (!handle)
        return refusal();
    *label = handle;
    return ACL_SUCCESS;
}

aclError aclrtDestroyLabel(aclrtLabel label)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    return retire_object(&call, label, HANDLE_LABEL, "label") ? ACL_SUCCESS : refusal();
}

aclError aclrtCreateLabelList(aclrtLabel *labels, size_t num, aclrtLabelList *labelList)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, labels, "labels") || missing(&call, labelList, "labelList"))
        return refusal();
    if (num == 0 || num > MAX_LABELS)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID, "num is %zu, but must be 1 to %d", num,
                      MAX_LABELS);
    for (size_t i = 0; i < num; i++) {
        if (!require_object(&call, labels[i], HANDLE_LABEL, "a member of labels"))
            return refusal();
    }
    label_list *list = new_object(&call, sizeof *list + num * sizeof *labels);
    void *handle = publish_object(&call, HANDLE_LABEL_LIST, list);
    if (!handle)
        return refusal();
    list->count = num;
    memcpy(list->labels, labels, num * sizeof *labels);
    *labelList = handle;
    return ACL_SUCCESS;
}

aclError aclrtDestroyLabelList(aclrtLabelList labelList)
{
    const api_call call = THIS_CALL;
    return destroy_object(&call, labelList, HANDLE_LABEL_LIST, "labelList");
}

aclError aclrtSetLabel(aclrtLabel label, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!require_object(&call, label, HANDLE_LABEL, "label"))
        return refusal();
    struct stream *source = require_persistent(&call, stream);
    label_job *place = source ? job_create(&call, &label_type, sizeof *place) : NULL;
    if (!place)
        return refusal();
    place->label = label;
    return stream_enqueue(source, &place->job);
}

static bool step_jump(struct stream *stream, struct job *job)
{
    const jump_job *jump = (jump_job *)job;
    uint32_t index = 0;
    const void *bytes = job_resolve(stream, job, jump->index, sizeof index, USE_READ);
    struct job *target = bytes ? job->lane->jobs.first : NULL;
    if (bytes)
        memcpy(&index, bytes, sizeof index);
    aclrtLabel label = jump->labels[index < jump->count ? index : jump->count - 1];
    while (target && (target->type != &label_type || ((label_job *)target)->label != label))
        target = target->next;
    job->lane->following = target;
    if (bytes && !target)
        stream_fault(stream, job, ACL_ERROR_RT_LABEL_CONTEXT,
                     "the chosen label was not set on this stream");
    return true;
}

static const job_type jump_type = {.name = "jump", .step = step_jump};

aclError aclrtSwitchLabelByIndex(void *ptr, uint32_t maxValue, aclrtLabelList labelList,
                                 aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const label_list *list = require_object(&call, labelList, HANDLE_LABEL_LIST, "labelList");
    if (!list || missing(&call, ptr, "ptr"))
        return refusal();
    size_t count = maxValue > 0 && maxValue < list->count ? maxValue : list->count;
    size_t bytes = count * sizeof *list->labels;
    struct stream *source = require_persistent(&call, stream);
    jump_job *jump = source ? job_create(&call, &jump_type, sizeof *jump + bytes) : NULL;
    if (!jump)
        return refusal();
    jump->index = ptr;
    jump->count = count;
    memcpy(jump->labels, list->labels, bytes);
    return stream_enqueue(source, &jump->job);
}

static bool read_signed(struct stream *stream, const branch_job *branch, const void *address,
                        int64_t *value)
{
    const void *bytes = job_resolve(stream, &branch->job, address, branch->width, USE_READ);
    if (!bytes)
        return false;
    int32_t narrow = 0;
    memcpy(&narrow, bytes, sizeof narrow);
    *value = narrow;
    if (branch->width == sizeof *value)
        memcpy(value, bytes, sizeof *value);
    return true;
}

static bool branch_is_taken(struct stream *stream, const branch_job *branch)
{
    int64_t left = 0;
    int64_t right = 0;
    if (!read_signed(stream, branch, branch->left, &left) ||
        !read_signed(stream, branch, branch->right, &right))
        return false;
    const bool outcomes[] = {
        [ACL_RT_EQUAL] = left == right,    [ACL_RT_NOT_EQUAL] = left != right,
        [ACL_RT_GREATER] = (left > right), [ACL_RT_GREATER_OR_EQUAL] = left >= right,
        [ACL_RT_LESS] = (left < right),    [ACL_RT_LESS_OR_EQUAL] = left <= right,
    };
    return outcomes[branch->condition];
}

static bool step_branch(struct stream *stream, struct job *job)
{
    const branch_job *branch = (branch_job *)job;
    if (branch->left && !branch_is_taken(stream, branch))
        return true;
    if (branch->left)
        job->lane->following = NULL;
    struct lane *lane = job->lane->graph->lanes;
    while (lane && lane->source_handle != branch->target)
        lane = lane->next;
    if (lane)
        lane_activate(stream, lane);
    else
        stream_fault(stream, job, ACL_ERROR_RT_STREAM_MODEL,
                     "the stream to start is not bound to this graph");
    return true;
}

static const job_type branch_type = {.name = "branch", .step = step_branch};

static aclError store_branch(const api_call *call, aclrtStream handle, branch_job wanted)
{
    LOCK_SCOPE;
    if (!require_persistent(call, wanted.target))
        return refusal();
    struct stream *source = require_persistent(call, handle);
    branch_job *branch = source ? job_create(call, &branch_type, sizeof *branch) : NULL;
    if (!branch)
        return refusal();
    wanted.job = branch->job;
    *branch = wanted;
    return stream_enqueue(source, &branch->job);
}

aclError aclrtActiveStream(aclrtStream activeStream, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    return store_branch(&call, stream, (branch_job){.target = activeStream});
}

aclError aclrtSwitchStream(void *leftValue, aclrtCondition cond, void *rightValue,
                           aclrtCompareDataType dataType, aclrtStream trueStream,
                           aclrtStream falseStream, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    if (missing(&call, leftValue, "leftValue") || missing(&call, rightValue, "rightValue"))
        return refusal();
    if (falseStream)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID, "falseStream is reserved: pass null");
    if ((unsigned)cond > ACL_RT_LESS_OR_EQUAL || (unsigned)dataType > ACL_RT_SWITCH_INT64)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID,
                      "cond is %d and dataType %d, but they must be 0 to 5, and 0 or 1", cond,
                      dataType);
    branch_job branch = {.target = trueStream, .left = leftValue, .right = rightValue};
    branch.condition = cond;
    branch.width = dataType == ACL_RT_SWITCH_INT64 ? sizeof(int64_t) : sizeof(int32_t);
    return store_branch(&call, stream, branch);
}

/* Capturing a stream's work into a graph. */
#include "runtime/event/event_jobs.h"
#include "runtime/graph/graph.h"

static bool require_mode(const api_call *call, aclmdlRICaptureMode mode)
{
    if ((unsigned)mode <= ACL_MODEL_RI_CAPTURE_MODE_RELAXED)
        return true;
    refuse(call, ACL_ERROR_RT_PARAM_INVALID, "mode is %d, which is no aclmdlRICaptureMode", mode);
    return false;
}

static struct graph *graph_of(struct capture *capture)
{
    return (struct graph *)capture;
}

static bool join(const api_call *call, struct capture *capture, struct stream *stream)
{
    struct lane *lane = graph_add_lane(call, graph_of(capture), stream);
    if (lane)
        lane->starts_at_launch = true;
    return lane;
}

static struct stream *require_idle_source(const api_call *call, aclrtStream handle,
                                          aclmdlRICaptureMode mode)
{
    if (missing(call, handle, "stream") || !require_mode(call, mode))
        return NULL;
    struct stream *source = require_open_stream(call, handle);
    if (!source)
        return NULL;
    if (source->capture)
        refuse(call, ACL_ERROR_RT_STREAM_CAPTURED, "stream %d is already capturing",
               source->info.id);
    else if (source->info.is_default || stream_stores_jobs(source))
        refuse(call, ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "stream %d cannot capture, since it is %s",
               source->info.id,
               source->info.is_default ? "the default stream"
                                       : "persistent, or updating a task group");
    else
        return source;
    return NULL;
}

static aclError begin_capture(const api_call *call, struct graph *graph, struct stream *source,
                              aclmdlRICaptureMode mode)
{
    graph->capture = (struct capture){.context = source->context,
                                      .begun = *call,
                                      .mode = mode,
                                      .thread = thread_id(),
                                      .stream_id = source->info.id,
                                      .join = join};
    capture_open(&graph->capture);
    lane_attach(graph->lanes, source);
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct stream *source = require_idle_source(&call, stream, mode);
    struct graph *graph = source ? graph_create(&call, source->context, GRAPH_CAPTURING) : NULL;
    return graph ? begin_capture(&call, graph, source, mode) : refusal();
}

aclError aclmdlRICaptureToModelRIBegin(aclrtStream stream, aclmdlRI modelRI,
                                       aclmdlRICaptureMode mode)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct stream *source = require_idle_source(&call, stream, mode);
    struct graph *branch = source ? require_graph(&call, modelRI) : NULL;
    if (!branch)
        return refusal();
    if (branch->state != GRAPH_UNCAPTURED || branch->context != source->context)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID,
                      "modelRI must be from aclmdlRIAddCondTask in this context, and not yet "
                      "captured into");
    if (!require_spare_stream(&call, source->context->device))
        return refusal();
    branch->state = GRAPH_CAPTURING;
    graph_hold_stream(branch);
    return begin_capture(&call, branch, source, mode);
}

static const struct lane *unjoined_lane(struct graph *graph)
{
    /* A wait comes after its record, so going back through the links finds every chain. */
    graph->lanes->joined_through = UINT64_MAX;
    for (size_t i = graph->link_count; i-- > 0;) {
        const struct job *wait = graph->links[i];
        const struct job *record = captured_record_awaited_by(wait);
        if (record && wait->number <= wait->lane->joined_through &&
            record->number > record->lane->joined_through)
            record->lane->joined_through = record->number;
    }
    for (const struct lane *lane = graph->lanes; lane; lane = lane->next) {
        for (const struct job *job = lane->jobs.first; job; job = job->next) {
            if (job->number > lane->joined_through && (job == lane->jobs.first || !job->type->bind))
                return lane;
        }
    }
    return NULL;
}

static aclError complete_capture(const api_call *call, struct graph *graph)
{
    if (graph->capture.is_spoilt)
        return refuse(call, ACL_ERROR_RT_STREAM_CAPTURE_INVALIDATED,
                      "an event call or a branch that was refused has spoilt the capture");
    for (const struct lane *lane = graph->lanes; lane; lane = lane->next) {
        if (lane->open_group)
            return refuse(call, ACL_ERROR_STREAM_TASK_GROUP_STATUS,
                          "a task group is still open on stream %d", lane->source_id);
    }
    for (const struct graph *each = LIST_FIRST(&graph->branches); each;
         each = LIST_NEXT(each, siblings)) {
        if (each->state != GRAPH_READY)
            return refuse(call, ACL_ERROR_RT_SUB_ACLGRAPH_IS_CAPTURING,
                          "graph %u, a branch of a condition, has not been captured to its end",
                          each->id);
    }
    if (!graph_seal(call, graph))
        return refusal();
    const struct lane *stray = unjoined_lane(graph);
    if (stray)
        return refuse(call, ACL_ERROR_RT_STREAM_UNJOINED,
                      "stream %d joined the capture, but does not end with an event record that "
                      "leads back to stream %d",
                      stray->source_id, graph->lanes->source_id);
    graph_detach_streams(graph);
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI *modelRI)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, stream, "stream") || missing(&call, modelRI, "modelRI"))
        return refusal();
    *modelRI = NULL;
    const struct stream *source = require_own_stream(&call, stream);
    if (!source)
        return refusal();
    struct graph *graph = graph_of(source->capture);
    if (!graph)
        return refuse(&call, ACL_ERROR_RT_STREAM_NOT_CAPTURED, "stream %d is not capturing",
                      source->info.id);
    if (source->lane != graph->lanes)
        return refuse(&call, ACL_ERROR_RT_STREAM_CAPTURE_UNMATCHED,
                      "stream %d only joined the capture, which must end on stream %d",
                      source->info.id, graph->lanes->source_id);
    if (graph->capture.mode != ACL_MODEL_RI_CAPTURE_MODE_RELAXED &&
        graph->capture.thread != thread_id())
        return refuse(&call, ACL_ERROR_RT_STREAM_CAPTURE_WRONG_THREAD,
                      "thread %d began the capture, and only relaxed mode lets another end it",
                      graph->capture.thread);
    aclError status = complete_capture(&call, graph);
    if (status == ACL_SUCCESS) {
        *modelRI = graph->handle;
        return ACL_SUCCESS;
    }
    graph->root->capture.is_spoilt = true;
    graph_destroy(&call, graph);
    return status;
}

aclError aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus *status,
                                aclmdlRI *modelRI)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!status && !modelRI)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "status and modelRI are both null");
    const struct stream *source = require_stream(&call, stream);
    if (!source)
        return refusal();
    const struct graph *graph = graph_of(source->capture);
    if (modelRI)
        *modelRI = graph ? graph->handle : NULL;
    if (status && !graph)
        *status = ACL_MODEL_RI_CAPTURE_STATUS_NONE;
    else if (status)
        *status = graph->capture.is_spoilt ? ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED
                                           : ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE;
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode *mode)
{
    const api_call call = THIS_CALL;
    if (missing(&call, mode, "mode") || !require_mode(&call, *mode))
        return refusal();
    aclmdlRICaptureMode previous = (aclmdlRICaptureMode)this_thread.capture_mode;
    this_thread.capture_mode = (int32_t)*mode;
    *mode = previous;
    return ACL_SUCCESS;
}

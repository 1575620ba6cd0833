#include "runtime/graph/replay.h"

#include "runtime/graph/condition.h"
#include "runtime/stream/fault.h"
#include "runtime/stream/synchronize.h"

/* A lane that loops may be waiting for the host, so it gives way now and then. */
enum {
    JUMPS_PER_TURN = 4096
};

typedef struct launch_job {
    struct job job;
    struct graph *graph;
    struct mark *marks[]; /* for each of the graph's links */
} launch_job;

typedef struct activation_job {
    struct job job; /* its mark is the point that the lane starts from */
    struct lane *lane;
    bool begun;
} activation_job;

static bool play_lane(struct stream *stream, struct lane *lane)
{
    int jumps = 0;
    for (struct job *job; (job = lane->cursor); lane->cursor = lane->following) {
        if (stream_is_dropping(stream) || stream->halted || jumps == JUMPS_PER_TURN) {
            stream->blocker = NULL;
            return false;
        }
        job->info.replay = &lane->graph->launch_call;
        lane->following = job->next;
        if (!job_advance(stream, job))
            return false;
        jumps += lane->following != job->next;
    }
    return true;
}

static void stop_lane(struct stream *stream, struct lane *lane)
{
    if (lane->cursor && lane->cursor->started)
        job_cancel(stream, lane->cursor);
    lane->cursor = NULL;
}

static bool step_activation(struct stream *stream, struct job *job)
{
    activation_job *activation = (activation_job *)job;
    struct lane *lane = activation->lane;
    if (!activation->begun) {
        activation->begun = true;
        mark_pass(stream, job->mark);
        lane->cursor = lane->jobs.first;
    }
    if (!play_lane(stream, lane))
        return false;
    mark_renew(stream, &job->info.call, &lane->ended);
    return true;
}

static void cancel_activation(struct stream *stream, struct job *job)
{
    stop_lane(stream, ((activation_job *)job)->lane);
}

static void release_activation(struct job *job)
{
    struct graph *graph = ((activation_job *)job)->lane->graph;
    graph->busy_lanes--;
    graph_release(graph);
}

static const job_type activation_type = {
    .name = "lane",
    .step = step_activation,
    .cancel = cancel_activation,
    .release = release_activation,
};

void lane_activate(struct stream *stream, struct lane *lane)
{
    struct graph *graph = lane->graph;
    activation_job *activation =
        job_create(&graph->launch_call, &activation_type, sizeof *activation);
    if (!activation) {
        stream_fault(stream, graph->playing, ACL_ERROR_RT_MODEL_EXECUTE, "out of host memory");
        return;
    }
    activation->lane = lane;
    activation->job.info.replay = &graph->launch_call;
    mark_renew(stream, &graph->launch_call, &activation->job.mark);
    graph->references++;
    graph->busy_lanes++;
    stream_append(lane->player, &activation->job);
}

static void begin_replay(struct stream *stream, launch_job *launch)
{
    struct graph *graph = launch->graph;
    graph->playing = &launch->job;
    graph->launch_call = launch->job.info.call;
    mark_pass(stream, graph->finished);
    conditions_assign_defaults(graph);
    for (size_t i = 0; i < graph->link_count; i++) {
        mark_release(graph->links[i]->mark);
        graph->links[i]->mark = mark_retain(launch->marks[i]);
    }
    graph->lanes->cursor = graph->lanes->jobs.first;
    for (struct lane *lane = graph->lanes->next; lane; lane = lane->next) {
        lane->player->launcher = stream;
        if (lane->starts_at_launch)
            lane_activate(stream, lane);
    }
}

static void end_replay(struct stream *stream, struct graph *graph)
{
    for (struct lane *lane = graph->lanes->next; lane; lane = lane->next) {
        mark_pass(stream, lane->ended);
        lane->player->launcher = NULL;
    }
    mark_renew(stream, &graph->launch_call, &graph->finished);
    graph->playing = NULL;
}

static bool step_launch(struct stream *stream, struct job *job)
{
    launch_job *launch = (launch_job *)job;
    struct graph *graph = launch->graph;
    if (graph->playing != job) {
        if (graph->playing || graph->busy_lanes > 0)
            return false;
        begin_replay(stream, launch);
    }
    if (!play_lane(stream, graph->lanes) || graph->busy_lanes > 0)
        return false;
    end_replay(stream, graph);
    return true;
}

static void cancel_launch(struct stream *stream, struct job *job)
{
    struct graph *graph = ((launch_job *)job)->graph;
    if (graph->playing != job)
        return;
    stop_lane(stream, graph->lanes);
    for (struct lane *lane = graph->lanes->next; lane; lane = lane->next)
        stream_drop_jobs(lane->player);
    end_replay(stream, graph);
}

static void release_launch(struct job *job)
{
    launch_job *launch = (launch_job *)job;
    for (size_t i = 0; i < launch->graph->link_count; i++) {
        /* A record that was dropped or jumped over must not keep others waiting. */
        if (launch->marks[i] && launch->graph->links[i]->type->sets_mark)
            launch->marks[i]->reached = true;
        mark_release(launch->marks[i]);
    }
    graph_release(launch->graph);
}

static bool visit_stored_jobs(const struct stream *stream, const struct job *job,
                              const struct graph *graph, job_visitor *visit, void *context)
{
    for (const struct lane *lane = graph->lanes; lane; lane = lane->next) {
        for (const struct job *stored = lane->jobs.first; stored; stored = stored->next) {
            job_info replayed = stored->info;
            replayed.replay = &job->info.call;
            if (!visit(&stream->info, &replayed, context))
                return false;
        }
    }
    return true;
}

static bool visit_launched_jobs(const struct stream *stream, const struct job *job,
                                job_visitor *visit, void *context)
{
    const struct graph *root = ((launch_job *)job)->graph;
    bool goes_on = visit_stored_jobs(stream, job, root, visit, context);
    for (const struct graph *each = LIST_FIRST(&root->branches); each && goes_on;
         each = LIST_NEXT(each, siblings))
        goes_on = visit_stored_jobs(stream, job, each, visit, context);
    return goes_on;
}

static const job_type launch_type = {
    .name = "graph",
    .step = step_launch,
    .cancel = cancel_launch,
    .release = release_launch,
    .visit_inner = visit_launched_jobs,
};

struct job *replay_create(const api_call *call, struct graph *graph)
{
    size_t size = sizeof(launch_job) + graph->link_count * sizeof(struct mark *);
    launch_job *launch = job_create(call, &launch_type, size);
    if (!launch)
        return NULL;
    launch->graph = graph;
    graph->references++;
    /* Events go by the order of the host's calls, also when the launch has to wait its turn. */
    for (size_t i = 0; i < graph->link_count; i++)
        launch->marks[i] = graph->links[i]->type->bind(graph->links[i], call);
    return &launch->job;
}

static aclError launch_graph(const api_call *call, aclmdlRI handle, struct stream *stream)
{
    struct graph *graph = require_root(call, handle);
    if (!graph || capture_forbids_stream(call, stream))
        return refusal();
    if (graph->context != stream->context)
        return refuse(call, ACL_ERROR_RT_MODEL_CONTEXT,
                      "modelRI belongs to another context than the current one");
    if (graph->state == GRAPH_CAPTURING)
        return refuse(call, ACL_ERROR_RT_MODEL_CAPTURED, "modelRI is still being captured");
    if (graph->state != GRAPH_READY)
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID, "modelRI needs aclmdlRIBuildEnd first");
    if (stream_stores_jobs(stream))
        return refuse(call, ACL_ERROR_RT_STREAM_MODEL,
                      "stream %d stores its work for a graph, and cannot launch one",
                      stream->info.id);
    if (launch_sabotaged(call))
        return refusal();
    return stream_enqueue(stream, replay_create(call, graph));
}

aclError aclmdlRIExecuteAsync(aclmdlRI modelRI, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, modelRI, "modelRI"))
        return refusal();
    struct stream *found = require_open_stream(&call, stream);
    return found ? launch_graph(&call, modelRI, found) : refusal();
}

aclError aclmdlRIExecute(aclmdlRI modelRI, int32_t timeout)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, modelRI, "modelRI") || !require_timeout(&call, timeout))
        return refusal();
    struct stream *stream = require_open_stream(&call, NULL);
    if (!stream)
        return refusal();
    stream_retain(stream);
    aclError status = launch_graph(&call, modelRI, stream);
    if (status == ACL_SUCCESS)
        status = synchronize_stream(&call, stream, timeout);
    stream_release(stream);
    return status;
}

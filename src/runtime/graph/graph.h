/* Graphs: jobs that are stored, to be replayed. Hold the lock for everything here.
 *
 * A graph has a lane for each stream that took part. At a replay its first lane runs as the
 * launching stream, and each other lane on a stream of its own. Replays of one graph take turns,
 * so the state of the current one lives in the graph. */
#ifndef ACLSHIM_RUNTIME_GRAPH_GRAPH_H
#define ACLSHIM_RUNTIME_GRAPH_GRAPH_H

#include "runtime/stream/stream.h"

struct lane {
    struct graph *graph; /* NULL while it belongs to a persistent stream that is not bound */
    struct lane *next;
    struct job *first;
    struct job *last;
    struct stream *source; /* the stream that is storing into it, if any */
    int32_t source_id;
    aclrtStream source_handle; /* of the bound stream, which branches name it by */
    bool starts_at_launch;
    struct task_group *open_group;
    uint64_t joined_through; /* at the end of a capture: its last job that the first lane awaits */

    struct stream *player; /* NULL for the first lane */
    struct job *cursor;
    struct job *following; /* where the cursor goes next; jumps change it */
    struct mark *ended;
};

typedef enum graph_state {
    GRAPH_CAPTURING,
    GRAPH_INVALIDATED, /* still capturing, but it will fail */
    GRAPH_BUILDING,
    GRAPH_READY,
} graph_state;

struct task_group {
    struct task_group *next;
    void *handle;
    struct graph *graph;
    struct job *first; /* then the following tasks of its lane */
    size_t count;
};

struct graph {
    void *handle;
    int references;
    struct context *context;
    LIST_ENTRY(graph) siblings;
    graph_state state;
    uint32_t id;
    char *name;
    api_call begun;
    aclmdlRICaptureMode mode;
    int32_t thread;
    struct lane *lanes;
    int32_t held_streams; /* counted against the device's limit */
    struct task_group *groups;
    struct destroy_callback *destroy_callbacks;

    /* The jobs that take a new mark at each replay, in the order that they were stored. */
    struct job **links;
    size_t link_count;

    const struct job *playing; /* the launch */
    api_call launch_call;
    int busy_lanes;
    struct mark *finished;
};

/* ---- graph.c ---- */

/* With an empty first lane. NULL after refusing. */
struct graph *graph_create(const api_call *call, struct context *context, graph_state state);
struct graph *require_graph(const api_call *call, aclmdlRI handle);

/* Gives the stream's lane, made if need be, to the graph. NULL after refusing. */
struct lane *graph_add_lane(const api_call *call, struct graph *graph, struct stream *source);

/* Makes it ready to launch; false after refusing. */
bool graph_seal(const api_call *call, struct graph *graph);

/* The streams that were storing into it go back to normal. */
void graph_detach_streams(struct graph *graph);
void graph_destroy(const api_call *call, struct graph *graph);
void graph_release(struct graph *graph);

static inline bool stream_stores_jobs(const struct stream *stream)
{
    return stream->lane || stream->update || (stream->flags & ACL_STREAM_PERSISTENT);
}

/* Takes the job, also when it refuses. */
aclError graph_store(struct stream *stream, struct job *job);
void stream_leave_graph(struct stream *stream);

/* ---- replay.c ---- */

/* From a job of the lane's graph on `stream`: starts the lane after the stream's work so far. */
void lane_activate(struct stream *stream, struct lane *lane);

/* If the job launches a graph, visits the graph's jobs. False if `visit` asked to stop. */
bool visit_launched_jobs(const struct stream *stream, const struct job *job, job_visitor *visit,
                         void *context);

/* ---- capture.c ---- */

static inline bool graph_is_capturing(const struct graph *graph)
{
    return graph && (graph->state == GRAPH_CAPTURING || graph->state == GRAPH_INVALIDATED);
}

/* The graph that the stream is capturing into, or NULL. */
static inline struct graph *stream_capture(const struct stream *stream)
{
    return stream->lane && graph_is_capturing(stream->lane->graph) ? stream->lane->graph : NULL;
}

/* Refuses a call that the capture does not allow, and reports it. */
aclError refuse_in_capture(const api_call *call, const struct graph *graph, aclError status,
                           const char *rule);

/* Each is true after refusing: for waiting on or destroying a capturing stream; for waiting on a
 * context that has one; for a call that the capture modes ban; for a copy that must wait. */
bool capture_forbids_stream(const api_call *call, const struct stream *stream);
bool capture_forbids_context(const api_call *call, const struct context *context);
bool capture_forbids_call(const api_call *call, const struct context *context, aclError status);
bool capture_forbids_ordinary_memory(const api_call *call, const struct stream *stream);

/* ---- task_update.c ---- */

aclError update_collect(struct task_update *update, struct job *job);
void update_abandon(struct task_update *update);

#endif

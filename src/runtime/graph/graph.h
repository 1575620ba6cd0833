/* Graphs: jobs that are stored, to be replayed. Hold the lock for everything here.
 *
 * A graph has a lane for each stream that took part. At a replay its first lane runs as the
 * launching stream, and each other lane on a stream of its own. Replays of one graph take turns,
 * so the state of the current one lives in the graph. */
#ifndef ACLSHIM_RUNTIME_GRAPH_GRAPH_H
#define ACLSHIM_RUNTIME_GRAPH_GRAPH_H

#include "runtime/stream/capture_rules.h"
#include "runtime/stream/scheduler.h"

struct lane {
    struct graph *graph;
    struct lane *next;
    job_list jobs;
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
    GRAPH_UNCAPTURED, /* a branch of a condition, before its capture */
    GRAPH_CAPTURING,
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
    struct capture capture; /* open while that is its state */
    void *handle;
    int references;
    struct context *context;
    LIST_ENTRY(graph) siblings; /* in its context, or among its root's branches */
    graph_state state;
    uint32_t id;
    char *name;
    struct lane *lanes;
    int32_t held_streams; /* counted against the device's limit */
    struct task_group *groups;
    struct destroy_callback *destroy_callbacks;

    /* A graph that the user launches is its own root, and owns these at every depth. */
    struct graph *root;
    LIST_HEAD(, graph) branches;
    struct condition *conditions;

    /* The jobs that take a new mark at each replay, in the order that they were stored. */
    struct job **links;
    size_t link_count;

    const struct job *playing; /* the launch */
    api_call launch_call;
    int busy_lanes;
    struct mark *finished;
};

/* With an empty first lane. If it is to capture, open its capture at once. NULL after refusing. */
struct graph *graph_create(const api_call *call, struct context *context, graph_state state);
struct graph *require_graph(const api_call *call, aclmdlRI handle);

/* The same, but not a branch of a condition, which only its root may launch or destroy. */
struct graph *require_root(const api_call *call, aclmdlRI handle);

/* A card captures each stream into a new one, which the graph keeps. */
void graph_hold_stream(struct graph *graph);

/* A lane with what the stream has kept so far, attached to it. NULL after refusing. */
struct lane *graph_add_lane(const api_call *call, struct graph *graph, struct stream *source);

/* Makes it ready to launch; false after refusing. */
bool graph_seal(const api_call *call, struct graph *graph);

/* The streams that were storing into it go back to normal. */
void graph_detach_streams(struct graph *graph);
void graph_destroy(const api_call *call, struct graph *graph);
void graph_release(struct graph *graph);

/* The stream's jobs go into the lane from now on, until it leaves. */
void lane_attach(struct lane *lane, struct stream *source);
void stream_leave_lane(struct stream *stream);

#endif

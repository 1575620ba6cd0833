/* A graph's life: storing its jobs, describing it, and destroying it. */
#include "runtime/graph/graph.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/device/process.h"
#include "runtime/graph/condition.h"

struct destroy_callback {
    struct destroy_callback *next;
    aclrtCallback function;
    void *argument;
};

void graph_hold_stream(struct graph *graph)
{
    graph->held_streams += graph->state == GRAPH_CAPTURING;
    graph->context->device->stream_count += graph->state == GRAPH_CAPTURING;
}

struct graph *graph_create(const api_call *call, struct context *context, graph_state state)
{
    static uint32_t next_id;
    if (state == GRAPH_CAPTURING && !require_spare_stream(call, context->device))
        return NULL;
    struct lane *lane = new_object(call, sizeof *lane);
    struct graph *graph = lane ? new_object(call, sizeof *graph) : NULL;
    void *handle = publish_object(call, HANDLE_GRAPH, graph);
    if (!handle) {
        free(lane);
        return NULL;
    }
    *graph = (struct graph){.handle = handle,
                            .references = 1,
                            .context = context,
                            .state = state,
                            .id = next_id++,
                            .lanes = lane,
                            .root = graph};
    lane->graph = graph;
    context->references++;
    graph_hold_stream(graph);
    LIST_INSERT_HEAD(&context->graphs, graph, siblings);
    return graph;
}

struct graph *require_graph(const api_call *call, aclmdlRI handle)
{
    return require_own_process(call) ? require_object(call, handle, HANDLE_GRAPH, "modelRI") : NULL;
}

struct graph *require_root(const api_call *call, aclmdlRI handle)
{
    struct graph *graph = require_graph(call, handle);
    if (!graph || graph->root == graph)
        return graph;
    refuse(call, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
           "modelRI is a branch of a condition, and goes with graph %u", graph->root->id);
    return NULL;
}

static aclError store_in_lane(struct stream *stream, struct job *job)
{
    struct lane *lane = stream->lane;
    aclError status = ACL_SUCCESS;
    if (lane->graph->capture.is_spoilt)
        status = refuse(&job->info.call, ACL_ERROR_RT_STREAM_CAPTURE_INVALIDATED,
                        "an earlier refusal has spoilt the capture on stream %d; end it",
                        stream->info.id);
    else if (lane->graph->state == GRAPH_READY)
        status = refuse(&job->info.call, ACL_ERROR_RT_STREAM_MODEL,
                        "stream %d is bound to a graph that is already built", stream->info.id);
    if (status != ACL_SUCCESS) {
        job_free(job);
        return status;
    }
    job->lane = lane;
    if (job->work && lane->open_group && lane->open_group->count++ == 0)
        lane->open_group->first = job;
    job_store(stream, &lane->jobs, job);
    return ACL_SUCCESS;
}

void stream_leave_lane(struct stream *stream)
{
    stream->lane->source = NULL;
    stream->recorder = NULL;
    stream->lane = NULL;
    stream->capture = NULL;
}

void lane_attach(struct lane *lane, struct stream *source)
{
    static const recorder into_lane = {.take = store_in_lane, .leave = stream_leave_lane};
    lane->source = source;
    lane->source_id = source->info.id;
    lane->jobs = source->unbound;
    for (struct job *job = lane->jobs.first; job; job = job->next)
        job->lane = lane;
    source->unbound = (job_list){0};
    source->recorder = &into_lane;
    source->lane = lane;
    source->capture = lane->graph->state == GRAPH_CAPTURING ? &lane->graph->capture : NULL;
}

struct lane *graph_add_lane(const api_call *call, struct graph *graph, struct stream *source)
{
    if (graph->state == GRAPH_CAPTURING && !require_spare_stream(call, graph->context->device))
        return NULL;
    struct stream *player = stream_create(call, graph->context, STREAM_GRAPH_LANE);
    if (!player)
        return NULL;
    player->destroyed = *call;
    struct lane *lane = new_object(call, sizeof *lane);
    if (!lane) {
        stream_release(player);
        return NULL;
    }
    lane->graph = graph;
    lane->player = player;
    lane_attach(lane, source);
    struct lane *last = graph->lanes;
    while (last->next)
        last = last->next;
    last->next = lane;
    graph_hold_stream(graph);
    return lane;
}

static int compare_job_numbers(const void *first, const void *second)
{
    uint64_t a = (*(struct job *const *)first)->number;
    uint64_t b = (*(struct job *const *)second)->number;
    return (a > b) - (a < b);
}

/* Counts the links, and lists them too if there is somewhere to. */
static size_t find_links(const struct graph *graph, struct job **links)
{
    size_t count = 0;
    for (const struct lane *lane = graph->lanes; lane; lane = lane->next) {
        for (struct job *job = lane->jobs.first; job; job = job->next) {
            if (job->type->bind && links)
                links[count] = job;
            count += job->type->bind != NULL;
        }
    }
    return count;
}

static void set_ready(struct graph *graph)
{
    if (graph->state == GRAPH_CAPTURING)
        capture_close(&graph->capture);
    graph->state = GRAPH_READY;
}

bool graph_seal(const api_call *call, struct graph *graph)
{
    graph->links = new_object(call, (find_links(graph, NULL) + 1) * sizeof *graph->links);
    if (!graph->links)
        return false;
    graph->link_count = find_links(graph, graph->links);
    qsort(graph->links, graph->link_count, sizeof *graph->links, compare_job_numbers);
    set_ready(graph);
    return true;
}

static void free_lane(struct lane *lane)
{
    stored_jobs_discard(&lane->jobs);
    if (lane->player)
        stream_release(lane->player);
    mark_release(lane->ended);
    free(lane);
}

void graph_detach_streams(struct graph *graph)
{
    for (struct lane *lane = graph->lanes; lane; lane = lane->next) {
        if (lane->source)
            stream_leave_lane(lane->source);
    }
}

void graph_release(struct graph *graph)
{
    if (--graph->references > 0)
        return;
    for (struct lane *lane; (lane = graph->lanes);) {
        graph->lanes = lane->next;
        free_lane(lane);
    }
    conditions_release(graph);
    mark_release(graph->finished);
    context_release(graph->context);
    free(graph->links);
    free(graph->name);
    free(graph);
}

static void destroy_one(const api_call *call, struct graph *graph)
{
    retire_object(call, graph->handle, HANDLE_GRAPH, "modelRI");
    LIST_REMOVE(graph, siblings);
    graph->context->device->stream_count -= graph->held_streams;
    set_ready(graph);
    graph_detach_streams(graph);
    for (struct task_group *group; (group = graph->groups);) {
        graph->groups = group->next;
        free(retire_object(call, group->handle, HANDLE_TASK_GROUP, "handle"));
    }
    for (struct destroy_callback *callback; (callback = graph->destroy_callbacks);) {
        graph->destroy_callbacks = callback->next;
        int depth = lock_suspend();
        callback->function(callback->argument);
        lock_resume(depth);
        free(callback);
    }
    graph_release(graph);
}

void graph_destroy(const api_call *call, struct graph *graph)
{
    while (!LIST_EMPTY(&graph->branches))
        destroy_one(call, LIST_FIRST(&graph->branches));
    conditions_retire(call, graph);
    destroy_one(call, graph);
}

aclError aclmdlRIDestroy(aclmdlRI modelRI)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct graph *graph = handle_find(modelRI, HANDLE_GRAPH);
    if (!graph)
        retire_object(&call, modelRI, HANDLE_GRAPH, "modelRI");
    if (!graph || !require_root(&call, modelRI))
        return refusal();
    if (graph->state == GRAPH_CAPTURING)
        return refuse(&call, ACL_ERROR_RT_MODEL_CAPTURED, "modelRI is still being captured");
    graph_destroy(&call, graph);
    return ACL_SUCCESS;
}

static struct destroy_callback **find_destroy_callback(struct graph *graph, aclrtCallback function)
{
    struct destroy_callback **place = &graph->destroy_callbacks;
    while (*place && (*place)->function != function)
        place = &(*place)->next;
    return place;
}

aclError aclmdlRIDestroyRegisterCallback(aclmdlRI modelRI, aclrtCallback func, void *userData)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!func)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "func is null");
    struct graph *graph = require_graph(&call, modelRI);
    struct destroy_callback *callback = graph ? new_object(&call, sizeof *callback) : NULL;
    if (!callback)
        return refusal();
    *callback = (struct destroy_callback){.function = func, .argument = userData};
    *find_destroy_callback(graph, NULL) = callback;
    return ACL_SUCCESS;
}

aclError aclmdlRIDestroyUnregisterCallback(aclmdlRI modelRI, aclrtCallback func)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct graph *graph = require_graph(&call, modelRI);
    if (!graph)
        return refusal();
    struct destroy_callback **place = find_destroy_callback(graph, func);
    struct destroy_callback *callback = *place;
    if (!callback)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID, "func is not registered with modelRI");
    *place = callback->next;
    free(callback);
    return ACL_SUCCESS;
}

aclError aclmdlRIGetId(aclmdlRI modelRI, uint32_t *modelRIId)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct graph *graph = require_graph(&call, modelRI);
    if (!graph || missing(&call, modelRIId, "modelRIId"))
        return refusal();
    *modelRIId = graph->id;
    return ACL_SUCCESS;
}

aclError aclmdlRISetName(aclmdlRI modelRI, const char *name)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct graph *graph = require_graph(&call, modelRI);
    if (!graph || missing(&call, name, "name") || !replace_text(&call, &graph->name, name))
        return refusal();
    return ACL_SUCCESS;
}

aclError aclmdlRIGetName(aclmdlRI modelRI, uint32_t maxLen, char *name)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct graph *graph = require_graph(&call, modelRI);
    if (!graph || missing(&call, name, "name"))
        return refusal();
    return give_text(&call, name, maxLen, graph->name ? graph->name : "");
}

/* The Chrome trace format, with a track for each lane. Every text in it is a C identifier. */
static void print_json(const struct graph *graph, FILE *file)
{
    const char *separator = "";
    fputs("[", file);
    for (const struct lane *lane = graph->lanes; lane; lane = lane->next) {
        int position = 0;
        for (const struct job *job = lane->jobs.first; job; job = job->next) {
            fprintf(file,
                    "%s\n{\"name\": \"%s\", \"ph\": \"X\", \"pid\": \"graph %u\", "
                    "\"tid\": \"stream %d\", \"ts\": %d, \"dur\": 9, \"args\": {\"Model Id\": %u, "
                    "\"Stream Id\": %d, \"Task Id\": %" PRIu64 ", \"Task Type\": \"%s\"}}",
                    separator, job->info.call.function, graph->id, lane->source_id, 10 * position++,
                    graph->id, lane->source_id, job->number, job->type->name);
            separator = ",";
        }
    }
    fputs("\n]\n", file);
}

aclError aclmdlRIDebugJsonPrint(aclmdlRI modelRI, const char *path, uint32_t flags)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct graph *graph = require_graph(&call, modelRI);
    if (!graph || missing(&call, path, "path"))
        return refusal();
    if (flags > ACL_MDLRI_DEBUG_JSON_PRINT_VERBOSE)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID, "flags is %u, but must be 0 or 1", flags);
    FILE *file = fopen(path, "we");
    if (!file)
        return refuse(&call, ACL_ERROR_RT_FILE_OPEN, "path is %s: %s", path, strerror(errno));
    print_json(graph, file);
    bool failed = ferror(file);
    if (fclose(file) != 0 || failed)
        return refuse(&call, ACL_ERROR_RT_FILE_WRITE, "path is %s: %s", path, strerror(errno));
    return ACL_SUCCESS;
}

aclError aclmdlRIDebugPrint(aclmdlRI modelRI)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct graph *graph = require_graph(&call, modelRI);
    if (!graph)
        return refusal();
    print_json(graph, stderr);
    return ACL_SUCCESS;
}

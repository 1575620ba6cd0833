/* Launching a graph, and playing its lanes. Hold the lock. */
#ifndef ACLSHIM_RUNTIME_GRAPH_REPLAY_H
#define ACLSHIM_RUNTIME_GRAPH_REPLAY_H

#include "runtime/graph/graph.h"

/* The job that replays a graph once; NULL after refusing. */
struct job *replay_create(const api_call *call, struct graph *graph);

/* From a job of the lane's graph on `stream`: starts the lane after the stream's work so far. */
void lane_activate(struct stream *stream, struct lane *lane);

#endif

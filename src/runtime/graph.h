/* Graphs: jobs that are stored, to be replayed. Hold the lock for everything here. */
#ifndef ACLSHIM_RUNTIME_GRAPH_H
#define ACLSHIM_RUNTIME_GRAPH_H

#include "runtime/stream.h"

static inline bool stream_stores_jobs(const struct stream *stream)
{
    return stream->lane || stream->update || (stream->flags & ACL_STREAM_PERSISTENT);
}

aclError graph_store(struct stream *stream, struct job *job);
void graph_destroy(const api_call *call, struct graph *graph);
void stream_leave_graph(struct stream *stream);

bool capture_forbids_stream(const api_call *call, const struct stream *stream);
bool capture_forbids_context(const api_call *call, const struct context *context);
bool capture_forbids_call(const api_call *call, const struct context *context, aclError status);
bool capture_forbids_ordinary_memory(const api_call *call, const struct stream *stream);

#endif

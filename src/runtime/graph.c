#include "runtime/graph.h"

#include "runtime/callback.h"

aclError graph_store(struct stream *stream, struct job *job)
{
    const api_call call = job->info.call;
    job_free(job);
    return refuse(&call, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                  "stream %d is persistent, and graphs are not implemented", stream->info.id);
}
void graph_destroy(const api_call *call, struct graph *graph)
{
    (void)call;
    (void)graph;
}
void stream_leave_graph(struct stream *stream)
{
    (void)stream;
}
void mailbox_close(struct mailbox *mailbox)
{
    (void)mailbox;
}
void stream_unsubscribe(struct stream *stream)
{
    (void)stream;
}
bool capture_forbids_stream(const api_call *call, const struct stream *stream)
{
    return call && stream->lane;
}
bool capture_forbids_context(const api_call *call, const struct context *context)
{
    return call && context->open_captures;
}
bool capture_forbids_call(const api_call *call, const struct context *context, aclError status)
{
    return call && status && context->open_captures;
}
bool capture_forbids_ordinary_memory(const api_call *call, const struct stream *stream)
{
    return call && stream->lane;
}

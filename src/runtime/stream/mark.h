/* Points that streams and the host can wait for. Hold the lock. */
#ifndef ACLSHIM_RUNTIME_STREAM_MARK_H
#define ACLSHIM_RUNTIME_STREAM_MARK_H

#include "runtime/stream/stream.h"

struct mark {
    order_mark order;
    int references;
    bool reached;   /* also when the job that would set it was dropped */
    bool announced; /* the checker has heard of it */
    int64_t time;
    void *stream; /* the handle of the stream that reached it */
    late_ticket late_refusal;

    /* For an event's records. */
    bool cleared;      /* by aclrtResetEvent */
    struct mark *next; /* among those that are waited for but not yet recorded */
};

struct mark *mark_create(const api_call *call);
struct mark *mark_retain(struct mark *mark);
void mark_release(struct mark *mark); /* takes NULL */
void mark_reach(struct stream *stream, struct mark *mark);

/* Replaces `*place` with a mark that is reached here and now. */
void mark_renew(struct stream *stream, const api_call *call, struct mark **place);

/* True, ordering the stream after it, if the mark is reached or is NULL. */
bool mark_pass(struct stream *stream, const struct mark *mark);

#endif

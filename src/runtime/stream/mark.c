#include "runtime/stream/mark.h"

#include <stdlib.h>

#include "runtime/stream/late_refusal.h"

struct mark *mark_create(const api_call *call)
{
    struct mark *mark = new_object(call, sizeof *mark);
    if (mark) {
        mark->order.call = *call;
        mark->references = 1;
    }
    return mark;
}

struct mark *mark_retain(struct mark *mark)
{
    if (mark)
        mark->references++;
    return mark;
}

void mark_release(struct mark *mark)
{
    if (!mark || --mark->references > 0)
        return;
    if (mark->announced)
        on_mark_released(&mark->order);
    free(mark);
}

void mark_reach(struct stream *stream, struct mark *mark)
{
    mark->reached = true;
    mark->stream = stream->launcher ? stream->launcher->handle : stream->handle;
    mark->late_refusal = stream->late_refusal;
    mark->announced = settings.checks;
    if (settings.checks)
        on_mark_set(&stream->info, &mark->order);
}

bool mark_pass(struct stream *stream, const struct mark *mark)
{
    if (!mark)
        return true;
    late_refusal_follow(stream, mark->late_refusal);
    if (mark->reached && mark->announced)
        on_stream_awaited_mark(&stream->info, &mark->order);
    return mark->reached;
}

void mark_renew(struct stream *stream, const api_call *call, struct mark **place)
{
    mark_release(*place);
    *place = mark_create(call);
    if (*place)
        mark_reach(stream, *place);
}

/* The runtime's announcements, passed on to each check. */
#include "runtime/events.h"

void on_runtime_started(void)
{
}

void on_runtime_exiting(void)
{
}

void on_forked(bool device_lost)
{
    (void)device_lost;
}

bool failures_planned(void)
{
    return false;
}

bool should_fail(failure_point point, const api_call *call)
{
    (void)point;
    (void)call;
    return false;
}

void on_allocated(allocation *block)
{
    (void)block;
}

void on_freed(allocation *block)
{
    (void)block;
}

void on_forgotten(allocation *block)
{
    (void)block;
}

void on_bad_free(const api_call *call, const void *address, const allocation *block)
{
    (void)call;
    (void)address;
    (void)block;
}

void on_host_access(const api_call *call, const operand *operands, int32_t count)
{
    (void)call;
    (void)operands;
    (void)count;
}

void on_host_access_done(const api_call *call, const operand *operands, int32_t count)
{
    (void)call;
    (void)operands;
    (void)count;
}

void on_stale_handle(const api_call *call, const char *argument, const handle_history *history,
                     bool destroying)
{
    (void)call;
    (void)argument;
    (void)history;
    (void)destroying;
}

void on_stream_created(stream_info *stream)
{
    (void)stream;
}

void on_stream_destroyed(stream_info *stream, const api_call *call)
{
    (void)stream;
    (void)call;
}

void on_job_captured(stream_info *stream, job_info *job)
{
    (void)stream;
    (void)job;
}

void on_job_queued(stream_info *stream, job_info *job, bool parked)
{
    (void)stream;
    (void)job;
    (void)parked;
}

void on_job_started(stream_info *stream, job_info *job)
{
    (void)stream;
    (void)job;
}

void on_job_finished(stream_info *stream, job_info *job)
{
    (void)stream;
    (void)job;
}

void on_job_discarded(job_info *job)
{
    (void)job;
}

void on_mark_set(stream_info *stream, order_mark *mark)
{
    (void)stream;
    (void)mark;
}

void on_mark_released(order_mark *mark)
{
    (void)mark;
}

void on_stream_awaited_mark(stream_info *stream, const order_mark *mark)
{
    (void)stream;
    (void)mark;
}

void on_stream_awaited_all(stream_info *stream)
{
    (void)stream;
}

void on_host_awaited_stream(stream_info *stream, const api_call *call)
{
    (void)stream;
    (void)call;
}

void on_host_awaited_mark(const order_mark *mark, const api_call *call)
{
    (void)mark;
    (void)call;
}

void on_callback_entered(stream_info *stream, const api_call *call, bool blocking)
{
    (void)stream;
    (void)call;
    (void)blocking;
}

void on_callback_returned(stream_info *stream, const api_call *call)
{
    (void)stream;
    (void)call;
}

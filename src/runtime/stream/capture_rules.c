#include "runtime/stream/capture_rules.h"

#include <stdio.h>

static LIST_HEAD(, capture) open_captures;

void capture_open(struct capture *capture)
{
    static uint64_t last_number;
    capture->number = ++last_number;
    LIST_INSERT_HEAD(&open_captures, capture, neighbours);
}

void capture_close(struct capture *capture)
{
    LIST_REMOVE(capture, neighbours);
}

struct capture *capture_numbered(uint64_t number)
{
    struct capture *each = LIST_FIRST(&open_captures);
    while (each && each->number != number)
        each = LIST_NEXT(each, neighbours);
    return each;
}

aclError refuse_in_capture(const api_call *call, const struct capture *capture, aclError status,
                           const char *rule)
{
    char sentence[256];
    snprintf(sentence, sizeof sentence, "stream %d is capturing a graph, and %s",
             capture->stream_id, rule);
    if (settings.checks) {
        finding found = {.kind = FINDING_SYNC_IN_CAPTURE, .call = *call};
        found.history[0] = (finding_step){"capture began", capture->begun};
        report_finding(&found, "%s", sentence);
    }
    return refuse(call, status, "%s", sentence);
}

bool capture_forbids_stream(const api_call *call, const struct stream *stream)
{
    const struct capture *capture = stream->capture;
    if (capture)
        refuse_in_capture(call, capture, ACL_ERROR_RT_STREAM_CAPTURED,
                          "this call is not allowed on a stream of the capture until it ends");
    return capture;
}

static const struct capture *find_capture(const struct context *context,
                                          bool (*matches)(const struct capture *capture))
{
    const struct capture *each = LIST_FIRST(&open_captures);
    while (each && (each->context != context || (matches && !matches(each))))
        each = LIST_NEXT(each, neighbours);
    return each;
}

bool capture_forbids_context(const api_call *call, const struct context *context)
{
    const struct capture *capture = find_capture(context, NULL);
    if (capture)
        refuse_in_capture(call, capture, ACL_ERROR_RT_STREAM_CAPTURED,
                          "its device cannot be synchronised until the capture ends");
    return capture;
}

static bool bans_this_thread(const struct capture *capture)
{
    if (capture->mode == ACL_MODEL_RI_CAPTURE_MODE_RELAXED ||
        this_thread.capture_mode == ACL_MODEL_RI_CAPTURE_MODE_RELAXED)
        return false;
    return capture->thread == thread_id() ||
           (capture->mode == ACL_MODEL_RI_CAPTURE_MODE_GLOBAL &&
            this_thread.capture_mode == ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
}

bool capture_forbids_call(const api_call *call, const struct context *context, aclError status)
{
    const struct capture *capture = find_capture(context, bans_this_thread);
    if (capture)
        refuse_in_capture(call, capture, status,
                          "only relaxed mode allows a copy or fill that blocks the host meanwhile");
    return capture;
}

bool capture_forbids_ordinary_memory(const api_call *call, const struct stream *stream)
{
    const struct capture *capture = stream->capture;
    if (!capture)
        return capture_forbids_call(call, stream->context, ACL_ERROR_RT_CAPTURE_MODE_BLOCK_ASYNC);
    refuse_in_capture(call, capture, ACL_ERROR_RT_PARAM_INVALID,
                      "a captured copy needs host memory from aclrtMallocHost");
    return true;
}

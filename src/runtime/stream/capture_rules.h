/* Captures that are going on, and what they forbid. graph/ keeps their jobs. Hold the lock. */
#ifndef ACLSHIM_RUNTIME_STREAM_CAPTURE_RULES_H
#define ACLSHIM_RUNTIME_STREAM_CAPTURE_RULES_H

#include "runtime/stream/stream.h"

struct capture {
    LIST_ENTRY(capture) neighbours;
    uint64_t number; /* never reused */
    const struct context *context;
    api_call begun;
    aclmdlRICaptureMode mode;
    int32_t thread;
    int32_t stream_id; /* of the one that began it */
    bool is_spoilt;    /* it goes on, but will fail */
    /* Makes another stream take part. False after refusing. */
    bool (*join)(const api_call *call, struct capture *capture, struct stream *stream);
};

/* Gives it its number. */
void capture_open(struct capture *capture);
void capture_close(struct capture *capture);

/* NULL once it is closed. */
struct capture *capture_numbered(uint64_t number);

/* Refuses a call that the capture does not allow, and reports it. */
aclError refuse_in_capture(const api_call *call, const struct capture *capture, aclError status,
                           const char *rule);

/* Each is true after refusing: for waiting on or destroying a capturing stream; for waiting on a
 * context that has one; for a call that the capture modes ban; for a copy that must wait. */
bool capture_forbids_stream(const api_call *call, const struct stream *stream);
bool capture_forbids_context(const api_call *call, const struct context *context);
bool capture_forbids_call(const api_call *call, const struct context *context, aclError status);
bool capture_forbids_ordinary_memory(const api_call *call, const struct stream *stream);

#endif

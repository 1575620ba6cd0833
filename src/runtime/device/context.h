/* Contexts, and each thread's current one. lifetime/ makes and destroys them. Hold the lock. */
#ifndef ACLSHIM_RUNTIME_DEVICE_CONTEXT_H
#define ACLSHIM_RUNTIME_DEVICE_CONTEXT_H

#include <sys/queue.h>

#include "runtime/device/device.h"

enum {
    FAULT_TEXT_BYTES = 768
};

typedef struct device_fault {
    int32_t code; /* 0 if there is none */
    bool has_finding;
    char text[FAULT_TEXT_BYTES];
} device_fault;

struct context {
    void *handle;   /* NULL once destroyed */
    int references; /* the handle's, and one for each stream and graph */
    struct device *device;
    struct stream *default_stream;
    LIST_ENTRY(context) siblings;
    LIST_HEAD(, stream) streams;
    LIST_HEAD(, graph) graphs;
    bool stops_on_failure;
    device_fault stopped_by;
    struct mailbox *host_functions;
    system_options options;
    api_call reset_by;     /* if its device has been reset, and not set again */
    api_call made_current; /* the latest call to do so, on any thread */
};

LIST_HEAD(context_list, context);
extern struct context_list all_contexts;

/* The current one, or NULL after refusing. */
struct context *require_context(const api_call *call);

/* As require_context, for calls that programs use to ask whether there is one: no finding. */
struct context *probe_context(const api_call *call);

/* What gives a thread with no context one on first need, or refuses. NULL for nothing. */
void set_context_source(struct context *(*source)(const api_call *call));

void context_make_current(const api_call *call, struct context *context);
void context_release(struct context *context);

/* `what` is being used, though a card would have released it. One finding a call is enough. */
void report_use_after_reset(const api_call *call, const char *what, const api_call *reset);

/* For a handle that names no context. The vendor has no separate code for a destroyed one. */
static inline aclError bad_context_status(aclrtContext context)
{
    return context ? ACL_ERROR_RT_CONTEXT_NULL : ACL_ERROR_INVALID_PARAM;
}

#endif

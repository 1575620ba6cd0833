/* Devices and their contexts. Hold the lock for everything here. */
#ifndef ACLSHIM_RUNTIME_DEVICE_DEVICE_H
#define ACLSHIM_RUNTIME_DEVICE_DEVICE_H

#include <sys/queue.h>

#include "runtime/entry.h"
#include "runtime/start.h"

enum {
    CORE_KINDS = 2, /* indexed by aclrtDevResLimitType */
    SYSTEM_OPTIONS = 4,
};

typedef struct system_options {
    bool is_set[SYSTEM_OPTIONS];
    int64_t values[SYSTEM_OPTIONS];
} system_options;

typedef struct core_limits {
    bool is_set[CORE_KINDS];
    uint32_t cores[CORE_KINDS];
} core_limits;

struct device {
    int32_t id;
    bool in_use;        /* since aclrtSetDevice or aclrtCreateContext, until a forced reset */
    uint64_t set_count; /* aclrtSetDevice less aclrtResetDevice */
    struct context *default_context;
    uint64_t used_bytes;
    uint64_t peak_bytes;
    uint32_t peers; /* a bit for each device that it may reach */
    int32_t stream_count;
    int32_t event_count;
    int32_t notify_count;
    core_limits limits;
};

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
    int open_captures;
    bool stops_on_failure;
    device_fault stopped_by;
    struct mailbox *host_functions;
    system_options options;
    api_call reset_by;     /* if its device has been reset, and not set again */
    api_call made_current; /* the latest call to do so, on any thread */
};

LIST_HEAD(context_list, context);
extern struct context_list all_contexts;

/* Each refuses, and gives NULL, if there is none. */
struct device *require_device(const api_call *call, int64_t id, const char *argument);
struct context *require_context(const api_call *call);

/* As require_context, for calls that programs use to ask whether there is one: no finding. */
struct context *probe_context(const api_call *call);

/* `what` is being used, though a card would have released it. One finding a call is enough. */
void report_use_after_reset(const api_call *call, const char *what, const api_call *reset);

/* For an id that is known to be valid. */
struct device *device_at(int32_t id);

/* What aclrtSetDevice does. */
struct context *device_activate(const api_call *call, struct device *device);

/* The device that a thread with no context gets on first need; -1 for none. */
void set_default_device(int32_t id);

struct context *context_create(const api_call *call, struct device *device);
void context_make_current(const api_call *call, struct context *context);
void context_release(struct context *context);

/* Waits for its work, then destroys it with its streams and graphs. */
void context_destroy(const api_call *call, struct context *context);

/* Waits for the work of every stream, leaving faults where they are. */
aclError context_drain(const api_call *call, struct context *context, int32_t timeout);

/* False, after refusing, in the forked child of a process that had used a device. */
bool require_own_process(const api_call *call);
void note_device_use(void);

#endif

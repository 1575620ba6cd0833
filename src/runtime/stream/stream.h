/* Streams. Hold the lock for everything here. */
#ifndef ACLSHIM_RUNTIME_STREAM_STREAM_H
#define ACLSHIM_RUNTIME_STREAM_STREAM_H

#include <acl/acl_rt_allocator.h>
#include <sys/queue.h>

#include "runtime/device/context.h"

/* Names a refusal of late_refusal.h. 0 names none. */
typedef uint64_t late_ticket;

typedef struct job_list {
    struct job *first;
    struct job *last;
} job_list;

/* Takes a stream's jobs, which then do not run. graph/ has two kinds: lanes and task updates. */
typedef struct recorder {
    aclError (*take)(struct stream *stream, struct job *job); /* also when it refuses */
    void (*leave)(struct stream *stream);
} recorder;

enum {
    LEAST_PRIORITY = 7
};

typedef enum stream_role {
    STREAM_ORDINARY,
    STREAM_DEFAULT,
    STREAM_GRAPH_LANE,
} stream_role;

typedef struct custom_allocator {
    aclrtAllocatorDesc description;
    aclrtAllocator object;
    aclrtAllocatorAllocFunc allocate;
    aclrtAllocatorFreeFunc release;
    aclrtAllocatorAllocAdviseFunc allocate_near;
    aclrtAllocatorGetAddrFromBlockFunc address_of;
} custom_allocator;

struct stream {
    stream_info info;
    void *handle; /* NULL for a graph's lane, and once destroyed */
    int references;
    struct context *context;
    LIST_ENTRY(stream) siblings;
    api_call destroyed;

    struct job *first;
    struct job *last;
    uint64_t queued;
    uint64_t retired;
    uint64_t drop_until; /* jobs up to this count are dropped instead of run */
    bool halted;         /* by aclrtStreamStop */
    int32_t runner;      /* the thread that is running it, or 0 */
    const struct job *blocker;
    bool scheduled; /* it is in the ready or the stalled list */
    STAILQ_ENTRY(stream) schedule;
    LIST_ENTRY(stream) busy; /* among those that have jobs */

    const recorder *recorder;
    struct lane *lane;          /* the recorder's own, */
    struct task_update *update; /* as is this */
    struct capture *capture;    /* that it takes part in */
    job_list unbound;           /* what a persistent stream keeps while it has no recorder */

    struct stream *launcher; /* for a running lane, the user's stream, which gets its faults */
    struct mailbox *subscriber;
    device_fault fault;
    late_ticket late_refusal;
    api_call reset_by; /* the aclrtResetDevice that a card would have destroyed it in */

    uint32_t flags;
    uint32_t priority;
    bool stops_on_failure;
    bool saturates;
    uint32_t overflow_switch;
    uint32_t custom_tag;
    uint32_t caches_op_info;
    core_limits limits;
    custom_allocator allocator;
};

struct stream *stream_create(const api_call *call, struct context *context, stream_role role);

/* False, after refusing with 207008, if the device has all the streams that it can have. */
bool require_spare_stream(const api_call *call, const struct device *device);

static inline struct stream *stream_retain(struct stream *stream)
{
    stream->references++;
    return stream;
}

void stream_release(struct stream *stream);

/* Ends the handle's life and drops the work that is left. */
void stream_destroy(const api_call *call, struct stream *stream);

/* The stream of any context that a handle names, NULL being the current context's default stream.
 * The thread needs a context. NULL after refusing. */
struct stream *require_stream(const api_call *call, aclrtStream handle);

/* The same, but it must belong to the current context. */
struct stream *require_own_stream(const api_call *call, aclrtStream handle);

/* The same, and it must accept work. */
struct stream *require_open_stream(const api_call *call, aclrtStream handle);

static inline bool stream_stores_jobs(const struct stream *stream)
{
    return stream->recorder || (stream->flags & ACL_STREAM_PERSISTENT);
}

#endif

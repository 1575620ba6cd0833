/* Streams, the jobs that they hold, and the scheduler that runs them. Hold the lock throughout.
 *
 * There are no stream threads. A job runs when it is queued, unless it must wait; its stream is
 * then stalled, and whoever finishes any other job gives every stalled stream another try. */
#ifndef ACLSHIM_RUNTIME_STREAM_STREAM_H
#define ACLSHIM_RUNTIME_STREAM_STREAM_H

#include <acl/acl_rt_allocator.h>
#include <sys/queue.h>

#include "runtime/device/device.h"
#include "runtime/overflow.h"

/* Names a refusal of late_refusal.h. 0 names none. */
typedef uint64_t late_ticket;

/* A point that streams and the host can wait for. */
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

struct job;

typedef struct job_type {
    const char *name;
    /* What a stalled job lacks, such as "an event that has not been recorded". NULL if the
     * runtime itself will release it. */
    const char *awaits;
    bool sets_mark;
    /* False if the job must wait, to be tried again later. May suspend the lock. */
    bool (*step)(struct stream *stream, struct job *job);
    /* The rest are optional. `cancel` undoes a job that has started and will not finish. */
    void (*cancel)(struct stream *stream, struct job *job);
    void (*release)(struct job *job);
    /* In a graph: called when a launch is queued, to give the job's mark for that replay. */
    struct mark *(*bind)(struct job *job, const api_call *launch);
} job_type;

/* Embedded as the first member of each type's own struct. */
struct job {
    job_info info;
    const job_type *type;
    struct job *next;
    uint64_t number;
    int32_t thread;
    bool started;
    int64_t timeout;  /* how long it may wait; 0 is for ever */
    int64_t deadline; /* set once it has to wait */
    struct mark *mark;
    task *work;
    overflow_mode overflow;
    struct lane *lane; /* where it is stored, if it belongs to a graph */
};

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

    struct lane *lane;          /* where its jobs are stored instead, for a graph */
    struct task_update *update; /* or the update that is collecting them */
    struct stream *launcher;    /* for a running lane, the user's stream, which gets its faults */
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

/* ---- stream.c ---- */

struct stream *stream_create(const api_call *call, struct context *context, stream_role role);

/* False, after refusing with 207008, if the device has all the streams that it can have. */
bool require_spare_stream(const api_call *call, const struct device *device);

struct stream *stream_retain(struct stream *stream);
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

/* ---- scheduler.c ---- */

/* A zeroed job of `size` bytes, or NULL after refusing. */
void *job_create(const api_call *call, const job_type *type, size_t size);
void job_free(struct job *job);

/* Starts or continues a job on the stream that the caller is running. True once it is finished. */
bool job_advance(struct stream *stream, struct job *job);

/* Finishes a job that has started, without its effect. */
void job_cancel(struct stream *stream, struct job *job);

/* Takes the job, and runs, parks or stores it. The lock may be suspended meanwhile. A NULL job,
 * from a failed job_create, gives that refusal. */
aclError stream_enqueue(struct stream *stream, struct job *job);

/* Appends a job, unannounced, to run when the scheduler next does. */
void stream_append(struct stream *stream, struct job *job);

/* Drops everything queued so far, when the scheduler next runs. */
void stream_drop_jobs(struct stream *stream);

/* Whether the stream's current job should be dropped and not run. */
bool stream_is_dropping(const struct stream *stream);

/* Something has changed that a stalled stream may be waiting for: runs whatever can run. */
void scheduler_run(void);

/* Counts finished jobs, for telling whether anything moves. */
uint64_t scheduler_progress(void);

/* Sleeps until a job finishes or the deadline passes. */
void scheduler_sleep(int64_t deadline);

/* Jobs are numbered from 1 as they are made. Is any up to this one still queued or running? */
bool scheduler_has_jobs_up_to(uint64_t number);
uint64_t scheduler_newest_job(void);

/* Some stalled stream for which the test is true, or NULL. */
struct stream *scheduler_find_stalled(bool (*test)(const struct stream *stream));

/* True, after refusing with 507000, if `aclshim run --fail` chose this launch. */
bool launch_sabotaged(const api_call *call);

/* ---- fault.c ---- */

extern const job_type task_job;
bool tasks_are_running(void);

/* Where a flag in device or pinned memory is; or NULL after faulting the job. */
void *job_resolve(struct stream *stream, const struct job *job, const void *address, int64_t size,
                  unsigned use);

/* The job has faulted. Calls the user's exception callback, with the lock suspended. */
void stream_fault(struct stream *stream, const struct job *job, int32_t code, const char *text);

/* Refuses with the stream's fault, which is reported only once unless the context has stopped. */
aclError stream_take_fault(const api_call *call, struct stream *stream);

/* True, after refusing, if a fault has stopped the context. */
bool context_has_stopped(const api_call *call, const struct context *context);
void context_clear_faults(struct context *context);

#endif

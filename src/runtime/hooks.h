/* What the runtime announces. The checker defines every `on_*` function.
 *
 * Locking. Every announcement is made with the lock held, so listeners need no lock of their own,
 * and may look up allocations, handles and waiting jobs. They must not queue or wait.
 *
 * Nothing is announced under ACLSHIM_CHECK=0, except on_runtime_started, on_runtime_exiting and
 * the two functions that inject failures.
 *
 * Each record has a `check` slot, which starts as NULL and belongs to the listener.
 *
 * Ordering. Jobs and the edges between them are announced as they RUN, so a wait is always
 * announced after what released it, even if it was queued first. Having run orders nothing: a job
 * comes after the earlier jobs of its stream, after what the host had done or waited for when it
 * was queued, and after what the edges below say. */
#ifndef ACLSHIM_RUNTIME_HOOKS_H
#define ACLSHIM_RUNTIME_HOOKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/handle.h"
#include "runtime/task.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The process ---- */

/* Once, on the first call that needs the settings. Handles may be announced before it. */
void on_runtime_started(void);

/* From the library's destructor, after the program's own exit handlers and static destructors.
 * Also called if the runtime never started; not called in a forked child of a process that had
 * used a device. Parked jobs are still parked. */
void on_runtime_exiting(void);

/* In the child, which has one thread. If `device_lost`, the parent had used a device, and calls
 * that need one are refused from here on. */
void on_forked(bool device_lost);

typedef enum failure_point {
    FAIL_ALLOCATION, /* aclrtMalloc and its kin, aclrtMallocHost, aclrtMallocPhysical: 207001 */
    FAIL_LAUNCH,     /* stream_submit, and graph launches: refused with 507000 */
    FAIL_SYNC,       /* stream, event and device synchronisation: waits, then returns 507035 */
} failure_point;

/* Asked once for each otherwise valid call. True makes it fail. Only asked at all if
 * failures_planned() was true just after on_runtime_started. */
bool failures_planned(void);
bool should_fail(failure_point point, const api_call *call);

/* ---- Memory ---- */

typedef enum allocation_kind {
    ALLOCATION_DEVICE,     /* aclrtMalloc and its kin */
    ALLOCATION_MAPPING,    /* aclrtMapMem. A view may span neighbours. Contents may be old ones */
    ALLOCATION_PINNED,     /* aclrtMallocHost: page-aligned, sharing its pages with nothing */
    ALLOCATION_REGISTERED, /* aclrtHostRegister: the user's pages; the last may hold other data */
} allocation_kind;

typedef struct allocation {
    allocation_kind kind;
    int32_t device;
    uint64_t id;      /* rises, and is never reused */
    char *address;    /* what the user holds; the host cannot touch a device address */
    char *bytes;      /* the contents: `address` itself for host memory. Not valid once freed */
    size_t size;      /* as asked for */
    size_t padded;    /* with the padding that hardware adds */
    bool live;        /* false once freed, unmapped or unregistered */
    bool has_content; /* it began with meaningful bytes: registered, or mapped a second time */
    api_call created;
    api_call released;
    api_call reset_by; /* the aclrtResetDevice that a card would have released it in */
    void *check;
} allocation;

void on_allocated(allocation *block);

/* Before the bytes go. `live` is already false and `released` is set. Any page protection that
 * the listener set must be lifted here. Freed pinned pages become inaccessible.
 *
 * The record is remembered for a while, and its addresses are not reused meanwhile. Mappings are
 * forgotten early when something is mapped over them, and registered memory at once. */
void on_freed(allocation *block);

/* A free of an address in a block that is freed already, about to be refused. */
void on_bad_free(const api_call *call, const void *address, const allocation *block);

/* The host is about to touch these, in a synchronous copy or memset. Ordinary host memory is
 * included. Bytes outside their allocation are announced too; the runtime then refuses the call
 * with 107000 and touches nothing. The bytes then move with the lock released, and pinned
 * pages must be accessible meanwhile. */
void on_host_access(const api_call *call, const operand *operands, int32_t count);

/* A stream itself is about to touch a flag: a value write or wait, or a branch in a graph. Flags
 * are shared on purpose, so this is never a race; but pinned pages must be accessible. */
void on_flag_access(const api_call *call, const operand *flag);

/* ---- Handles ---- */

/* A destroyed handle was passed as `argument`, and will be refused. `destroying` tells a second
 * destruction from a use. Null, foreign and wrong-kind handles are only refused. */
void on_stale_handle(const api_call *call, const char *argument, const handle_history *history,
                     bool destroying);

/* An object that the program holds by address, and that is therefore in no table. */
typedef struct watched_object {
    struct watched_object *next; /* the two links come first, for insque */
    struct watched_object *previous;
    api_call created;
    const char *noun; /* text that lives as long as the process */
} watched_object;

/* Between these two calls the object is a leak if the process exits. The second may be repeated.
 * They take the lock. */
void on_object_created(watched_object *object);
void on_object_destroyed(watched_object *object);

/* ---- Streams and their jobs ---- */

typedef struct stream_info {
    int32_t id; /* as aclrtStreamGetId gives it: small, and reused after destruction */
    int32_t device;
    bool is_default;
    bool is_graph_lane; /* runs a graph's second or later stream; the user has no handle to it */
    api_call created;
    void *check;
} stream_info;

void on_stream_created(stream_info *stream);

/* If the destruction waited for the stream, on_host_awaited_stream came first. */
void on_stream_destroyed(stream_info *stream, const api_call *call);

/* One entry in a stream: a task, or a record, wait, callback or graph launch. */
typedef struct job_info {
    api_call call;          /* what queued or captured it */
    const task *work;       /* NULL unless it is a task; copies and memsets are tasks */
    const api_call *replay; /* the graph launch that is running it, or NULL */
    void *check;
} job_info;

/* The job was stored in a graph and has not run. `check` stays with it over every replay, until
 * on_job_discarded. Only tasks are announced. */
void on_job_captured(stream_info *stream, job_info *job);

/* The host has queued the job, of any kind. Unless `parked`, it starts before the lock is
 * released. A graph's jobs are not queued again at replay: they follow the launch's own job. */
void on_job_queued(stream_info *stream, job_info *job, bool parked);

/* The job, of any kind, has reached the head of its stream. The edges that it makes, and for a
 * graph launch the graph's jobs, come between these two. A task runs, and may wait, between
 * them with the lock released, and pinned pages must be accessible meanwhile. A graph's first
 * stream runs as the stream that launched it. A queued job is gone after on_job_finished. */
void on_job_started(stream_info *stream, job_info *job);
void on_job_finished(stream_info *stream, job_info *job);

/* For a task that learns what it touches only by running, such as a kernel: call this from `run`,
 * holding the lock. The bytes are checked for races and count as written; their bounds,
 * and whether they had been written before, are not checked. */
void on_task_touched(const task *work, const operand *operands, int32_t count);

/* From `run`, under ACLSHIM_NON_FINITE: the task has made an infinity or NaN. */
void on_non_finite(const task *work, const char *message, bool from_infinity);

/* Whether the byte holds nothing meaningful. The same goes for those up to `*until`. */
bool is_unwritten(const void *address, uintptr_t *until);

/* The job is gone without starting (abort, forced destruction, stop mode), or its graph is. A
 * job that had started is finished instead. */
void on_job_discarded(job_info *job);

/* ---- Edges ---- */

/* A point in a stream that others can wait for: one record of an event, a notify, a value write,
 * or the start or end of a graph's lane. A graph's marks are set again at each replay. */
typedef struct order_mark {
    api_call call; /* what set it */
    void *check;
} order_mark;

/* The mark now stands for everything that the stream's current job is ordered after. */
void on_mark_set(stream_info *stream, order_mark *mark);
void on_mark_released(order_mark *mark); /* only for marks that were set */

void on_stream_awaited_mark(stream_info *stream, const order_mark *mark);

/* A value wait was satisfied by something other than a value write. The writer is unknown, so
 * the stream is taken to follow the host and everything that has run. */
void on_stream_awaited_all(stream_info *stream);

/* The host knows that the work is done: a synchronisation, a query that answered "complete", a
 * copy with ordinary host memory, or a destruction or reset that waited. */
void on_host_awaited_stream(stream_info *stream, const api_call *call);
void on_host_awaited_mark(const order_mark *mark, const api_call *call);

/* User code runs on some thread between these two, and may touch whatever the stream's earlier
 * jobs touched. If `blocking`, the stream's later jobs follow what it did. If not, the stream
 * may have moved on, and on_callback_returned is not called. */
void on_callback_entered(stream_info *stream, const api_call *call, bool blocking);
void on_callback_returned(stream_info *stream, const api_call *call);

#ifdef __cplusplus
}
#endif
#endif

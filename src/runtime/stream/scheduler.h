/* Jobs, and the scheduler that runs them. Hold the lock throughout.
 *
 * There are no stream threads. A job runs when it is queued, unless it must wait; its stream is
 * then stalled, and whoever finishes any other job gives every stalled stream another try. */
#ifndef ACLSHIM_RUNTIME_STREAM_SCHEDULER_H
#define ACLSHIM_RUNTIME_STREAM_SCHEDULER_H

#include "runtime/stream/mark.h"
#include "runtime/stream/overflow.h"

typedef bool job_visitor(const stream_info *stream, const job_info *job, void *context);

typedef struct job_type {
    const char *name;
    /* What a stalled job lacks, such as "an event that has not been recorded". NULL if the
     * runtime itself will release it. */
    const char *awaits;
    bool awaits_memory;  /* so any write may release it */
    bool awaits_outside; /* such as another process; if it has work, that is a waiting_task */
    bool sets_mark;
    /* False if the job must wait, to be tried again later. May suspend the lock. */
    bool (*step)(struct stream *stream, struct job *job);
    /* The rest are optional. `cancel` undoes a job that has started and will not finish. */
    void (*cancel)(struct stream *stream, struct job *job);
    void (*release)(struct job *job);
    /* In a graph: called when a launch is queued, to give the job's mark for that replay. */
    struct mark *(*bind)(struct job *job, const api_call *launch);
    /* For a job that will run others: visits those. False if `visit` asked to stop. */
    bool (*visit_inner)(const struct stream *stream, const struct job *job, job_visitor *visit,
                        void *context);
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
    int64_t made_at;  /* these two are set only while jobs are timed */
    int64_t started_at;
    struct mark *mark;
    task *work;
    overflow_mode overflow;
    struct lane *lane; /* where it is stored, if it belongs to a graph */
};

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

/* Whether a job that is queued now would start at once. */
static inline bool stream_is_idle(const struct stream *stream)
{
    return stream->retired == stream->queued && !stream->runner && !stream->halted;
}

/* The usual case: the stream is idle and the job cannot wait, so it may live in the caller's frame.
 * It needs only its type and its work. */
void stream_run_at_once(struct stream *stream, struct job *job);

void job_list_append(job_list *list, struct job *job);

/* Keeps the job in the list, for a graph to run; and frees such a list's jobs. */
void job_store(struct stream *stream, job_list *list, struct job *job);
void stored_jobs_discard(job_list *list);

/* Appends a job, unannounced, to run when the scheduler next does. */
void stream_append(struct stream *stream, struct job *job);

/* Drops everything queued so far, when the scheduler next runs. */
void stream_drop_jobs(struct stream *stream);

/* Whether the stream's current job should be dropped and not run. */
bool stream_is_dropping(const struct stream *stream);

/* Something has changed that a stalled stream may be waiting for: runs whatever can run. */
void scheduler_run(void);

/* For a profiler: it is told of each job as that ends, with or without the checker. NULL stops. */
typedef void job_timer(const struct stream *stream, const struct job *job);
void scheduler_time_jobs(job_timer *timer);

/* Counts finished jobs, for telling whether anything moves. */
uint64_t scheduler_progress(void);

/* Sleeps until a job finishes or the deadline passes. */
void scheduler_sleep(int64_t deadline);

/* Jobs are numbered from 1 as they are made. Is any up to this one still queued or running? */
bool scheduler_has_jobs_up_to(uint64_t number);
uint64_t scheduler_newest_job(void);

/* Some stalled stream for which the test is true, or NULL. */
struct stream *scheduler_find_stalled(bool (*test)(const struct stream *stream));

/* The jobs of the streams that are held up, with those of the graphs that they launch, for as long
 * as `visit` returns true. */
void each_waiting_job(job_visitor *visit, void *context);

/* True, after refusing with 507000, if `aclshim run --fail` chose this launch. */
static inline bool launch_sabotaged(const api_call *call)
{
    if (!injects_failures || !should_fail(FAIL_LAUNCH, call))
        return false;
    refuse(call, ACL_ERROR_RT_INTERNAL_ERROR, "the launch failed, as --fail asked");
    return true;
}

#endif

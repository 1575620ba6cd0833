#include "runtime/stream/wait.h"

#include <dirent.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/rounding.h"
#include "runtime/stream/interruption.h"
#include "runtime/stream/scheduler.h"
#include "runtime/stream/submit.h"

enum {
    /* A stalled stream may wait for a value that the host stores without calling us. */
    POLL_INTERVAL = 2 * MILLISECOND,
    /* Enough to notice an interruption, while a descriptor will bring the wait to its end. */
    SLOW_POLL_INTERVAL = 25 * MILLISECOND,
    /* Threads are sampled one by one, so a single look could miss two that take turns. */
    LOOK_INTERVAL = 50 * MILLISECOND,
    LOOKS_FOR_PROOF = 6,
    LOOKS_BEFORE_WARNING = 200,
    REASON_BYTES = 256,
};

static LIST_HEAD(, waiter) waiters;

void waiter_enter(waiter *self, const host_wait *wait)
{
    *self = (waiter){.thread = thread_id(), .wait = wait};
    LIST_INSERT_HEAD(&waiters, self, neighbours);
}

void waiter_leave(waiter *self)
{
    LIST_REMOVE(self, neighbours);
}

bool require_timeout(const api_call *call, int32_t timeout)
{
    bool valid = timeout > 0 || timeout == WAIT_FOR_EVER;
    if (!valid)
        refuse(call, ACL_ERROR_RT_PARAM_INVALID,
               "timeout is %d, but must be positive milliseconds, or -1 to wait for ever", timeout);
    return valid;
}

static bool is_own_thread(unsigned long thread)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%lu", thread);
    return access(path, F_OK) == 0;
}

/* Whether only another thread of this process can wake the thread: it is in a futex wait with no
 * timeout, on a private word or (as in pthread_join) on another thread's id. */
static bool sleeps_until_woken(long thread)
{
    for (const waiter *each = LIST_FIRST(&waiters); each; each = LIST_NEXT(each, neighbours)) {
        if (each->thread == thread)
            return !each->wait || !each->wait->is_over(each->wait->subject);
    }
    char text[256];
    snprintf(text, sizeof text, "/proc/self/task/%ld/syscall", thread);
    FILE *file = fopen(text, "re");
    if (!file)
        return false;
    char *rest = fgets(text, sizeof text, file);
    fclose(file);
    if (!rest || strtol(text, &rest, 10) != SYS_futex)
        return false;
    unsigned long arguments[4];
    for (int i = 0; i < 4; i++)
        arguments[i] = strtoul(rest, &rest, 16);
    if (lock_has_word(arguments[0]))
        return false;
    unsigned long command = arguments[1] & (unsigned long)FUTEX_CMD_MASK;
    return (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && arguments[3] == 0 &&
           ((arguments[1] & FUTEX_PRIVATE_FLAG) || is_own_thread(arguments[2]));
}

static bool every_thread_sleeps(void)
{
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return false;
    bool asleep = true;
    for (const struct dirent *entry; asleep && (entry = readdir(threads));)
        asleep = entry->d_name[0] == '.' || sleeps_until_woken(strtol(entry->d_name, NULL, 10));
    closedir(threads);
    return asleep;
}

static bool awaits_outside(const struct stream *stream)
{
    return !stream->halted && stream->blocker && stream->blocker->type->awaits_outside;
}

static bool awaits_memory(const struct stream *stream)
{
    return stream->blocker && stream->blocker->type->awaits_memory;
}

/* Whether the stream may be woken from outside, and so end some other wait. It cannot if nobody
 * waits for it, and it holds only tasks, which can release nothing but a wait on memory. */
static bool may_bring_release(const struct stream *stream)
{
    if (!awaits_outside(stream))
        return false;
    for (const waiter *each = LIST_FIRST(&waiters); each; each = LIST_NEXT(each, neighbours)) {
        if (each->wait && each->wait->stream == stream)
            return true;
    }
    for (const struct job *job = stream->first; job; job = job->next) {
        if (!job->work)
            return true;
    }
    return scheduler_find_stalled(awaits_memory);
}

static bool will_move_by_itself(const struct stream *stream)
{
    return (stream->blocker && stream->blocker->deadline != 0) || may_bring_release(stream);
}

static bool needs_polling(const struct stream *stream)
{
    return awaits_memory(stream) || (stream->blocker && stream->blocker->deadline != 0);
}

static int64_t poll_interval(void)
{
    const bool is_slow =
        scheduler_find_stalled(awaits_outside) && !scheduler_find_stalled(needs_polling);
    return is_slow ? SLOW_POLL_INTERVAL : POLL_INTERVAL;
}

static bool lacks_something(const struct stream *stream)
{
    return stream->halted ||
           (stream->blocker && stream->blocker->type->awaits && !awaits_outside(stream));
}

/* The stalled stream to blame, with a phrase about it; NULL if the work may be merely slow. */
static const struct stream *explain(const host_wait *wait, char reason[REASON_BYTES])
{
    const struct stream *stream = wait->stream;
    if (stream && stream->runner == thread_id()) {
        snprintf(reason, REASON_BYTES, "this call was made from inside stream %d's own work",
                 stream->info.id);
        return stream;
    }
    if (!stream || (!stream->runner && !lacks_something(stream) && !awaits_outside(stream)))
        stream = scheduler_find_stalled(lacks_something);
    if (!stream)
        stream = scheduler_find_stalled(awaits_outside);
    if (!stream || stream->runner) {
        snprintf(reason, REASON_BYTES, "a task or a callback has not run to its end");
        return NULL;
    }
    if (stream->halted) {
        snprintf(reason, REASON_BYTES, "aclrtStreamStop has halted stream %d", stream->info.id);
        return stream;
    }
    const struct job *job = stream->blocker;
    snprintf(reason, REASON_BYTES, "stream %d is held up by %s, which waits for %s",
             stream->info.id, job->info.call.function,
             awaits_outside(stream) && job->work ? ((const waiting_task *)job->work)->awaits
                                                 : job->type->awaits);
    return awaits_outside(stream) || scheduler_find_stalled(may_bring_release) ? NULL : stream;
}

static void report(const host_wait *wait, finding_severity severity, const char *outcome)
{
    char reason[REASON_BYTES];
    const struct stream *stream = explain(wait, reason);
    if (!settings.checks || (!stream && severity != SEVERITY_ERROR))
        return;
    finding found = {.kind = FINDING_DEADLOCK, .severity = severity, .call = *wait->call};
    if (stream && stream->blocker)
        found.history[0] = (finding_step){"the wait was queued", stream->blocker->info.call};
    report_finding(&found, "%s: %s", outcome, reason);
}

static aclError give_up(const host_wait *wait, finding_severity severity, const char *outcome)
{
    report(wait, severity, outcome);
    char reason[REASON_BYTES];
    explain(wait, reason);
    return refuse(wait->call, wait->timeout_status, "%s: %s", outcome, reason);
}

static bool is_cut_short(const host_wait *wait)
{
    return !wait->is_over(wait->subject) && wait_is_interrupted(wait->call, wait->timeout_status);
}

static aclError await_until(const host_wait *wait, int64_t deadline)
{
    for (scheduler_run(); !wait->is_over(wait->subject); scheduler_run()) {
        int64_t now = clock_now();
        if (now >= deadline)
            return give_up(wait, SEVERITY_WARNING, "the wait timed out");
        scheduler_sleep(least(now + poll_interval(), deadline));
        if (is_cut_short(wait))
            return refusal();
    }
    return ACL_SUCCESS;
}

static aclError await_unless_stuck(const host_wait *wait)
{
    uint64_t seen = scheduler_progress();
    int64_t next_look = clock_now() + LOOK_INTERVAL;
    int idle_looks = 0;
    int stuck_looks = 0;
    for (scheduler_run(); !wait->is_over(wait->subject); scheduler_run()) {
        int64_t now = clock_now();
        if (now >= next_look) {
            bool idle =
                seen == scheduler_progress() && !scheduler_find_stalled(will_move_by_itself);
            idle_looks = idle ? idle_looks + 1 : 0;
            stuck_looks = idle && every_thread_sleeps() ? stuck_looks + 1 : 0;
            seen = scheduler_progress();
            next_look = now + LOOK_INTERVAL;
            if (stuck_looks == LOOKS_FOR_PROOF)
                return give_up(wait, SEVERITY_ERROR,
                               "the wait can never end, since no thread is left to release it");
            if (idle_looks == LOOKS_BEFORE_WARNING)
                report(wait, SEVERITY_WARNING, "nothing has moved for 10 s");
        }
        scheduler_sleep(now + poll_interval());
        if (is_cut_short(wait))
            return refusal();
    }
    return ACL_SUCCESS;
}

aclError host_await(const host_wait *wait)
{
    if (wait->is_over(wait->subject))
        return ACL_SUCCESS;
    if (wait->timeout != WAIT_FOR_EVER)
        return await_until(wait, clock_now() + (int64_t)wait->timeout * MILLISECOND);
    waiter self;
    waiter_enter(&self, wait);
    aclError status = await_unless_stuck(wait);
    waiter_leave(&self);
    return status;
}

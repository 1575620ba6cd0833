#include "runtime/event/peers.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/rounding.h"
#include "base/thread_start.h"
#include "runtime/stream/fault.h"

enum {
    LIFE_CHECK_INTERVAL = 100 * MILLISECOND
};

/* Each stream's latest signal to other processes. */
typedef struct sent_signal {
    SLIST_ENTRY(sent_signal) next;
    int32_t device;
    int32_t stream;
    struct mark *mark;
} sent_signal;

static SLIST_HEAD(, sent_signal) sent;

void peers_wake(struct share *share)
{
    share->record->changes++;
    syscall(SYS_futex, &share->record->changes, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void peers_sleep(struct share *share, uint32_t seen, int64_t deadline)
{
    const int64_t left = deadline ? deadline - least(deadline, clock_now()) : LIFE_CHECK_INTERVAL;
    const struct timespec time = {.tv_nsec = least(left, LIFE_CHECK_INTERVAL)};
    const int depth = lock_suspend();
    syscall(SYS_futex, &share->record->changes, FUTEX_WAIT, seen, &time, NULL, 0);
    lock_resume(depth);
}

/* A job that still waits says so each time that it is tried. */
static void *listen_for_peers(void *argument)
{
    struct share *share = argument;
    LOCK_SCOPE;
    for (;;) {
        const uint32_t seen = share->record->changes;
        share->is_awaited = false;
        this_thread.has_finding = false;
        scheduler_run();
        if (!share->is_awaited)
            break;
        peers_sleep(share, seen, 0);
    }
    share->has_listener = false;
    share_release(share);
    return NULL;
}

bool peers_await(struct stream *stream, const struct job *job, struct share *share)
{
    share->is_awaited = true;
    if (share->has_listener)
        return false;
    share->has_listener = thread_start(listen_for_peers, share);
    share->references += share->has_listener;
    if (!share->has_listener)
        stream_fault(stream, job, ACL_ERROR_RT_RESOURCE_ALLOC_FAIL,
                     "the host would not give a thread for it to wait with");
    return !share->has_listener;
}

void peers_note_signal(struct stream *stream, const api_call *call)
{
    if (!settings.checks)
        return;
    sent_signal *own = SLIST_FIRST(&sent);
    while (own && (own->stream != stream->info.id || own->device != stream->info.device))
        own = SLIST_NEXT(own, next);
    if (!own) {
        own = malloc(sizeof *own);
        if (!own)
            return;
        *own = (sent_signal){.device = stream->info.device, .stream = stream->info.id};
        SLIST_INSERT_HEAD(&sent, own, next);
    }
    mark_renew(stream, call, &own->mark);
}

void stream_follow_peers(struct stream *stream)
{
    for (const sent_signal *each = SLIST_FIRST(&sent); each; each = SLIST_NEXT(each, next)) {
        if (each->mark)
            on_stream_awaited_mark(&stream->info, &each->mark->order);
    }
}

void host_follow_peers(const api_call *call)
{
    for (const sent_signal *each = SLIST_FIRST(&sent); each; each = SLIST_NEXT(each, next)) {
        if (each->mark)
            on_host_awaited_mark(&each->mark->order, call);
    }
}

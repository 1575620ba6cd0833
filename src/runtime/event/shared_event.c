#include "runtime/event/shared_event.h"

#include <stdio.h>
#include <unistd.h>

#include "runtime/event/peers.h"
#include "runtime/stream/fault.h"
#include "runtime/stream/interruption.h"
#include "runtime/stream/wait.h"

#define ORPHANED "process %d has ended, and its stream had not reached the event's record"

/* A ticket is a serial number, its place among the pending ones, and the recorder's process id. */
static uint64_t make_ticket(uint32_t serial, uint32_t place, int32_t process)
{
    return ((uint64_t)serial * MAX_PENDING_RECORDS + place) << PROCESS_ID_BITS | (uint64_t)process;
}

static _Atomic uint64_t *place_of(const struct share *share, uint64_t ticket)
{
    return &share->record->pending[(ticket >> PROCESS_ID_BITS) % MAX_PENDING_RECORDS];
}

static int32_t recorder_of(uint64_t ticket)
{
    return (int32_t)(ticket & ((1U << PROCESS_ID_BITS) - 1));
}

static bool is_pending(const struct share *share, uint64_t ticket)
{
    return *place_of(share, ticket) == ticket;
}

/* The recorder may reach it just before it ends, so that is asked last. */
static bool is_orphaned(const struct share *share, uint64_t ticket)
{
    const int32_t recorder = recorder_of(ticket);
    return is_pending(share, ticket) && recorder != getpid() &&
           !(extent_is_held_elsewhere(share->pages) && process_is_running(recorder)) &&
           is_pending(share, ticket);
}

uint64_t ticket_take(const api_call *call, struct event *event)
{
    share_record *record = event->share->record;
    const uint32_t serial = ++record->serial;
    const int32_t process = getpid();
    for (uint32_t place = 0; place < MAX_PENDING_RECORDS; place++) {
        const uint64_t ticket = make_ticket(serial, place, process);
        uint64_t vacant = 0;
        if (atomic_compare_exchange_strong(&record->pending[place], &vacant, ticket)) {
            record->latest = event->ticket = ticket;
            return ticket;
        }
    }
    refuse(call, ACL_ERROR_RT_NO_EVENT_RESOURCE,
           "event has %d records that no stream has reached, which is the limit for ACL_EVENT_IPC",
           MAX_PENDING_RECORDS);
    return 0;
}

void ticket_finish(struct event *event, uint64_t ticket)
{
    if (atomic_compare_exchange_strong(place_of(event->share, ticket), &ticket, 0))
        peers_wake(event->share);
}

uint64_t foreign_ticket(const struct event *event)
{
    const uint64_t latest = event->share ? event->share->record->latest : 0;
    return latest == event->ticket ? 0 : latest;
}

bool ticket_pass(struct stream *stream, const struct job *job, struct share *share, uint64_t ticket)
{
    if (!is_pending(share, ticket)) {
        stream_follow_peers(stream);
        return true;
    }
    if (!is_orphaned(share, ticket))
        return peers_await(stream, job, share);
    char text[FAULT_TEXT_BYTES];
    snprintf(text, sizeof text, ORPHANED, recorder_of(ticket));
    stream_fault(stream, job, ACL_ERROR_RT_WAIT_TIMEOUT, text);
    return true;
}

aclError ticket_query(const api_call *call, const struct share *share, uint64_t ticket,
                      bool *complete)
{
    if (is_orphaned(share, ticket))
        return refuse(call, ACL_ERROR_RT_WAIT_TIMEOUT, ORPHANED, recorder_of(ticket));
    *complete = !is_pending(share, ticket);
    if (*complete)
        host_follow_peers(call);
    return ACL_SUCCESS;
}

static aclError await_until(const api_call *call, struct share *share, uint64_t ticket,
                            int64_t deadline)
{
    for (bool complete = false;;) {
        const uint32_t seen = share->record->changes;
        scheduler_run();
        if (ticket_query(call, share, ticket, &complete) != ACL_SUCCESS)
            return refusal();
        if (complete)
            return ACL_SUCCESS;
        if (deadline && clock_now() >= deadline)
            return refuse(call, ACL_ERROR_RT_EVENT_SYNC_TIMEOUT,
                          "the wait timed out: process %d has not reached the event's record",
                          recorder_of(ticket));
        if (wait_is_interrupted(call, ACL_ERROR_RT_EVENT_SYNC_TIMEOUT))
            return refusal();
        peers_sleep(share, seen, deadline);
    }
}

aclError ticket_await(const api_call *call, struct share *share, uint64_t ticket, int32_t timeout)
{
    const int64_t deadline =
        timeout == WAIT_FOR_EVER ? 0 : clock_now() + (int64_t)timeout * MILLISECOND;
    share->references++;
    const aclError status = await_until(call, share, ticket, deadline);
    share_release(share);
    return status;
}

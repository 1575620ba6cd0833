#include "hccl/meeting.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/lock.h"
#include "hccl/disagreement.h"
#include "hccl/transfers.h"

static size_t greeting_bytes(const communicator *group)
{
    return sizeof(greeting) + 2 * (size_t)group->size * sizeof(int64_t);
}

static greeting *greeting_of(const meeting *self, int rank)
{
    return (greeting *)(self->greetings + (size_t)rank * self->stride);
}

const char *meeting_rider(const meeting *self, int rank)
{
    return (const char *)greeting_of(self, rank) + greeting_bytes(self->call->group);
}

/* Calls are numbered as they run, since a graph replays them. Gives the latest empty call. */
static api_call write_header(call_header *header, collective *call)
{
    communicator *group = call->group;
    *header = (call_header){.kind = HEADER_CALL};
    strncpy(header->function, call->function, FUNCTION_BYTES - 1);
    memcpy(header->terms, call->terms, strlen(call->terms));
    LOCK_SCOPE;
    if (call->steps++ == 0) {
        call->number = ++group->calls;
        header->empty_calls = group->empty_calls;
        group->empty_calls = 0;
        if (!group->parent)
            link_set_calls(group->mesh, group->calls);
    }
    if (header->empty_calls > 0)
        strncpy(header->empty_function, group->empty_call.function, FUNCTION_BYTES - 1);
    return group->empty_call;
}

/* Transfers come in pairs, of which the first is a receive. */
static bool all_are_calls(transfers *wire, void *context)
{
    (void)context;
    for (size_t index = 0; index < wire->count; index += 2) {
        const greeting *heard = wire->list[index].data;
        if (transfer_has_ended(wire, index) && heard->header.kind != HEADER_CALL)
            return fail_by_header(wire->group, wire->work, transfer_rank(wire, index),
                                  &heard->header);
    }
    return true;
}

static bool are_whole(transfers *wire)
{
    const communicator *group = wire->group;
    for (size_t index = 0; index < wire->count; index += 2) {
        greeting *heard = wire->list[index].data;
        size_t length = 0;
        link_outcome(wire->batch, index, &length);
        const share part = {.bytes =
                                length < greeting_bytes(group) ? -1 : heard->sizes[group->rank]};
        if (part.bytes < 0 ||
            length != greeting_bytes(group) + (rides(part) ? (size_t)part.bytes : 0))
            return fail_task(wire->group, wire->work, "rank %d sent a malformed header",
                             transfer_rank(wire, index));
        header_terminate(&heard->header);
    }
    return true;
}

static bool greet(const meeting *self, const char *from, const share *sent)
{
    communicator *group = self->call->group;
    const uint64_t tag = tag_of(group, CHANNEL_HEADER, self->call->number);
    const size_t bytes = greeting_bytes(group);
    transfers wire;
    if (!transfers_begin(&wire, group, self->call->work, 2 * (size_t)group->size))
        return false;
    for (int rank = 0; rank < group->size; rank++) {
        if (rank == group->rank)
            continue;
        char *out = (char *)greeting_of(self, group->size + rank);
        const size_t rider = rides(sent[rank]) ? (size_t)sent[rank].bytes : 0;
        memcpy(out, greeting_of(self, group->rank), bytes);
        if (rider > 0)
            memcpy(out + bytes, from + sent[rank].offset, rider);
        transfers_receive(&wire, rank, tag, greeting_of(self, rank), self->stride);
        transfers_send(&wire, rank, tag, out, bytes + rider);
    }
    const bool is_done =
        transfers_post(&wire) && transfers_await(&wire, all_are_calls, NULL) && are_whole(&wire);
    transfers_end(&wire);
    return is_done;
}

/* An empty call meets no one, so by itself it is harmless. It is taken to be one rank's part in the
 * call that another rank is making now, if it was of the same function. */
static bool skipped_call_of(const call_header *header, const call_header *other)
{
    return header->empty_calls > other->empty_calls &&
           strcmp(header->empty_function, other->function) == 0;
}

static bool calls_agree(const meeting *self)
{
    const call_header *first = &greeting_of(self, 0)->header;
    for (int rank = 1; rank < self->call->group->size; rank++) {
        const call_header *other = &greeting_of(self, rank)->header;
        if (strcmp(first->function, other->function) != 0 ||
            strcmp(first->terms, other->terms) != 0 || skipped_call_of(first, other) ||
            skipped_call_of(other, first))
            return false;
    }
    return true;
}

static bool sizes_pair_up(const meeting *self, char *detail, size_t capacity)
{
    const int size = self->call->group->size;
    for (int from = 0; from < size; from++) {
        for (int to = 0; to < size; to++) {
            const int64_t sent = greeting_of(self, from)->sizes[to];
            const int64_t expected = greeting_of(self, to)->sizes[size + from];
            if (sent == expected)
                continue;
            snprintf(detail, capacity,
                     "rank %d sends %" PRId64 " bytes to rank %d, which expects %" PRId64, from,
                     sent, to, expected);
            return false;
        }
    }
    return true;
}

/* A rank that skipped this call is described by what it skipped. */
static bool disagree(const meeting *self, const char *detail, const api_call *empty_call)
{
    const collective *call = self->call;
    call_header own = greeting_of(self, call->group->rank)->header;
    for (int rank = 0; rank < call->group->size; rank++) {
        if (skipped_call_of(&own, &greeting_of(self, rank)->header))
            return collective_disagrees(call, detail, empty_call, "count 0, which meets no one");
    }
    return collective_disagrees(call, detail, &call->work->call, own.terms);
}

bool meeting_hold(meeting *self, collective *call, const share *received, const char *from,
                  const share *sent)
{
    communicator *group = call->group;
    *self = (meeting){.call = call, .stride = greeting_bytes(group) + RIDER_BYTES};
    if (!require_sound(group, call->work))
        return false;
    self->greetings = malloc(2 * (size_t)group->size * self->stride);
    if (!self->greetings)
        return fail_task(group, call->work, "the host has no memory for its headers");
    greeting *own = greeting_of(self, group->rank);
    const api_call empty_call = write_header(&own->header, call);
    for (int rank = 0; rank < group->size; rank++) {
        own->sizes[rank] = sent[rank].bytes;
        own->sizes[group->size + rank] = received[rank].bytes;
    }
    if (!greet(self, from, sent))
        return false;
    char detail[128] = "";
    return (calls_agree(self) && sizes_pair_up(self, detail, sizeof detail)) ||
           disagree(self, detail, &empty_call);
}

void meeting_end(meeting *self)
{
    free(self->greetings);
}

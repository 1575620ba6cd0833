#include "hccl/transfers.h"

#include <stdlib.h>

#include "base/clock.h"
#include "hccl/failure.h"
#include "hccl/stall.h"
#include "runtime/stream/suspend.h"

static const int64_t REPORT_PATIENCE = 5 * (int64_t)SECOND;

bool transfers_begin(transfers *self, communicator *group, task *work, size_t capacity)
{
    *self = (transfers){.group = group, .work = work, .list = calloc(capacity, sizeof *self->list)};
    return self->list || fail_task(group, work, "the host has no memory for its transfers");
}

size_t transfers_send(transfers *self, int rank, uint64_t tag, const void *data, size_t bytes)
{
    self->list[self->count] =
        (link_transfer){self->group->peers[rank], true, tag, (void *)data, bytes};
    return self->count++;
}

size_t transfers_receive(transfers *self, int rank, uint64_t tag, void *data, size_t bytes)
{
    self->list[self->count] = (link_transfer){self->group->peers[rank], false, tag, data, bytes};
    return self->count++;
}

bool transfers_post(transfers *self)
{
    if (self->count == 0)
        return true;
    self->batch = link_post(self->group->mesh, self->list, self->count);
    return self->batch || fail_task(self->group, self->work,
                                    "the host has no memory or descriptor for its transfers");
}

bool transfer_has_ended(const transfers *self, size_t index)
{
    return self->batch && link_outcome(self->batch, index, NULL) == LINK_OK;
}

int transfer_rank(const transfers *self, size_t index)
{
    int rank = 0;
    while (self->group->peers[rank] != self->list[index].peer)
        rank++;
    return rank;
}

/* The rank of the first transfer that has this outcome, or -1. */
static int rank_with(const transfers *self, link_status outcome)
{
    for (size_t index = 0; index < self->count; index++) {
        if (link_outcome(self->batch, index, NULL) == outcome)
            return transfer_rank(self, index);
    }
    return -1;
}

static bool fail_by_link(transfers *self, link_status status)
{
    const int rank = rank_with(self, status);
    if (status == LINK_PEER_GONE && rank >= 0)
        return fail_by_absence(self->group, self->work, rank);
    return fail_task(self->group, self->work, "the link to rank %d %s", rank,
                     status == LINK_TOO_LONG ? "brought more than was announced" : "is broken");
}

int transfers_awaited_rank(const transfers *self)
{
    return rank_with(self, LINK_PENDING);
}

int transfers_absent_ranks(const transfers *self, int ranks[LINK_MAX_RANKS])
{
    bool is_absent[LINK_MAX_RANKS] = {false}; /* by the mesh's numbers */
    for (size_t index = 0; index < self->count; index++) {
        const link_transfer *each = &self->list[index];
        const uint64_t kind = (each->tag - self->group->key) % CHANNELS;
        is_absent[each->peer] |=
            !each->sends &&
            (kind == CHANNEL_HEADER || kind == CHANNEL_OFFER || kind == CHANNEL_REQUEST) &&
            link_outcome(self->batch, index, NULL) == LINK_PENDING;
    }
    int count = 0;
    for (int rank = 0; rank < self->group->size; rank++) {
        if (is_absent[self->group->peers[rank]])
            ranks[count++] = rank;
    }
    return count;
}

static bool await_batch(transfers *self, stall *waiting, transfers_inspector *inspect,
                        void *context)
{
    do {
        const link_status status = link_test(self->batch);
        if (!inspect(self, context))
            return false;
        if (status != LINK_PENDING)
            return status == LINK_OK || fail_by_link(self, status);
    } while (stall_wait(waiting));
    return false;
}

bool transfers_await(transfers *self, transfers_inspector *inspect, void *context)
{
    stall waiting = stall_begin(self);
    const bool is_done = !self->batch || await_batch(self, &waiting, inspect, context);
    stall_end(&waiting);
    return is_done;
}

void transfers_try(transfers *self)
{
    const int64_t deadline = clock_now() + REPORT_PATIENCE;
    self->batch = link_post(self->group->mesh, self->list, self->count);
    while (self->batch && link_test(self->batch) == LINK_PENDING && clock_now() < deadline) {
        if (!task_suspend("other ranks", link_descriptor(self->batch), deadline))
            return;
    }
}

void transfers_end(transfers *self)
{
    link_release(self->batch);
    free(self->list);
    *self = (transfers){0};
}

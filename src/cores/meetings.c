/* Cores waiting for each other: SyncAll and the cross-core flags. */
#include <stdlib.h>

#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/scheduler.h"

enum {
    MODE_SAME_KIND,
    MODE_VECTOR_PAIR,
    MODE_CUBE_AND_PAIR,
    SIGNAL_LIMIT = 15
};

static int64_t all_cores(const launch *owner)
{
    return owner->blocks * block_cores(owner);
}

static bool is_cube(const launch *owner, int64_t number)
{
    return number % block_cores(owner) == block_vector_cores(owner);
}

void aclshimCoreSyncAll(bool vectorOnly, int32_t cores, const aclshimSite *site)
{
    core *self = core_at(site);
    launch *owner = self->launch;
    order_pipes(self, PIPE_ALL, PIPE_ALL);
    if (vectorOnly && self->is_cube)
        return;

    const int64_t eligible =
        vectorOnly ? owner->blocks * block_vector_cores(owner) : all_cores(owner);
    const int64_t expected = cores > 0 ? cores : eligible;
    const int64_t room = resident_limit(owner) / block_cores(owner) * (eligible / owner->blocks);
    if (expected > room)
        core_hang(self, "it waits for %ld cores, but the chip runs only %ld at once",
                  (long)expected, (long)room);
    const uint64_t meeting = owner->meetings[vectorOnly];
    if (++owner->arrived[vectorOnly] >= expected) {
        owner->arrived[vectorOnly] = 0;
        owner->meetings[vectorOnly]++;
        owner->met_at = owner->time;
        owner->changes++;
    }
    while (owner->meetings[vectorOnly] == meeting)
        if (!core_wait(self))
            core_hang(self,
                      "only %ld of %ld cores reach it; the others have ended or wait elsewhere",
                      (long)owner->arrived[vectorOnly], (long)expected);
    self->history.follows = owner->met_at;
}

/* The cores from `first` up to `end`, of one kind, that must all set a flag for it to count. */
typedef struct party {
    int64_t first;
    int64_t end;
    bool cubes;
} party;

static party senders_to(const launch *owner, int64_t number, int mode)
{
    const bool cube = is_cube(owner, number);
    const int64_t group = owner->mix == ACLSHIM_MIX_VECTOR ? 2 : block_cores(owner);
    const int64_t first = number / group * group;
    const int64_t end = least(first + group, all_cores(owner));
    if (mode == MODE_SAME_KIND)
        return (party){0, all_cores(owner), cube};
    if (mode == MODE_VECTOR_PAIR)
        return (party){first, cube ? first : end, false};
    return (party){first, end, !cube};
}

/* How many times the flag has risen for this core and not been taken. */
static int64_t signals_pending(const launch *owner, int64_t number, int id)
{
    int64_t risen = 0;
    for (int mode = 0; mode < SIGNAL_MODES; mode++) {
        const party senders = senders_to(owner, number, mode);
        int64_t fewest = INT64_MAX;
        for (int64_t other = senders.end - 1; other >= senders.first && fewest > 0; other--)
            if (is_cube(owner, other) == senders.cubes)
                fewest = least(fewest, owner->signals[other].sent[mode][id]);
        risen += fewest == INT64_MAX ? 0 : fewest;
    }
    return risen - owner->signals[number].taken[id];
}

static signal_counts *require_signals(core *self, int32_t id)
{
    launch *owner = self->launch;
    if (id >= SIGNAL_IDS)
        core_fail(self, FINDING_FLAG_MISMATCH, ACL_ERROR_RT_AICORE_TIMEOUT,
                  "the id is %d, but cross-core flags have ids 0 to %d", id, SIGNAL_IDS - 1);
    if (id < self->matmul_flags)
        core_error(self, FINDING_FLAG_MISMATCH,
                   "the id is %d, but the objects of REGIST_MATMUL_OBJ use ids 0 to %d", id,
                   self->matmul_flags - 1);
    if (!owner->signals)
        owner->signals = calloc(all_cores(owner), sizeof *owner->signals);
    if (!owner->signals)
        core_fail(self, FINDING_KERNEL_TRAP, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "the host has no memory left for the flags");
    return &owner->signals[self->number];
}

void aclshimCoreSignal(int32_t mode, int32_t pipe, int32_t id, const aclshimSite *site)
{
    core *self = core_at(site);
    launch *owner = self->launch;
    signal_counts *own = require_signals(self, id);
    if (mode >= SIGNAL_MODES)
        core_fail(self, FINDING_FLAG_MISMATCH, ACL_ERROR_RT_AICORE_TIMEOUT,
                  "the mode is %d, but it may be 0, 1 or 2", mode);
    own->sent[mode][id]++;
    self->signalled[id] = pipe_finished(self, pipe);
    owner->signalled_at[id] = owner->time;
    owner->changes++;
    if (own->sent[mode][id] <= SIGNAL_LIMIT)
        return;

    /* Whom a core hears from in a mode is also who hears from it. */
    const party receivers = senders_to(owner, self->number, mode);
    for (int64_t other = receivers.first;
         other < least(receivers.end, receivers.first + MAX_RESIDENT_CORES); other++) {
        if (is_cube(owner, other) != receivers.cubes ||
            signals_pending(owner, other, id) <= SIGNAL_LIMIT)
            continue;
        const unsigned taken = owner->signals[other].taken[id];
        core_fail(self, FINDING_FLAG_MISMATCH, ACL_ERROR_RT_AICORE_TIMEOUT,
                  "flag %d has risen %u times for %s, which has waited %u times; the counter holds "
                  "only %d",
                  id, taken + SIGNAL_LIMIT + 1, core_text(owner, other).text, taken, SIGNAL_LIMIT);
    }
}

void aclshimCoreAwaitSignal(int32_t id, const aclshimSite *site)
{
    core *self = core_at(site);
    launch *owner = self->launch;
    signal_counts *own = require_signals(self, id);
    while (signals_pending(owner, self->number, id) == 0)
        if (!core_wait(self))
            core_hang(self,
                      "this is wait %u for flag %d, which has risen %u times; it rises when every "
                      "core of its mode has set it",
                      own->taken[id] + 1, id, own->taken[id]);
    own->taken[id]++;
    owner->changes++;
    pipe_await(self, PIPE_S, &self->signalled[id]);
    if (owner->signalled_at[id] > self->history.follows)
        self->history.follows = owner->signalled_at[id];
}

#include "cores/handover.h"

#include <stdlib.h>

#include "cores/global_history.h"
#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/scheduler.h"

enum {
    KEPT_READS = 32,
    /* No fewer than can run at once. */
    KEPT_BLOCKS = MAX_RESIDENT_CORES / 2,
};

typedef struct block_read {
    global_access access;
    uintptr_t begin;
    byte_runs runs;
} block_read;

typedef struct block_reads {
    unsigned counts[2]; /* by the vector cores, and by the cube */
    block_read reads[2][KEPT_READS];
} block_reads;

static uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static bool shares_block(const core *self, int64_t other)
{
    return other / block_cores(self->launch) == self->number / block_cores(self->launch);
}

core_news tell_news(core *self, int pipe)
{
    settle_lent_element(self);
    core_news news = self->history.heard;
    pipe_clock *own = &news.members[self->number % block_cores(self->launch)];
    *own = pipe_finished(self, pipe);
    own->done[PIPE_S] = self->now; /* which issued the set */
    news.time = self->launch->time;
    return news;
}

void hear_news(core *self, int64_t sender, const core_news *news)
{
    core_news *heard = &self->history.heard;
    heard->time = later(heard->time, news->time);
    if (!shares_block(self, sender))
        return;
    for (int member = 0; member < BLOCK_MEMBERS; member++)
        for (int pipe = 0; pipe < PIPES; pipe++) {
            tick *done = &heard->members[member].done[pipe];
            *done = later(*done, news->members[member].done[pipe]);
        }
    pipe_await(self, PIPE_S, &news->members[self->number % block_cores(self->launch)]);
}

/* By its number, since a vector core plays the cube while it runs a Matmul's callback. */
bool is_other_kind(const core *self, int64_t other)
{
    return is_cube_core(self->launch, other) != is_cube_core(self->launch, self->number);
}

bool has_heard_of(const core *self, const global_access *access)
{
    const core_history *history = &self->history;
    if (access->time <= history->follows)
        return true;
    if (!is_other_kind(self, access->core) || !shares_block(self, access->core))
        return access->time <= history->heard.time;
    const pipe_clock *clock = &history->heard.members[access->core % block_cores(self->launch)];
    return access->when <= clock->done[access->pipe];
}

void report_handover(core *self, const char *place, bool writes, const global_access *other,
                     bool other_writes)
{
    core_error(self, FINDING_PIPE_RACE,
               "pipe %s %s %s, which %s %s on pipe %s of %s, with no cross-core flag between them "
               "that is set on PIPE_%s or after it",
               pipe_name(self->pipe), writes ? "writes" : "reads", place,
               site_text(site_by_id(self, other->site)).text, other_writes ? "writes" : "reads",
               pipe_name(other->pipe), core_text(self->launch, other->core).text,
               pipe_name(other->pipe));
}

/* NULL unless the block has both kinds. Without memory too, which can only hide a finding. */
static block_reads *reads_of(const core *self)
{
    launch *owner = self->launch;
    if (block_cores(owner) == 1)
        return NULL;
    if (!owner->block_reads)
        owner->block_reads = calloc(KEPT_BLOCKS, sizeof *owner->block_reads);
    const int64_t block = self->number / block_cores(owner);
    return owner->block_reads ? &owner->block_reads[block % KEPT_BLOCKS] : NULL;
}

void remember_block_read(core *self, const char *bytes, byte_runs runs)
{
    block_reads *kept = reads_of(self);
    if (!kept || runs.count == 0)
        return;
    const global_access access = {++self->launch->time, self->number, self->now,
                                  current_site_id(self), self->pipe};
    const bool kind = is_cube_core(self->launch, self->number);
    kept->reads[kind][kept->counts[kind]++ % KEPT_READS] =
        (block_read){access, (uintptr_t)bytes, runs};
}

static uintptr_t end_of(uintptr_t begin, byte_runs runs)
{
    return begin + (runs.count - 1) * runs.step + runs.length;
}

static bool overlaps(const block_read *read, uintptr_t begin, uintptr_t end, uintptr_t shared[2])
{
    if (end <= read->begin)
        return false;
    /* The last run that starts below `end` is the only one that need be looked at. */
    const uint64_t step = read->runs.step;
    const uint64_t run =
        step ? least((int64_t)((end - 1 - read->begin) / step), (int64_t)read->runs.count - 1) : 0;
    const uintptr_t first = read->begin + run * step;
    shared[0] = later(first, begin);
    shared[1] = first + read->runs.length < end ? first + read->runs.length : end;
    return shared[0] < shared[1];
}

const global_access *overtaken_read(core *self, const char *bytes, byte_runs runs,
                                    uintptr_t shared[2])
{
    const block_reads *kept = reads_of(self);
    const uintptr_t begin = (uintptr_t)bytes;
    const bool other_kind = !is_cube_core(self->launch, self->number);
    for (int i = 0; kept && i < least(kept->counts[other_kind], KEPT_READS); i++) {
        const block_read *read = &kept->reads[other_kind][i];
        if (begin >= end_of(read->begin, read->runs) || read->begin >= end_of(begin, runs) ||
            has_heard_of(self, &read->access))
            continue;
        for (uint64_t run = 0; run < runs.count; run++)
            if (overlaps(read, begin + run * runs.step, begin + run * runs.step + runs.length,
                         shared))
                return &read->access;
    }
    return NULL;
}

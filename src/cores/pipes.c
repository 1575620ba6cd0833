#include "cores/pipes.h"

#include <stdio.h>

#include "cores/report.h"
#include "cores/scheduler.h"

static pipe_id known_pipe(int pipe)
{
    return pipe >= 0 && pipe < PIPE_FIX ? (pipe_id)pipe : PIPE_FIX;
}

static event_flags *flags_of(core *self, aclshimEvent event)
{
    return &self->events[known_pipe(event.from)][known_pipe(event.to)];
}

static void join(pipe_clock *clock, const pipe_clock *other)
{
    for (int pipe = 0; pipe < PIPES; pipe++)
        clock->done[pipe] =
            clock->done[pipe] > other->done[pipe] ? clock->done[pipe] : other->done[pipe];
}

core *core_at(const aclshimSite *site)
{
    core *self = current_core();
    self->site = site;
    self->site_id = 0;
    return self;
}

void issue_on(core *self, pipe_id pipe)
{
    self->pipe = pipe;
    self->now++;
    /* S issues every instruction, so what it has waited for precedes them all. */
    join(&self->clocks[pipe], &self->clocks[PIPE_S]);
}

core *begin_instruction(const aclshimSite *site, pipe_id pipe)
{
    core *self = core_at(site);
    if (self->is_cube && pipe != PIPE_S)
        return NULL;
    issue_on(self, pipe);
    return self;
}

pipe_clock pipe_finished(const core *self, int pipe)
{
    pipe_clock clock = self->clocks[known_pipe(pipe)];
    join(&clock, &self->clocks[PIPE_S]);
    const int finished = known_pipe(pipe);
    const tick now = self->now;
    const tick served = clock.done[PIPE_FIX];
    for (int other = 0; other < PIPES; other++)
        clock.done[other] = ((other == finished) | (pipe == PIPE_ALL)) ? now : clock.done[other];
    /* On a vector core FIX stands for the cube that serves its Matmul, which no barrier awaits. */
    if (pipe == PIPE_ALL && !self->is_cube)
        clock.done[PIPE_FIX] = served;
    return clock;
}

void pipe_await(core *self, int pipe, const pipe_clock *clock)
{
    join(&self->clocks[pipe == PIPE_ALL ? PIPE_S : known_pipe(pipe)], clock);
}

void order_pipes(core *self, pipe_id first, pipe_id second)
{
    const pipe_clock clock = pipe_finished(self, (int)first);
    pipe_await(self, (int)second, &clock);
}

bool compiler_orders(core *self, pipe_id pipe)
{
    const bool within_vector = pipe == PIPE_V && self->pipe == PIPE_V;
    const bool is_served = pipe == PIPE_FIX && !self->is_cube;
    if (self->site->strict || is_served ||
        !(within_vector || pipe == PIPE_S || self->pipe == PIPE_S))
        return false;
    order_pipes(self, pipe, self->pipe);
    return true;
}

void report_race(core *self, const char *place, bool writes, pipe_id other_pipe,
                 uint16_t other_site, bool other_writes)
{
    const short_text event = event_text((aclshimEvent){other_pipe, self->pipe});
    char missing[2 * sizeof event];
    if (other_pipe == PIPE_FIX && !self->is_cube)
        snprintf(missing, sizeof missing, "WaitIterateAll or other wait for the cube");
    else if (self->pipe == PIPE_FIX && !self->is_cube)
        snprintf(missing, sizeof missing, "%s_MTE3 flag, which Matmul's messages would follow,",
                 pipe_name(other_pipe));
    else if (other_pipe == self->pipe)
        snprintf(missing, sizeof missing, "PipeBarrier<PIPE_%s>", pipe_name(self->pipe));
    else
        snprintf(missing, sizeof missing, "%s flag", event.text);
    core_error(self, FINDING_PIPE_RACE,
               "pipe %s %s %s, which %s %s on pipe %s, with no %s between them",
               pipe_name(self->pipe), writes ? "writes" : "reads", place,
               site_text(site_by_id(self, other_site)).text, other_writes ? "writes" : "reads",
               pipe_name(other_pipe), missing);
}

static int free_event_id(core *self, aclshimEvent event)
{
    const unsigned held = flags_of(self, event)->held;
    if (held != UINT8_MAX)
        return __builtin_ctz(~held);
    core_error(
        self, FINDING_FLAG_MISMATCH,
        "all %d ids of %s are held, by AllocEventID or by queues, each of whose buffers needs one",
        EVENT_IDS, event_text(event).text);
    return -1;
}

int take_event_id(core *self, aclshimEvent event)
{
    const int id = free_event_id(self, event);
    if (id >= 0)
        flags_of(self, event)->held |= 1U << id;
    return id;
}

void release_event_id(core *self, aclshimEvent event, int id)
{
    if (id >= 0)
        flags_of(self, event)->held &= ~(1U << id);
}

static raised_flag *require_flag(core *self, aclshimEvent event, int32_t id)
{
    if (id < 0 || id >= EVENT_IDS)
        core_fail(self, FINDING_FLAG_MISMATCH, ACL_ERROR_RT_AICORE_TIMEOUT,
                  "the id is %d, but %s has ids 0 to %d", id, event_text(event).text,
                  EVENT_IDS - 1);
    return &self->raised[known_pipe(event.from)][known_pipe(event.to)][id];
}

/* Each kind of core passes over the flags of pipes that only the other has. */
static bool is_dropped(const core *self, aclshimEvent event)
{
    const unsigned pipes = 1U << known_pipe(event.from) | 1U << known_pipe(event.to);
    if (self->is_cube)
        return pipes & 1U << PIPE_V;
    return pipes == (1U << PIPE_MTE2 | 1U << PIPE_MTE1) ||
           pipes == (1U << PIPE_MTE1 | 1U << PIPE_M) || pipes == (1U << PIPE_M | 1U << PIPE_FIX);
}

void aclshimCoreSetFlag(aclshimEvent event, int32_t id, const aclshimSite *site)
{
    core *self = core_at(site);
    if (is_dropped(self, event))
        return;
    raised_flag *flag = require_flag(self, event, id);
    if (flags_of(self, event)->set & 1U << id)
        core_fail(self, FINDING_FLAG_MISMATCH, ACL_ERROR_RT_AICORE_TIMEOUT,
                  "%s id %d is still set by %s: 2 sets and 0 waits, and a flag is a single bit",
                  event_text(event).text, id, site_text(&flag->site).text);
    flags_of(self, event)->set |= 1U << id;
    *flag = (raised_flag){pipe_finished(self, event.from), *site};
}

void aclshimCoreWaitFlag(aclshimEvent event, int32_t id, const aclshimSite *site)
{
    core *self = core_at(site);
    if (is_dropped(self, event))
        return;
    const raised_flag *flag = require_flag(self, event, id);
    event_flags *flags = flags_of(self, event);
    if (flags->preset & ~flags->set & 1U << id && aclshimCoreIdentity()->pipe) {
        flags->preset &= ~(1U << id);
        return;
    }
    if (!(flags->set & 1U << id))
        core_fail(self, FINDING_FLAG_MISMATCH, ACL_ERROR_RT_AICORE_TIMEOUT,
                  "deadlock: %s id %d is not set, so pipe %s would wait for ever",
                  event_text(event).text, id, pipe_name(event.to));
    flags_of(self, event)->set &= ~(1U << id);
    pipe_await(self, event.to, &flag->clock);
}

int32_t aclshimCoreEventId(aclshimEvent event, bool take, const aclshimSite *site)
{
    core *self = core_at(site);
    const int id = take ? take_event_id(self, event) : free_event_id(self, event);
    return id < 0 ? EVENT_IDS - 1 : id;
}

void aclshimCoreReleaseEventId(aclshimEvent event, int32_t id, const aclshimSite *site)
{
    core *self = core_at(site);
    require_flag(self, event, id);
    release_event_id(self, event, id);
}

void aclshimCoreBarrier(int32_t pipe)
{
    order_pipes(current_core(), known_pipe(pipe), known_pipe(pipe));
}

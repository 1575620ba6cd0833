/* What is ordered within a core: pipe clocks, flags and barriers. */
#ifndef ACLSHIM_CORES_PIPES_H
#define ACLSHIM_CORES_PIPES_H

#include "cores/core.h"

/* The current core, with `site` as what its reports blame. */
core *core_at(const aclshimSite *site);

/* Gives the next instruction to `pipe`, on either kind of core. */
void issue_on(core *self, pipe_id pipe);

/* Both. NULL on a cube core, which skips the vector core's instructions. */
core *begin_instruction(const aclshimSite *site, pipe_id pipe);

/* Everything that is known to be done once `pipe` has finished its work so far. */
pipe_clock pipe_finished(const core *self, int pipe);
void pipe_await(core *self, int pipe, const pipe_clock *clock);
void order_pipes(core *self, pipe_id first, pipe_id second);

/* Whether the current instruction comes after instruction `when` of `pipe`. */
static inline bool comes_after(const core *self, pipe_id pipe, tick when)
{
    return when <= self->clocks[self->pipe].done[pipe];
}

/* The current instruction depends on an unordered one of `pipe`. True if the vendor's compiler
 * would have put a wait between them, which is then made. */
bool compiler_orders(core *self, pipe_id pipe);

/* Reports that dependence. `place` names the bytes. */
void report_race(core *self, const char *place, bool writes, pipe_id other_pipe,
                 uint16_t other_site, bool other_writes);

/* Takes the lowest free id of an event. -1, after a report, if there is none. */
int take_event_id(core *self, aclshimEvent event);
void release_event_id(core *self, aclshimEvent event, int id);

#endif

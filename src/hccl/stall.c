#include "hccl/stall.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/lock.h"
#include "base/rounding.h"
#include "base/thread.h"
#include "hccl/failure.h"
#include "report/finding.h"
#include "report/ledger.h"
#include "runtime/stream/suspend.h"

enum {
    LOOK_INTERVAL = 200 * MILLISECOND,
    MOST_RANKS_NAMED = 16,
    RANKS_BYTES = 160,
    REPORT_BYTES = CIRCLE_BYTES + 512,
};

static int64_t look_interval(const communicator *group)
{
    return least(LOOK_INTERVAL, group->settings.patience / 8 + MILLISECOND);
}

stall stall_begin(transfers *wire)
{
    const int64_t now = clock_now();
    return (stall){.wire = wire, .since = now, .next_look = now + look_interval(wire->group)};
}

/* Such as "ranks 1, 2 and 5". */
static void name_ranks(char text[RANKS_BYTES], const int *ranks, int count)
{
    int length = snprintf(text, RANKS_BYTES, count == 1 ? "rank" : "ranks");
    for (int i = 0; i < count && i < MOST_RANKS_NAMED; i++) {
        const char *separator = i == 0 ? "" : i == count - 1 ? " and" : ",";
        length +=
            snprintf(text + length, RANKS_BYTES - (size_t)length, "%s %d", separator, ranks[i]);
    }
    if (count > MOST_RANKS_NAMED)
        snprintf(text + length, RANKS_BYTES - (size_t)length, " and %d more",
                 count - MOST_RANKS_NAMED);
}

/* Fills in the finding and its text. False if every rank has come, and only data is on its way. */
static bool explain(const stall *self, int64_t waited, finding *found, char text[REPORT_BYTES])
{
    const communicator *group = self->wire->group;
    const task *work = self->wire->work;
    *found =
        (finding){.kind = FINDING_COLLECTIVE_MISMATCH, .call = work->call, .label = work->label};
    const char *circle = circle_found(self->search);
    if (circle) {
        found->kind = FINDING_DEADLOCK;
        found->hardware = "the job hangs until HCCL_EXEC_TIMEOUT, half an hour by default";
        found->fix = "order the calls alike on every rank; where ranks send to each other, let one "
                     "receive first, or put the sends and receives in one group or batch";
        snprintf(text, REPORT_BYTES, "the ranks wait for each other in a circle: %s", circle);
        return true;
    }
    int absent[LINK_MAX_RANKS];
    const int count = transfers_absent_ranks(self->wire, absent);
    char ranks[RANKS_BYTES];
    name_ranks(ranks, absent, count);
    char place[PLACE_BYTES];
    describe_place(place, &work->call);
    found->hardware = "the call waits until HCCL_EXEC_TIMEOUT, half an hour by default, and fails";
    found->fix = "see what holds the late ranks up; if it is long work that only they do, such as "
                 "saving or preprocessing, raise HCCL_EXEC_TIMEOUT";
    snprintf(text, REPORT_BYTES, "rank %d has waited %g s in %s at %s for %s%s", group->rank,
             (double)waited / SECOND, work->call.function, place, count > 0 ? ranks : "its data",
             count == 0   ? ""
             : count == 1 ? ", which has not come to that call"
                          : ", which have not come to that call");
    return count > 0;
}

static void warn(const stall *self)
{
    finding found;
    char text[REPORT_BYTES];
    if (!explain(self, self->wire->group->settings.patience, &found, text))
        return;
    found.severity = SEVERITY_WARNING;
    /* The task goes on, so this explains no later fault. */
    const bool had_finding = this_thread.has_finding;
    report_finding(&found, "%s", text);
    this_thread.has_finding = had_finding;
}

static bool give_up(const stall *self)
{
    finding found;
    char text[REPORT_BYTES];
    explain(self, self->wire->group->settings.exec_limit, &found, text);
    return fail_by_finding(self->wire->group, self->wire->work, &found, "%s", text);
}

/* The rank's launcher may kill it where it waits, so the counts of its findings go out now. */
static void save_findings(void)
{
    LOCK_SCOPE;
    ledger_flush();
}

bool stall_wait(stall *self)
{
    const communicator *group = self->wire->group;
    const int64_t now = clock_now();
    const bool is_time_to_look = now >= self->next_look;
    if (is_time_to_look) {
        self->next_look = now + look_interval(group);
        save_findings();
        if (!self->search)
            self->search = circle_search_begin(self->wire);
    }
    const circle_verdict verdict = circle_search_continue(self->search, is_time_to_look);
    /* Asked only now, since the search may have waited for the lock. */
    const int awaited = transfers_awaited_rank(self->wire);
    if (awaited < 0)
        return true;
    if (verdict == CIRCLE_CERTAIN ||
        (group->settings.exec_limit && now - self->since >= group->settings.exec_limit))
        return give_up(self);
    const bool has_circle = circle_found(self->search);
    const bool is_news = !self->has_warned || (has_circle && !self->has_warned_of_circle);
    if (is_news && now - self->since >= group->settings.patience && checks_enabled()) {
        self->has_warned = true;
        self->has_warned_of_circle = has_circle;
        warn(self);
    }
    char awaits[sizeof "rank -2147483648"];
    snprintf(awaits, sizeof awaits, "rank %d", awaited);
    return task_suspend(awaits, link_descriptor(self->wire->batch), self->next_look) ||
           fail_task(self->wire->group, self->wire->work, "it was aborted while it waited for %s",
                     awaits);
}

void stall_end(stall *self)
{
    circle_search_end(self->search);
}

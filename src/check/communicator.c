/* A communicator is checked as if it were memory that every call writes. */
#include <stdlib.h>

#include "base/heap.h"
#include "check/checks.h"
#include "check/phrase.h"

typedef struct last_use {
    actor who;
    epoch when;
} last_use;

static void report_early_end(const communicator_info *group, const actor *user)
{
    finding found = {
        .kind = FINDING_FREED_IN_FLIGHT,
        .call = group->destroyed,
        .hardware = "the call waits for no stream, and releases buffers that the task still needs",
        .fix = "synchronise the communicator's streams before destroying it",
    };
    add_step(&found, "queued", user->call);
    add_step(&found, "in a graph launched", user->replay);
    add_step(&found, "created", group->created);
    report_finding(&found,
                   "this destroys rank %d's communicator, which %s may still be using; nothing has "
                   "waited for that task",
                   group->rank, actor_phrase(user).text);
}

static void report_race(const communicator_info *group, const actor *who, const actor *earlier)
{
    finding found = finding_by(FINDING_CROSS_STREAM_RACE, who);
    found.hardware = "a communicator's calls share its buffers and signals, so two at once time "
                     "out or get wrong data";
    found.fix = "queue a communicator's calls on one stream, order them with an event, or give "
                "each stream a communicator of its own";
    add_step(&found, "in a graph launched", who->replay);
    add_step(&found, "used", earlier->call);
    add_step(&found, "in a graph launched", earlier->replay);
    add_step(&found, "created", group->created);
    report_finding(&found, "%s uses rank %d's communicator, which %s may still be using",
                   stream_phrase(who).text, group->rank, actor_phrase(earlier).text);
}

void check_communicator_use(communicator_info *group, const actor *who, epoch when,
                            const vector_clock *seen)
{
    if (group->check == NULL) {
        group->check = heap_zeroed(sizeof(last_use));
    }
    last_use *last = group->check;
    if (last == NULL || (last->when.slot == when.slot && last->when.time == when.time)) {
        return;
    }
    if (group->destroyed.function != NULL) {
        report_early_end(group, who);
    } else if (!clock_follows(seen, last->when)) {
        report_race(group, who, &last->who);
    }
    *last = (last_use){*who, when};
}

void on_communicator_destroyed(communicator_info *group)
{
    const last_use *last = group->check;
    if (last != NULL && !clock_follows(host_clock(), last->when)) {
        report_early_end(group, &last->who);
    }
}

void on_communicator_released(communicator_info *group)
{
    free(group->check);
}

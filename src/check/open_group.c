/* Calls that HcclGroupStart holds back, and that the program takes to have been queued. */
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "base/heap.h"
#include "check/checks.h"
#include "check/phrase.h"

typedef struct held_group {
    api_call started;
    api_call first_held;
    const stream_info *stream; /* only compared, since it may be gone */
    LIST_ENTRY(held_group) neighbours;
} held_group;

static LIST_HEAD(, held_group) groups;
static _Thread_local held_group *own;

void on_group_holds(const api_call *started, const api_call *held, const stream_info *stream)
{
    own = heap_zeroed(sizeof *own);
    if (own != NULL) {
        *own = (held_group){.started = *started, .first_held = *held, .stream = stream};
        LIST_INSERT_HEAD(&groups, own, neighbours);
    }
}

void on_group_ended(void)
{
    if (own != NULL) {
        LIST_REMOVE(own, neighbours);
        free(own);
        own = NULL;
    }
}

static finding finding_about(const held_group *group, const api_call *blamed)
{
    finding found = {
        .kind = FINDING_COLLECTIVE_MISMATCH,
        .call = *blamed,
        .hardware =
            "a group's calls are launched only at its end, so the other ranks wait for them",
        .fix = "give each HcclGroupStart its HcclGroupEnd, on the same thread, before waiting",
    };
    add_step(&found, "held back", group->first_held);
    return found;
}

/* A warning, since the program may be waiting for earlier work. Copies wait too, but mean less. */
void check_open_group(const stream_info *stream, const api_call *wait)
{
    if (own == NULL || own->stream != stream || strstr(wait->function, "Synchronize") == NULL) {
        return;
    }
    finding found = finding_about(own, wait);
    found.severity = SEVERITY_WARNING;
    add_step(&found, "the group was opened", own->started);
    report_finding(&found, "this does not wait for %s on stream %d, whose group is still open",
                   own->first_held.function, stream->id);
}

void check_groups_ended(void)
{
    for (const held_group *each = LIST_FIRST(&groups); each; each = LIST_NEXT(each, neighbours)) {
        const finding found = finding_about(each, &each->started);
        report_finding(&found, "this group was never ended, so its %s never ran",
                       each->first_held.function);
    }
}

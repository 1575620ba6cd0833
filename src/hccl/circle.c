#include "hccl/circle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "base/lock.h"
#include "hccl/failure.h"

enum {
    TICKS_PER_PROBE = 4,
    TICKS_REMEMBERED = 4 * TICKS_PER_PROBE, /* for which a circle that was found is believed */
    MOST_WAITING_PROBES = 256,
    PROBES_REMEMBERED = 256,
    HOP_BYTES = CIRCLE_BYTES - LINK_NOTICE_BYTES + 60,
};

/* Looking up a source line is slow, so a probe collects them only on a second lap. That also shows
 * that the circle lasts. */
typedef struct probe {
    uint64_t search; /* that sent it */
    uint64_t serial;
    uint64_t mesh, key; /* of that search's communicator */
    uint32_t first_rank;
    uint16_t hops;
    uint8_t is_second_lap;
    uint8_t has_strayed; /* to another communicator, or past a rank that uses this one twice */
    char story[LINK_NOTICE_BYTES - 64];
} probe;

typedef struct waiting_probe {
    probe content;
    STAILQ_ENTRY(waiting_probe) next;
} waiting_probe;

struct circle_search {
    transfers *wire;
    uint64_t id; /* random */
    uint64_t probes_sent, ticks;
    uint64_t passed_on[PROBES_REMEMBERED];
    size_t passed_on_count;

    circle_verdict verdict;
    uint64_t verdict_tick;
    int first_rank;
    char story[CIRCLE_BYTES];

    /* The lock guards these. */
    STAILQ_HEAD(, waiting_probe) inbox;
    int inbox_count;
    LIST_ENTRY(circle_search) neighbours;
};

static LIST_HEAD(, circle_search) searches;

static void deliver(const link_notice *notice, int device)
{
    for (circle_search *each = LIST_FIRST(&searches); each; each = LIST_NEXT(each, neighbours)) {
        if (each->wire->group->device != device || each->inbox_count == MOST_WAITING_PROBES)
            continue;
        waiting_probe *copy = calloc(1, sizeof *copy);
        if (!copy)
            return;
        memcpy(&copy->content, notice->data, notice->bytes);
        STAILQ_INSERT_TAIL(&each->inbox, copy, next);
        each->inbox_count++;
    }
}

/* A rank is a process's device, so a probe may come by any communicator of that. Hold the lock. */
static void collect_probes(int device)
{
    for (communicator *group = NULL; (group = communicator_after(group));) {
        link_notice notice;
        while (group->device == device && group->mesh && link_take_notice(group->mesh, &notice)) {
            if (notice.bytes >= offsetof(probe, story) && notice.bytes < sizeof(probe))
                deliver(&notice, device);
        }
    }
}

circle_search *circle_search_begin(transfers *wire)
{
    circle_search *self = calloc(1, sizeof *self);
    if (!self || getrandom(&self->id, sizeof self->id, 0) != sizeof self->id) {
        free(self);
        return NULL;
    }
    self->wire = wire;
    STAILQ_INIT(&self->inbox);
    LOCK_SCOPE;
    collect_probes(wire->group->device); /* what came before this wait is not about it */
    LIST_INSERT_HEAD(&searches, self, neighbours);
    return self;
}

/* For the caller to free; NULL if none is left. */
static waiting_probe *take_probe(circle_search *self)
{
    LOCK_SCOPE;
    waiting_probe *first = STAILQ_FIRST(&self->inbox);
    if (first) {
        STAILQ_REMOVE_HEAD(&self->inbox, next);
        self->inbox_count--;
    }
    return first;
}

static bool shares_communicator(const circle_search *self)
{
    LOCK_SCOPE;
    const circle_search *other = LIST_FIRST(&searches);
    while (other && (other == self || other->wire->group != self->wire->group))
        other = LIST_NEXT(other, neighbours);
    return other;
}

static void send_probe(const circle_search *self, int rank, const probe *content)
{
    const communicator *group = self->wire->group;
    link_notify(group->mesh, group->peers[rank], content,
                offsetof(probe, story) + strlen(content->story));
}

static void launch_probe(circle_search *self, int rank, bool is_second_lap, bool has_strayed)
{
    const communicator *group = self->wire->group;
    const probe fresh = {
        .search = self->id,
        .serial = ++self->probes_sent,
        .mesh = link_mesh_id(group->mesh),
        .key = group->key,
        .first_rank = (uint32_t)rank,
        .is_second_lap = is_second_lap,
        .has_strayed = has_strayed || shares_communicator(self),
    };
    send_probe(self, rank, &fresh);
}

/* Each communicator numbers its ranks in its own way, so a story of several names them. */
static void describe_wait(char text[HOP_BYTES], const transfers *wire, int rank, bool has_strayed)
{
    char place[PLACE_BYTES];
    describe_place(place, &wire->work->call);
    snprintf(text, HOP_BYTES, "%s%.64s%srank %d waits in %.64s at %s for rank %d",
             has_strayed ? "on \"" : "", has_strayed ? wire->group->settings.name : "",
             has_strayed ? "\", " : "", wire->group->rank, wire->work->call.function, place, rank);
}

/* True the first time, so that a probe does not go on round a circle that its sender is not in. */
static bool is_new(circle_search *self, const probe *heard)
{
    const uint64_t name = heard->search + heard->serial;
    for (size_t i = 0; i < PROBES_REMEMBERED; i++) {
        if (self->passed_on[i] == name)
            return false;
    }
    self->passed_on[self->passed_on_count++ % PROBES_REMEMBERED] = name;
    return true;
}

static void pass_on(circle_search *self, const probe *heard, const int *absent, int count)
{
    const communicator *group = self->wire->group;
    const bool strays = heard->mesh != link_mesh_id(group->mesh) || heard->key != group->key ||
                        shares_communicator(self);
    for (int i = 0; i < count && heard->hops < LINK_MAX_RANKS; i++) {
        probe next = *heard;
        next.hops++;
        next.has_strayed |= strays;
        if (next.is_second_lap && !strstr(next.story, "; ...")) {
            char hop[HOP_BYTES];
            describe_wait(hop, self->wire, absent[i], next.has_strayed);
            const size_t used = strlen(next.story);
            const bool fits = used + strlen(hop) + sizeof "; ; ..." < sizeof next.story;
            snprintf(next.story + used, sizeof next.story - used, "; %s", fits ? hop : "...");
        }
        send_probe(self, absent[i], &next);
    }
}

static bool is_among(uint32_t rank, const int *ranks, int count)
{
    while (count > 0 && (uint32_t)ranks[count - 1] != rank)
        count--;
    return count > 0;
}

static void welcome_home(circle_search *self, const probe *heard)
{
    const int rank = (int)heard->first_rank;
    if (!heard->is_second_lap) {
        launch_probe(self, rank, true, heard->has_strayed);
        return;
    }
    char hop[HOP_BYTES];
    describe_wait(hop, self->wire, rank, heard->has_strayed);
    snprintf(self->story, sizeof self->story, "%s%s", hop, heard->story);
    self->verdict = heard->has_strayed ? CIRCLE_POSSIBLE : CIRCLE_CERTAIN;
    self->verdict_tick = self->ticks;
    self->first_rank = rank;
}

circle_verdict circle_search_continue(circle_search *self, bool is_tick)
{
    if (!self)
        return CIRCLE_NONE;
    lock_acquire();
    collect_probes(self->wire->group->device);
    lock_release();
    int absent[LINK_MAX_RANKS];
    for (waiting_probe *taken; self->verdict != CIRCLE_CERTAIN && (taken = take_probe(self));) {
        /* Asked after the probe has come, since its sender's header would have come before it. */
        const int count = transfers_absent_ranks(self->wire, absent);
        const probe *heard = &taken->content;
        if (heard->search != self->id && is_new(self, heard))
            pass_on(self, heard, absent, count);
        else if (heard->search == self->id && is_among(heard->first_rank, absent, count))
            welcome_home(self, heard);
        free(taken);
    }
    const int count = transfers_absent_ranks(self->wire, absent);
    if (is_tick && self->ticks++ % TICKS_PER_PROBE == 0) {
        for (int i = 0; i < count; i++)
            launch_probe(self, absent[i], false, false);
    }
    if (self->ticks > self->verdict_tick + TICKS_REMEMBERED ||
        !is_among((uint32_t)self->first_rank, absent, count))
        self->verdict = CIRCLE_NONE;
    return self->verdict;
}

const char *circle_found(const circle_search *self)
{
    return self && self->verdict != CIRCLE_NONE ? self->story : NULL;
}

void circle_search_end(circle_search *self)
{
    if (!self)
        return;
    LOCK_SCOPE;
    LIST_REMOVE(self, neighbours);
    for (waiting_probe *left; (left = take_probe(self));)
        free(left);
    free(self);
}

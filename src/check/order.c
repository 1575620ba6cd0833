#include "check/order.h"

#include <stdlib.h>
#include <string.h>

#include "base/heap.h"

static vector_clock host;
static uint64_t host_version = 1;

static vector_clock latest; /* the time of each slot's last task */
static bool *slot_taken;    /* as wide as `latest` */

static bool widen(vector_clock *clock, uint32_t width)
{
    if (width <= clock->width) {
        return true;
    }
    uint64_t *times = heap_resize(clock->times, width * sizeof *times);
    if (times == NULL) {
        return false;
    }
    memset(times + clock->width, 0, (width - clock->width) * sizeof *times);
    *clock = (vector_clock){width, times};
    return true;
}

bool clock_join(vector_clock *clock, const vector_clock *other)
{
    bool moved = false;
    if (!widen(clock, other->width)) {
        return moved;
    }
    for (uint32_t slot = 0; slot < other->width; slot++) {
        if (other->times[slot] > clock->times[slot]) {
            clock->times[slot] = other->times[slot];
            moved = true;
        }
    }
    return moved;
}

void clock_release(vector_clock *clock)
{
    free(clock->times);
    *clock = (vector_clock){0};
}

const vector_clock *host_clock(void)
{
    return &host;
}

bool host_follow(const vector_clock *clock)
{
    const bool moved = clock_join(&host, clock);
    host_version += moved;
    return moved;
}

void timeline_follow_host(timeline *line)
{
    if (line->host_version != host_version) {
        clock_join(&line->seen, &host);
        line->host_version = host_version;
    }
}

void timeline_follow_all(timeline *line)
{
    clock_join(&line->seen, &latest);
}

static bool take_slot(timeline *line)
{
    uint32_t slot = 0;
    while (slot < latest.width && slot_taken[slot]) {
        slot++;
    }
    if (slot == latest.width) {
        bool *taken = heap_resize(slot_taken, (slot + 1) * sizeof *taken);
        if (taken == NULL) {
            return false;
        }
        slot_taken = taken;
    }
    if (!widen(&latest, slot + 1) || !widen(&line->seen, slot + 1)) {
        return false;
    }
    slot_taken[slot] = true;
    line->slot = slot;
    line->has_slot = true;
    return true;
}

epoch timeline_next_task(timeline *line)
{
    if (!line->has_slot && !take_slot(line)) {
        return (epoch){0};
    }
    const uint64_t time = ++latest.times[line->slot];
    line->seen.times[line->slot] = time;
    return (epoch){line->slot, time};
}

void timeline_close(timeline *line)
{
    if (line->has_slot && widen(&host, line->slot + 1)) {
        host.times[line->slot] = latest.times[line->slot];
        host_version++;
        slot_taken[line->slot] = false;
    }
    clock_release(&line->seen);
}

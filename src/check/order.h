/* What is ordered before what, as opposed to what happens to have run: a vector clock for each
 * stream, and one for the whole host, since the order between host threads is invisible to us.
 *
 * A job follows the host as it is when the job starts, and not when it was queued. The two differ
 * only for a parked job, and whatever releases that is ordered after the host of that moment. */
#ifndef ACLSHIM_CHECK_ORDER_H
#define ACLSHIM_CHECK_ORDER_H

#include <stdbool.h>
#include <stdint.h>

/* A task: the `time`th of the stream that owns `slot`. Times rise even when a slot changes hands.
 */
typedef struct epoch {
    uint32_t slot;
    uint64_t time;
} epoch;

/* For each slot, the latest time that the clock's owner is ordered after. Starts as zeros. */
typedef struct vector_clock {
    uint32_t width;
    uint64_t *times;
} vector_clock;

/* A stream's place in the order. Starts as zeros. */
typedef struct timeline {
    vector_clock seen;
    uint64_t host_version;
    uint32_t slot;
    bool has_slot; /* only streams that run a task widen the clocks */
} timeline;

static inline uint64_t clock_time(const vector_clock *clock, uint32_t slot)
{
    return slot < clock->width ? clock->times[slot] : 0;
}

static inline bool clock_follows(const vector_clock *clock, epoch when)
{
    return when.time <= clock_time(clock, when.slot);
}

/* Returns whether `clock` moved. */
bool clock_join(vector_clock *clock, const vector_clock *other);
void clock_release(vector_clock *clock);

const vector_clock *host_clock(void);

/* Returns whether that was news to the host. */
bool host_follow(const vector_clock *clock);

void timeline_follow_host(timeline *line);

/* Orders the stream after every task that has started anywhere. */
void timeline_follow_all(timeline *line);

epoch timeline_next_task(timeline *line);

/* Nothing can wait for a destroyed stream any more, so its tasks count as finished. */
void timeline_close(timeline *line);

#endif

/* The start of each step: every rank sends every other its header and its sizes, so all see the
 * same facts and reach the same verdict. Small shares ride along, and cost no second trip. */
#ifndef ACLSHIM_HCCL_MEETING_H
#define ACLSHIM_HCCL_MEETING_H

#include "hccl/header.h"

enum {
    RIDER_BYTES = 8192
};

static inline bool rides(share part)
{
    return part.bytes <= RIDER_BYTES;
}

typedef struct greeting {
    call_header header;
    /* The bytes that it sends each rank, then those that it expects of each; then its rider. */
    int64_t sizes[];
} greeting;

typedef struct meeting {
    collective *call;
    size_t stride;
    char *greetings; /* one from each rank, this one included; then one for each */
} meeting;

/* False after faulting the task. Call meeting_end either way. */
bool meeting_hold(meeting *self, collective *call, const share *received, const char *from,
                  const share *sent);

/* Another rank's share for this one, if it rides. */
const char *meeting_rider(const meeting *self, int rank);

void meeting_end(meeting *self);

#endif

/* Finding ranks that wait for each other in a circle, by Chandy, Misra and Haas's method: a task
 * that has waited a while sends a probe to each rank that it lacks, whose own waiting tasks pass it
 * on. A probe that comes home has gone round a circle. */
#ifndef ACLSHIM_HCCL_CIRCLE_H
#define ACLSHIM_HCCL_CIRCLE_H

#include "hccl/transfers.h"

enum {
    CIRCLE_BYTES = 1400
};

typedef enum circle_verdict {
    CIRCLE_NONE,
    /* Through several communicators, where a call on another stream may yet break it. */
    CIRCLE_POSSIBLE,
    /* Within one communicator, whose calls run one after another. */
    CIRCLE_CERTAIN,
} circle_verdict;

/* One waiting task's part. Only that task calls these, which take NULL for a search that has found
 * nothing. */
typedef struct circle_search circle_search;

circle_search *circle_search_begin(transfers *wire);

/* Answers the probes that have come. `is_tick` marks the calls that come at regular times. */
circle_verdict circle_search_continue(circle_search *self, bool is_tick);

/* Who waits where and for whom, or NULL. */
const char *circle_found(const circle_search *self);

void circle_search_end(circle_search *self);

#endif

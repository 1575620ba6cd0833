/* The positions of the highest scores. */
#ifndef ACLSHIM_OPS_SPARSE_RANKING_H
#define ACLSHIM_OPS_SPARSE_RANKING_H

#include <stdint.h>

/* Highest first, and the earlier of equal ones. Positions past `count` are -1. `room` holds twice
 * `count`. */
void rank_scores(const float *scores, int64_t count, uint64_t *room, int32_t *best, int64_t wanted);

#endif

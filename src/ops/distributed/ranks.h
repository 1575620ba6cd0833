/* The other ranks of an operator's communicator, and collectives as steps of its function.
 *
 * A step does nothing unless computing. It returns when the other ranks have made theirs, and if
 * it fails, the plan has refused. Its views are contiguous. */
#ifndef ACLSHIM_OPS_DISTRIBUTED_RANKS_H
#define ACLSHIM_OPS_DISTRIBUTED_RANKS_H

#include "hccl/collective.h"
#include "ops/operator.h"

typedef struct ranks {
    int64_t count; /* 1 after a refusal */
    int64_t own;
    communicator *group;
    collective call;
} ranks;

/* The communicator that has this name on the device that is current in phase one. */
ranks want_ranks(plan *p, const char *parameter, const char *name);

/* Before the first step. Ranks whose terms differ are reported, and fault. */
void agree_on(plan *p, ranks *all, const char *terms);

/* In place. */
void sum_over_ranks(plan *p, ranks *all, const view *v);

/* `part` gets this rank's part of the sum of `whole`. */
void scatter_sum(plan *p, ranks *all, const view *whole, const view *part);

void gather_from_ranks(plan *p, ranks *all, const view *part, const view *whole);

/* A temporary with each rank's part for this one, where `v` has an equal part for each. */
const view *swap_parts(plan *p, ranks *all, const view *v);

/* The same with parts of any size. Each table has a count of rows for every rank. */
void swap_rows(plan *p, ranks *all, const view *from, const view *sent, const view *to,
               const view *received);

#endif

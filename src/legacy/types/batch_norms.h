/* Batch norm's operands. Each function returns its last argument. */
#ifndef ACLSHIM_LEGACY_TYPES_BATCH_NORMS_H
#define ACLSHIM_LEGACY_TYPES_BATCH_NORMS_H

#include "ops/norm/batch.h"

static inline const view *with_channels(plan *p, const view *x)
{
    want_dtype(p, x, FLOATS);
    want_rank(p, x, 2, OPERATOR_MAX_RANK);
    return x;
}

/* A running statistic is both an input and an output. */
static inline const view *copied(plan *p, const view *from, const view *to)
{
    copy_same_shape(p, from, to);
    return to;
}

#endif

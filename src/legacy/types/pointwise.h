/* For the rows that work element by element. */
#ifndef ACLSHIM_LEGACY_TYPES_POINTWISE_H
#define ACLSHIM_LEGACY_TYPES_POINTWISE_H

#include "ops/pointwise/sign.h"

/* A number that may come as a host scalar, or as a tensor of one element. */
static inline const view *only_element(plan *p, const view *v)
{
    return v->rank == 0 ? v : reshaped_input(p, v, 0, NULL);
}

static inline void round_to(plan *p, const view *x, int64_t decimals, const view *y)
{
    if (decimals == 0)
        op_map(p, &formula_round, y, x);
    else
        op_round_decimals(p, x, decimals, y);
}

#endif

/* Rules on a formula's operands that are narrower than broadcasting and promotion. */
#ifndef ACLSHIM_OPS_POINTWISE_OPERANDS_H
#define ACLSHIM_OPS_POINTWISE_OPERANDS_H

#include "ops/operator.h"

/* `v`, which must have the shape of `model`. */
const view *shaped_as(plan *p, const view *v, const view *model);

/* For an operator that lists the types that it computes in, and takes whatever promotes to one. */
void want_promotion_in(plan *p, const view *first, const view *second, dtype_set accepted);

/* `out` must have the type of `x` if that is in `kept`, and be float32 if not. */
void map_to_float(plan *p, const formula *rule, dtype_set kept, const view *out, const view *x);

#endif

/* One member's share of a Foreach operator. The scalar's type must suit that of the tensors. */
#ifndef ACLSHIM_OPS_FOREACH_FOREACH_H
#define ACLSHIM_OPS_FOREACH_FOREACH_H

#include "formulas/arithmetic.h"
#include "formulas/sign.h"
#include "ops/operator.h"

/* An aclScalar, which is rounded for float16 but not for bfloat16. */
const view *host_scalar(plan *p, const view *scalar, const view *x);

/* The same, for Maximum and Minimum, which refuse one that is beyond the finite values of `x`. */
const view *host_bound(plan *p, const view *scalar, const view *x);

/* A tensor of one element. */
const view *device_scalar(plan *p, const view *tensor, const view *x);

/* The element of `tensor` for this member, of as many as there are. */
const view *member_scalar(plan *p, const view *tensor, const view *x, int64_t member,
                          int64_t members);

/* These compute integers of 8 and 16 bits as floats, and so round and saturate. */
void foreach_map(plan *p, const formula *rule, const view *out, const view *x);
void foreach_add(plan *p, const formula *rule, const view *out, const view *x, const view *other,
                 const view *alpha);

void foreach_copy(plan *p, const view *x, const view *out);
void foreach_round(plan *p, const view *x, const view *mode, const view *out);

#endif

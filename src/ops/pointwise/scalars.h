/* How an aclScalar meets a tensor. The vendor's operators differ, so each row says which way. */
#ifndef ACLSHIM_OPS_POINTWISE_SCALARS_H
#define ACLSHIM_OPS_POINTWISE_SCALARS_H

#include "ops/operator.h"

/* Rounded to a 16-bit float, or truncated and wrapped to an integer. Other types lose nothing that
 * their lane keeps, so for them it is returned as it is. Takes NULL. */
const view *scalar_as(plan *p, const view *scalar, dtype type);

/* The usual way: in the type of `x`, unless it is floating and so promotes an integer tensor. */
const view *cast_scalar(plan *p, const view *scalar, const view *x);

/* With a tensor's say in promotion, so that a float64 scalar makes the arithmetic float64. */
const view *promoting_scalar(plan *p, const view *scalar, const view *x);

/* For XLogY, which computes in float32 unless the two promote to a 16-bit float. */
const view *integer_as_half(plan *p, const view *scalar, const view *x);

/* For Lt and Le, which compare integers with a float64 in float32. */
const view *upper_bound(plan *p, const view *scalar, const view *x);

/* For Gt and Ge, which promote, unless the type of `x` holds a float64 to within FLT_EPSILON. */
const view *lower_bound(plan *p, const view *scalar, const view *x);

#endif

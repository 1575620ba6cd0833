/* A formula over every element: broadcasting, promotion, strides and threads. */
#ifndef ACLSHIM_OPS_PRIMITIVES_MAP_H
#define ACLSHIM_OPS_PRIMITIVES_MAP_H

#include "ops/primitives/formula.h"
#include "tensor/view.h"

/* Takes a view for each argument of the formula. They must broadcast to the shape of `out`, and
 * promote to a type that it can hold. Integers become floats for a formula that has no int form. */
void op_map(plan *p, const formula *rule, const view *out, ...);

/* The same, but `out` may be of any type: a float is truncated to an integer. */
void map_truncating(plan *p, const formula *rule, const view *out, ...);

/* Computes in the lane of `type`, and converts to `out` freely. Inputs are expanded to its shape.
 */
void map_as(plan *p, const formula *rule, dtype type, const view *out, ...);

/* The result as a temporary, in the lane of the promoted type; bool for a test. */
const view *mapped(plan *p, const formula *rule, ...);

/* The loop for the lane of `type`. NULL after refusing, if the formula has none. */
formula_loop *want_loop(plan *p, const formula *rule, dtype type);

/* A scalar as an operand of `x`: for an integer tensor it is truncated, so as not to promote it. */
const view *scalar_for(plan *p, const view *scalar, const view *x);

/* An element of a tensor, in row-major order, as a scalar. It has no data while checking. */
const view *scalar_in(plan *p, const view *tensor, int64_t position);

/* The loop over the lane of `type`; NULL if the formula has none. */
formula_loop *formula_loop_for(const formula *rule, dtype type);

/* float32, or float64 for a float64 view: the type to keep intermediate values in. */
dtype wide_float(const view *v);

#endif

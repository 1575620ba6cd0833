/* Arithmetic operators that need more than a formula. */
#ifndef ACLSHIM_OPS_POINTWISE_ARITHMETIC_H
#define ACLSHIM_OPS_POINTWISE_ARITHMETIC_H

#include "formulas/arithmetic.h"
#include "ops/operator.h"

void op_add(plan *p, const view *self, const view *other, const view *alpha, const view *out);
void op_subtract(plan *p, const view *self, const view *other, const view *alpha, const view *out);

/* As Add and Rsub do it: the first rounds `alpha` for bfloat16, and the second for float16 too. */
void op_add_rounding_alpha(plan *p, const view *self, const view *other, const view *alpha,
                           const view *out);
void op_subtract_from(plan *p, const view *self, const view *other, const view *alpha,
                      const view *out);

void op_multiply_by_scalar(plan *p, const view *self, const view *scalar, const view *out);
void op_add_quotient(plan *p, const view *self, const view *first, const view *second,
                     const view *scale, const view *out);
void op_add_product(plan *p, const view *self, const view *first, const view *second,
                    const view *scale, const view *out);

/* Either bound may be null. */
void op_clamp(plan *p, const view *self, const view *low, const view *high, const view *out);

/* The same, where everything is first cast to the type of `out`. */
void op_clamp_by_scalars(plan *p, const view *self, const view *low, const view *high,
                         const view *out);

void op_where(plan *p, const view *condition, const view *self, const view *other, const view *out);

/* Combines the members of a list, which broadcast, with a formula of two arguments. */
void op_fold(plan *p, const formula *rule, const view_list *tensors, const view *out);

/* The sum of members that all have one shape. */
void op_add_alike(plan *p, const view_list *tensors, const view *out);

#endif

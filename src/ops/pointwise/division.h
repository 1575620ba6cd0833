/* Divisions and powers that choose among formulas. */
#ifndef ACLSHIM_OPS_POINTWISE_DIVISION_H
#define ACLSHIM_OPS_POINTWISE_DIVISION_H

#include "formulas/division.h"
#include "ops/operator.h"

/* Mode 0 divides truly, 1 truncates and 2 floors. */
void op_divide_rounding(plan *p, const view *self, const view *other, int64_t mode,
                        const view *out);

void op_power_of_scalar(plan *p, const view *self, const view *exponent, const view *out);

void op_divide(plan *p, const view *self, const view *other, const view *out);

/* Computes in the type of `out`. */
void op_remainder_of_scalar(plan *p, const view *scalar, const view *divisor, const view *out);

/* Whatever the operands' type, the quotient is taken and rounded in float32. */
void op_divide_in_single(plan *p, const view *self, const view *other, int64_t mode,
                         const view *out);

void op_remainder(plan *p, const view *self, const view *other, const view *out);
void op_power(plan *p, const view *self, const view *exponent, const view *out);

#endif

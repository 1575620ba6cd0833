/* Arithmetic operators that need more than a formula. */
#ifndef ACLSHIM_OPS_POINTWISE_ARITHMETIC_H
#define ACLSHIM_OPS_POINTWISE_ARITHMETIC_H

#include "formulas/arithmetic.h"
#include "ops/operator.h"

void op_add(plan *p, const view *self, const view *other, const view *alpha, const view *out);
void op_subtract(plan *p, const view *self, const view *other, const view *alpha, const view *out);

#endif

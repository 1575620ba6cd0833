/* Comparisons that need more than a formula. */
#ifndef ACLSHIM_OPS_POINTWISE_LOGIC_H
#define ACLSHIM_OPS_POINTWISE_LOGIC_H

#include <math.h>

#include "formulas/logic.h"
#include "ops/operator.h"

/* Whether any element of a contiguous bool tensor is `wanted`. False while checking. */
bool holds_flag(plan *p, const view *flags, bool wanted);

void op_all_equal(plan *p, const view *self, const view *other, const view *out);
void op_contains(plan *p, const view *elements, const view *sought, bool invert, const view *out);
void op_is_close(plan *p, const view *self, const view *other, double rtol, double atol,
                 bool equal_nan, const view *out);

#endif

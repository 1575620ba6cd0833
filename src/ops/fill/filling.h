/* Tensors made from a few numbers. */
#ifndef ACLSHIM_OPS_FILL_FILLING_H
#define ACLSHIM_OPS_FILL_FILLING_H

#include "ops/operator.h"

/* 0, 1, 2... as int64, followed by `trailing` axes of size 1. */
const view *counting_along(plan *p, int64_t count, int trailing);

/* An aclScalar as the vendor reads it to store it in `target`: a float is true only from its
 * epsilon up, so NaN is false; and a complex number is 0 in a real type. */
const view *stored_in(plan *p, const view *scalar, const view *target);

/* `out` may have any shape with as many elements. */
void op_arange(plan *p, const view *start, const view *end, const view *step, bool include_end,
               const view *out);

void op_linspace(plan *p, const view *start, const view *end, int64_t steps, const view *out);
void op_logspace(plan *p, const view *start, const view *end, int64_t steps, double base,
                 const view *out);
void op_one_hot(plan *p, const view *self, int64_t classes, const view *on, const view *off,
                int64_t dim, const view *out);

#endif

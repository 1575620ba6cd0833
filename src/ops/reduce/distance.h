/* Vector norms, and distances between rows. */
#ifndef ACLSHIM_OPS_REDUCE_DISTANCE_H
#define ACLSHIM_OPS_REDUCE_DISTANCE_H

#include "ops/reduce/statistics.h"

/* A temporary, with size 1 along `axes`. */
const view *vector_norm(plan *p, const view *self, double order, axis_set axes);

void op_vector_norm(plan *p, const view *self, double order, reduction over, const view *out);
void op_renorm(plan *p, const view *self, double order, int64_t dim, double limit, const view *out);
void op_pdist(plan *p, const view *self, double order, const view *out);
void op_cdist(plan *p, const view *first, const view *second, double order, int64_t method,
              const view *out);
void op_cdist_backward(plan *p, const view *grad, const view *first, const view *second,
                       const view *distances, double order, const view *out);

/* The kernel for lists knows only the orders 1 and 2. */
void op_member_norm(plan *p, const view *self, double order, const view *out);

#endif

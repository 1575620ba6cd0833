/* Products whose axes are named by an attribute. */
#ifndef ACLSHIM_OPS_MATMUL_CONTRACTION_H
#define ACLSHIM_OPS_MATMUL_CONTRACTION_H

#include "ops/matmul/matmul.h"

void op_einsum(plan *p, const view_list *tensors, const char *equation, const view *output);

/* out [m, b, n] = permuted x1 [b, m, k] @ permuted x2 [b, k, n], requantised if there is a scale.
 * A `split` above 1 makes it [split, m, b * n / split]. */
void op_transposed_batch_product(plan *p, const view *x1, const view *x2, const view *bias,
                                 const view *scale, const int_list *perm_x1,
                                 const int_list *perm_x2, const int_list *perm_y, int64_t split,
                                 const view *out);

void op_cross(plan *p, const view *self, const view *other, int64_t dim, const view *out);

#endif

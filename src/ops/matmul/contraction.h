/* Products whose axes are named by an attribute. */
#ifndef ACLSHIM_OPS_MATMUL_CONTRACTION_H
#define ACLSHIM_OPS_MATMUL_CONTRACTION_H

#include "arguments/matmul_contraction.h"
#include "ops/matmul/matmul.h"

void op_einsum(plan *p, const view *first, const view *second, const char *equation,
               const view *output);

/* out [m, b, n] = permuted x1 [b, m, k] @ permuted x2 [b, k, n], requantised if there is a scale.
 * A batchSplitFactor, `split`, above 1 makes it [split, m, b * n / split]. */
void op_transposed_batch_product(plan *p, const transposed_batch_arguments *call);

void op_cross(plan *p, const view *self, const view *other, int64_t dim, const view *out);

#endif

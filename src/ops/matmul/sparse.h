/* Weights with at most two values that are not zero in every four along a row.
 *
 * The two are kept, as FRACTAL_NZ [n, k / 2]. An index in the same order has two bits for each: the
 * position of the first among its four, and that of the second less one. */
#ifndef ACLSHIM_OPS_MATMUL_SPARSE_H
#define ACLSHIM_OPS_MATMUL_SPARSE_H

#include "ops/matmul/quantised_rules.h"

/* op_integer_product by the transpose of the weight that `x2` and `index` stand for. */
void op_sparse_product(plan *p, const integer_product_arguments *given);

#endif

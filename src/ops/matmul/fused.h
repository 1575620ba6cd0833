/* Products with one more step before or after them. */
#ifndef ACLSHIM_OPS_MATMUL_FUSED_H
#define ACLSHIM_OPS_MATMUL_FUSED_H

#include "ops/matmul/quantised_rules.h"

/* The tanh form of GELU, of x @ weight^T + bias. */
void op_linear_gelu(plan *p, const view *x, const view *weight, const view *bias, const view *out);

/* GELU of what op_integer_product gives. */
void op_integer_product_gelu(plan *p, const integer_product_arguments *given);

/* The sum over the batch of x1 @ x2 * x1_scale * x2_scale. */
void op_summed_integer_product(plan *p, const integer_product_arguments *call);

/* x1 @ x2 + bias in float16, quantised by the packed `x2_scale`. */
void op_requantised_product(plan *p, const integer_product_arguments *call);

/* The first aclnnWeightQuantBatchMatmul, which reads other arguments above 64 rows than below. */
void op_early_weight_product(plan *p, const early_weight_arguments *call);

#endif

/* Which operands of a quantised product go together on a 910B, and which mode they choose. */
#ifndef ACLSHIM_OPS_MATMUL_QUANTISED_RULES_H
#define ACLSHIM_OPS_MATMUL_QUANTISED_RULES_H

#include "ops/matmul/quantised.h"

/* op_weight_product, within the limits of aclnnWeightQuantBatchMatmulV2. */
void op_weight_quant_matmul(plan *p, const weight_product_arguments *call);

/* aclnnQuantMatmulV3 and later. */
void op_quant_matmul(plan *p, const integer_product_arguments *call);

/* Its rules for operands of one type, with a scale for each row or column. */
void want_integer_product(plan *p, const integer_product_arguments *call);

/* Whether a matrix is the transposed view of a contiguous one. */
bool is_dense_transpose(const view *v);

/* A tensor that this call has no use for must be null or empty. */
void want_reserved(plan *p, const view *v);

#endif

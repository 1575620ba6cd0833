/* The modes of aclnnQuantMatmulV5 whose scales may change along the depth. */
#ifndef ACLSHIM_OPS_MATMUL_SCALED_GROUPS_H
#define ACLSHIM_OPS_MATMUL_SCALED_GROUPS_H

#include "ops/matmul/quantised.h"

/* By the operands' types: int8 by int4, as op_int4_product with `y_offset` for its bias; int4 by
 * int4, less an offset for each group; or int8 by int8, with a scale for each block of both. */
void op_scaled_groups_product(plan *p, const integer_product_arguments *call);

#endif

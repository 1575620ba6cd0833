/* Grouped products of integers, with the step that follows them in a mixture of experts. */
#ifndef ACLSHIM_OPS_GROUPED_FUSED_H
#define ACLSHIM_OPS_GROUPED_FUSED_H

#include "arguments/grouped_fused.h"

/* Each row's product, whose first half goes through SiLU and multiplies the second, quantised to
 * int8 by a scale of its own. With `is_nz`, a weight in the shape of FRACTAL_NZ needs no label. */
void op_swiglu_product(plan *p, const swiglu_product_arguments *call, bool is_nz);
void op_stacked_swiglu_product(plan *p, const stacked_swiglu_arguments *call, bool is_nz);

/* out[row_index[i]] += logit[i] * row i of the product, on top of the weighted shared input. */
void op_finalising_product(plan *p, const finalising_product_arguments *call, bool is_nz);

#endif

/* Products whose weight, or both operands, are int8 or int4. An int32 operand carries int4.
 * Optional tensors may be null or empty. */
#ifndef ACLSHIM_OPS_MATMUL_QUANTISED_H
#define ACLSHIM_OPS_MATMUL_QUANTISED_H

#include "arguments/matmul_quantised.h"
#include "ops/matmul/matmul.h"
#include "ops/matmul/packed_scales.h"

/* y = x @ ((weight + antiquant_offset) * antiquant_scale) + bias, of matrices. A scale serves a
 * group of rows, or all for a size of 0. An int8 `y` gets that, times the packed `quant_scale` plus
 * the offset in it. `quant_offset` is not added. */
void op_weight_product(plan *p, const weight_product_arguments *call);

/* out = (x1 @ x2 + an int32 bias) * x2_scale * x1_scale + a floating bias, where x1's scales are by
 * row and x2's by column. An int32 `out` gets the sums before they are scaled. An int8 one gets the
 * offset in the packed scale too, and not `x2_offset`. */
void op_integer_product(plan *p, const integer_product_arguments *call);

/* The same, with `deq_scale` for every column. */
void op_uniform_scale_product(plan *p, const integer_product_arguments *given);

/* The same, with scales that are padded to a multiple of 16. */
void op_padded_scale_product(plan *p, const integer_product_arguments *given);

/* For an int4 x2, whose packed scales may have a row for each group of its rows. Null stands for
 * what is not given. out = ((x1 - 8) @ (x2 * x2_scale) + bias + x1's row sums * x2_offset) *
 * x1_scale: a card cuts an int8 into two int4 by taking 8 off, and the bias is the caller's
 * correction for that. With no bias, nothing is taken off. */
void op_int4_product(plan *p, const integer_product_arguments *call);

/* How many of a weight's `depth` rows share a row of `scales`, or 0 if all do. */
int64_t want_scale_groups(plan *p, const view *scales, int64_t depth);

void op_pack_int4_weight(plan *p, const view *weight, const view *packed);

/* sums * the packed `scale` + the offset in it, as int8. `offset` may be null, and is not added. */
void op_requantise(plan *p, const view *sums, const view *scale, const view *offset,
                   const view *out);

#endif

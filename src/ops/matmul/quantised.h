/* Products whose weight, or both operands, are int8 or int4. An int32 operand carries int4.
 * Optional tensors may be null or empty. */
#ifndef ACLSHIM_OPS_MATMUL_QUANTISED_H
#define ACLSHIM_OPS_MATMUL_QUANTISED_H

#include "ops/matmul/matmul.h"
#include "ops/matmul/packed_scales.h"

/* out = x @ ((weight + offset) * scale) + bias, where a scale serves `group` rows, or all for 0.
 * An int8 `out` gets that, times the packed `out_scale` plus its offset. `out_offset` is not added.
 */
typedef struct weight_product {
    const view *x;
    const view *weight;
    const view *scale;
    const view *offset;
    const view *bias;
    int64_t group;
    const view *out_scale;
    const view *out_offset;
    const view *out;
} weight_product;

void op_weight_product(plan *p, weight_product terms);

/* out = (x1 @ x2 + an int32 bias) * column_scale * row_scale + a floating bias.
 * An int32 `out` gets the sums before they are scaled. An int8 one gets the offset in the packed
 * scale too, and not `offset`. */
typedef struct integer_product {
    const view *x1;
    const view *x2;
    bool transposes_x1;
    bool transposes_x2;
    const view *column_scale;
    const view *row_scale;
    const view *offset;
    const view *bias;
    const view *out;
} integer_product;

void op_integer_product(plan *p, integer_product terms);

/* The same, with the rules of aclnnQuantMatmulV3 and later on which types go together. */
void op_quant_matmul(plan *p, integer_product terms);

/* For an int4 x2, whose packed scales may have a row for each group of its rows. Null stands for
 * what is not given. out = ((x1 - 8) @ (x2 * scales) + bias + x1's row sums * offset) * row_scale:
 * a card cuts an int8 into two int4 by taking 8 off, and the bias is the caller's correction for
 * that. With no bias, nothing is taken off. */
void op_int4_product(plan *p, integer_product terms);

/* How many of a weight's `depth` rows share a row of `scales`, or 0 if all do. */
int64_t want_scale_groups(plan *p, const view *scales, int64_t depth);

/* For an optional argument whose mode is not implemented. */
void want_absent(plan *p, const view *v);

/* aclnnQuantMatmulV2's scales, which are padded to a multiple of 16, cut to those that `out` has.
 */
const view *scales_for_columns(plan *p, const view *scales, const view *out);

/* Refuses the arguments of the newer integer products that are not implemented. */
void want_plain_scales(plan *p, const view *out_scale, const view *x1_offset,
                       const view *out_offset, int64_t group_size);

void op_pack_int4_weight(plan *p, const view *weight, const view *packed);

#endif

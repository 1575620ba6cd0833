/* Products whose weight, or both operands, are int8 or int4. An int32 operand carries int4.
 * Optional tensors may be null or empty. */
#ifndef ACLSHIM_OPS_MATMUL_QUANTISED_H
#define ACLSHIM_OPS_MATMUL_QUANTISED_H

#include "ops/matmul/matmul.h"
#include "ops/matmul/packed_scales.h"

/* out = x @ ((weight + offset) * scale) + bias, where a scale serves `group` rows, or all for 0.
 * An int8 `out` gets round(that * out_scale + out_offset). */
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

/* out = (x1 @ x2 + an int32 bias) * column_scale * row_scale + a floating bias + offset.
 * An int32 `out` gets the sums before they are scaled. */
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

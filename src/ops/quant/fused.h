/* Quantising by scales found row by row, and quantising what a norm gives. */
#ifndef ACLSHIM_OPS_QUANT_FUSED_H
#define ACLSHIM_OPS_QUANT_FUSED_H

#include "arguments/quant_quantise.h"
#include "ops/quant/quantise.h"

/* Consecutive rows that share a row of each table of factors. */
typedef struct row_groups {
    const view *sizes; /* may be null */
    bool are_counts;   /* and not running totals */
    bool are_pairs;    /* of a table's row and a count; the first count under 1 ends them */
} row_groups;

/* A table of factors, with a row for each group, so that it broadcasts to `x`. Rows of `x` past the
 * last group get `neutral`. */
const view *factors_for(plan *p, const view *table, row_groups groups, const view *x,
                        double neutral);

void op_dynamic_quantise(plan *p, const view *x, const view *smoothing, row_groups groups,
                         int64_t type, const view *out, const view *scales, const view *offsets);

/* The same, with the exact shapes that aclnnDynamicQuant demands. `totals` may be null. */
void op_smooth_quantise(plan *p, const view *x, const view *smoothing, const view *totals,
                        int64_t type, const view *out, const view *scales, const view *offsets);

/* The RMS norm as a float32 temporary. `beta` may be null. */
const view *rms_normalised(plan *p, const view *x, const view *gamma, const view *beta,
                           double epsilon);

/* Quantises a norm into one of an operator's outputs, or leaves that alone if there is no scale. */
void op_quantise_norm(plan *p, const view *norm, const view *scale, const view *offset,
                      bool divides, const view *out);

/* For an operator that a card skips if any output is empty, even one that it would not write. */
void warn_if_skipped(plan *p, const view *x, const view *spare);

/* The norm of x1 + x2, quantised twice: by the given scales, or by those of its rows. */
void op_add_norm_quantise(plan *p, const add_norm_quant_arguments *call);
void op_add_norm_quantise_v2(plan *p, const add_norm_quant_arguments *call);
void op_add_norm_quantise_rows(plan *p, const add_norm_quant_arguments *call);

/* (x + an integer bias) * column scales * row scales + a floating bias, as a float32 temporary. */
const view *dequantised(plan *p, const view *x, const view *column_scales, const view *row_scales,
                        const view *bias, row_groups groups);

#endif

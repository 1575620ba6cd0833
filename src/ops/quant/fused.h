/* Quantising by scales found row by row, and quantising what a norm or a SwiGLU gives. */
#ifndef ACLSHIM_OPS_QUANT_FUSED_H
#define ACLSHIM_OPS_QUANT_FUSED_H

#include "ops/norm/layer.h"
#include "ops/quant/quantise.h"

/* Consecutive rows that share a row of each table of factors. */
typedef struct row_groups {
    const view *sizes; /* may be null */
    bool are_counts;   /* and not running totals */
} row_groups;

void op_dynamic_quantise(plan *p, const view *x, const view *smoothing, row_groups groups,
                         int64_t type, const view *out, const view *scales, const view *offsets);

/* The RMS norm as a float32 temporary. `beta` may be null. */
const view *rms_normalised(plan *p, const view *x, const view *gamma, const view *beta,
                           double epsilon);

/* Each quantises a norm into one of an operator's outputs, or leaves that alone if not wanted. */
void op_quantise_norm(plan *p, const view *norm, const view *scale, const view *offset,
                      bool divides, const view *out);
void op_quantise_norm_rows(plan *p, bool wanted, const view *norm, const view *smoothing,
                           const view *out, const view *scales);

/* Whether an outputMask, which may be null, asks for this one of two outputs. */
bool asks_for(plan *p, const bool_list *mask, int which, bool otherwise);

/* (x + an integer bias) * column scales * row scales + a floating bias, as a float32 temporary. */
const view *dequantised(plan *p, const view *x, const view *column_scales, const view *row_scales,
                        const view *bias, row_groups groups);

typedef struct gating {
    bool gate_first;
    int64_t dim;
    int64_t mode; /* 0: plain; 1: clamped, on even and odd columns; 2: clamped, on halves */
    double limit;
    double alpha;
    double bias;
} gating;

/* The SwiGLU as a float32 temporary. */
const view *gated(plan *p, const view *x, gating how);

/* `mode` is "static" or "dynamic". */
void op_quantise_groups(plan *p, const view *x, const view *factors, const view *offsets,
                        row_groups groups, const char *mode, int64_t type, const view *out,
                        const view *scales);

#endif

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

/* Quantises a norm into one of an operator's outputs, or leaves that alone if there is no scale. */
void op_quantise_norm(plan *p, const view *norm, const view *scale, const view *offset,
                      bool divides, const view *out);

typedef struct row_quantisation {
    const view *smoothing;
    const view *out;
    const view *scales;
} row_quantisation;

void op_quantise_norm_rows(plan *p, const view *norm, row_quantisation how);

/* Those that the mask asks for. With none, the first, and the second if it has a smoothing. */
void op_quantise_norm_twice(plan *p, const view *norm, const bool_list *mask,
                            row_quantisation first, row_quantisation second);

/* (x + an integer bias) * column scales * row scales + a floating bias, as a float32 temporary. */
const view *dequantised(plan *p, const view *x, const view *column_scales, const view *row_scales,
                        const view *bias, row_groups groups);

/* The vendor's numbers for swigluMode. */
enum {
    SWIGLU_PLAIN,
    SWIGLU_CLAMPED_PAIRS, /* gates are the even columns */
    SWIGLU_CLAMPED,
    SWIGLU_CAPPED, /* the gate is limited after its activation, and not before */
};

typedef struct gating {
    bool gate_first;
    int64_t mode;
    double limit;
    double alpha;
    double bias;
} gating;

typedef struct group_quantisation {
    const char *mode; /* "static" or "dynamic" */
    const view *factors;
    const view *offsets;
    row_groups groups;
    int64_t type;
    const view *out;
    const view *scales;
} group_quantisation;

/* Static factors multiply. Dynamic `scales` are what the rows were multiplied by. */
void op_swiglu_quantise(plan *p, const view *x, bool gate_first, group_quantisation how);

/* Static factors divide. Dynamic `scales` are what the rows were divided by. */
void op_dequantise_swiglu_quantise(plan *p, const view *x, const view *column_scales,
                                   const view *row_scales, const view *bias, gating gate,
                                   group_quantisation how);

#endif

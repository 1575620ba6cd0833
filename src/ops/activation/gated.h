/* Gated linear units: one half of a tensor, activated, times the other. */
#ifndef ACLSHIM_OPS_POINTWISE_GATED_H
#define ACLSHIM_OPS_POINTWISE_GATED_H

#include "ops/operator.h"

void op_glu(plan *p, const view *self, int64_t dim, const view *out);
void op_glu_backward(plan *p, const view *grad, const view *self, int64_t dim, const view *out);

/* The first half is the gate. */
void op_swiglu(plan *p, const view *self, int64_t dim, const view *out);
void op_swiglu_backward(plan *p, const view *grad, const view *self, int64_t dim, const view *out);

void op_geglu(plan *p, const view *self, int64_t dim, int64_t approximate, bool gate_first,
              const view *out, const view *activated);
void op_geglu_backward(plan *p, const view *grad, const view *self, const view *activated,
                       int64_t dim, int64_t approximate, bool gate_first, const view *out);

/* The first half of the last axis, where it is above the threshold, times the second. */
void op_fatrelu_mul(plan *p, const view *self, const view *threshold, const view *out);
void op_gelu_mul(plan *p, const view *self, int64_t approximate, const view *out);
void op_clamped_swiglu(plan *p, const view *self, double limit, const view *out);

/* The axes before `dim` make rows, and the rest one row, which is what is halved or interleaved. */
typedef struct clipping {
    const view *groups; /* counts of rows, whose sum is how many are computed; NULL for all */
    int64_t dim;
    double alpha;
    double limit;
    double bias;
    bool interleaved;
} clipping;

void op_clipped_swiglu(plan *p, const clipping *how, const view *self, const view *out);
void op_clipped_swiglu_backward(plan *p, const clipping *how, const view *grad, const view *self,
                                const view *out);

/* The linear half is capped only if `linear_beta` is positive. */
void op_situ_glu(plan *p, const view *self, int64_t dim, double beta, double linear_beta,
                 bool gate_first, const view *out);
void op_situ_glu_backward(plan *p, const view *grad, const view *self, int64_t dim, double beta,
                          double linear_beta, bool gate_first, const view *out);

#endif

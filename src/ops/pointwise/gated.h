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

#endif

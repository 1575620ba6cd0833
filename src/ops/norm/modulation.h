/* Scaling and shifting by tensors that cover some of the axes. */
#ifndef ACLSHIM_OPS_NORM_MODULATION_H
#define ACLSHIM_OPS_NORM_MODULATION_H

#include "arguments/norm_modulation.h"
#include "ops/norm/normalise.h"

/* Caffe's Scale layer. `scale` covers `count` axes from `dim` on, or all the rest for -1. Without
 * `uses_count` its own rank says how many. */
void op_scale(plan *p, const view *x, const view *scale, const view *bias, int64_t dim,
              int64_t count, bool uses_count, const view *out);

/* x * (1 + scale) + shift, where x is [..., tokens, width] and the others, which may be null, have
 * one row for all the tokens. */
void op_modulate(plan *p, const view *x, const view *scale, const view *shift, const view *out);
void op_modulate_backward(plan *p, const view *grad, const view *x, const view *scale,
                          const view *shift, norm_gradients out);

/* A layer norm over the last axis, modulated. */
void op_adaptive_layer_norm(plan *p, const view *x, const view *scale, const view *shift,
                            const view *gamma, const view *beta, double epsilon, const view *out,
                            norm_statistics statistics);

void op_adaptive_layer_norm_backward(plan *p, const adaptive_gradient_arguments *call);

#endif

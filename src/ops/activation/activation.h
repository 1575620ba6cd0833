/* Activations that need more than a formula. */
#ifndef ACLSHIM_OPS_POINTWISE_ACTIVATION_H
#define ACLSHIM_OPS_POINTWISE_ACTIVATION_H

#include <math.h>

#include "formulas/activation.h"
#include "ops/operator.h"
#include "ops/pointwise/operands.h"

typedef struct activation {
    const formula *forward;
    const formula *backward; /* of the gradient and the input */
} activation;

/* 0 is the erf form, and 1 the tanh form. */
activation gelu_form(int64_t approximate);

/* PReLU's weight, shaped to broadcast along axis 1 of `self`. */
const view *channel_slopes(plan *p, const view *self, const view *weight);

void op_prelu_backward(plan *p, const view *grad, const view *self, const view *weight,
                       const view *grad_input, const view *grad_weight);
void op_hardtanh(plan *p, const view *self, const view *low, const view *high, const view *out);
void op_celu(plan *p, const view *self, const view *alpha, const view *out);
void op_elu_backward(plan *p, const view *grad, const view *alpha, const view *scale,
                     const view *input_scale, bool is_result, const view *saved, const view *out);
void op_leaky_relu_backward(plan *p, const view *grad, const view *saved, const view *slope,
                            bool is_result, const view *out);

void op_add_relu(plan *p, const view *self, const view *other, const view *alpha, const view *out);
void op_gelu_backward(plan *p, const view *grad, const view *self, int64_t approximate,
                      const view *out);
void op_relu_backward_by_mask(plan *p, const view *grad, const view *mask, const view *out);

#endif

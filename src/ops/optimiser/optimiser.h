/* Optimiser steps, and loss scaling. */
#ifndef ACLSHIM_OPS_POINTWISE_OPTIMISER_H
#define ACLSHIM_OPS_POINTWISE_OPTIMISER_H

#include "arguments/optimiser_optimiser.h"
#include "ops/operator.h"

typedef struct adamw_settings {
    double rate;
    double beta1;
    double beta2;
    double weight_decay;
    double eps;
    bool amsgrad;
    bool maximize;
} adamw_settings;

typedef struct sgd_settings {
    double rate;
    double weight_decay;
    double momentum;
    double dampening;
    bool nesterov;
    bool maximize;
    bool is_first_step;
} sgd_settings;

typedef struct moments {
    const view *first;
    const view *second;
} moments;

/* Writes Adam's moments to `out`, and returns them in float32, before any rounding. */
moments next_moments(plan *p, moments old, const view *grad, double beta1, double beta2,
                     moments out);

/* `steps_taken` does not count this one. `peak` is the largest second moment so far, for amsgrad.
 */
void op_adamw(plan *p, const adamw_settings *settings, const view *weight, const view *grad,
              const view *first, const view *second, const view *peak, const view *steps_taken);

void op_fused_adamw(plan *p, const adamw_settings *settings, const view_list *weights,
                    const view_list *grads, const view_list *firsts, const view_list *seconds,
                    const view_list *peaks, const view_list *steps, const view *grad_scale,
                    const view *found_inf);

void op_fused_sgd(plan *p, const sgd_settings *settings, const view_list *weights,
                  const view_list *grads, const view_list *velocities, const view *grad_scale);

/* TensorFlow's form, which adds epsilon before the second moment's bias is corrected. */
void op_adam(plan *p, const adam_arguments *call);

/* Its step counts this one. Mode 0 adds the decay to the gradient, and mode 1 to the update. */
void op_ema_adam(plan *p, const ema_adam_arguments *call);

void op_ftrl(plan *p, const ftrl_arguments *call);

void op_unscale(plan *p, const view *grad, const view *found_inf, const view *inverse_scale);

void op_update_scale(plan *p, const view *scale, const view *tracker, const view *found_inf,
                     double growth, double backoff, int64_t interval, const view *new_scale,
                     const view *new_tracker);

#endif

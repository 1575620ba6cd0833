/* Batch norm, and the steps that synchronise it across devices. */
#ifndef ACLSHIM_OPS_NORM_BATCH_H
#define ACLSHIM_OPS_NORM_BATCH_H

#include "ops/norm/normalise.h"

/* Each has an element for each channel, or is null or empty. */
typedef struct batch_weights {
    const view *gamma;
    const view *beta;
    const view *running_mean;
    const view *running_variance;
} batch_weights;

/* What is saved as the inverse deviation is the variance, as on a 910B. */
void op_batch_norm(plan *p, const view *x, batch_weights weights, bool training, double momentum,
                   double epsilon, const view *y, const view *saved_mean,
                   const view *saved_variance);
void op_batch_norm_backward(plan *p, const view *grad, const view *x, batch_weights weights,
                            const view *saved_mean, const view *saved_variance, bool training,
                            double epsilon, norm_gradients out);

/* The same two in training, once the sums over each channel are known. In `gradients`, those of
 * gamma and beta are such sums, and are read. */
void op_batch_norm_of_sums(plan *p, const view *x, const view *sum, const view *sum_of_squares,
                           batch_weights weights, double momentum, double epsilon, const view *y,
                           const view *mean, const view *variance);
void op_batch_input_gradient(plan *p, const view *grad, const view *x, const view *gamma,
                             const view *mean, const view *variance, double epsilon,
                             norm_gradients gradients);

void op_batch_statistics(plan *p, const view *x, double epsilon, const view *mean,
                         const view *rstd);
void op_batch_sums(plan *p, const view *x, const view *sum, const view *sum_of_squares);
void op_batch_apply(plan *p, const view *x, const view *gamma, const view *beta, const view *mean,
                    const view *rstd, const view *y);

/* `each` has a row for each device. */
void op_batch_pool_statistics(plan *p, const view *x, norm_statistics each, const view *counts,
                              batch_weights weights, double momentum, double epsilon,
                              norm_statistics pooled);

/* The same, from each device's sums and sums of squares. */
void op_batch_pool_sums(plan *p, const view *sums, const view *squares, const view *counts,
                        batch_weights weights, double momentum, double epsilon,
                        norm_statistics pooled);

/* The sums of the gradient and of its product with x - mean, then gamma's and beta's gradients. */
void op_batch_gradient_sums(plan *p, const view *grad, const view *x, norm_statistics saved,
                            const bool wanted[4], const view *const out[4]);
void op_batch_apply_backward(plan *p, const view *grad, const view *x, norm_statistics saved,
                             const view *gamma, const view *sum, const view *sum_of_products,
                             const view *counts, const view *out);

#endif

/* The `reduction` argument of losses. */
#ifndef ACLSHIM_OPS_LOSS_REDUCED_H
#define ACLSHIM_OPS_LOSS_REDUCED_H

#include <math.h>

#include "arguments/loss_elementwise.h"
#include "formulas/loss.h"
#include "formulas/statistics.h"
#include "ops/reduce/terms.h"

enum {
    REDUCTION_NONE,
    REDUCTION_MEAN,
    REDUCTION_SUM,
    REDUCTION_BATCH_MEAN, /* KL divergence only */
};

/* Stores the losses, or their sum, or that over `count`. */
void op_reduce_losses(plan *p, term_list losses, int64_t reduction, double count, const view *out);

/* The same, where a mean is over the elements. */
void op_loss(plan *p, term_list losses, int64_t reduction, const view *out);

/* The same, where a reduced `out` must have rank 0. */
void op_scalar_loss(plan *p, term_list losses, int64_t reduction, const view *out);
void op_divergence(plan *p, term_list losses, int64_t reduction, const view *out);

/* The gradient of each element's loss, where the losses are shaped like `model`. */
const view *loss_gradient(plan *p, const view *grad, int64_t reduction, const view *model);

void op_divergence_backward(plan *p, const view *grad, const view *x, const view *target,
                            int64_t reduction, bool is_log, bool by_target, const view *out);

void op_logit_entropy_backward(plan *p, const logit_entropy_arguments *call, bool by_target);

/* As op_loss, but reduced along the first axis only. */
void op_loss_by_rows(plan *p, term_list losses, int64_t reduction, const view *out);

/* An optional weight that must broadcast to `x`. */
const view *weight_or_one(plan *p, const view *weight, const view *x);

#endif

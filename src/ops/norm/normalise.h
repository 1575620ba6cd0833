/* What layer, RMS, group and batch norms share. */
#ifndef ACLSHIM_OPS_NORM_NORMALISE_H
#define ACLSHIM_OPS_NORM_NORMALISE_H

#include "ops/operator.h"

/* Each has one element for each line, in any shape, and may be null. */
typedef struct norm_statistics {
    const view *mean;
    const view *rstd;
    const view *variance;
} norm_statistics;

/* gamma and beta broadcast to x, and may be null. Without `centres` it is an RMS norm. */
void op_normalise(plan *p, const view *x, axis_set axes, const view *gamma, const view *beta,
                  double epsilon, bool centres, const view *y, norm_statistics statistics);

/* Each may be null. Those of gamma and beta are shaped so as to broadcast to x. */
typedef struct norm_gradients {
    const view *x;
    const view *gamma;
    const view *beta;
} norm_gradients;

/* A null mean stands for an RMS norm. */
void op_normalise_backward(plan *p, const view *grad, const view *x, axis_set axes,
                           const view *gamma, norm_statistics saved, norm_gradients out);

/* The gradients that `mask` asks for, which must not be null. */
norm_gradients want_gradients(plan *p, const bool mask[3], norm_gradients offered);

#endif

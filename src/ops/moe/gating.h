/* Choosing experts for each token. */
#ifndef ACLSHIM_OPS_MOE_GATING_H
#define ACLSHIM_OPS_MOE_GATING_H

#include "arguments/moe_gating.h"

/* The best k scores within the best groups, or the scores of the experts that a table names. */
void op_gate(plan *p, const gating_arguments *call);

/* For sigmoid scores. */
void op_gate_backward(plan *p, const view *scores, const view *grad, const view *experts,
                      double factor, double epsilon, const view *out);

/* The best k of a softmax or, with `renorm`, the softmax of the best k. */
void op_softmax_gate(plan *p, const softmax_gating_arguments *call);

/* exp(cost), with its rows and columns scaled in turn until each has an equal share of 1. */
void op_sinkhorn(plan *p, const view *cost, const view *tolerance, const view *out);

#endif

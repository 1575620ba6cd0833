/* What the norms of a 910B demand of their operands beyond what the formulas need. */
#ifndef ACLSHIM_OPS_NORM_RULES_H
#define ACLSHIM_OPS_NORM_RULES_H

#include "ops/norm/normalise.h"

void want_positive_epsilon(plan *p, double epsilon);

/* A weight has the dtype of `x`, or float32. */
void want_weight_dtype(plan *p, const view *weight, const view *x);

/* `gamma` has the last sizes of `x`. `statistic`, which may be null, has the others and then 1s. */
void want_trailing(plan *p, const view *x, const view *gamma, const view *statistic);

/* The same for an operator that is one kernel, whose refusals from here on are its tiling's. */
void want_tiled_norm(plan *p, const view *x, const view *gamma, const view *statistic);

void want_channels_in_group(plan *p, int64_t channels, int64_t groups, int64_t most);

#endif

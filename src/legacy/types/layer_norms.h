/* Norms that keep the variance, where the aclnn ones keep the inverse deviation. */
#ifndef ACLSHIM_LEGACY_TYPES_LAYER_NORMS_H
#define ACLSHIM_LEGACY_TYPES_LAYER_NORMS_H

#include "ops/norm/layer.h"

void layer_norm_from(plan *p, const view *x, int64_t first_axis, const view *gamma,
                     const view *beta, double epsilon, const view *y, norm_statistics saved);
void layer_norm_gradients(plan *p, const view *dy, const view *x, const view *gamma,
                          norm_statistics saved, norm_gradients out);
void group_norm_of(plan *p, const view *x, const view *gamma, const view *beta, int64_t groups,
                   double epsilon, const view *y, norm_statistics saved);

#endif

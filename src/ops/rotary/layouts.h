/* The shapes of tables that a 910B's rotary kernels can broadcast. An empty `x` passes. */
#ifndef ACLSHIM_OPS_ROTARY_LAYOUTS_H
#define ACLSHIM_OPS_ROTARY_LAYOUTS_H

#include "ops/operator.h"

void want_rotary_layout(plan *p, const view *x, const view *cos, bool interleaves);
void want_matrix_layout(plan *p, const view *x, const view *cos, bool interleaves);
void want_gradient_layout(plan *p, const view *x, const view *cos, bool interleaves);

#endif

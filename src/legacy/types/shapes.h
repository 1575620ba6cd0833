/* Padding. `pads` has a pair for each axis, the first axis first. */
#ifndef ACLSHIM_LEGACY_TYPES_SHAPES_H
#define ACLSHIM_LEGACY_TYPES_SHAPES_H

#include "ops/operator.h"

/* `mode` is "constant", with that value; or "reflect" or "edge", which keep the first two axes. */
void pad_in_mode(plan *p, const view *x, const int_list *pads, const char *mode, const view *value,
                 const view *y);
void pad_gradient(plan *p, const view *dy, const int_list *pads, const char *mode, const view *dx);

#endif

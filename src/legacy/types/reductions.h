/* Reductions into an output of any shape with the right count, so `keep_dims` changes nothing. */
#ifndef ACLSHIM_LEGACY_TYPES_REDUCTIONS_H
#define ACLSHIM_LEGACY_TYPES_REDUCTIONS_H

#include "ops/reduce/statistics.h"

/* `y` in the shape of `x`, with size 1 along `axes`. */
const view *with_axes_kept(plan *p, const view *y, const view *x, axis_set axes);

/* No axes at all means every axis, unless `y` is as large as `x`. */
void reduce_along(plan *p, reducer *function, const view *x, const int_list *axes, const view *y);

/* The variance about a given mean, or its root. */
void spread_about(plan *p, const view *x, const view *mean, const int_list *axes,
                  int64_t correction, bool takes_root, const view *y);

/* The two halves of a norm. For an order of 0, or an infinite one, the first does it all. */
void sum_of_powers(plan *p, const view *x, double order, const int_list *axes, const view *y);
void root_of_sum(plan *p, const view *x, double order, const view *y);

#endif

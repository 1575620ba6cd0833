/* The reducing operators. Here `out` is as the caller shaped it. */
#ifndef ACLSHIM_OPS_REDUCE_STATISTICS_H
#define ACLSHIM_OPS_REDUCE_STATISTICS_H

#include "formulas/arithmetic.h"
#include "formulas/elementary.h"
#include "ops/reduce/reduce.h"

/* Which axes go, and whether they stay as size 1. */
typedef struct reduction {
    axis_set axes;
    bool keeps;
} reduction;

reduction over_dims(plan *p, const view *self, const int_list *dims, bool keeps);
reduction over_dim(plan *p, const view *self, int64_t dim, bool keeps);
reduction over_all(const view *self);

/* As over_dims, but with `none_if_empty` an empty list reduces nothing. */
reduction over_listed(plan *p, const view *self, const int_list *dims, bool keeps,
                      bool none_if_empty);

/* `over`, for an operator whose `out` may not be [1] in place of rank 0. */
reduction exactly_into(plan *p, const view *out, const view *self, reduction over);

typedef void reducer(plan *p, const view *self, axis_set axes, const view *out);

void reduce_with(plan *p, reducer *function, const view *self, reduction over, const view *out);

/* The same, for operators that also name the result's type. */
void reduce_as(plan *p, reducer *function, const view *self, reduction over, dtype type,
               const view *out);

/* These cast each element to the type of `out` first. */
reducer op_cast_sum, op_cast_mean, op_product, op_nan_sum;

reducer op_all, op_any, op_log_sum, op_log_sum_exp;

void op_min_and_max(plan *p, const view *self, reduction over, const view *min, const view *max);

/* Either output may be null. */
void op_moments(plan *p, const view *self, reduction over, int64_t correction, bool takes_root,
                const view *spread, const view *mean);

void op_trace(plan *p, const view *self, const view *out);

/* The mean in `type`, which `out` need only hold. */
void op_mean_as(plan *p, const view *self, reduction over, dtype type, const view *out);

/* `out` becomes the vendor's status: 0 if the two hold the same bits, or else 503. */
void op_compare_bits(plan *p, const view *first, const view *second, const view *out);

#endif

#include "legacy/types/reductions.h"

#include <math.h>

#include "formulas/statistics.h"
#include "ops/pointwise/division.h"
#include "ops/reduce/distance.h"

const view *with_axes_kept(plan *p, const view *y, const view *x, axis_set axes)
{
    int64_t shape[VIEW_MAX_RANK];
    for (int axis = 0; axis < x->rank; axis++)
        shape[axis] = axes & AXIS(axis) ? 1 : x->shape[axis];
    const view *kept = view_try_reshape(p, y, x->rank, shape);
    return kept ? kept : y;
}

void reduce_along(plan *p, reducer *function, const view *x, const int_list *axes, const view *y)
{
    const reduction over = over_listed(p, x, axes, true, element_count(y) == element_count(x));
    reduce_with(p, function, x, over, with_axes_kept(p, y, x, over.axes));
}

void spread_about(plan *p, const view *x, const view *mean, const int_list *axes,
                  int64_t correction, bool takes_root, const view *y)
{
    const axis_set over = want_axes(p, x, axes);
    want_expandable(p, mean, x);
    if (refused(p))
        return;
    const double freedom = fmax((double)element_count_over(x, over) - (double)correction, 0);
    const view *squares = summed(p, mapped(p, &formula_squared_difference, x, mean), over);
    const view *spread = mapped(p, &formula_divide, squares, constant(p, freedom));
    op_copy(p, takes_root ? mapped(p, &formula_sqrt, spread) : spread,
            with_axes_kept(p, y, x, over));
}

/* Clients send the limits of int32 for the infinities. */
static double true_order(double order)
{
    return fabs(order) >= INT32_MAX ? copysign(INFINITY, order) : order;
}

static bool takes_no_root(double order)
{
    return order == 0 || isinf(true_order(order));
}

void sum_of_powers(plan *p, const view *x, double order, const int_list *axes, const view *y)
{
    const reduction over = over_dims(p, x, axes, true);
    const view *norm = temporary_reduced(p, wide_float(x), x, over.axes);
    op_vector_norm(p, x, true_order(order), over, norm);
    op_power(p, norm, constant(p, takes_no_root(order) ? 1 : order),
             with_axes_kept(p, y, x, over.axes));
}

void root_of_sum(plan *p, const view *x, double order, const view *y)
{
    op_power(p, x, constant(p, takes_no_root(order) ? 1 : 1 / order), y);
}

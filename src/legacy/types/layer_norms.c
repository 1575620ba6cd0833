#include "legacy/types/layer_norms.h"

#include "formulas/elementary.h"

void layer_norm_from(plan *p, const view *x, int64_t first_axis, const view *gamma,
                     const view *beta, double epsilon, const view *y, norm_statistics saved)
{
    /* For a norm over one element, torch-npu names the axis after the last. */
    const int first = first_axis == x->rank ? x->rank : want_axis(p, x, first_axis);
    want_expandable(p, gamma, x);
    want_expandable(p, beta, x);
    op_normalise(p, x, axes_from(x, first), gamma, beta, epsilon, true, y, saved);
}

void layer_norm_gradients(plan *p, const view *dy, const view *x, const view *gamma,
                          norm_statistics saved, norm_gradients out)
{
    /* The type has no such attribute. These are in the tiling of ops-nn/norm/layer_norm_grad. */
    const view *epsilon = constant(p, x->dtype == DT_F32 ? 1e-12 : 1e-5);
    const view *rstd = mapped(p, &formula_rsqrt, mapped(p, &formula_add, saved.variance, epsilon));
    if (!refused(p))
        op_layer_norm_backward(p, dy, dense_input(p, x, dy->dtype),
                               &(int_list){"the shape of gamma", gamma->rank, gamma->shape}, gamma,
                               NULL, (norm_statistics){saved.mean, rstd, NULL}, out);
}

void group_norm_of(plan *p, const view *x, const view *gamma, const view *beta, int64_t groups,
                   double epsilon, const view *y, norm_statistics saved)
{
    want_rank(p, x, 2, OPERATOR_MAX_RANK);
    want_range(p, "num_groups", groups, 1, INT32_MAX);
    if (refused(p))
        return;
    const int64_t shape[] = {x->shape[0], groups};
    saved.mean = reshaped_output(p, saved.mean, 2, shape);
    saved.rstd = saved.rstd ? reshaped_output(p, saved.rstd, 2, shape) : NULL;
    op_group_norm(p, x, gamma, beta, grouping_of(x, groups), epsilon, NULL, y, saved);
}

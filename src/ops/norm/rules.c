#include "ops/norm/rules.h"

void want_positive_epsilon(plan *p, double epsilon)
{
    if (!(epsilon > 0))
        plan_refuse(p, "epsilon is %g, but must be above 0", epsilon);
}

void want_weight_dtype(plan *p, const view *weight, const view *x)
{
    want_dtype(p, weight, ONLY(x->dtype) | ONLY(DT_F32));
}

void want_trailing(plan *p, const view *x, const view *gamma, const view *statistic)
{
    want_rank(p, gamma, 1, x->rank);
    if (refused(p))
        return;
    int first = x->rank - gamma->rank;
    int64_t shape[VIEW_MAX_RANK];
    for (int axis = 0; axis < x->rank; axis++)
        shape[axis] = axis < first ? x->shape[axis] : 1;
    want_shape(p, gamma, gamma->rank, x->shape + first);
    want_shape(p, if_given(statistic), x->rank, shape);
}

void want_tiled_norm(plan *p, const view *x, const view *gamma, const view *statistic)
{
    want_weight_dtype(p, gamma, x);
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    want_trailing(p, x, gamma, statistic);
}

void want_channels_in_group(plan *p, int64_t channels, int64_t groups, int64_t most)
{
    want_range(p, "the number of channels in a group", channels / groups, 0, most);
}

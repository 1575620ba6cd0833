#include "legacy/types/distances.h"

#include <math.h>

#include "ops/reduce/distance.h"
#include "ops/reduce/reduce.h"

void cdist_gradient(plan *p, const view *grad, const view *first, const view *second,
                    const view *distances, double order, const view *out)
{
    if (order != -1)
        want_real_range(p, "p, unless it is -1 for infinity,", order, 0, INFINITY);
    want_rank(p, first, 3, OPERATOR_MAX_RANK);
    const view *const inputs[] = {first, second, grad, distances};
    for (size_t i = 0; i < sizeof inputs / sizeof inputs[0]; i++) {
        want_dtype(p, inputs[i], FLOATS);
        want_same_shape(p, inputs[i], first);
    }
    if (refused(p))
        return;
    const int last = first->rank - 1;
    int64_t shape[VIEW_MAX_RANK];
    for (int axis = 0; axis < last; axis++)
        shape[axis] = first->shape[axis < last - 1 ? axis : last];
    const view *each_batch = temporary(p, wide_float(first), last, shape);
    want_expandable(p, out, each_batch);
    want_same_dtype(p, out, first);
    if (element_count(first) == 0) {
        op_fill(p, 0, out);
        return;
    }
    op_cdist_backward(p, view_select(p, grad, last, 0), view_select(p, first, last - 1, 0),
                      view_select(p, second, last - 2, 0), view_select(p, distances, last, 0),
                      order, each_batch);
    op_sum_to(p, each_batch, out);
}

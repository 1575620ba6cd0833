#include "legacy/types/old_functions.h"

#include "legacy/types/copies.h"
#include "ops/index/scatter.h"

const view *turned_if(plan *p, const view *x, bool transposed)
{
    want_rank(p, x, 2, OPERATOR_MAX_RANK);
    return transposed ? view_transpose(p, x, x->rank - 2, x->rank - 1) : x;
}

static const view *in_shape(plan *p, const view *x, const int_list *shape)
{
    want_count(p, shape->name, shape->count, 0, OPERATOR_MAX_RANK);
    int64_t count = 1;
    for (int64_t axis = 0; axis < shape->count && !refused(p); axis++) {
        if (shape->items[axis] < 0 || __builtin_mul_overflow(count, shape->items[axis], &count))
            plan_refuse(p, "shape %s cannot exist", shape_text(p, shape->count, shape->items));
    }
    return refused(p) ? x : reshaped_input(p, x, (int)shape->count, shape->items);
}

void permute_and_reshape(plan *p, const view *x, const int_list *order, const int_list *shape,
                         bool permutes_first, const view *y)
{
    const view *shaped = in_shape(p, x, shape);
    copy_reshaped(p, permuted(p, permutes_first ? x : shaped, order), y);
}

void put_along(plan *p, const view *x, int64_t dim, const view *indices, const view *updates,
               const view *y)
{
    want_rank(p, x, 1, OPERATOR_MAX_RANK);
    want_dtype(p, indices, ONLY(DT_I32) | ONLY(DT_I64));
    want_same_dtype(p, updates, x);
    want_same_dtype(p, y, x);
    const int axis = want_axis(p, x, dim);
    view lines = *x;
    lines.shape[axis] = 1;
    op_scatter(p, x, axis, reshaped_input(p, indices, lines.rank, lines.shape),
               reshaped_input(p, updates, lines.rank, lines.shape), COMBINE_REPLACE, y);
}

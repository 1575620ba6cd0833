#include "ops/shape/rearrange.h"

#include "formulas/arithmetic.h"

static int64_t clamped_position(int64_t position, int64_t size)
{
    if (position >= 0)
        return position < size ? position : size;
    return position < -size ? 0 : position + size;
}

const view *view_sliced(plan *p, const view *v, int64_t dim, int64_t start, int64_t end,
                        int64_t step)
{
    int axis = want_axis(p, v, dim);
    if (refused(p))
        return v;
    start = clamped_position(start, size_at(v, axis));
    end = clamped_position(end, size_at(v, axis));
    return view_slice(p, v, axis, start, end > start ? (end - start - 1) / step + 1 : 0, step);
}

const view *view_sliced_along(plan *p, const view *v, const int_list *starts, const int_list *ends,
                              const int_list *axes, const int_list *steps)
{
    int64_t count = starts->count;
    axes = axes && axes->count > 0 ? axes : NULL;
    const int_list *lists[] = {ends, axes, steps};
    for (int i = 0; i < 3; i++) {
        if (lists[i])
            want_count(p, lists[i]->name, lists[i]->count, count, count);
    }
    want_axes(p, v, axes);
    for (int64_t i = 0; i < count && !refused(p); i++) {
        v = view_sliced(p, v, axes ? axes->items[i] : i, starts->items[i], ends->items[i],
                        steps ? steps->items[i] : 1);
    }
    return v;
}

void op_assign_slice(plan *p, const view *self, const view *values, const int_list *starts,
                     const int_list *ends, const int_list *axes, const int_list *steps)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    const view *slice = view_sliced_along(p, self, starts, ends, axes, steps);
    for (int64_t i = 0; i < steps->count && !refused(p); i++) {
        if (want_axis(p, self, axes && axes->count > 0 ? axes->items[i] : i) == self->rank - 1)
            want_range(p, "the stride along the last axis", steps->items[i], 1, 1);
    }
    copy_same_shape(p, values, slice);
}

void op_permute(plan *p, const view *self, const int_list *dims, const view *out)
{
    want_count(p, dims->name, dims->count, self->rank, self->rank);
    want_axes(p, self, dims);
    if (refused(p))
        return;
    int order[VIEW_MAX_RANK];
    for (int axis = 0; axis < self->rank; axis++)
        order[axis] = want_axis(p, self, dims->items[axis]);
    copy_same_shape(p, view_permute(p, self, order), out);
}

void op_expand(plan *p, const view *self, const int_list *size, const view *out)
{
    want_count(p, size->name, size->count, self->rank, OPERATOR_MAX_RANK);
    if (refused(p))
        return;
    int rank = (int)size->count;
    int64_t shape[VIEW_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        bool kept = size->items[axis] == -1 && rank - axis <= self->rank;
        shape[axis] = kept ? size_at(self, axis - rank) : size->items[axis];
    }
    want_shape(p, out, rank, shape);
    op_copy(p, self, out);
}

void op_flatten(plan *p, const view *self, int64_t axis, const view *out)
{
    axis_set columns = axes_from(self, want_axis(p, self, axis));
    want_shape(p, out, 2,
               (int64_t[]){element_count_over(self, ~columns), element_count_over(self, columns)});
    copy_reshaped(p, self, out);
}

void op_flip(plan *p, const view *self, const int_list *dims, const view *out)
{
    axis_set axes = dims->count > 0 ? want_axes(p, self, dims) : 0;
    for (int axis = 0; axis < self->rank; axis++) {
        if (axes & AXIS(axis))
            self = view_slice(p, self, axis, self->shape[axis] - 1, self->shape[axis], -1);
    }
    copy_same_shape(p, self, out);
}

/* Each shifted axis cuts the copy in two. */
static void roll_from(plan *p, const view *self, const int64_t *shifts, int axis, const view *out)
{
    while (axis < self->rank && shifts[axis] == 0)
        axis++;
    if (axis == self->rank) {
        op_copy(p, self, out);
        return;
    }
    int64_t shift = shifts[axis];
    int64_t rest = self->shape[axis] - shift;
    roll_from(p, view_narrow(p, self, axis, 0, rest), shifts, axis + 1,
              view_narrow(p, out, axis, shift, rest));
    roll_from(p, view_narrow(p, self, axis, rest, shift), shifts, axis + 1,
              view_narrow(p, out, axis, 0, shift));
}

void op_roll(plan *p, const view *self, const int_list *shifts, const int_list *dims,
             const view *out)
{
    bool is_flat = !dims || dims->count == 0;
    int64_t count = is_flat ? 1 : dims->count;
    want_same_shape(p, out, self);
    want_count(p, shifts->name, shifts->count, count, count);
    if (!is_flat)
        want_rank(p, self, 1, OPERATOR_MAX_RANK);
    const view *from = is_flat ? flattened(p, self) : self;
    const view *to = reshaped_output(p, out, from->rank, from->shape);
    int64_t totals[VIEW_MAX_RANK] = {0};
    for (int64_t i = 0; i < count && !refused(p); i++) {
        int axis = is_flat ? 0 : want_axis(p, from, dims->items[i]);
        int64_t size = from->shape[axis];
        if (size > 0)
            totals[axis] = (totals[axis] + shifts->items[i] % size + size) % size;
    }
    if (!computing(p))
        return;
    roll_from(p, from, totals, 0, to);
    copy_reshaped(p, to, out);
}

void op_repeat(plan *p, const view *self, const int_list *repeats, const view *out)
{
    want_count(p, repeats->name, repeats->count, self->rank, OPERATOR_MAX_RANK);
    if (refused(p))
        return;
    int rank = (int)repeats->count;
    self = view_with_rank(p, self, rank);
    int64_t shape[VIEW_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        if (__builtin_mul_overflow(size_at(self, axis), repeats->items[axis], &shape[axis]))
            plan_refuse(p, "repeats make axis %d too long", axis);
    }
    want_shape(p, out, rank, shape);
    if (!computing(p))
        return;
    for (int axis = rank - 1; axis >= 0; axis--) {
        self = view_unsqueeze(p, self, axis);
        out = view_split(p, out, axis, repeats->items[axis]);
    }
    op_copy(p, self, out);
}

void op_channel_shuffle(plan *p, const view *self, int64_t groups, const view *out)
{
    want_same_shape(p, out, self);
    if (refused(p) || !is_given(self))
        return;
    const view *shuffled = view_transpose(p, view_split(p, self, 1, groups), 1, 2);
    op_copy(p, shuffled, view_split(p, out, 1, self->shape[1] / groups));
}

void op_unfold_backward(plan *p, const view *grad, const int_list *input_sizes, int64_t dim,
                        int64_t size, int64_t step, const view *out)
{
    want_shape(p, out, (int)input_sizes->count, input_sizes->items);
    int axis = want_axis(p, out, dim);
    want_rank(p, grad, out->rank + 1, out->rank + 1);
    want_range(p, "size", size, 0, size_at(out, axis));
    if (refused(p))
        return;
    int64_t windows = (out->shape[axis] - size) / step + 1;
    view *model = view_edit(p, view_unsqueeze(p, out, out->rank));
    if (!model)
        return;
    model->shape[axis] = windows;
    model->shape[out->rank] = size;
    want_shape(p, grad, model->rank, model->shape);
    const view *totals = dense_output(p, out, wide_float(out));
    op_fill(p, 0, totals);
    /* One pass for each window, or for each place in a window: whichever are fewer. */
    bool by_window = windows < size;
    if (by_window)
        grad = view_transpose(p, grad, axis, out->rank);
    for (int64_t i = 0; computing(p) && i < (by_window ? windows : size); i++) {
        arena mark = p->memory;
        const view *part = by_window ? view_narrow(p, totals, axis, i * step, size)
                                     : view_slice(p, totals, axis, i, windows, step);
        map_as(p, &formula_add, totals->dtype, part, part, view_select(p, grad, out->rank, i));
        plan_rewind(p, mark);
    }
    op_copy(p, totals, out);
}

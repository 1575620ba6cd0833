#include "ops/index/gather.h"

#include "ops/index/combine.h"

/* One element of a rank-0 tensor has rank 0 too. */
static void infer_taken(plan *p, const view *out, const view *self, selection picked)
{
    infer_shape_of(p, out,
                   self->rank == 0 && element_count(picked.window) == 1 ? self : picked.window);
}

void op_take_lines(plan *p, const view *self, int64_t dim, const view *index, const view *out)
{
    selection picked = select_lines(p, self, dim, index, NEGATIVE_REFUSED);
    infer_taken(p, out, self, picked);
    if (is_given(self) && is_given(index))
        want_same_shape(p, out, self->rank == 0 ? self : picked.window);
    read_selection(p, picked, out);
}

void op_take_along(plan *p, const view *self, int64_t dim, const view *index, const view *out)
{
    selection picked = select_lines(p, self, dim, index, NEGATIVE_FROM_END);
    infer_taken(p, out, self, picked);
    if (self->rank > 0)
        want_same_shape(p, out, picked.window);
    /* The vendor leaves the output of a rank-0 tensor unchecked. */
    if (self->rank > 0 || computing(p))
        read_selection(p, picked, out);
}

void op_take_batched(plan *p, const view *self, int64_t dim, const view *index, int64_t batch_dims,
                     const view *out)
{
    int axis = want_axis(p, self, dim);
    self = view_with_rank(p, self, 1);
    want_range(p, "batchDims", batch_dims, 0, axis < index->rank ? axis : index->rank);
    for (int shared = 0; !refused(p) && shared < batch_dims; shared++)
        want_size(p, index, shared, self->shape[shared]);
    if (refused(p))
        return;
    const view *offsets = index_offsets(p, self, axis, index, NEGATIVE_REFUSED);
    read_selection(p, select_slices(p, self, axis, 1, offsets, (int)batch_dims), out);
}

void op_gather(plan *p, const view *self, int64_t dim, const view *index, const view *out)
{
    want_axis(p, self, dim);
    want_rank(p, index, self->rank > 1 ? self->rank : 0, self->rank > 1 ? self->rank : 1);
    want_same_shape(p, out, index);
    if (is_given(index))
        read_selection(p, select_elements(p, self, dim, index, NEGATIVE_FROM_END), out);
}

void op_gather_coordinates(plan *p, const view *self, const view *indices, bool counts_from_end,
                           const view *out)
{
    selection picked = select_coordinates(p, self, indices,
                                          counts_from_end ? NEGATIVE_FROM_END : NEGATIVE_REFUSED);
    want_same_shape(p, out, picked.window);
    read_selection(p, picked, out);
}

void op_take(plan *p, const view *self, const view *index, const view *out)
{
    want_same_shape(p, out, index);
    if (is_given(index))
        want_nonempty(p, self);
    const view *positions = checked_indices(p, index, element_count(self), NEGATIVE_FROM_END);
    read_selection(p, select_positions(p, self, positions), out);
}

/* Each position from 0 to `size`, as often as `repeats` says. */
static const view *repeated_positions(plan *p, const view *repeats, int64_t size, int64_t total)
{
    const view *positions = temporary(p, DT_I64, 1, &total);
    const view *times =
        checked_indices(p, view_expand(p, repeats, 1, &size), total + 1, NEGATIVE_REFUSED);
    if (!computing(p))
        return positions;
    int64_t done = 0;
    for (int64_t position = 0; position < size && done <= total; position++) {
        int64_t end = done + ((const int64_t *)times->data)[position];
        for (int64_t i = done; i < end && end <= total; i++)
            ((int64_t *)positions->data)[i] = position;
        done = end;
    }
    if (done != total) {
        plan_refuse(p, "repeats add up to %s than the %" PRId64 " of outputSize",
                    done < total ? "less" : "more", total);
    }
    return positions;
}

static void repeat_evenly(plan *p, const view *self, int64_t repeats, int axis, const view *out)
{
    int64_t size = size_at(self, axis);
    if ((__int128)size * repeats != size_at(out, axis)) {
        plan_refuse(p, "%s must have %" PRId64 " times the size of %s along axis %d",
                    describe(p, out), repeats, describe(p, self), axis);
    }
    if (is_given(out))
        op_copy(p, view_unsqueeze(p, self, axis + 1), view_split(p, out, axis, size));
}

void op_repeat_interleave(plan *p, const view *self, const view *repeats, int64_t dim,
                          int64_t output_size, const view *out)
{
    int axis = want_axis(p, self, dim);
    self = view_with_rank(p, self, 1);
    infer_resized(p, out, self, axis, output_size);
    want_same_but_along(p, out, self, axis);
    if (is_given(out))
        want_range(p, "outputSize", output_size, size_at(out, axis), size_at(out, axis));
    if (repeats->is_scalar) {
        repeat_evenly(p, self, scalar_integer(repeats), axis, out);
        return;
    }
    const view *positions = repeated_positions(p, repeats, size_at(self, axis), size_at(out, axis));
    const view *offsets = position_offsets(p, self, AXIS(axis), positions);
    read_selection(p, select_slices(p, self, axis, 1, offsets, 0), out);
}

void op_repeat_interleave_backward(plan *p, const view *grad, const view *repeats, int64_t dim,
                                   const view *out)
{
    int axis = want_axis(p, grad, dim);
    grad = view_with_rank(p, grad, 1);
    /* A single count is for every position, and only its value says how many those are. */
    if (element_count(repeats) != 1)
        infer_resized(p, out, grad, axis, element_count(repeats));
    out = view_with_rank(p, out, 1);
    want_same_but_along(p, out, grad, axis);
    const view *positions = repeated_positions(p, repeats, size_at(out, axis), size_at(grad, axis));
    selection picked = select_lines(p, out, axis, positions, NEGATIVE_REFUSED);
    op_fill(p, 0, out);
    combine_into_selection(p, picked, grad, COMBINE_ADD);
}

void op_repeat_positions(plan *p, const view *repeats, int64_t output_size, const view *out)
{
    want_rank(p, if_given(repeats), 1, 1);
    want_shape(p, out, 1, &output_size);
    if (!refused(p))
        op_copy(p, repeated_positions(p, repeats, element_count(repeats), output_size), out);
}

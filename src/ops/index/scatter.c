#include "ops/index/scatter.h"

#include "formulas/arithmetic.h"

combination want_combination(plan *p, int64_t reduce, const view *index)
{
    if (!is_given(index))
        return COMBINE_REPLACE;
    want_range(p, "reduce", reduce, COMBINE_REPLACE, COMBINE_MULTIPLY);
    return refused(p) ? COMBINE_REPLACE : (combination)reduce;
}

/* The part of `source` that has an index. */
static const view *indexed_part(plan *p, const view *source, const view *index)
{
    source = view_with_rank(p, source, 1);
    want_rank(p, source, index->rank, index->rank);
    for (int axis = 0; axis < index->rank && !refused(p); axis++) {
        if (source->shape[axis] != index->shape[axis])
            source = view_narrow(p, source, axis, 0, index->shape[axis]);
    }
    return source;
}

void op_scatter(plan *p, const view *self, int64_t dim, const view *index, const view *source,
                combination how, const view *out)
{
    want_axis(p, self, dim);
    want_same_shape(p, out, self);
    if (!is_given(index)) {
        op_copy(p, self, out);
        return;
    }
    selection picked = select_elements(p, out, dim, index, NEGATIVE_FROM_END);
    const view *values = source->is_scalar ? dense_input(p, source, out->dtype)
                                           : indexed_part(p, source, picked.window);
    op_copy(p, self, out);
    combine_into_selection(p, picked, values, how);
}

void op_index_copy(plan *p, const view *self, int64_t dim, const view *index, const view *source,
                   const view *out)
{
    want_same_shape(p, out, self);
    selection picked = select_lines(p, out, dim, index, NEGATIVE_REFUSED);
    op_copy(p, self, out);
    write_selection(p, picked, shaped_as_selection(p, source, picked));
}

void op_index_add(plan *p, const view *self, int64_t dim, const view *index, const view *source,
                  const view *alpha, const view *out)
{
    want_same_shape(p, out, self);
    selection picked = select_lines(p, out, dim, index, NEGATIVE_REFUSED);
    const view *values = shaped_as_selection(p, source, picked);
    if (dtype_in(alpha->dtype, COMPLEXES) || scalar_real(alpha) != 1) {
        dtype wide = lane_dtype(dtype_lane(out->dtype));
        const view *scaled = temporary_like(p, wide, values);
        map_as(p, &formula_multiply, wide, scaled, values, alpha);
        values = scaled;
    }
    op_copy(p, self, out);
    combine_into_selection(p, picked, values, COMBINE_ADD);
}

void op_index_fill(plan *p, const view *self, int64_t dim, const view *index, const view *value,
                   const view *out)
{
    want_same_shape(p, out, self);
    index = indices_in_range(p, index, size_at(out, want_axis(p, out, dim)));
    selection picked = select_lines(p, out, dim, index, NEGATIVE_FROM_END);
    op_copy(p, self, out);
    write_selection(p, picked, dense_input(p, value, out->dtype));
}

void op_index_fill_listed(plan *p, const view *self, int64_t dim, const int_list *index,
                          const view *value, const view *out)
{
    int64_t size = size_at(self, want_axis(p, self, dim));
    for (int64_t i = 0; i < index->count && is_given(self); i++)
        want_range(p, "an item of index", index->items[i], -size, size - 1);
    op_index_fill(p, self, dim, view_of_ints(p, index), value, out);
}

void op_scatter_coordinates(plan *p, const view *self, const view *indices, const view *updates,
                            const view *out)
{
    want_same_shape(p, out, self);
    selection picked = select_coordinates(p, out, indices, NEGATIVE_REFUSED);
    op_copy(p, self, out);
    write_selection(p, picked, shaped_as_selection(p, updates, picked));
}

void op_put(plan *p, const view *self, const view *index, const view *source, bool accumulate)
{
    if (is_given(index))
        want_nonempty(p, self);
    const view *positions = checked_indices(p, index, element_count(self), NEGATIVE_FROM_END);
    const view *values = reshaped_input(p, source, index->rank, index->shape);
    combine_into_selection(p, select_positions(p, self, positions), values,
                           accumulate ? COMBINE_ADD : COMBINE_REPLACE);
}

void op_add_to_rows(plan *p, const view *self, const view *indices, const view *updates)
{
    selection picked = select_along(p, self, 0, indices, NEGATIVE_REFUSED);
    combine_into_selection(p, picked, shaped_as_selection(p, updates, picked), COMBINE_ADD);
}

void op_scatter_runs(plan *p, const view *self, const view *starts, const view *updates,
                     int64_t dim)
{
    int axis = want_axis(p, self, dim);
    want_range(p, "axis", axis, 1, self->rank - 1);
    int64_t batches = size_at(updates, 0);
    int64_t length = size_at(updates, axis);
    want_shape(p, starts, 1, &batches);
    const view *room = view_narrow(p, view_narrow(p, self, 0, 0, batches), axis, 0, length);
    want_same_shape(p, updates, room);
    if (refused(p))
        return;
    const view *firsts =
        checked_indices(p, starts, self->shape[axis] - length + 1, NEGATIVE_REFUSED);
    const view *offsets = position_offsets(p, self, AXIS(axis), firsts);
    write_selection(p, select_slices(p, room, 1, 0, offsets, 1), updates);
}

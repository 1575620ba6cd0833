#include "ops/index/scatter.h"

#include "formulas/arithmetic.h"
#include "ops/fill/filling.h"
#include "ops/primitives/ignored.h"

enum {
    /* The vendor also has names for maximum, minimum and mean, but no page gives them to a 910B. */
    LAST_NAMED_REDUCTION = 5
};

combination want_combination(plan *p, int64_t reduce, const view *index)
{
    if (!is_given(index))
        return COMBINE_REPLACE;
    if (reduce < 0 || reduce > LAST_NAMED_REDUCTION) {
        warn_ignored(p, "reduce names no reduction, so a 910B replaces the elements");
        return COMBINE_REPLACE;
    }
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

const view *scattered_value(plan *p, const view *value, const view *self)
{
    if (dtype_in(value->dtype, COMPLEXES) && !dtype_in(self->dtype, COMPLEXES))
        plan_refuse(p, "value is complex, but %s is not", describe(p, self));
    return stored_in(p, value, self);
}

void op_scatter(plan *p, const view *self, int64_t dim, const view *index, const view *source,
                combination how, const view *out)
{
    want_same_shape(p, out, self);
    if (!is_given(index)) {
        op_copy(p, self, out);
        return;
    }
    if (!source->is_scalar) {
        want_rank(p, index, self->rank, self->rank);
        want_rank(p, source, self->rank, self->rank);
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
    if (self->rank > 0 && source->rank > 0)
        want_same_shape(p, source, picked.window);
    op_copy(p, self, out);
    write_selection(p, picked, shaped_as_selection(p, source, picked));
}

void op_index_add(plan *p, const view *self, int64_t dim, const view *index, const view *source,
                  const view *alpha, const view *out)
{
    want_same_shape(p, out, self);
    selection picked = select_lines(p, out, dim, index, NEGATIVE_REFUSED);
    if (self->rank > 0)
        want_same_shape(p, view_with_rank(p, source, 1), picked.window);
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
                            bool checks_rank, const view *out)
{
    want_same_shape(p, out, self);
    selection picked = select_coordinates(p, out, indices, NEGATIVE_REFUSED);
    if (checks_rank)
        want_same_shape(p, updates, picked.window);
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
    /* The ranks say whether the last axis of the indices holds coordinates. */
    bool are_coordinates = updates->rank == indices->rank - 1 + self->rank - size_at(indices, -1);
    selection picked = are_coordinates ? select_coordinates(p, self, indices, NEGATIVE_REFUSED)
                                       : select_along(p, self, 0, indices, NEGATIVE_REFUSED);
    want_same_shape(p, updates, picked.window);
    combine_into_selection(p, picked, updates, COMBINE_ADD);
}

void op_coalesce(plan *p, const view *groups, const view *coordinates, const view *values,
                 const view *group_coordinates, const view *group_values)
{
    want_shape(p, groups, 1, (int64_t[]){size_at(coordinates, 0)});
    selection places = select_lines(p, group_coordinates, 0, groups, NEGATIVE_REFUSED);
    selection sums = select_lines(p, group_values, 0, groups, NEGATIVE_REFUSED);
    want_same_shape(p, coordinates, places.window);
    want_same_shape(p, values, sums.window);
    write_selection(p, places, coordinates);
    combine_into_selection(p, sums, values, COMBINE_ADD);
}

#include "ops/index/subscript.h"

#include "ops/index/combine.h"
#include "ops/index/masking.h"

static bool is_mask(const view *index)
{
    return index->dtype == DT_BOOL && is_given(index);
}

static int64_t given_count(const view_list *indices)
{
    int64_t count = 0;
    for (int64_t i = 0; i < indices->count; i++)
        count += is_given(indices->items[i]);
    return count;
}

/* With a mask, only data gives the selection its shape. */
static bool shape_is_known(const plan *p, const view_list *indices)
{
    for (int64_t i = 0; i < indices->count; i++) {
        if (is_mask(indices->items[i]))
            return computing(p);
    }
    return true;
}

/* Neighbouring indexed axes are replaced where they are. Others go to the front. */
static selection select_indexed_axes(plan *p, const view *self, axis_set indexed,
                                     const view *offsets)
{
    int first = indexed ? __builtin_ctz(indexed) : 0;
    int count = __builtin_popcount(indexed);
    if (indexed >> first == AXIS(count) - 1)
        return select_slices(p, self, first, count, offsets, 0);
    for (int axis = 0, moved = 0; axis < self->rank; axis++) {
        if (indexed & AXIS(axis))
            self = view_move_axis(p, self, axis, moved++);
    }
    return select_slices(p, self, 0, count, offsets, 0);
}

static const view *mask_offsets(plan *p, const view *self, int axis, const view *mask)
{
    for (int own = 0; own < mask->rank; own++)
        want_size(p, mask, own, self->shape[axis + own]);
    axis_set axes = AXIS(axis + mask->rank) - AXIS(axis);
    return position_offsets(p, self, axes, true_positions(p, mask));
}

static selection select_subscript(plan *p, const view *self, const view_list *indices)
{
    const view *offsets = NULL;
    axis_set indexed = 0;
    int axis = 0;
    for (int64_t i = 0; i < indices->count && !refused(p); i++) {
        const view *index = indices->items[i];
        int covered = is_mask(index) ? index->rank : 1;
        if (axis + covered > self->rank) {
            plan_refuse(p, "indices cover more axes than %s has", describe(p, self));
        } else if (is_given(index)) {
            const view *own = is_mask(index)
                                  ? mask_offsets(p, self, axis, index)
                                  : index_offsets(p, self, axis, index, NEGATIVE_FROM_END);
            offsets = add_offsets(p, offsets, own, 1);
            indexed |= AXIS(axis + covered) - AXIS(axis);
        }
        axis += covered;
    }
    return select_indexed_axes(p, self, indexed, offsets ? offsets : constant_integer(p, 0));
}

void op_index(plan *p, const view *self, const view_list *indices, const view *out)
{
    /* An empty output shows that an empty index really is one. */
    if (!is_given(out) && given_count(indices) < indices->count)
        return;
    selection picked = select_subscript(p, self, indices);
    if (shape_is_known(p, indices))
        read_selection(p, picked, out);
}

void op_index_put(plan *p, const view *self, const view_list *indices, const view *values,
                  bool accumulate)
{
    /* Indices that are all empty pick nothing: they are what an all-false mask expands to. */
    if (given_count(indices) == 0 || !is_given(self) || !is_given(values))
        return;
    selection picked = select_subscript(p, self, indices);
    while (!refused(p) && values->rank > picked.window->rank && values->shape[0] == 1)
        values = view_select(p, values, 0, 0);
    if (shape_is_known(p, indices))
        combine_into_selection(p, picked, values, accumulate ? COMBINE_ADD : COMBINE_REPLACE);
}

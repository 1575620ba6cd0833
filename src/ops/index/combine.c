#include "ops/index/combine.h"

#include <string.h>

#include "formulas/arithmetic.h"
#include "ops/fill/filling.h"

/* For each key, the position of the first that equals it. */
static const view *first_occurrences(plan *p, const view *keys)
{
    int64_t count = element_count(keys);
    int bits = 65 - __builtin_clzll((uint64_t)count | 1);
    uint64_t slots = (uint64_t)1 << bits;
    const view *firsts = temporary_like(p, DT_I64, keys);
    int64_t *seen = plan_allocate(p, (int64_t)slots, sizeof *seen);
    if (!computing(p))
        return firsts;
    memset(seen, -1, slots * sizeof *seen);
    const int64_t *key = (const int64_t *)keys->data;
    for (int64_t i = 0; i < count; i++) {
        uint64_t slot = (uint64_t)key[i] * 0x9e3779b97f4a7c15U >> (64 - bits);
        while (seen[slot] >= 0 && key[seen[slot]] != key[i])
            slot = (slot + 1) & (slots - 1);
        if (seen[slot] < 0)
            seen[slot] = i;
        ((int64_t *)firsts->data)[i] = seen[slot];
    }
    return firsts;
}

/* Selects from `copy`, which has the shape of `picked`, so that positions which share an element
 * of the table share one of the copy. */
static selection select_in_copy(plan *p, selection picked, const view *copy)
{
    view *window = view_edit(p, copy);
    const view *keys = picked.offsets;
    axis_set varying = 0;
    for (int axis = 0; window && axis < copy->rank; axis++) {
        int64_t size = picked.offsets->shape[axis];
        if (size == 1)
            continue;
        varying |= AXIS(axis);
        window->strides[axis] = 0;
        if (picked.window->strides[axis] != 0) {
            const view *steps = counting_along(p, size, copy->rank - 1 - axis);
            keys = add_offsets(p, keys, steps, picked.window->strides[axis]);
        }
    }
    if (refused(p))
        return picked;
    return (selection){window, position_offsets(p, copy, varying, first_occurrences(p, keys))};
}

static void fold(plan *p, selection picked, const view *values, combination how)
{
    dtype type = picked.window->dtype;
    if (values->dtype != type)
        values = dense_input(p, values, type);
    if (how == COMBINE_MEAN)
        write_selection(p, picked, constant(p, 0));
    const formula *rule = how == COMBINE_MULTIPLY ? &formula_multiply : &formula_add;
    fold_into_selection(p, picked, rule, values);
}

static const view *count_values(plan *p, selection picked)
{
    const view *counts = temporary_like(p, DT_I64, picked.offsets);
    op_fill(p, 0, counts);
    selection merged = select_in_copy(p, picked, counts);
    fold_into_selection(p, merged, &formula_add, constant_integer(p, 1));
    return selected(p, merged, DT_I64);
}

void combine_into_selection(plan *p, selection picked, const view *values, combination how)
{
    if (refused(p))
        return;
    if (how == COMBINE_REPLACE) {
        write_selection(p, picked, values);
        return;
    }
    dtype type = picked.window->dtype;
    dtype wide = lane_dtype(dtype_lane(type));
    if (!computing(p) || (type == wide && how != COMBINE_MEAN)) {
        fold(p, picked, values, how);
        return;
    }
    if (element_count(picked.window) == 0)
        return;
    /* Only the selected elements are widened, so the table's size does not count. */
    selection merged = select_in_copy(p, picked, selected(p, picked, wide));
    fold(p, merged, values, how);
    const view *results = selected(p, merged, wide);
    if (how == COMBINE_MEAN)
        map_as(p, &formula_divide, wide, results, results, count_values(p, picked));
    write_selection(p, picked, dense_input(p, results, type));
}

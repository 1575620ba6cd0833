#include "ops/attention/batch.h"

#include <string.h>

const int_list *if_listed(const int_list *list)
{
    return list && list->count > 0 ? list : NULL;
}

bool only_sizes_workspace(const plan *p)
{
    return strstr(p->call.function, "GetMaxWorkspaceSize") != NULL;
}

/* Among B, N, S and D. T is S with a B of 1, and H is N and D together. */
static int axis_named(char letter)
{
    return letter == 'B' ? 0 : letter == 'N' ? 1 : letter == 'S' || letter == 'T' ? 2 : 3;
}

const view *by_heads(plan *p, const view *v, const char *layout, int64_t heads)
{
    int rank = (int)strcspn(layout, "_");
    if (v && v->rank != rank)
        plan_refuse(p, "%s must have rank %d for the layout %.*s", describe(p, v), rank, rank,
                    layout);
    view *turned = view_edit(p, v);
    if (!turned)
        return v;
    turned->rank = 4;
    turned->shape[0] = 1;
    turned->strides[0] = 0;
    for (int axis = 0; axis < rank; axis++) {
        char letter = layout[axis];
        int to = axis_named(letter);
        turned->shape[to] = v->shape[axis];
        turned->strides[to] = v->strides[axis];
        if ((letter == 'N' && v->shape[axis] != heads) ||
            (letter == 'H' && v->shape[axis] % heads != 0)) {
            plan_refuse(p, "%s in the layout %.*s does not have %" PRId64 " heads", describe(p, v),
                        rank, layout, heads);
        } else if (letter == 'H') {
            turned->shape[1] = heads;
            turned->shape[3] /= heads;
            turned->strides[1] = heads > 1 ? turned->shape[3] * v->strides[axis] : 0;
        }
    }
    return turned;
}

const view *want_by_heads(plan *p, const view *v, const char *layout, const int64_t shape[4])
{
    int rank = (int)strcspn(layout, "_");
    int64_t laid_out[4];
    for (int axis = 0; axis < rank; axis++) {
        int64_t copies = layout[axis] == 'H' ? shape[1] : 1;
        if (__builtin_mul_overflow(shape[axis_named(layout[axis])], copies, &laid_out[axis]))
            laid_out[axis] = INT64_MAX;
    }
    want_shape(p, v, rank, laid_out);
    return by_heads(p, v, layout, shape[1]);
}

const view *sequence_of(plan *p, const view *v, extent where)
{
    return view_narrow(p, view_select(p, v, 0, where.batch), 1, where.start, where.length);
}

int64_t want_running_totals(plan *p, const int_list *totals, int64_t limit)
{
    int64_t longest = 0;
    for (int64_t i = 0, last = 0; i < totals->count; last = totals->items[i++]) {
        int64_t total = totals->items[i];
        if (total < last || total > limit) {
            plan_refuse(p,
                        "%s[%" PRId64 "] is %" PRId64 ", but as a running total it must be from "
                        "%" PRId64 " to %" PRId64,
                        totals->name, i, total, last, limit);
            return 0;
        }
        longest = total - last > longest ? total - last : longest;
    }
    return longest;
}

extent extent_in_totals(const int_list *totals, int64_t index)
{
    int64_t start = index > 0 ? totals->items[index - 1] : 0;
    return (extent){0, start, totals->items[index] - start};
}

#include "ops/attention/batch.h"

#include <string.h>

enum {
    TRIANGLE_SIZE = 2048
};

const view *if_given(const view *v)
{
    return is_given(v) ? v : NULL;
}

const int_list *if_listed(const int_list *list)
{
    return list && list->count > 0 ? list : NULL;
}

void want_unused(plan *p, const view *v)
{
    if (is_given(v))
        plan_refuse(p, "%s is not implemented in aclshim, and must be null", name_of(p, v));
}

void want_no_offsets(plan *p, const int_list *starts)
{
    for (int64_t i = 0; starts && i < starts->count; i++) {
        if (starts->items[i] != 0)
            plan_refuse(p, "%s other than 0 is not implemented in aclshim", starts->name);
    }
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
        int to = letter == 'B' ? 0 : letter == 'N' ? 1 : letter == 'S' || letter == 'T' ? 2 : 3;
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

const view *want_score_mask(plan *p, const view *mask, const int64_t scores[4])
{
    want_rank(p, mask, 2, 4);
    const view *wide = view_with_rank(p, mask, 4);
    if (!mask || refused(p))
        return wide;
    const int64_t *shape = wide->shape;
    bool fits = (shape[0] == 1 || shape[0] == scores[0]) &&
                (shape[1] == 1 || shape[1] == scores[1]) &&
                (shape[2] == 1 || shape[2] >= scores[2]) && shape[3] >= scores[3];
    if (!fits)
        plan_refuse(p, "%s does not cover scores of shape %s", describe(p, mask),
                    shape_text(p, 4, scores));
    return wide;
}

bool is_triangle(const view *mask)
{
    return mask && size_at(mask, -1) == TRIANGLE_SIZE && size_at(mask, -2) == TRIANGLE_SIZE &&
           element_count(mask) == (int64_t)TRIANGLE_SIZE * TRIANGLE_SIZE;
}

const view *want_sparsity(plan *p, sparsity *sparse, const view *mask)
{
    want_range(p, "sparseMode", sparse->mode, SPARSE_BAND_AND_MASK, SPARSE_BAND_FROM_END);
    if (sparse->mode <= SPARSE_MASK) {
        sparse->mode = mask ? sparse->mode : SPARSE_MASK;
        return mask;
    }
    if (!is_triangle(mask))
        plan_refuse(p, "sparseMode %" PRId64 " takes a triangular mask of %d by %d, not %s",
                    sparse->mode, TRIANGLE_SIZE, TRIANGLE_SIZE, mask ? describe(p, mask) : "null");
    return NULL;
}

static const view *mask_of(plan *p, const view *mask, int64_t batch, int64_t queries, int64_t keys)
{
    if (!mask)
        return NULL;
    view *part = view_edit(p, view_select(p, mask, 0, mask->shape[0] == 1 ? 0 : batch));
    if (part) {
        part->shape[1] = part->shape[1] == 1 ? 1 : queries;
        part->shape[2] = keys;
    }
    return part;
}

/* Callers pass the largest number for "no limit", which must not overflow here. */
static int64_t tamed(int64_t tokens)
{
    const int64_t far = INT64_MAX / 4;
    return tokens > far ? far : tokens < -far ? -far : tokens;
}

void place_masks(plan *p, attention *sequence, sparsity sparse, int64_t batch, int64_t queries,
                 int64_t keys)
{
    sequence->bias = mask_of(p, sequence->bias, batch, queries, keys);
    sequence->hidden = mask_of(p, sequence->hidden, batch, queries, keys);
    bool is_causal =
        sparse.mode == SPARSE_CAUSAL_FROM_START || sparse.mode == SPARSE_CAUSAL_FROM_END;
    int64_t diagonal = sparse.mode >= SPARSE_CAUSAL_FROM_END ? keys - queries : 0;
    sequence->banded = sparse.mode != SPARSE_MASK;
    sequence->band_low = diagonal - tamed(is_causal ? INT64_MAX : sparse.before);
    sequence->band_high = diagonal + tamed(is_causal ? 0 : sparse.after);
}

#include "ops/shape/joining.h"

#include "base/rounding.h"
#include "ops/formats/labels.h"
#include "ops/shape/rearrange.h"

static bool is_passed_over(const view *member)
{
    return member->rank == 1 && member->shape[0] == 0;
}

static void want_joinable(plan *p, const view_list *tensors, const view *out)
{
    if (has_open_dtype(p, out))
        infer_dtype(p, out, result_dtype(p, (int)tensors->count, tensors->items));
    for (int64_t i = 0; i < tensors->count; i++) {
        if (!is_passed_over(tensors->items[i]))
            want_castable(p, tensors->items[i]->dtype, out);
    }
}

/* Copies between `part` and as much of `whole`, from `start` along the axis. */
static void copy_part(plan *p, const view *part, const view *whole, int axis, int64_t start,
                      bool into_whole)
{
    want_same_but_along(p, part, whole, axis);
    if (!computing(p))
        return;
    arena mark = p->memory;
    const view *place = view_narrow(p, whole, axis, start, size_at(part, axis));
    op_copy(p, into_whole ? part : place, into_whole ? place : part);
    plan_rewind(p, mark);
}

void op_cat(plan *p, const view_list *tensors, int64_t dim, const view *out)
{
    want_joinable(p, tensors, out);
    const view *model = NULL;
    int axis = 0;
    int64_t total = 0;
    for (int64_t i = 0; i < tensors->count && !refused(p); i++) {
        if (is_passed_over(tensors->items[i]))
            continue;
        model = tensors->items[i];
        want_same_label(p, model, out);
        axis = want_axis(p, model, dim);
        total += size_at(model, axis);
    }
    if (model)
        want_resized(p, out, model, axis, total);
    else
        want_elements(p, out, 0);
    for (int64_t i = 0, done = 0; i < tensors->count && !refused(p); i++) {
        if (is_passed_over(tensors->items[i]))
            continue;
        copy_part(p, tensors->items[i], out, axis, done, true);
        done += size_at(tensors->items[i], axis);
    }
}

void op_stack(plan *p, const view_list *tensors, int64_t dim, const view *out)
{
    want_joinable(p, tensors, out);
    int rank = tensors->items[0]->rank;
    want_range(p, "dim", dim, -rank - 1, rank);
    if (refused(p))
        return;
    int axis = (int)(dim < 0 ? dim + rank + 1 : dim);
    want_resized(p, out, view_unsqueeze(p, tensors->items[0], axis), axis, tensors->count);
    for (int64_t i = 0; i < tensors->count && !refused(p); i++) {
        arena mark = p->memory;
        want_same_shape(p, tensors->items[i], tensors->items[0]);
        copy_part(p, view_unsqueeze(p, tensors->items[i], axis), out, axis, i, true);
        plan_rewind(p, mark);
    }
}

/* Padded with zeros along the first axis, as [chunks, the rest]. */
static const view *in_chunks(plan *p, const view *v, int64_t chunks)
{
    int64_t shape[VIEW_MAX_RANK];
    memcpy(shape, v->shape, sizeof shape);
    shape[0] = round_up(shape[0], chunks);
    const view *padded = temporary(p, v->dtype, v->rank, shape);
    op_fill(p, 0, view_narrow(p, padded, 0, v->shape[0], shape[0] - v->shape[0]));
    op_copy(p, v, view_narrow(p, padded, 0, 0, v->shape[0]));
    return reshaped_input(p, padded, 2, (int64_t[]){chunks, element_count(padded) / chunks});
}

void op_chunk_cat(plan *p, const view_list *tensors, int64_t chunks, const view *out)
{
    want_joinable(p, tensors, out);
    if (tensors->items[0]->dtype == DT_F32)
        want_dtype(p, out, ONLY(DT_F32));
    int64_t total = 0;
    for (int64_t i = 0; i < tensors->count && !refused(p); i++) {
        const view *member = tensors->items[i];
        want_same_dtype(p, member, tensors->items[0]);
        total += pieces_of(size_at(member, 0), chunks) * element_count_over(member, ~AXIS(0));
    }
    want_shape(p, out, 2, (int64_t[]){chunks, total});
    for (int64_t i = 0, done = 0; i < tensors->count && computing(p); i++) {
        arena mark = p->memory;
        const view *part = in_chunks(p, tensors->items[i], chunks);
        copy_part(p, part, out, 1, done, true);
        done += size_at(part, -1);
        plan_rewind(p, mark);
    }
}

void op_split(plan *p, const view *self, int64_t size, int64_t dim, const view_list *out)
{
    int axis = want_axis(p, self, dim);
    int64_t total = size_at(self, axis);
    if (total == 0)
        want_range(p, "splitSections of an empty axis", size, 0, 0);
    /* Any outputs will do for an empty axis. PyTorch gives one. */
    if (total == 0 && !p->is_inferring)
        return;
    want_range(p, "splitSections", size, total > 0, INT64_MAX);
    if (refused(p))
        return;
    int64_t parts = total == 0 ? 1 : (total - 1) / size + 1;
    want_output_count(p, out, parts);
    for (int64_t i = 0; i < parts && !refused(p); i++) {
        want_resized(p, out->items[i], self, axis, i + 1 < parts ? size : total - i * size);
        want_same_dtype(p, out->items[i], out->items[0]);
        copy_part(p, out->items[i], self, axis, i * size, false);
    }
}

void op_split_sized(plan *p, const view *self, const int_list *sizes, int64_t dim,
                    const view_list *out)
{
    int axis = want_axis(p, self, dim);
    want_output_count(p, out, sizes->count);
    int64_t done = 0;
    for (int64_t i = 0; i < sizes->count && !refused(p); i++) {
        want_resized(p, out->items[i], self, axis, sizes->items[i]);
        copy_part(p, out->items[i], self, axis, done, false);
        done += size_at(out->items[i], axis);
    }
    want_range(p, "the sum of splitSize", done, size_at(self, axis), size_at(self, axis));
}

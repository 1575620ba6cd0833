#include "tensor/inference.h"

#include "tensor/want.h"

void infer_shape(plan *p, const view *out, int rank, const int64_t *shape)
{
    if (!is_open(p, out) || refused(p))
        return;
    view *settled = &out->source->described;
    int64_t count = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        settled->shape[axis] = shape[axis];
        settled->strides[axis] = count;
        if (shape[axis] < 0 ||
            __builtin_mul_overflow(count, shape[axis] ? shape[axis] : 1, &count) ||
            count > (int64_t)1 << TENSOR_MAX_ELEMENTS_LOG2) {
            plan_refuse(p, "%s would have the shape %s, which is negative or too large",
                        name_of(p, out), shape_text(p, rank, shape));
            return;
        }
    }
    settled->rank = rank;
    out->source->reach = element_count(settled);
    out->source->is_open = false;
}

void infer_shape_of(plan *p, const view *out, const view *model)
{
    if (model && !is_open(p, model))
        infer_shape(p, out, model->rank, model->shape);
}

void infer_resized(plan *p, const view *out, const view *model, int axis, int64_t size)
{
    if (!is_open(p, out) || refused(p))
        return;
    view resized = *model;
    resized.shape[axis] = size;
    infer_shape(p, out, resized.rank, resized.shape);
}

void infer_broadcast(plan *p, const view *out, int count, const view *const *views)
{
    int64_t shape[VIEW_MAX_RANK];
    if (is_open(p, out))
        infer_shape(p, out, want_broadcast(p, count, views, shape), shape);
}

void infer_dtype(plan *p, const view *out, dtype type)
{
    if (has_open_dtype(p, out)) {
        out->source->described.dtype = type;
        out->source->has_open_dtype = false;
    }
}

void infer_widened(plan *p, const view *out, const view *model, dtype widened)
{
    infer_dtype(p, out, dtype_in(model->dtype, INTEGRAL) ? widened : model->dtype);
}

dtype result_dtype(plan *p, int count, const view *const *views)
{
    const view **narrowed = plan_allocate(p, count, sizeof(const view *));
    for (int i = 0; narrowed && i < count; i++) {
        /* Only numbers have data while checking, even those that promote as tensors do. */
        view *number = views[i]->is_scalar || views[i]->data ? view_edit(p, views[i]) : NULL;
        narrowed[i] = number ? number : views[i];
        if (!number)
            continue;
        number->is_scalar = true;
        if (number->dtype == DT_F64 || number->dtype == DT_C128)
            number->dtype = number->dtype == DT_F64 ? DT_F32 : DT_C64;
    }
    return narrowed ? want_promotion(p, count, narrowed, DT_F32) : DT_F32;
}

void want_output_count(plan *p, const view_list *outputs, int64_t count)
{
    if (!outputs || refused(p))
        return;
    if (p->is_inferring && outputs->count == 0 && count > MAX_LIST_MEMBERS) {
        plan_refuse(p, "%s would have %" PRId64 " members, and the limit is %d", outputs->name,
                    count, MAX_LIST_MEMBERS);
    } else if (p->is_inferring && outputs->count == 0 && count > 0) {
        p->status = NEEDS_MEMBERS;
        p->wanted_members = count;
    }
    want_count(p, outputs->name, outputs->count, count, count);
}

void refuse_open(plan *p, const view *out)
{
    plan_refuse(p, "the shape of %s does not follow from the other arguments, so it must be given",
                name_of(p, out));
}

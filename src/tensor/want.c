#include "tensor/want.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "report/finding.h"
#include "tensor/held_refusal.h"

bool want_given(plan *p, const void *argument, const char *name)
{
    if (!argument)
        plan_refuse_as(p, ACLNN_ERR_PARAM_NULLPTR, "%s is null", name);
    return argument != NULL;
}

void want_absent(plan *p, const view *v)
{
    if (is_given(v))
        plan_refuse(p, "%s is not implemented in aclshim, and must be null", name_of(p, v));
}

static void refuse_and_report(plan *p, finding_kind kind, const char *sentence)
{
    if (refused(p))
        return;
    if (!held_sentence_of(p))
        report_finding(&(finding){.kind = kind, .call = p->call}, "%s", sentence);
    plan_refuse_as(p, ACLNN_ERR_PARAM_INVALID, "%s", sentence);
}

__attribute__((cold, noinline)) static void refuse_dtype(plan *p, const view *v, dtype_set accepted)
{
    const char *names = "";
    for (dtype type = 0; type < DT_COUNT; type++) {
        if (dtype_in(type, accepted))
            names = plan_text(p, "%s%s%s", names, *names ? ", " : "", dtype_name(type));
    }
    /* Those who hold their refusals have no list of the vendor's behind them. */
    const char *taker = held_sentence_of(p) ? "aclshim" : "a 910B";
    refuse_and_report(p, FINDING_UNSUPPORTED_DTYPE,
                      plan_text(p, "%s is %s, but here %s takes %s", name_of(p, v),
                                dtype_name(v->dtype), taker, *names ? names : "no tensor"));
}

void want_dtype(plan *p, const view *v, dtype_set accepted)
{
    if (!v || dtype_in(v->dtype, accepted) || refused(p))
        return;
    if (has_open_dtype(p, v) && accepted)
        v->source->described.dtype = (dtype)__builtin_ctzll(accepted);
    else
        refuse_dtype(p, v, accepted);
}

void want_same_dtype(plan *p, const view *v, const view *model)
{
    if (v && model && p->is_inferring)
        infer_dtype(p, has_open_dtype(p, v) ? v : model,
                    has_open_dtype(p, v) ? model->dtype : v->dtype);
    if (!v || !model || v->dtype == model->dtype)
        return;
    plan_refuse_as(p, ACLNN_ERR_PARAM_INVALID, "%s is %s, but must be %s as %s is", name_of(p, v),
                   dtype_name(v->dtype), dtype_name(model->dtype), name_of(p, model));
}

void want_result_dtype(plan *p, const view *out, dtype type)
{
    if (p->infers_dtype_argument)
        return;
    if (!dtype_known(type)) {
        plan_refuse(p, "dtype is %d, which names no dtype", (int)type);
        return;
    }
    infer_dtype(p, out, type);
    if (type != out->dtype) {
        plan_refuse(p, "dtype is %s, but %s is %s", dtype_name(type), out->name,
                    dtype_name(out->dtype));
    }
}

void want_castable(plan *p, dtype type, const view *out)
{
    infer_dtype(p, out, type);
    if (!out || dtype_can_cast(type, out->dtype))
        return;
    /* Programs match these words, which PyTorch and the vendor share. */
    plan_refuse_as(p, ACLNN_ERR_PARAM_INVALID,
                   "the result is %s, which can't be cast to the desired output type: %s is %s",
                   dtype_name(type), name_of(p, out), dtype_name(out->dtype));
}

static bool scalar_fits(const view *scalar, dtype type)
{
    double value = scalar_real(scalar);
    if (type == DT_BOOL || type == DT_F64 || type == DT_C128 || type == scalar->dtype)
        return true;
    if (!dtype_in(type, INTEGERS)) {
        double largest = type == DT_F16 ? 65504 : type == DT_BF16 ? 0x1.fep127 : FLT_MAX;
        return !isfinite(value) || fabs(value) <= largest;
    }
    if (dtype_in(type, SIGNED)) {
        double limit = ldexp(1, dtype_bits(type) - 1);
        return value >= -limit && value <= limit - 1;
    }
    /* A negative integer wraps, if its magnitude fits. */
    return fabs(value) <= ldexp(1, dtype_bits(type)) - 1 &&
           (value >= 0 || dtype_in(scalar->dtype, INTEGERS));
}

void want_scalar_fits(plan *p, const view *scalar, dtype type)
{
    if (scalar && !scalar_fits(scalar, type)) {
        plan_refuse(p, "%s is %g, which %s cannot hold", scalar->name, scalar_real(scalar),
                    dtype_name(type));
    }
}

static const char *range_text(plan *p, int64_t lowest, int64_t highest)
{
    if (lowest == highest)
        return plan_text(p, "%" PRId64, lowest);
    if (highest == INT64_MAX)
        return plan_text(p, "at least %" PRId64, lowest);
    return plan_text(p, "from %" PRId64 " to %" PRId64, lowest, highest);
}

void want_rank(plan *p, const view *v, int lowest, int highest)
{
    if (v && (v->rank < lowest || v->rank > highest) && !is_open(p, v)) {
        plan_refuse(p, "%s has rank %d, but its rank must be %s", describe(p, v), v->rank,
                    range_text(p, lowest, highest));
    }
}

void want_shape(plan *p, const view *v, int rank, const int64_t *shape)
{
    if (p->is_inferring)
        infer_shape(p, v, rank, shape);
    if (v && !refused(p) && !has_shape(v, rank, shape))
        plan_refuse(p, "%s must have the shape %s", describe(p, v), shape_text(p, rank, shape));
}

void want_same_shape(plan *p, const view *v, const view *model)
{
    if (p->is_inferring) {
        infer_shape_of(p, v, model);
        infer_shape_of(p, model, v);
    }
    if (v && model && !has_shape(v, model->rank, model->shape))
        plan_refuse(p, "%s must have the shape of %s", describe(p, v), describe(p, model));
}

void want_size(plan *p, const view *v, int axis, int64_t size)
{
    if (v && (axis < -v->rank || axis >= v->rank || size_at(v, axis) != size) && !is_open(p, v))
        plan_refuse(p, "%s must have size %" PRId64 " along axis %d", describe(p, v), size, axis);
}

void want_elements(plan *p, const view *v, int64_t count)
{
    infer_shape(p, v, 1, &count);
    if (v && element_count(v) != count)
        plan_refuse(p, "%s must have %" PRId64 " elements", describe(p, v), count);
}

void want_nonempty(plan *p, const view *v)
{
    if (v && element_count(v) == 0)
        plan_refuse(p, "%s must not be empty", describe(p, v));
}

void want_contiguous(plan *p, const view *v)
{
    if (!v || is_contiguous(v))
        return;
    const view *dense = temporary_like(p, v->dtype, v);
    refuse_and_report(p, FINDING_NON_CONTIGUOUS,
                      plan_text(p, "%s has strides %s, but must be contiguous, with strides %s",
                                describe(p, v), shape_text(p, v->rank, v->strides),
                                shape_text(p, dense->rank, dense->strides)));
}

void want_range(plan *p, const char *name, int64_t value, int64_t lowest, int64_t highest)
{
    if (value < lowest || value > highest) {
        plan_refuse(p, "%s is %" PRId64 ", but must be %s", name, value,
                    range_text(p, lowest, highest));
    }
}

void want_real_range(plan *p, const char *name, double value, double lowest, double highest)
{
    if (!(value >= lowest && value <= highest))
        plan_refuse(p, "%s is %g, but must be from %g to %g", name, value, lowest, highest);
}

void want_count(plan *p, const char *name, int64_t count, int64_t lowest, int64_t highest)
{
    if (count < lowest || count > highest) {
        plan_refuse(p, "%s has %" PRId64 " items, but must have %s", name, count,
                    range_text(p, lowest, highest));
    }
}

int64_t want_members(plan *p, int count, const view_list *const *lists)
{
    int64_t members = 0;
    for (int i = 0; i < count; i++) {
        if (!lists[i])
            continue;
        want_count(p, lists[i]->name, lists[i]->count, members ? members : 1,
                   members ? members : INT64_MAX);
        members = lists[i]->count;
    }
    return refused(p) ? 0 : members;
}

int position_among(const char *text, const char *choices)
{
    const char *choice = choices;
    for (int position = 0; *choice; position++) {
        size_t length = strcspn(choice, "|");
        if (strlen(text) == length && strncmp(text, choice, length) == 0)
            return position;
        choice += length + (choice[length] == '|');
    }
    return -1;
}

int want_choice(plan *p, const char *name, const char *text, const char *choices)
{
    int position = text ? position_among(text, choices) : 0;
    if (position < 0)
        plan_refuse(p, "%s is \"%s\", but must be one of %s", name, text, choices);
    return position < 0 ? 0 : position;
}

int want_axis(plan *p, const view *v, int64_t dim)
{
    int rank = v->rank > 0 ? v->rank : 1;
    if (dim >= -rank && dim < rank)
        return (int)(dim < 0 ? dim + rank : dim);
    plan_refuse(p, "dim is %" PRId64 ", but %s allows %d to %d", dim, describe(p, v), -rank,
                rank - 1);
    return 0;
}

axis_set want_axes(plan *p, const view *v, const int_list *dims)
{
    if (!dims || dims->count == 0)
        return axes_from(v, 0);
    axis_set axes = 0;
    for (int64_t i = 0; i < dims->count && !refused(p); i++) {
        int axis = want_axis(p, v, dims->items[i]);
        if (axes & AXIS(axis))
            plan_refuse(p, "%s names axis %d twice", dims->name, axis);
        axes |= AXIS(axis);
    }
    return axes & axes_from(v, 0);
}

int want_broadcast(plan *p, int count, const view *const *views, int64_t shape[VIEW_MAX_RANK])
{
    int rank = 0;
    for (int i = 0; i < count; i++)
        rank = views[i]->rank > rank ? views[i]->rank : rank;
    for (int axis = 0; axis < rank; axis++) {
        const view *widest = NULL;
        shape[axis] = 1;
        for (int i = 0; i < count; i++) {
            int64_t size = size_at(views[i], axis - rank);
            if (size == 1 || size == shape[axis])
                continue;
            if (widest && !refused(p)) {
                plan_refuse(p, "%s and %s do not broadcast", describe(p, widest),
                            describe(p, views[i]));
            }
            widest = views[i];
            shape[axis] = size;
        }
    }
    return rank;
}

void want_expandable(plan *p, const view *v, const view *model)
{
    if (!v || !model)
        return;
    if (is_open(p, model))
        refuse_open(p, model);
    bool fits = v->rank <= model->rank;
    for (int axis = -1; fits && axis >= -v->rank; axis--)
        fits = size_at(v, axis) == 1 || size_at(v, axis) == size_at(model, axis);
    if (!fits)
        plan_refuse(p, "%s does not broadcast to %s", describe(p, v), describe(p, model));
}

static dtype promote_with_scalar(dtype tensors, dtype scalar, dtype out_type)
{
    if (tensors == DT_UNDEFINED)
        return scalar;
    if (dtype_in(tensors, COMPLEXES) || (dtype_in(tensors, FLOATS) && !dtype_in(scalar, COMPLEXES)))
        return tensors;
    if (dtype_in(tensors, INTEGERS) && dtype_in(scalar, INTEGRAL))
        return tensors;
    if (dtype_in(tensors, INTEGRAL) && dtype_in(scalar, FLOATS))
        return scalar == DT_F64 && out_type == DT_F32 ? DT_F32 : scalar;
    return tensors == DT_BOOL ? scalar : dtype_promote(tensors, scalar);
}

__attribute__((noinline)) static dtype promote_mixed(plan *p, int count, const view *const *views,
                                                     dtype out_type)
{
    dtype type = DT_UNDEFINED;
    for (int i = 0; i < count; i++) {
        if (views[i]->is_scalar)
            continue;
        dtype mixed = type == DT_UNDEFINED ? views[i]->dtype : dtype_promote(type, views[i]->dtype);
        if (mixed == DT_UNDEFINED) {
            plan_refuse_as(p, ACLNN_ERR_PARAM_INVALID, "%s is %s, which does not mix with %s",
                           name_of(p, views[i]), dtype_name(views[i]->dtype), dtype_name(type));
            return type;
        }
        type = mixed;
    }
    for (int i = 0; i < count; i++) {
        if (views[i]->is_scalar)
            type = promote_with_scalar(type, views[i]->dtype, out_type);
    }
    return type;
}

dtype want_promotion(plan *p, int count, const view *const *views, dtype out_type)
{
    for (int i = 1; i < count; i++) {
        if (views[i]->dtype != views[0]->dtype)
            return promote_mixed(p, count, views, out_type);
    }
    return count > 0 ? views[0]->dtype : DT_UNDEFINED;
}

const view *want_reduced(plan *p, const view *out, const view *self, axis_set axes, bool keep_dims)
{
    int64_t kept[VIEW_MAX_RANK];
    int64_t expected[VIEW_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < self->rank; axis++) {
        kept[axis] = axes & AXIS(axis) ? 1 : self->shape[axis];
        if (keep_dims || !(axes & AXIS(axis)))
            expected[rank++] = kept[axis];
    }
    if (!out)
        return NULL;
    infer_shape(p, out, rank, expected);
    bool is_full = (axes_from(self, 0) & ~axes) == 0;
    if (!is_full || out->rank > 1 || element_count(out) != 1)
        want_shape(p, out, rank, expected);
    return view_try_reshape(p, out, self->rank, kept);
}

void want_same_but_along(plan *p, const view *v, const view *model, int axis)
{
    bool fits = v->rank == model->rank;
    for (int other = 0; fits && other < v->rank; other++)
        fits = other == axis || v->shape[other] == model->shape[other];
    if (!fits) {
        plan_refuse(p, "%s may differ from %s only along axis %d", describe(p, v),
                    describe(p, model), axis);
    }
}

void want_resized(plan *p, const view *v, const view *model, int axis, int64_t size)
{
    if (!v)
        return;
    infer_resized(p, v, model, axis, size);
    want_same_but_along(p, v, model, axis);
    want_size(p, v, axis, size);
}

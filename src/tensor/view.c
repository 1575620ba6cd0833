/* Questions about views, and the tensors that a plan makes for itself. */
#include "tensor/view.h"

#include <inttypes.h>
#include <string.h>

#include "tensor/executor.h"
#include "tensor/inference.h"

axis_set axes_from(const view *v, int first)
{
    return first >= v->rank ? 0 : AXIS(v->rank) - AXIS(first > 0 ? first : 0);
}

int64_t element_count_over(const view *v, axis_set axes)
{
    int64_t count = 1;
    for (int axis = 0; axis < v->rank; axis++)
        count *= axes & AXIS(axis) ? v->shape[axis] : 1;
    return count;
}

int64_t element_count(const view *v)
{
    int64_t count = 1;
    for (int axis = 0; axis < v->rank; axis++)
        count *= v->shape[axis];
    return count;
}

bool is_contiguous(const view *v)
{
    int64_t expected = 1;
    for (int axis = v->rank - 1; axis >= 0; axis--) {
        if (v->shape[axis] != 1 && v->strides[axis] != expected)
            return element_count(v) == 0;
        expected *= v->shape[axis];
    }
    return true;
}

bool has_shape(const view *v, int rank, const int64_t *shape)
{
    if (v->rank != rank)
        return false;
    for (int axis = 0; axis < rank; axis++) {
        if (v->shape[axis] != shape[axis])
            return false;
    }
    return true;
}

bool is_given(const view *v)
{
    return v && element_count(v) > 0;
}

bool same_elements(const view *first, const view *second)
{
    if (first->data != second->data || first->dtype != second->dtype ||
        first->packed_offset != second->packed_offset)
        return false;
    if (!has_shape(first, second->rank, second->shape))
        return false;
    for (int axis = 0; axis < first->rank; axis++) {
        if (first->shape[axis] != 1 && first->strides[axis] != second->strides[axis])
            return false;
    }
    return true;
}

int64_t size_at(const view *v, int axis)
{
    axis += axis < 0 ? v->rank : 0;
    return axis >= 0 && axis < v->rank ? v->shape[axis] : 1;
}

const char *name_of(plan *p, const view *v)
{
    if (!v->source || v->source->member < 0)
        return v->name;
    return plan_text(p, "%s[%d]", v->name, v->source->member);
}

const char *shape_text(plan *p, int64_t rank, const int64_t *shape)
{
    const char *sizes = "";
    for (int64_t axis = 0; axis < rank && axis < DESCRIPTOR_MAX_RANK; axis++)
        sizes = plan_text(p, "%s%s%" PRId64, sizes, axis ? ", " : "", shape[axis]);
    return plan_text(p, "[%s%s]", sizes, rank > DESCRIPTOR_MAX_RANK ? ", ..." : "");
}

const char *describe(plan *p, const view *v)
{
    return plan_text(p, "%s %s", name_of(p, v), shape_text(p, v->rank, v->shape));
}

double scalar_real(const view *v)
{
    if (!v->data || element_count(v) == 0)
        return 0;
    if (v->dtype == DT_F32)
        return *(const float *)v->data;
    if (v->dtype == DT_F64)
        return *(const double *)v->data;
    double value;
    convert_dense(&value, DT_F64, v->data, v->dtype, 1);
    return value;
}

int64_t scalar_integer(const view *v)
{
    int64_t value = 0;
    if (v->data && element_count(v) > 0)
        convert_dense(&value, DT_I64, v->data, v->dtype, 1);
    return value;
}

/* What stands for a tensor that could not be made. */
static const view placeholder = {.name = "a temporary", .dtype = DT_F32, .format = FORMAT_ND};

static view *new_view(plan *p, dtype type, int rank, const int64_t *shape)
{
    if (rank > VIEW_MAX_RANK)
        plan_refuse(p, "a rank of %d is needed, and the limit is %d", rank, VIEW_MAX_RANK);
    view *made = view_edit(p, &placeholder);
    if (!made)
        return NULL;
    made->dtype = type;
    made->rank = rank;
    int64_t count = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        made->shape[axis] = shape[axis];
        made->strides[axis] = count;
        if (shape[axis] < 0 || __builtin_mul_overflow(count, shape[axis], &count)) {
            plan_refuse(p, "a tensor of shape %s cannot exist", shape_text(p, rank, shape));
            return NULL;
        }
    }
    return made;
}

static const view *new_constant(plan *p, dtype type, const void *value)
{
    view *made = new_view(p, type, 0, NULL);
    char *data = made ? plan_allocate(p, 1, dtype_size(type)) : NULL;
    if (!data)
        return &placeholder;
    made->name = "a constant";
    made->is_scalar = true;
    made->data = memcpy(data, value, (size_t)dtype_size(type));
    return made;
}

const view *constant(plan *p, double value)
{
    return new_constant(p, DT_F64, &value);
}

const view *constant_integer(plan *p, int64_t value)
{
    return new_constant(p, DT_I64, &value);
}

const view *temporary(plan *p, dtype type, int rank, const int64_t *shape)
{
    view *made = new_view(p, type, rank, shape);
    if (made && computing(p))
        made->data = plan_allocate(p, element_count(made), dtype_size(type));
    return made ? made : &placeholder;
}

const view *temporary_like(plan *p, dtype type, const view *model)
{
    if (is_open(p, model))
        refuse_open(p, model);
    return temporary(p, type, model->rank, model->shape);
}

const view *temporary_reduced(plan *p, dtype type, const view *model, axis_set axes)
{
    int64_t shape[VIEW_MAX_RANK];
    for (int axis = 0; axis < model->rank; axis++)
        shape[axis] = axes & AXIS(axis) ? 1 : model->shape[axis];
    return temporary(p, type, model->rank, shape);
}

const view *view_of_ints(plan *p, const int_list *values)
{
    view *made = new_view(p, DT_I64, 1, &values->count);
    if (!made)
        return &placeholder;
    made->name = values->name;
    made->data = (char *)values->items;
    return made;
}

void walk_start(walk *route, const view *model)
{
    route->rank = model->rank;
    route->arrays = 0;
    for (int axis = 0; axis < model->rank; axis++)
        route->shape[axis] = model->shape[axis];
}

void walk_add(walk *route, const view *v)
{
    int array = route->arrays++;
    int64_t size = dtype_size(v->dtype);
    route->data[array] = v->data;
    for (int axis = 0; axis < route->rank; axis++) {
        int own = axis - route->rank + v->rank;
        route->steps[axis][array] = own < 0 || v->shape[own] == 1 ? 0 : v->strides[own] * size;
    }
}

static bool has_layout_of(const view *v, const view *model)
{
    if (v->rank != model->rank)
        return false;
    for (int axis = 0; axis < v->rank; axis++) {
        if (v->shape[axis] != model->shape[axis] || v->strides[axis] != model->strides[axis])
            return false;
    }
    return true;
}

/* The usual case has nothing to sort or merge: contiguous views of one shape, and scalars. */
static bool walk_flat(walk *route, int count, const view *const *views)
{
    if (!is_contiguous(views[0]))
        return false;
    for (int array = 0; array < count; array++) {
        const view *v = views[array];
        if (array > 0 && v->rank > 0 && !has_layout_of(v, views[0]))
            return false;
        route->data[array] = v->data;
        route->steps[0][array] = v->rank == views[0]->rank ? dtype_size(v->dtype) : 0;
    }
    route->rank = 1;
    route->arrays = count;
    route->shape[0] = element_count(views[0]);
    return true;
}

int64_t walk_together(walk *route, int count, const view *const *views)
{
    if (walk_flat(route, count, views))
        return route->shape[0];
    walk_start(route, views[0]);
    for (int array = 0; array < count; array++)
        walk_add(route, views[array]);
    return walk_sort_and_merge(route);
}

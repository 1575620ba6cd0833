#include "legacy/types/copies.h"

static bool want_one_for_each_axis(plan *p, const int_list *list, int64_t rank)
{
    want_count(p, list->name, list->count, rank, rank);
    return !refused(p);
}

const view *permuted(plan *p, const view *x, const int_list *order)
{
    if (!want_one_for_each_axis(p, order, x->rank))
        return x;
    want_axes(p, x, order);
    int axes[VIEW_MAX_RANK];
    for (int axis = 0; axis < x->rank; axis++)
        axes[axis] = want_axis(p, x, order->items[axis]);
    return view_permute(p, x, axes);
}

const view *broadcast_to(plan *p, const view *x, const int_list *shape)
{
    want_count(p, shape->name, shape->count, x->rank, VIEW_MAX_RANK);
    if (refused(p))
        return x;
    int64_t count = 1;
    for (int64_t axis = 0; axis < shape->count; axis++) {
        if (shape->items[axis] < 0 || __builtin_mul_overflow(count, shape->items[axis], &count))
            plan_refuse(p, "shape %s cannot exist", shape_text(p, shape->count, shape->items));
    }
    return view_expand(p, x, (int)shape->count, shape->items);
}

const view *sliced(plan *p, const view *x, const int_list *offsets, const int_list *sizes)
{
    if (!want_one_for_each_axis(p, offsets, x->rank) || !want_one_for_each_axis(p, sizes, x->rank))
        return x;
    for (int axis = 0; axis < x->rank; axis++) {
        const int64_t start = offsets->items[axis];
        const int64_t size = sizes->items[axis];
        want_range(p, "an offset", start, 0, x->shape[axis]);
        if (refused(p))
            break;
        want_range(p, "a size", size, -1, x->shape[axis] - start);
        x = view_narrow(p, x, axis, start, size < 0 ? x->shape[axis] - start : size);
    }
    return x;
}

/* Where a bound of a slice falls. Walking backwards, it may be just before the first element. */
static int64_t clamped(int64_t bound, int64_t size, bool backwards)
{
    const int64_t lowest = backwards ? -1 : 0;
    bound += bound < 0 ? size : 0;
    return bound < lowest ? lowest : bound > size + lowest ? size + lowest : bound;
}

static const view *stepped_along(plan *p, const view *x, int axis, const steps *slices)
{
    const int64_t size = x->shape[axis];
    int64_t begin = slices->begin->items[axis];
    if (slices->single_index >> axis & 1) {
        want_range(p, "begin", begin, -size, size - 1);
        return refused(p) ? x : view_select(p, x, axis, begin < 0 ? begin + size : begin);
    }
    const int64_t step = slices->strides->items[axis];
    if (step == 0) {
        plan_refuse(p, "strides[%d] is 0", axis);
        return x;
    }
    const bool backwards = step < 0;
    int64_t end = slices->end->items[axis];
    if (slices->from_start >> axis & 1)
        begin = backwards ? INT64_MAX : 0;
    if (slices->to_end >> axis & 1)
        end = backwards ? INT64_MIN : INT64_MAX;
    begin = clamped(begin, size, backwards);
    const int64_t distance = clamped(end, size, backwards) - begin;
    if (backwards ? distance >= 0 : distance <= 0)
        return view_narrow(p, x, axis, 0, 0);
    const int64_t length = (distance + (backwards ? 1 : -1)) / step + 1;
    return view_slice(p, x, axis, begin, length, length > 1 ? step : 1);
}

const view *stepped(plan *p, const view *x, const steps *slices)
{
    const int64_t count = slices->begin->count;
    want_count(p, slices->begin->name, count, 0, x->rank);
    if (!want_one_for_each_axis(p, slices->end, count) ||
        !want_one_for_each_axis(p, slices->strides, count))
        return x;
    for (int axis = (int)count - 1; axis >= 0 && !refused(p); axis--)
        x = stepped_along(p, x, axis, slices);
    return x;
}

void cast_to(plan *p, const view *x, int64_t type, const view *y)
{
    if (type != y->dtype)
        plan_refuse(p, "dst_type is %" PRId64 ", but %s is %s", type, describe(p, y),
                    dtype_name(y->dtype));
    copy_reshaped(p, x, y);
}

void copy_into_view(plan *p, const view *from, const view *to, const view *whole)
{
    if (!whole->source || whole->source->address != to->source->address)
        plan_refuse(p, "%s must be the buffer of %s", whole->name, to->name);
    op_copy(p, from, to);
}

/* Other views of a view's elements. Nothing here touches data. */
#include <inttypes.h>

#include "tensor/inference.h"

view *view_edit(plan *p, const view *v)
{
    if (is_open(p, v))
        refuse_open(p, v);
    /* A view keeps the dtype that it was made with. */
    if (has_open_dtype(p, v))
        infer_dtype(p, v, v->dtype);
    view *copy = v && !refused(p) ? plan_allocate(p, 1, sizeof *copy) : NULL;
    if (copy)
        *copy = *v;
    return copy;
}

void view_advance(view *v, int64_t elements)
{
    if (dtype_bits(v->dtype) < 8)
        v->packed_offset += elements;
    else if (v->data)
        v->data += elements * dtype_size(v->dtype);
}

static view *edit_axis(plan *p, const view *v, int axis)
{
    if (v && (axis < 0 || axis >= v->rank))
        plan_refuse(p, "%s has no axis %d", describe(p, v), axis);
    return view_edit(p, v);
}

const view *view_slice(plan *p, const view *v, int axis, int64_t start, int64_t length,
                       int64_t step)
{
    view *part = edit_axis(p, v, axis);
    if (!part)
        return v;
    __int128 last = start + ((__int128)length - 1) * step;
    int64_t size = v->shape[axis];
    if (length < 0 || (length > 0 && (start < 0 || start >= size || last < 0 || last >= size))) {
        plan_refuse(p, "%s does not hold %" PRId64 " elements from %" PRId64 " along axis %d",
                    describe(p, v), length, start, axis);
        return v;
    }
    part->shape[axis] = length;
    if (length > 1)
        part->strides[axis] *= step;
    if (element_count(part) > 0)
        view_advance(part, start * v->strides[axis]);
    return part;
}

const view *view_narrow(plan *p, const view *v, int axis, int64_t start, int64_t length)
{
    return view_slice(p, v, axis, start, length, 1);
}

const view *view_select(plan *p, const view *v, int axis, int64_t index)
{
    view *part = view_edit(p, view_narrow(p, v, axis, index, 1));
    if (!part)
        return v;
    part->rank--;
    for (; axis < part->rank; axis++) {
        part->shape[axis] = part->shape[axis + 1];
        part->strides[axis] = part->strides[axis + 1];
    }
    return part;
}

const view *view_permute(plan *p, const view *v, const int *order)
{
    view *turned = view_edit(p, v);
    if (!turned)
        return v;
    for (int axis = 0; axis < v->rank; axis++) {
        turned->shape[axis] = v->shape[order[axis]];
        turned->strides[axis] = v->strides[order[axis]];
    }
    return turned;
}

const view *view_transpose(plan *p, const view *v, int first, int second)
{
    view *turned = edit_axis(p, edit_axis(p, v, first), second);
    if (!turned)
        return v;
    turned->shape[first] = v->shape[second];
    turned->shape[second] = v->shape[first];
    turned->strides[first] = v->strides[second];
    turned->strides[second] = v->strides[first];
    return turned;
}

const view *view_move_axis(plan *p, const view *v, int from, int to)
{
    for (int direction = to > from ? 1 : -1; from != to && !refused(p); from += direction)
        v = view_transpose(p, v, from, from + direction);
    return v;
}

const view *view_unsqueeze(plan *p, const view *v, int axis)
{
    if (v && (axis < 0 || axis > v->rank || v->rank == VIEW_MAX_RANK))
        plan_refuse(p, "%s cannot take a new axis at %d", describe(p, v), axis);
    view *wider = view_edit(p, v);
    if (!wider)
        return v;
    for (int moved = wider->rank++; moved > axis; moved--) {
        wider->shape[moved] = v->shape[moved - 1];
        wider->strides[moved] = v->strides[moved - 1];
    }
    wider->shape[axis] = 1;
    wider->strides[axis] = 0;
    return wider;
}

const view *view_split(plan *p, const view *v, int axis, int64_t outer)
{
    view *split = edit_axis(p, view_unsqueeze(p, v, axis), axis + 1);
    if (!split)
        return v;
    int64_t size = v->shape[axis];
    if (outer < 0 || (outer == 0 ? size != 0 : size % outer != 0)) {
        plan_refuse(p, "axis %d of %s does not divide into %" PRId64 " parts", axis, describe(p, v),
                    outer);
        return v;
    }
    split->shape[axis] = outer;
    split->shape[axis + 1] = outer == 0 ? 0 : size / outer;
    split->strides[axis] = outer > 1 ? split->shape[axis + 1] * v->strides[axis] : 0;
    return split;
}

const view *view_with_rank(plan *p, const view *v, int rank)
{
    while (v && v->rank < rank && !refused(p))
        v = view_unsqueeze(p, v, 0);
    return v;
}

const view *view_expand(plan *p, const view *v, int rank, const int64_t *shape)
{
    view *wide = view_edit(p, view_with_rank(p, v, rank));
    if (!wide)
        return v;
    bool fits = wide->rank == rank;
    for (int axis = 0; fits && axis < rank; axis++) {
        if (wide->shape[axis] == shape[axis])
            continue;
        fits = wide->shape[axis] == 1 && shape[axis] >= 0;
        wide->shape[axis] = shape[axis];
        wide->strides[axis] = 0;
    }
    if (fits)
        return wide;
    plan_refuse(p, "%s does not broadcast to %s", describe(p, v), shape_text(p, rank, shape));
    return v;
}

/* From the last axis on, each new axis must be cut from one evenly strided run of old ones. */
static bool find_strides(view *shaped, const view *v)
{
    int old = v->rank - 1;
    int64_t left = 1;
    int64_t stride = 1;
    for (int axis = shaped->rank - 1; axis >= 0; axis--) {
        int64_t size = shaped->shape[axis];
        for (; left % size != 0; old--) {
            if (left == 1)
                stride = v->strides[old];
            else if (v->shape[old] != 1 && v->strides[old] != stride * left)
                return false;
            left *= v->shape[old];
        }
        shaped->strides[axis] = stride;
        stride *= size;
        left /= size;
    }
    return true;
}

const view *view_try_reshape(plan *p, const view *v, int rank, const int64_t *shape)
{
    view *shaped = view_edit(p, v);
    if (!shaped)
        return v;
    int64_t count = 1;
    bool valid = rank <= VIEW_MAX_RANK;
    for (int axis = 0; valid && axis < rank; axis++) {
        valid = shape[axis] >= 0 && !__builtin_mul_overflow(count, shape[axis], &count);
        shaped->shape[axis] = shape[axis];
        shaped->strides[axis] = 0;
    }
    if (!valid || count != element_count(v)) {
        plan_refuse(p, "%s must have as many elements as %s", describe(p, v),
                    shape_text(p, rank, shape));
        return v;
    }
    shaped->rank = rank;
    return count == 0 || find_strides(shaped, v) ? shaped : NULL;
}

const view *view_as(plan *p, const view *v, dtype type)
{
    view *retyped = view_edit(p, v);
    if (!retyped)
        return v;
    retyped->dtype = type;
    return retyped;
}

#include "legacy/types/indexing.h"

#include "base/lock.h"
#include "legacy/tensor_desc.h"
#include "ops/index/masking.h"

const view_list *subscript_of(plan *p, const int_list *flags, const view_list *indices)
{
    int64_t flagged = 0;
    for (int64_t axis = 0; axis < flags->count; axis++)
        flagged += flags->items[axis] != 0;
    want_count(p, indices->name, indices->count, flagged, flagged);
    const view *slice = temporary(p, DT_I64, 1, (int64_t[]){0});
    view_list *list = plan_allocate(p, 1, sizeof *list);
    const view **items = plan_allocate(p, flags->count, sizeof(const view *));
    if (refused(p))
        return indices;
    for (int64_t axis = 0, next = 0; axis < flags->count; axis++)
        items[axis] = flags->items[axis] ? indices->items[next++] : slice;
    *list = (view_list){indices->name, flags->count, items};
    return list;
}

static void shrink_description(plan *p, const view *y, size_t rank, const int64_t *shape)
{
    if (!computing(p))
        return;
    LOCK_SCOPE;
    tensor_desc *desc = handle_find(y->source->handle, HANDLE_TENSOR_DESC);
    for (size_t axis = 0; desc && desc->shape.rank == rank && axis < rank; axis++) {
        desc->shape.dims[axis] = shape[axis];
        if (desc->storage_shape.dims && desc->storage_shape.rank == rank)
            desc->storage_shape.dims[axis] = shape[axis];
    }
}

void list_nonzero(plan *p, const view *x, bool transposed, const view *y)
{
    want_dtype(p, y, ONLY(DT_I64));
    want_rank(p, y, 2, 2);
    want_range(p, "the size of x", element_count(x), 0, INT32_MAX);
    const int64_t count = element_count(true_positions(p, x));
    op_nonzero(p, x, transposed, y);
    shrink_description(p, y, 2,
                       transposed ? (int64_t[]){x->rank, count} : (int64_t[]){count, x->rank});
}

void select_masked(plan *p, const view *x, const view *mask, const view *y)
{
    want_rank(p, y, 1, 1);
    op_masked_select(p, x, mask, y);
    if (!computing(p))
        return;
    /* Broadcasting repeats each element of the mask equally often. */
    const int64_t repeats = element_count(y) / element_count(mask);
    shrink_description(p, y, 1, (int64_t[]){element_count(true_positions(p, mask)) * repeats});
}

#include "ops/index/masking.h"

#include "formulas/arithmetic.h"
#include "ops/index/selection.h"

const view *true_positions(plan *p, const view *mask)
{
    const view *flags = dense_input(p, mask, DT_BOOL);
    if (!computing(p))
        return temporary(p, DT_I64, 1, (int64_t[]){1});
    const uint8_t *flag = (const uint8_t *)flags->data;
    int64_t size = element_count(flags);
    int64_t count = 0;
    for (int64_t i = 0; i < size; i++)
        count += flag[i] != 0;
    const view *positions = temporary(p, DT_I64, 1, &count);
    if (!computing(p))
        return positions;
    int64_t *position = (int64_t *)positions->data;
    /* Storing every time avoids a branch that data would decide. */
    for (int64_t i = 0, found = 0; found < count; i++) {
        position[found] = i;
        found += flag[i] != 0;
    }
    return positions;
}

void op_masked_fill(plan *p, const view *self, const view *mask, const view *value)
{
    const view *filler = dense_input(p, reshaped_input(p, value, 0, NULL), self->dtype);
    map_as(p, &formula_choose, self->dtype, self, mask, filler, self);
}

void op_masked_scatter(plan *p, const view *self, const view *mask, const view *source)
{
    const view *positions = true_positions(p, view_expand(p, mask, self->rank, self->shape));
    if (!computing(p))
        return;
    int64_t count = element_count(positions);
    if (count > element_count(source))
        plan_refuse(p, "mask picks %" PRId64 " elements, more than %s has", count,
                    describe(p, source));
    const view *values = view_narrow(p, flattened(p, source), 0, 0, count);
    write_selection(p, select_positions(p, self, positions), values);
}

/* Gives the handle of `out` the result's shape, and returns that many of its elements. */
static const view *shrunk(plan *p, const view *out, int rank, const int64_t *shape)
{
    int64_t count = shape[0] * (rank > 1 ? shape[1] : 1);
    if (count > element_count(out)) {
        plan_refuse(p, "%s is too small for the result %s", describe(p, out),
                    shape_text(p, rank, shape));
    }
    reshape_handle(p, out, rank, shape);
    return view_narrow(p, flattened(p, out), 0, 0, count);
}

void op_masked_select(plan *p, const view *self, const view *mask, const view *out)
{
    int64_t shape[VIEW_MAX_RANK];
    int rank = want_broadcast(p, 2, (const view *[]){self, mask}, shape);
    self = view_expand(p, self, rank, shape);
    const view *positions = true_positions(p, view_expand(p, mask, rank, shape));
    infer_shape(p, out, 1, (int64_t[]){element_count(self)});
    want_range(p, "the size of out", size_at(out, 0), element_count(self), element_count(self));
    if (computing(p))
        read_selection(p, select_positions(p, self, positions),
                       shrunk(p, out, 1, positions->shape));
}

void op_nonzero(plan *p, const view *self, bool transposed, const view *out)
{
    int64_t rank = self->rank;
    int64_t most = element_count(self);
    infer_shape(p, out, 2, transposed ? (int64_t[]){rank, most} : (int64_t[]){most, rank});
    /* An output with no elements still needs its shape, so the task must run. */
    if (is_given(self) && !is_given(out))
        leave_untouched(p, out);
    const view *positions = true_positions(p, self);
    if (!computing(p))
        return;
    int64_t count = element_count(positions);
    const view *result =
        shrunk(p, out, 2, transposed ? (int64_t[]){rank, count} : (int64_t[]){count, rank});
    if (!computing(p))
        return;
    int64_t *coordinates = (int64_t *)result->data;
    for (int64_t i = 0; i < count; i++) {
        /* 32-bit division is the faster, and the contract allows it. */
        uint32_t position = (uint32_t)((const int64_t *)positions->data)[i];
        for (int64_t axis = rank - 1; axis >= 0; axis--) {
            uint32_t size = (uint32_t)self->shape[axis];
            coordinates[transposed ? axis * count + i : i * rank + axis] = position % size;
            position /= size;
        }
    }
}

#include "ops/order/unique.h"

#include <string.h>

#include "ops/order/ranking.h"

/* The things being compared, as rows of 8-byte numbers. */
typedef struct row_keys {
    const void *values;
    dtype type;
    int64_t count;
    int64_t width;
} row_keys;

static row_keys keys_of(plan *p, const view *rows)
{
    bool is_complex = dtype_in(rows->dtype, COMPLEXES);
    dtype type = is_complex ? DT_F64 : ranking_dtype(rows->dtype);
    const view *wide = dense_input(p, rows, is_complex ? DT_C128 : type);
    int64_t width = element_count_over(rows, ~AXIS(0)) * (is_complex ? 2 : 1);
    return (row_keys){wide->data, type, size_at(rows, 0), width};
}

static bool rows_equal(const row_keys *keys, int64_t first, int64_t second)
{
    for (int64_t column = 0; column < keys->width; column++) {
        uint64_t key = key_at(keys->values, keys->type, first * keys->width + column);
        if (key != key_at(keys->values, keys->type, second * keys->width + column) ||
            (keys->type == DT_F64 && key == NAN_KEY))
            return false;
    }
    return true;
}

/* A stable sort by each column from the last one leaves the rows in dictionary order. */
static void order_rows(const row_keys *keys, bool sorts, ranked *order)
{
    for (int64_t row = 0; row < keys->count; row++)
        order[row].index = row;
    for (int64_t column = keys->width - 1; sorts && column >= 0; column--) {
        for (ranked *item = order; item < order + keys->count; item++)
            item->key = key_at(keys->values, keys->type, item->index * keys->width + column);
        sort_ranked(order, order + keys->count, keys->count);
    }
}

/* Writes to the start of `out`, whose handle then has the shape of `result`. */
static void write_shrunk(plan *p, const view *result, const view *out)
{
    if (!out)
        return;
    int64_t room = element_count(out);
    const view *flat = view_try_reshape(p, dense_input(p, out, out->dtype), 1, &room);
    copy_reshaped(p, result, view_narrow(p, flat, 0, 0, element_count(result)));
    if (!is_contiguous(out))
        copy_reshaped(p, flat, out);
    reshape_handle(p, out, result->rank, result->shape);
}

static const view *wanted(plan *p, const view *out, bool is_wanted, int64_t room)
{
    if (!is_wanted) {
        leave_untouched(p, out);
        return NULL;
    }
    if (element_count(out) < room)
        plan_refuse(p, "%s must have room for %" PRId64 " elements", describe(p, out), room);
    return out;
}

void op_unique(plan *p, const view *self, int64_t dim, bool consecutive, unique_outputs out)
{
    bool flat = dim == UNIQUE_OF_ELEMENTS || self->rank == 0;
    int axis = dim == UNIQUE_OF_ELEMENTS ? 0 : want_axis(p, self, dim);
    int64_t count = flat ? element_count(self) : size_at(self, axis);
    wanted(p, out.values, true, element_count(self));
    out.inverse = wanted(p, out.inverse, out.wants_inverse, count);
    out.counts = wanted(p, out.counts, out.wants_counts, count);
    if (!computing(p))
        return;
    const view *rows = flat ? reshaped_input(p, self, 1, &count) : view_move_axis(p, self, axis, 0);
    rows = dense_input(p, rows, self->dtype);
    row_keys keys = keys_of(p, rows);
    ranked *order = plan_allocate(p, 2 * count, sizeof *order);
    const view *values = temporary_like(p, self->dtype, rows);
    const view *inverse = flat ? temporary_like(p, DT_I64, self) : temporary(p, DT_I64, 1, &count);
    const view *counts = temporary(p, DT_I64, 1, &count);
    op_fill(p, 0, counts);
    if (!computing(p))
        return;
    order_rows(&keys, !consecutive, order);
    int64_t bytes = element_count_over(rows, ~AXIS(0)) * dtype_size(self->dtype);
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t row = order[i].index;
        if (i == 0 || !rows_equal(&keys, order[i - 1].index, row))
            memcpy(values->data + found++ * bytes, rows->data + row * bytes, (size_t)bytes);
        ((int64_t *)inverse->data)[row] = found - 1;
        ((int64_t *)counts->data)[found - 1]++;
    }
    write_shrunk(p, view_move_axis(p, view_narrow(p, values, 0, 0, found), 0, axis), out.values);
    write_shrunk(p, inverse, out.inverse);
    write_shrunk(p, view_narrow(p, counts, 0, 0, found), out.counts);
}

#include "ops/shape/diagonals.h"

#include <stdlib.h>
#include <string.h>

#include "ops/shape/rearrange.h"

static const int64_t MAX_DIAGONAL = (int64_t)1 << TENSOR_MAX_ELEMENTS_LOG2;

static int64_t bounded(int64_t value, int64_t lowest, int64_t highest)
{
    if (value < lowest)
        return lowest;
    return value > highest ? highest : value;
}

typedef struct triangle {
    int64_t rows;
    int64_t diagonal;
    int64_t element_size;
    bool upper;
} triangle;

static void keep_triangle(const line *work)
{
    const triangle *kept = work->settings;
    int64_t columns = work->length[0];
    int64_t edge = work->number % kept->rows + kept->diagonal + !kept->upper;
    size_t left = (size_t)(bounded(edge, 0, columns) * kept->element_size);
    size_t right = (size_t)(columns * kept->element_size) - left;
    char *to = work->at[0];
    const char *from = work->at[1];
    if (kept->upper) {
        memset(to, 0, left);
        memcpy(to + left, from + left, right);
    } else {
        memcpy(to, from, left);
        memset(to + left, 0, right);
    }
}

void op_triangle(plan *p, const view *self, int64_t diagonal, bool upper, const view *out)
{
    want_same_shape(p, out, self);
    if (!is_given(self))
        return;
    want_rank(p, self, 2, OPERATOR_MAX_RANK);
    triangle kept = {.rows = size_at(self, -2),
                     .diagonal = bounded(diagonal, -MAX_DIAGONAL, MAX_DIAGONAL),
                     .element_size = dtype_size(out->dtype),
                     .upper = upper};
    line_job job = {.axes = axes_from(self, self->rank - 1),
                    .body = keep_triangle,
                    .settings = &kept,
                    .operands = {{out, out->dtype, USE_WRITE}, {self, out->dtype, USE_READ}}};
    each_line(p, &job);
}

/* The elements whose coordinates are all equal. */
static const view *main_diagonal(plan *p, const view *v)
{
    view *diagonal = view_edit(p, v);
    if (!diagonal)
        return v;
    diagonal->rank = 1;
    for (int axis = 1; axis < v->rank; axis++) {
        diagonal->shape[0] = bounded(v->shape[axis], 0, diagonal->shape[0]);
        diagonal->strides[0] += v->strides[axis];
    }
    return diagonal;
}

static const view *shifted_diagonal(plan *p, const view *matrix, int64_t diagonal)
{
    int axis = diagonal > 0;
    int64_t size = size_at(matrix, axis);
    int64_t start = llabs(bounded(diagonal, -size, size));
    return main_diagonal(p, view_narrow(p, matrix, axis, start, size - start));
}

void op_diag(plan *p, const view *self, int64_t diagonal, const view *out)
{
    if (self->rank == 2 && is_given(self)) {
        copy_same_shape(p, shifted_diagonal(p, self, diagonal), out);
        return;
    }
    if (self->rank == 2)
        infer_shape(p, out, 1, (int64_t[]){0});
    if (self->rank == 2 && !is_given(out))
        return;
    int64_t size = element_count(self) + llabs(bounded(diagonal, -MAX_DIAGONAL, MAX_DIAGONAL));
    want_shape(p, out, 2, (int64_t[]){size, size});
    op_fill(p, 0, out);
    op_copy(p, flattened(p, self), shifted_diagonal(p, out, diagonal));
}

void op_fill_diagonal(plan *p, const view *self, const view *value, bool wrap)
{
    want_scalar_fits(p, value, self->dtype);
    /* The vendor's kernel gets the value as a float32 attribute, whatever the dtypes. */
    value = constant(p, (float)scalar_real(value));
    for (int axis = 1; self->rank > 2 && axis < self->rank; axis++)
        want_size(p, self, axis, self->shape[0]);
    int64_t rows = size_at(self, 0);
    /* In a tall matrix, wrapping starts the diagonal again after one skipped row. */
    int64_t period = wrap ? size_at(self, 1) + 1 : rows;
    for (int64_t row = 0; row < rows && computing(p); row += period) {
        arena mark = p->memory;
        op_copy(p, value, main_diagonal(p, view_narrow(p, self, 0, row, rows - row)));
        plan_rewind(p, mark);
    }
}

void op_eye(plan *p, int64_t rows, int64_t columns, const view *out)
{
    want_shape(p, out, 2, (int64_t[]){rows, columns});
    op_fill(p, 0, out);
    op_fill(p, 1, main_diagonal(p, out));
}

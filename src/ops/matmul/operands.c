/* The forms that an operand of a product comes in: transposed, FRACTAL_NZ, or int4 in int32. */
#include "ops/matmul/operands.h"
#include "base/rounding.h"
#include "kernels/blocked.h"
#include "ops/matmul/multiply.h"

/* The format of a FRACTAL_NZ view whose strides are the real ones: those of its matrices hold
 * within a panel, and the axis with stride 1 is the one that is cut. */
enum {
    FORMAT_PANELS = -FORMAT_FRACTAL_NZ
};

static bool is_transposed(const view *v)
{
    return v->rank >= 2 && v->strides[v->rank - 2] == 1 && v->strides[v->rank - 1] > 1;
}

const view *nz_matrices(plan *p, const view *packed, int rank, const int64_t *shape, int64_t width)
{
    if (width < 8 || width > 64 || (width & (width - 1)))
        plan_refuse(p, "%s is FRACTAL_NZ in panels %" PRId64 " wide, not 8, 16, 32 or 64",
                    describe(p, packed), width);
    view *panels = view_edit(p, packed);
    if (!panels)
        return packed;
    panels->format = FORMAT_PANELS;
    panels->rank = rank;
    int64_t count = nz_padded_elements(shape[rank - 2], shape[rank - 1], width);
    for (int axis = rank - 1; axis >= 0; axis--) {
        panels->shape[axis] = shape[axis];
        panels->strides[axis] = axis == rank - 1 ? 1 : axis == rank - 2 ? width : count;
        count *= axis < rank - 2 ? shape[axis] : 1;
    }
    const bound_tensor *whole = packed->source;
    if (whole &&
        count * dtype_bits(packed->dtype) > whole->reach * dtype_bits(whole->described.dtype)) {
        plan_refuse(p, "%s is FRACTAL_NZ and needs %" PRId64 " elements, but its storage is %s",
                    describe(p, panels), count,
                    shape_text(p, whole->storage_rank, whole->storage_shape));
    }
    return panels;
}

const view *prepacked(plan *p, const view *b)
{
    enum {
        WIDTH = 32 /* the product reads such panels where they lie */
    };
    int64_t rows = size_at(b, 0);
    int64_t columns = size_at(b, 1);
    const int64_t shape[] = {pieces_of(columns, WIDTH), nz_padded_rows(rows), WIDTH};
    const view *panels = temporary(p, DT_F32, 3, shape);
    for (int64_t first = 0; first < columns && computing(p); first += WIDTH) {
        arena mark = p->memory;
        int64_t width = least(WIDTH, columns - first);
        const view *panel = view_narrow(p, view_select(p, panels, 0, first / WIDTH), 0, 0, rows);
        op_copy(p, view_narrow(p, b, 1, first, width), view_narrow(p, panel, 1, 0, width));
        plan_rewind(p, mark);
    }
    return nz_matrices(p, panels, 2, b->shape, WIDTH);
}

static int64_t panel_width(const view *v)
{
    const bound_tensor *whole = v->source;
    int bits = dtype_bits(v->dtype);
    if (!whole || whole->storage_rank < 4)
        return usual_width(bits);
    int64_t stored = whole->storage_shape[whole->storage_rank - 1];
    return stored * dtype_bits(whole->described.dtype) / bits;
}

const view *as_matrices(plan *p, const view *v)
{
    if (refused(p) || v->format == FORMAT_PANELS || !is_blocked_format(v->format))
        return v;
    if (v->format != FORMAT_FRACTAL_NZ || v->rank < 2) {
        plan_refuse(p, "%s has format %d, but must be plain, or matrices in FRACTAL_NZ",
                    describe(p, v), v->format);
        return v;
    }
    /* A transposed view stands for the FRACTAL_NZ form of the matrix that it is a view of. */
    int last = v->rank - 1;
    const view *stored = is_transposed(v) ? view_transpose(p, v, last - 1, last) : v;
    const view *panels = nz_matrices(p, stored, v->rank, stored->shape, panel_width(v));
    return is_transposed(v) ? view_transpose(p, panels, last - 1, last) : panels;
}

const view *in_half_if(plan *p, const view *v, bool in_half)
{
    if (!in_half || !v || v->dtype == DT_F16 || !dtype_in(v->dtype, FLOATS))
        return v;
    v = as_matrices(p, v);
    if (v->format != FORMAT_PANELS)
        return dense_input(p, v, DT_F16);
    /* Panels are converted as they lie, up to the last element, and keep their strides. */
    view *storage = view_edit(p, v);
    view *halves = view_edit(p, v);
    if (!halves)
        return v;
    matrix first = first_matrix(v);
    int64_t count = matrix_position(&first, size_at(v, -2) - 1, size_at(v, -1) - 1) + 1;
    for (int axis = 0; axis < v->rank - 2; axis++)
        count += (v->shape[axis] - 1) * v->strides[axis];
    storage->format = FORMAT_ND;
    storage->rank = 1;
    storage->shape[0] = element_count(v) > 0 ? count : 0;
    storage->strides[0] = 1;
    halves->data = dense_input(p, storage, DT_F16)->data;
    halves->dtype = DT_F16;
    halves->source = NULL;
    return halves;
}

const view *transposed_if(plan *p, const view *v, bool transposes)
{
    want_rank(p, v, 2, VIEW_MAX_RANK);
    v = as_matrices(p, v);
    return transposes ? view_transpose(p, v, v->rank - 2, v->rank - 1) : v;
}

const view *as_int4(plan *p, const view *v)
{
    if (v->dtype != DT_I32 || v->rank == 0)
        return v;
    int dense = v->rank - (is_transposed(v) ? 2 : 1);
    if (v->strides[dense] != 1 && v->shape[dense] > 1) {
        plan_refuse(p, "%s carries int4, so one of its last two axes must have stride 1",
                    describe(p, v));
    }
    view *nibbles = view_edit(p, v);
    if (!nibbles)
        return v;
    nibbles->dtype = DT_I4;
    for (int axis = 0; axis < v->rank; axis++)
        nibbles->strides[axis] *= 8;
    nibbles->shape[dense] *= 8;
    nibbles->strides[dense] = 1;
    return nibbles;
}

matrix first_matrix(const view *v)
{
    int last = v->rank - 1;
    matrix m = matrix_of(v->data, v->dtype, v->strides[last - 1], v->strides[last]);
    m.offset = v->packed_offset;
    if (v->format != FORMAT_PANELS)
        return m;
    if (m.column_stride == 1) {
        m.panel_columns = m.row_stride;
        m.panel_stride = nz_padded_rows(v->shape[last - 1]) * m.panel_columns;
    } else {
        m.panel_rows = m.column_stride;
        m.panel_stride = nz_padded_rows(v->shape[last]) * m.panel_rows;
    }
    return m;
}

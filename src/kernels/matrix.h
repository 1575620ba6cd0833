/* Where the elements of a matrix lie. Its sizes are kept by whoever uses it. */
#ifndef ACLSHIM_KERNELS_MATRIX_H
#define ACLSHIM_KERNELS_MATRIX_H

#include "kernels/dtype.h"

/* Everything counts elements. A plain matrix needs only the first four members. */
typedef struct matrix {
    void *data;
    dtype type;
    int64_t row_stride;
    int64_t column_stride;
    int64_t offset; /* from `data` to the first element, which for int4 may be inside a byte */
    /* FRACTAL_NZ cuts one axis into panels, of a power of two that is at least 8. That axis's
     * stride then holds within a panel. */
    int64_t panel_rows;
    int64_t panel_columns;
    int64_t panel_stride;
} matrix;

static inline matrix matrix_of(const void *data, dtype type, int64_t row_stride,
                               int64_t column_stride)
{
    return (matrix){.data = (void *)data,
                    .type = type,
                    .row_stride = row_stride,
                    .column_stride = column_stride};
}

static inline matrix matrix_transposed(matrix m)
{
    matrix turned = m;
    turned.row_stride = m.column_stride;
    turned.column_stride = m.row_stride;
    turned.panel_rows = m.panel_columns;
    turned.panel_columns = m.panel_rows;
    return turned;
}

static inline int64_t panel_position(int64_t index, int64_t stride, int64_t panel,
                                     int64_t panel_stride)
{
    if (panel == 0)
        return index * stride;
    int shift = __builtin_ctzll((uint64_t)panel);
    return (index >> shift) * panel_stride + (index & (panel - 1)) * stride;
}

/* In elements from `data`. */
static inline int64_t matrix_position(const matrix *m, int64_t row, int64_t column)
{
    return m->offset + panel_position(row, m->row_stride, m->panel_rows, m->panel_stride) +
           panel_position(column, m->column_stride, m->panel_columns, m->panel_stride);
}

/* A rectangle of a matrix. */
typedef struct matrix_part {
    int64_t row;
    int64_t column;
    int64_t rows;
    int64_t columns;
} matrix_part;

#endif

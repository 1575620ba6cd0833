/* Widening a part of a matrix, whichever way it is stored. */
#include "kernels/simd/product_loops.h"
#include "kernels/simd/vector.h"

enum {
    PREFETCH_LINES = 16 /* how many rows or columns ahead */
};

SPECIALISED void read_elements(dtype type, float *to, int64_t stride, const matrix *m,
                               matrix_part part)
{
    for (int64_t i = 0; i < part.rows; i++) {
        for (int64_t j = 0; j < part.columns; j++) {
            int64_t position = matrix_position(m, part.row + i, part.column + j);
            to[i * stride + j] = load_element(type, m->data, position);
        }
    }
}

/* The part's width is a multiple of the vector's. */
SPECIALISED void read_rows(dtype type, float *to, int64_t stride, const matrix *m, matrix_part part)
{
    int64_t step = byte_of(type, m->row_stride);
    int64_t ahead = least(part.rows, PREFETCH_LINES) * step;
    int64_t panel = m->panel_columns;
    for (int64_t j = 0, run; j < part.columns; j += run) {
        int64_t column = part.column + j;
        run = panel ? least(part.columns - j, panel - (column & (panel - 1))) : part.columns;
        const char *from = (char *)m->data + byte_of(type, matrix_position(m, part.row, column));
        for (int64_t i = 0; i < part.rows; i++, from += step) {
            for (int64_t at = 0; at < run; at += VECTOR_LANES) {
                __builtin_prefetch(from + ahead + byte_of(type, at), 0, 2);
                store_floats(to + i * stride + j + at, load_vector(type, from + byte_of(type, at)));
            }
        }
    }
}

/* Both of the part's sizes are multiples of the vector's. */
SPECIALISED void read_columns(dtype type, float *to, int64_t stride, const matrix *source,
                              matrix_part part)
{
    const matrix m = *source;
    int64_t step = byte_of(type, m.column_stride);
    for (int64_t j = 0; j < part.columns; j += VECTOR_LANES) {
        for (int64_t i = 0; i < part.rows; i += VECTOR_LANES) {
            int64_t position = matrix_position(&m, part.row + i, part.column + j);
            const char *from = (char *)m.data + byte_of(type, position);
            vector square[VECTOR_LANES];
#pragma GCC unroll 8
            for (int line = 0; line < VECTOR_LANES; line++) {
                __builtin_prefetch(from + (line + PREFETCH_LINES) * step, 0, 2);
                square[line] = load_vector(type, from + line * step);
            }
            transpose_vectors(square);
#pragma GCC unroll 8
            for (int line = 0; line < VECTOR_LANES; line++)
                store_floats(to + (i + line) * stride + j, square[line]);
        }
    }
}

SPECIALISED void read_typed(dtype type, float *to, int64_t stride, const matrix *m,
                            matrix_part part)
{
    matrix turned = matrix_transposed(*m);
    matrix_part whole = part; /* what vectors cover */
    whole.columns -= part.columns % VECTOR_LANES;
    if (has_dense_rows(m) && !m->panel_rows) {
        read_rows(type, to, stride, m, whole);
    } else if (has_dense_rows(&turned) && !m->panel_columns) {
        whole.rows -= part.rows % VECTOR_LANES;
        read_columns(type, to, stride, m, whole);
    } else {
        whole.rows = 0;
    }
    matrix_part right = {part.row, part.column + whole.columns, whole.rows,
                         part.columns - whole.columns};
    matrix_part below = {part.row + whole.rows, part.column, part.rows - whole.rows, part.columns};
    if (right.columns > 0)
        read_elements(type, to + whole.columns, stride, m, right);
    read_elements(type, to + whole.rows * stride, stride, m, below);
}

void ISA_NAME(matrix_read)(float *to, int64_t stride, const matrix *m, matrix_part part)
{
    switch (m->type) {
    case DT_F32:
        read_typed(DT_F32, to, stride, m, part);
        break;
    case DT_F16:
        read_typed(DT_F16, to, stride, m, part);
        break;
    case DT_BF16:
        read_typed(DT_BF16, to, stride, m, part);
        break;
    case DT_I8:
        read_typed(DT_I8, to, stride, m, part);
        break;
    default:
        read_typed(DT_I4, to, stride, m, part);
    }
}

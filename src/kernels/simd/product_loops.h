/* The inner loops of the matrix product. Each works on one tile of the result, held as floats. */
#ifndef ACLSHIM_KERNELS_SIMD_PRODUCT_LOOPS_H
#define ACLSHIM_KERNELS_SIMD_PRODUCT_LOOPS_H

#include "base/rounding.h"
#include "kernels/isa.h"
#include "kernels/product.h"

/* Tiles start at multiples of the steps, so that no vector lies across two panels. */
enum {
    TILE_ROW_STEP = 24,
    TILE_COLUMN_STEP = 32,
    PACKED_COLUMNS = 192, /* the widest tile, which with PACKED_DEPTH fills half of an L2 cache */
    PACKED_DEPTH = 320,
    STREAMED_COLUMNS = 2048, /* likewise when streaming */
    STREAMED_DEPTH = 4096,
    TILE_WORK_FLOATS = (PACKED_COLUMNS + TILE_ROW_STEP) * PACKED_DEPTH,
};

typedef struct product_tile {
    const product *job;
    matrix_part part;
    int64_t first; /* the range of the depth to sum over; `first` is a multiple of 16 */
    int64_t end;
    float *sums;
    int64_t stride; /* between rows of `sums` */
    bool adds;      /* to what `sums` holds, in place of overwriting it */
    float *work;    /* TILE_WORK_FLOATS */
} product_tile;

/* Whether a row's neighbouring elements can be loaded as a vector. */
static inline bool has_dense_rows(const matrix *m)
{
    bool splits_bytes = m->type == DT_I4 && (m->offset | m->row_stride) & 1;
    return m->column_stride == 1 && !splits_bytes;
}

/* Widens a part of a matrix into rows of floats that lie `stride` apart. */
void ISA_NAME(matrix_read)(float *to, int64_t stride, const matrix *m, matrix_part part);
ISA_VARIANTS(matrix_read);

void ISA_NAME(multiply_packed)(const product_tile *tile);
ISA_VARIANTS(multiply_packed);

/* For a `b` with dense columns, and for one with dense rows. Both always add. */
void ISA_NAME(stream_columns)(const product_tile *tile);
ISA_VARIANTS(stream_columns);
void ISA_NAME(stream_rows)(const product_tile *tile);
ISA_VARIANTS(stream_rows);

#endif

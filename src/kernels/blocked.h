/* Copies between a strided array and a blocked one, such as FRACTAL_NZ.
 *
 * Every blocked format is a batch of matrices whose columns are cut into panels `width` wide. A
 * panel is stored row after row. The formats differ only in which axes are the batch, the rows
 * and the columns, and in where the panels lie. */
#ifndef ACLSHIM_KERNELS_BLOCKED_H
#define ACLSHIM_KERNELS_BLOCKED_H

#include "base/rounding.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    BLOCKED_MAX_BATCH_RANK = 16,
    FRACTAL_ROWS = 16,  /* rows are padded to a multiple of this */
    FRACTAL_BYTES = 32, /* the usual length of a panel's row */
};

/* The C0 that fills FRACTAL_BYTES, which conversions choose. */
static inline int64_t full_width(int element_bits)
{
    return FRACTAL_BYTES * 8 / element_bits;
}

/* The C0 of a matrix product's weights, and of any NZ tensor whose storage shape does not say. */
static inline int64_t usual_width(int element_bits)
{
    return element_bits == 4 || element_bits == 8 ? full_width(element_bits) : 16;
}

static inline int64_t nz_padded_rows(int64_t rows)
{
    return round_up(rows, FRACTAL_ROWS);
}

static inline int64_t nz_padded_elements(int64_t rows, int64_t columns, int64_t width)
{
    return nz_padded_rows(rows) * round_up(columns, width);
}

/* Strides and offsets count elements. */
typedef struct blocked_layout {
    int element_bits; /* 4, 8, 16, 32 or 64 */
    int64_t rows;
    int64_t padded_rows;
    int64_t columns;
    int64_t width; /* C0 */
    int64_t panel_stride;
    int64_t panel_row_stride; /* `width` and 1, unless a strided view is being unpacked */
    int64_t panel_column_stride;
    int64_t plain_offset;
    int64_t row_stride; /* of the plain array, as is the next */
    int64_t column_stride;
    int batch_rank;
    int64_t batch_shape[BLOCKED_MAX_BATCH_RANK];
    int64_t plain_batch_strides[BLOCKED_MAX_BATCH_RANK];
    int64_t blocked_batch_strides[BLOCKED_MAX_BATCH_RANK];
} blocked_layout;

/* FRACTAL_NZ for the last two of `rank` axes, where `rank` is at least 2. */
blocked_layout nz_layout(int element_bits, int64_t width, int rank, const int64_t *shape,
                         const int64_t *strides);

/* Padding is written as zero, and ignored on the way back. The arrays must not overlap. */
void blocked_pack(void *blocked, const void *plain, const blocked_layout *layout);
void blocked_unpack(void *plain, const void *blocked, const blocked_layout *layout);

#ifdef __cplusplus
}
#endif
#endif

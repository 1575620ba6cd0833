/* The layouts that the cube's instructions impose on memory. Positions count elements.
 *
 * A fractal is 16 rows of one 32-byte block; C0 is the number of elements in a block. A layout is
 * named for the order inside a fractal, in lower case, and the order of fractals, in upper case. */
#ifndef ACLSHIM_CORES_CUBE_FRACTAL_H
#define ACLSHIM_CORES_CUBE_FRACTAL_H

#include "cores/core.h"
#include "kernels/matrix.h"

enum {
    FRACTAL_ROWS = 16,
    FRACTAL_BYTES = FRACTAL_ROWS * BLOCK_BYTES,
    SUM_BYTES = 4, /* of an element of L0C, whose zN is always 16 wide */
};

static inline int64_t c0_of(int bits)
{
    return BLOCK_BYTES * 8 / bits;
}

/* zN, also called NZ: panels of `width` columns, each with `rows` rows allotted. */
static inline int64_t zn_position(int64_t row, int64_t column, int64_t rows, int64_t width)
{
    return (column / width * rows + row) * width + column % width;
}

/* The same for the matrix product. nZ, as in L0B, is this transposed. */
static inline matrix zn_matrix(const void *data, dtype type, int64_t rows, int64_t width)
{
    matrix result = matrix_of(data, type, width, 1);
    result.panel_columns = width;
    result.panel_stride = rows * width;
    return result;
}

/* zZ, as in L0A, with `across` fractals side by side. */
static inline int64_t zz_position(int64_t row, int64_t column, int64_t across, int64_t width)
{
    const int64_t fractal = row / FRACTAL_ROWS * across + column / width;
    return (fractal * FRACTAL_ROWS + row % FRACTAL_ROWS) * width + column % width;
}

#endif

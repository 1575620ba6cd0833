/* Transposing a small tile, in registers. */
#ifndef ACLSHIM_KERNELS_TRANSPOSE_H
#define ACLSHIM_KERNELS_TRANSPOSE_H

#include <stdint.h>

enum {
    TRANSPOSE_LINE_BYTES = 256,
    TRANSPOSE_SHORT_LINE_BYTES = 32
};

/* `to` gets `rows` lines of `columns` elements, which have 1, 2, 4 or 8 bytes. The lines of both
 * are TRANSPOSE_LINE_BYTES long, and both sizes are rounded up to 16 bytes. */
void transpose_tile(char *to, const char *from, int64_t rows, int64_t columns, int size);

/* The same for a dense square of short lines, whose elements have 1, 2 or 4 bytes. */
void transpose_short_lines(char *to, const char *from, int size);

#endif

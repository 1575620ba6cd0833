/* The inner loop of the blocked formats: transposing a matrix whose elements are 32-byte cells. */
#ifndef ACLSHIM_KERNELS_SIMD_CELLS_H
#define ACLSHIM_KERNELS_SIMD_CELLS_H

#include <stdbool.h>
#include <stdint.h>

#include "kernels/isa.h"

/* Cell j of source line i becomes cell i of destination line j. Steps are in bytes. */
typedef struct cell_transpose {
    char *to;
    int64_t to_step;
    const char *from;
    int64_t from_step;
    int64_t lines; /* of the source */
    int64_t cells; /* in a source line */
    bool bypass_cache;
} cell_transpose;

void ISA_NAME(transpose_cells)(const cell_transpose *job);
ISA_VARIANTS(transpose_cells);

#endif

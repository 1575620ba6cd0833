/* The one matrix product, which sums in float.
 *
 * Operands are read where they lie and widened a block at a time, so none is ever copied whole. */
#ifndef ACLSHIM_KERNELS_PRODUCT_H
#define ACLSHIM_KERNELS_PRODUCT_H

#include "kernels/matrix.h"

/* The types that `a` and `b` may have. */
#define PRODUCT_TYPES (ONLY(DT_F32) | HALVES | ONLY(DT_I8) | ONLY(DT_I4))

enum {
    /* Up to this many rows, `b` is streamed at the speed of memory and not packed. */
    PRODUCT_FEW_ROWS = 4,
};

/* c = alpha * a @ b + beta * addend, with any strides. */
typedef struct product {
    int64_t rows;
    int64_t columns;
    int64_t depth;
    matrix a; /* [rows, depth] */
    matrix b; /* [depth, columns] */
    /* [rows, columns]: plain, of a floating type, and apart from `a` and `b`. Or int32, which gets
     * the exact sums of two integer operands and takes no alpha, addend or scales. */
    matrix c;
    float alpha;
    float beta;    /* if 0, the addend is not read */
    matrix addend; /* may be `c` itself; a stride of 0 broadcasts */
    /* If `group` is not 0, an integer b stands for (b + offsets) * scales, where a row of those two
     * covers `group` rows of b: a multiple of 32, or all. The offsets may have no data. */
    int64_t group;
    matrix scales;
    matrix offsets;
} product;

/* On the thread pool, and on the calling thread alone. The two give the same bits. False if there
 * was no memory for a thread's buffers. */
bool product_run(const product *job);
bool product_run_serially(const product *job);

#endif

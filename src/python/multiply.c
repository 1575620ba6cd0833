/* The matrix product, for kernels that Python interprets. */
#include "kernels/product.h"
#include "python/calls.h"
#include "runtime/start.h"

bool aclshimMultiply(int64_t rows, int64_t columns, int64_t depth, const float *a, const float *b,
                     const int64_t *strides, float *c)
{
    runtime_start();
    return product_run(&(product){
        .rows = rows,
        .columns = columns,
        .depth = depth,
        .a = matrix_of(a, DT_F32, strides[0], strides[1]),
        .b = matrix_of(b, DT_F32, strides[2], strides[3]),
        .c = matrix_of(c, DT_F32, columns, 1),
        .alpha = 1,
    });
}

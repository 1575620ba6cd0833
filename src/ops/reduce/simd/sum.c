#include "ops/reduce/simd/sum.h"

#if defined(__AVX__)
typedef float floats __attribute__((vector_size(32), aligned(4), may_alias));
#else
typedef float floats __attribute__((vector_size(16), aligned(4), may_alias));
#endif

enum {
    VECTORS = SUM_TOTALS * sizeof(float) / sizeof(floats)
};

void ISA_NAME(sum_columns)(float *totals, const float *values, int64_t rows)
{
    const floats *row = (const floats *)values;
    floats sums[VECTORS];
#pragma GCC unroll 16
    for (int i = 0; i < VECTORS; i++)
        sums[i] = row[i];
    for (row += VECTORS; rows > 1; rows--, row += VECTORS) {
#pragma GCC unroll 16
        for (int i = 0; i < VECTORS; i++)
            sums[i] += row[i];
    }
#pragma GCC unroll 16
    for (int i = 0; i < VECTORS; i++)
        ((floats *)totals)[i] = sums[i];
}

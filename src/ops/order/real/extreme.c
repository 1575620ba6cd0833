#include "ops/order/real/extreme.h"

#include <math.h>

/* Finding the value vectorises, and finding it again is cheaper than keeping track of its place. */
void REAL_NAME(extreme_line)(const line *work)
{
    const real *x = work->at[0];
    int64_t count = work->length[0];
    real sign = *(const bool *)work->settings ? -1 : 1;
    real top = -INFINITY;
    real nans = 0;
#pragma omp simd reduction(max : top) reduction(+ : nans)
    for (int64_t i = 0; i < count; i++) {
        top = sign * x[i] > top ? sign * x[i] : top;
        nans += isnan(x[i]) ? 1 : 0;
    }
    real best = nans > 0 ? NAN : sign * top;
    int64_t index = 0;
    while (index < count - 1 && x[index] != best && !isnan(x[index]))
        index++;
    if (work->at[1])
        *(real *)work->at[1] = x[index];
    if (work->at[2])
        *(int64_t *)work->at[2] = index;
}

#include "ops/order/real/extreme.h"

#include <math.h>

/* Finding the value vectorises, and finding it again is cheaper than keeping track of its place. */
static inline int64_t place_of_extreme(const real *x, int64_t count, real sign)
{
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
    return index;
}

void REAL_NAME(extreme_line)(const line *work)
{
    real sign = *(const bool *)work->settings ? -1 : 1;
    real best = 0;
    int64_t index = 0;
    line_pass pass = pass_along(work, OPERAND(0));
    while (!isnan(best) && next_block(&pass)) {
        const real *x = pass.at[0];
        int64_t place = place_of_extreme(x, pass.count, sign);
        if (pass.start == 0 || !(sign * x[place] <= sign * best)) {
            best = x[place];
            index = pass.start + place;
        }
    }
    if (work->at[1])
        *(real *)work->at[1] = best;
    if (work->at[2])
        *(int64_t *)work->at[2] = index;
}

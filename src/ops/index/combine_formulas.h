#include "kernels/real_math.h"

static inline real real_average(real total, real count)
{
    return total / count;
}

/* Rounds down. A count is positive. */
static inline int64_t int_average(int64_t total, int64_t count)
{
    return total / count - (total % count < 0);
}

static inline double complex complex_average(double complex total, double complex count)
{
    return total / creal(count);
}

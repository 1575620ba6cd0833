/* The terms of statistics and norms. */
#include "kernels/real_math.h"

static inline real real_squared_difference(real a, real b)
{
    return (a - b) * (a - b);
}

static inline real real_zero_for_nan(real x)
{
    return x != x ? 0 : x;
}

static inline real real_one_for_nonzero(real x)
{
    return x != x ? x : x != 0;
}

static inline real real_zero_for_infinity(real x)
{
    return fabs(x) == INFINITY ? 0 : x;
}

static inline real real_exp_of_difference(real a, real b)
{
    return exp_flushed(a - b);
}

static inline real real_power_of_magnitude(real x, real exponent)
{
    return pow(fabs(x), exponent);
}

static inline real real_limit_norm(real x, real norm, real limit)
{
    return norm > limit ? x * (limit / (norm + 1e-7)) : x;
}

/* The distance is the saved one, as on a card. If that was rounded up, no gap is the largest. */
static inline real real_distance_gradient(real grad, real gap, real distance, real order)
{
    real share = order == INFINITY ? fabs(gap) >= distance : pow(fabs(gap) / distance, order - 1);
    return gap == 0 || distance == 0 || order == 0 ? 0 : grad * copysign(share, gap);
}

/* The logarithm of the gamma function, and its derivative. */
#ifndef ACLSHIM_KERNELS_GAMMA_H
#define ACLSHIM_KERNELS_GAMMA_H

#include "kernels/real_math.h"

static inline real log_gamma(real x)
{
    int sign;
    return (real)lgamma_r(x, &sign);
}

/* Reflection, recurrence, and the asymptotic series. */
static inline real digamma(real x)
{
    double z = x;
    double sum = 0;
    if (z == 0)
        return copysign((real)INFINITY, -x);
    if (z < 0) {
        sum = z == trunc(z) ? NAN : -M_PI / tan(M_PI * (z - trunc(z)));
        z = 1 - z;
    }
    while (z < 20)
        sum -= 1 / z++;
    double w = 1 / (z * z);
    double series = w * (1 - w * (1 - w * (10 - w * (10.5 - w * 210 / 11)) / 21) / 10) / 12;
    return (real)(sum + log(z) - 0.5 / z - series);
}

#endif

/* <tgmath.h> over `real`, in a form that vectorises. For files in real/ and for formulas. */
#ifndef ACLSHIM_KERNELS_REAL_MATH_H
#define ACLSHIM_KERNELS_REAL_MATH_H

#include <math.h>

#include "kernels/real.h"

/* glibc announces libmvec's functions only under -ffast-math, which would lose NaN. */
#if defined(REAL_IS_FLOAT) && defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define VECTOR_FUNCTION __attribute__((simd("notinbranch"), const)) float
VECTOR_FUNCTION expf(float);
VECTOR_FUNCTION logf(float);
VECTOR_FUNCTION sinf(float);
VECTOR_FUNCTION cosf(float);
VECTOR_FUNCTION powf(float, float);
#if __GLIBC_PREREQ(2, 35)
VECTOR_FUNCTION acosf(float);
VECTOR_FUNCTION acoshf(float);
VECTOR_FUNCTION asinf(float);
VECTOR_FUNCTION asinhf(float);
VECTOR_FUNCTION atanf(float);
VECTOR_FUNCTION atan2f(float, float);
VECTOR_FUNCTION atanhf(float);
VECTOR_FUNCTION coshf(float);
VECTOR_FUNCTION erff(float);
VECTOR_FUNCTION erfcf(float);
VECTOR_FUNCTION exp2f(float);
VECTOR_FUNCTION expm1f(float);
VECTOR_FUNCTION log10f(float);
VECTOR_FUNCTION log1pf(float);
VECTOR_FUNCTION log2f(float);
VECTOR_FUNCTION sinhf(float);
VECTOR_FUNCTION tanf(float);
VECTOR_FUNCTION tanhf(float);
#endif
#endif

#include <tgmath.h>

static inline real logistic(real x)
{
    real small = exp(-fabs(x));
    return (x < 0 ? small : 1) / (1 + small);
}

/* Unlike fmax and fmin, these keep NaN. In one expression, GCC would not vectorise a clamp. */
static inline real larger(real a, real b)
{
    real ordered = a > b ? a : b;
    return a != a ? a : ordered;
}

static inline real smaller(real a, real b)
{
    real ordered = a < b ? a : b;
    return a != a ? a : ordered;
}

/* exp for arguments that are often hugely negative, as masked scores are. libmvec takes a slow
 * path for any that underflows; here a result below the smallest normal number is 0. GCC would
 * fold a plain choice of argument away. */
static inline real exp_flushed(real x)
{
    const real lowest = sizeof(real) == sizeof(float) ? -87 : -708;
    return x < lowest ? 0 : exp(larger(x, lowest));
}

#endif

/* Scaling to and from the range of an integer type. */
#include "kernels/real_math.h"

static inline real real_saturate(real x, real low, real high)
{
    return rint(smaller(larger(x, low), high));
}

static inline real real_quantise_multiplying(real x, real scale, real offset, real low, real high)
{
    return real_saturate(x * scale + offset, low, high);
}

static inline real real_quantise_dividing(real x, real scale, real offset, real low, real high)
{
    return real_saturate(x / scale + offset, low, high);
}

static inline real real_dequantise(real x, real scale, real offset)
{
    return (x + offset) * scale;
}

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

static inline real real_fake_quantise(real level, real scale, real zero, real low, real high)
{
    return (real_saturate(level, low, high) - zero) * scale;
}

static inline bool real_is_within(real x, real low, real high)
{
    return x >= low && x <= high;
}

static inline real real_clamped_swiglu(real gate, real linear, real limit, real alpha, real bias)
{
    real capped = smaller(gate, limit);
    return capped * logistic(alpha * capped) * (larger(smaller(linear, limit), -limit) + bias);
}

static inline real real_capped_swiglu(real gate, real linear, real limit)
{
    return smaller(gate * logistic(gate), limit) * larger(smaller(linear, limit), -limit);
}

static inline real real_nonzero_or_one(real x)
{
    return x == 0 ? 1 : x;
}

/* A `linear_limit` that is not positive leaves the linear half as it is. */
static inline real real_situ(real gate, real linear, real limit, real linear_limit)
{
    real bounded = linear_limit > 0 ? linear_limit * tanh(linear / linear_limit) : linear;
    return limit * tanh(gate / limit) * logistic(gate) * bounded;
}

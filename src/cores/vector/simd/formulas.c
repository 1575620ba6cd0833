#include "cores/vector/simd/formulas.h"

#include "ascendc/kernel_operator/abi.h"
#include "cores/vector/precision.h"
#define REAL_IS_FLOAT
#include "kernels/real_math.h"

/* A case of the switch: the formula for lane i. */
#define FORMULA(name, value)                                                                       \
    case ACLSHIM_OP_##name:                                                                        \
        _Pragma("omp simd") for (int i = 0; i < count; i++) out[i] = (value);                      \
        break

/* For the loops to vectorise. */
#define INLINED __attribute__((always_inline)) static inline

INLINED float step(float x, bool in_half)
{
    return in_half ? as_half(x) : x;
}

/* In half, so it is infinite from about 11 on. */
INLINED float one_plus_exp(float x)
{
    return as_half(1 + as_half(expf(x)));
}

/* The tanh form, written so that it neither cancels nor overflows. */
INLINED float gelu(float x, bool in_half, bool estimates)
{
    const float cube = step(x * step(x * x, in_half), in_half);
    const float inner = step(x + step(cube * step(0.044715F, in_half), in_half), in_half);
    const float y = step(inner * step(1.5957691216F, in_half), in_half);
    const float decay = step(expf(-fabsf(y)), in_half);
    const float divisor = step(1 + decay, in_half);
    const float quotient = estimates ? x * estimate_reciprocal(divisor) : x / divisor;
    return step(quotient, in_half) * (y < 0 ? decay : 1);
}

/* Unlike in C, -0 is less than +0. */
INLINED float maximum(float a, float b)
{
    return a == 0 && b == 0 ? a + b : larger(a, b);
}

void ISA_NAME(float_formula)(int opcode, float *out, const float *a, const float *b, const float *c,
                             int count)
{
    switch (opcode) {
        FORMULA(ADD, a[i] + b[i]);
        FORMULA(SUB, a[i] - b[i]);
        FORMULA(MUL, a[i] * b[i]);
        FORMULA(DIV, a[i] / b[i]);
        FORMULA(MAX, maximum(a[i], b[i]));
        FORMULA(MIN, -maximum(-a[i], -b[i]));
        FORMULA(LEAKY_RELU, a[i] * (copysignf(1, a[i]) < 0 ? b[i] : 1));
        FORMULA(RELU, a[i] <= 0 ? 0 : a[i]);
        FORMULA(EXP, expf(a[i]));
        FORMULA(LN, logf(a[i]));
        FORMULA(ABS, fabsf(a[i]));
        FORMULA(SQRT, sqrtf(a[i]));
        FORMULA(RSQRT, estimate_rsqrt(a[i]));
        FORMULA(RECIPROCAL, estimate_reciprocal(a[i]));
        FORMULA(SIGMOID, logistic(a[i]));
        FORMULA(TANH, tanhf(a[i]));
        FORMULA(SIN, sinf(a[i]));
        FORMULA(COS, cosf(a[i]));
        FORMULA(TAN, tanf(a[i]));
        FORMULA(ATAN, atanf(a[i]));
        FORMULA(ERF, erff(a[i]));
        FORMULA(FLOOR, floorf(a[i]));
        FORMULA(CEIL, ceilf(a[i]));
        FORMULA(ROUND, rintf(a[i]));
        FORMULA(SIGN, (float)((a[i] > 0) - (a[i] < 0)));
        FORMULA(SILU, a[i] * logistic(a[i]));
        FORMULA(GELU, gelu(a[i], false, false));
        FORMULA(GELU_ESTIMATE, gelu(a[i], false, true));
        FORMULA(HALF_SIGMOID, 1 / one_plus_exp(-a[i]));
        FORMULA(HALF_SILU, a[i] / one_plus_exp(-a[i]));
        FORMULA(HALF_GELU, gelu(a[i], true, false));
        FORMULA(HALF_GELU_ESTIMATE, gelu(a[i], true, true));
        FORMULA(SWIGLU, a[i] * b[i] * logistic(c[i] * b[i]));
        FORMULA(POWER, powf(a[i], b[i]));
        FORMULA(RAMP, (float)(a[i] + (double)i * b[i]));
    default:
        __builtin_trap();
    }
}

INLINED void add_pairs(float *values, int count, bool in_half)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        values[i] = step(values[2 * i] + values[2 * i + 1], in_half);
}

void ISA_NAME(sum_pairwise)(float *values, int count, int group, bool in_half)
{
    for (; group > 1; group /= 2) {
        count /= 2;
        if (in_half)
            add_pairs(values, count, true);
        else
            add_pairs(values, count, false);
    }
}

static inline int shift(int64_t distance)
{
    return distance < 0 || distance > 32 ? 32 : (int)distance;
}

/* Wraps. A negative power is truncated, so it is zero unless the base is 1 or -1. */
static inline int64_t whole_power(int64_t base, int64_t exponent)
{
    uint32_t result = exponent >= 0 || base == 1 || base == -1;
    uint32_t square = base;
    for (int64_t left = exponent < 0 ? -exponent : exponent; left > 0; left /= 2) {
        result *= left % 2 ? square : 1;
        square *= square;
    }
    return result;
}

void ISA_NAME(integer_formula)(int opcode, int64_t *out, const int64_t *a, const int64_t *b,
                               int count)
{
    switch (opcode) {
        FORMULA(ADD, a[i] + b[i]);
        FORMULA(SUB, a[i] - b[i]);
        FORMULA(MUL, a[i] * b[i]);
        FORMULA(MAX, a[i] > b[i] ? a[i] : b[i]);
        FORMULA(MIN, a[i] < b[i] ? a[i] : b[i]);
        FORMULA(AND, a[i] & b[i]);
        FORMULA(OR, a[i] | b[i]);
        FORMULA(NOT, ~a[i]);
        FORMULA(SHIFT_LEFT, (int64_t)((uint64_t)a[i] << shift(b[i])));
        FORMULA(SHIFT_RIGHT, a[i] >> shift(b[i]));
        FORMULA(RELU, a[i] < 0 ? 0 : a[i]);
        FORMULA(RAMP, a[i] + i * b[i]);
        FORMULA(POWER, whole_power(a[i], b[i]));
    default:
        __builtin_trap();
    }
}

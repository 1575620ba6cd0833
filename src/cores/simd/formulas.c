#include "cores/simd/formulas.h"

#include "ascendc/kernel_operator/abi.h"
#define REAL_IS_FLOAT
#include "kernels/real_math.h"

/* A case of the switch: the formula for lane i. */
#define FORMULA(name, value)                                                                       \
    case ACLSHIM_OP_##name:                                                                        \
        _Pragma("omp simd") for (int i = 0; i < count; i++) out[i] = (value);                      \
        break

/* The tanh form, written so that it does not cancel for negative x. */
static inline float gelu(float x)
{
    return x * logistic(1.5957691216F * (x + 0.044715F * x * x * x));
}

void ISA_NAME(float_formula)(int opcode, float *out, const float *a, const float *b, const float *c,
                             int count, int first)
{
    switch (opcode) {
        FORMULA(ADD, a[i] + b[i]);
        FORMULA(SUB, a[i] - b[i]);
        FORMULA(MUL, a[i] * b[i]);
        FORMULA(DIV, a[i] / b[i]);
        FORMULA(MAX, larger(a[i], b[i]));
        FORMULA(MIN, smaller(a[i], b[i]));
        FORMULA(MUL_ADD_DST, c[i] + a[i] * b[i]);
        FORMULA(FUSED_MUL_ADD, c[i] * a[i] + b[i]);
        FORMULA(LEAKY_RELU, a[i] * (a[i] < 0 ? b[i] : 1));
        FORMULA(RELU, a[i] < 0 ? 0 : a[i]);
        FORMULA(EXP, expf(a[i]));
        FORMULA(LN, logf(a[i]));
        FORMULA(ABS, fabsf(a[i]));
        FORMULA(SQRT, sqrtf(a[i]));
        FORMULA(RSQRT, 1 / sqrtf(a[i]));
        FORMULA(RECIPROCAL, 1 / a[i]);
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
        FORMULA(GELU, gelu(a[i]));
        FORMULA(SWIGLU, a[i] * b[i] * logistic(c[i] * b[i]));
        FORMULA(POWER, powf(a[i], b[i]));
        FORMULA(RAMP, (float)(a[i] + (double)(first + i) * b[i]));
    default:
        __builtin_trap();
    }
}

static inline int shift(int64_t distance)
{
    return distance < 0 || distance > 32 ? 32 : (int)distance;
}

void ISA_NAME(integer_formula)(int opcode, int64_t *out, const int64_t *a, const int64_t *b,
                               int count, int first)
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
        FORMULA(RAMP, a[i] + (first + i) * b[i]);
    default:
        __builtin_trap();
    }
}

#include "ops/attention/simd/score_rows.h"

#define REAL_IS_FLOAT
#include "kernels/real_math.h"

static void shift(float *scores, const float *shifts, int64_t count)
{
#pragma omp simd
    for (int64_t j = 0; j < count; j++)
        scores[j] = (shifts[j] == -INFINITY ? 0 : scores[j]) + shifts[j];
}

static void hide(float *shifts, const uint8_t *hidden, int64_t step, int64_t count)
{
    if (step != 1) {
        for (int64_t j = 0; j < count; j++)
            shifts[j] = hidden[j * step] ? -INFINITY : shifts[j];
        return;
    }
#pragma omp simd
    for (int64_t j = 0; j < count; j++)
        shifts[j] = (hidden[j] ? 0 : shifts[j]) + (hidden[j] ? -INFINITY : 0);
}

static float largest(const float *scores, int64_t count, float so_far)
{
#pragma omp simd reduction(max : so_far)
    for (int64_t j = 0; j < count; j++)
        so_far = scores[j] > so_far ? scores[j] : so_far;
    return so_far;
}

static float exponentiate(float *scores, int64_t count, float base)
{
    float total = 0;
#pragma omp simd reduction(+ : total)
    for (int64_t j = 0; j < count; j++) {
        scores[j] = exp_flushed(scores[j] - base);
        total += scores[j];
    }
    return total;
}

static void scale(float *values, int64_t count, float factor)
{
#pragma omp simd
    for (int64_t j = 0; j < count; j++)
        values[j] *= factor;
}

static void differentiate(float *gradients, const float *weights, int64_t count, float mean)
{
#pragma omp simd
    for (int64_t j = 0; j < count; j++)
        gradients[j] = weights[j] * (gradients[j] - mean);
}

const score_loops ISA_NAME(score_rows) = {shift, hide, largest, exponentiate, scale, differentiate};

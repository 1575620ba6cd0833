#include "ops/norm/real/rows.h"

#include "kernels/real_math.h"

/* Long sums are kept in double between stretches of this many terms. */
enum {
    STRETCH = 2048
};

static int64_t stretch_end(int64_t start, int64_t count)
{
    return count - start < STRETCH ? count : start + STRETCH;
}

static double sum_of(const real *x, int64_t count)
{
    double total = 0;
    for (int64_t start = 0; start < count; start += STRETCH) {
        int64_t end = stretch_end(start, count);
        real part = 0;
#pragma omp simd reduction(+ : part)
        for (int64_t i = start; i < end; i++)
            part += x[i];
        total += part;
    }
    return total;
}

/* The sum of (a - a_centre) * (b - b_centre). */
static inline double sum_of_products(const real *a, real a_centre, const real *b, real b_centre,
                                     int64_t count)
{
    double total = 0;
    for (int64_t start = 0; start < count; start += STRETCH) {
        int64_t end = stretch_end(start, count);
        real part = 0;
#pragma omp simd reduction(+ : part)
        for (int64_t i = start; i < end; i++)
            part += (a[i] - a_centre) * (b[i] - b_centre);
        total += part;
    }
    return total;
}

void REAL_NAME(softmax_line)(const line *work)
{
    const real *restrict x = work->at[0];
    real *restrict y = work->at[1];
    int64_t count = work->length[0];
    real top = -INFINITY;
#pragma omp simd reduction(max : top)
    for (int64_t i = 0; i < count; i++)
        top = x[i] > top ? x[i] : top;
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        y[i] = exp_flushed(x[i] - top);
    double total = sum_of(y, count);
    if (*(const bool *)work->settings) {
        real log_total = (real)log(total);
        for (int64_t i = 0; i < count; i++)
            y[i] = x[i] - top - log_total;
        return;
    }
    real share = (real)(1 / total);
    for (int64_t i = 0; i < count; i++)
        y[i] *= share;
}

void REAL_NAME(softmax_backward_line)(const line *work)
{
    const real *restrict grad = work->at[0];
    const real *restrict y = work->at[1];
    real *restrict result = work->at[2];
    int64_t count = work->length[0];
    if (*(const bool *)work->settings) {
        real total = (real)sum_of(grad, count);
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            result[i] = grad[i] - exp_flushed(y[i]) * total;
        return;
    }
    real total = (real)sum_of_products(grad, 0, y, 0, count);
    for (int64_t i = 0; i < count; i++)
        result[i] = y[i] * (grad[i] - total);
}

static void put(void *statistic, double value)
{
    if (statistic)
        *(real *)statistic = (real)value;
}

void REAL_NAME(normalise_line)(const line *work)
{
    const norm_settings *settings = work->settings;
    const real *restrict x = work->at[0];
    const real *restrict gamma = work->at[1];
    const real *restrict beta = work->at[2];
    real *restrict y = work->at[3];
    int64_t count = work->length[0];
    real mean = settings->centres ? (real)(sum_of(x, count) / (double)count) : 0;
    double variance = sum_of_products(x, mean, x, mean, count) / (double)count;
    real rstd = (real)(1 / sqrt(variance + settings->epsilon));
    put(work->at[4], mean);
    put(work->at[5], rstd);
    put(work->at[6], variance);
    if (y && gamma && beta) {
        for (int64_t i = 0; i < count; i++)
            y[i] = (x[i] - mean) * rstd * gamma[i] + beta[i];
    } else if (y && gamma) {
        for (int64_t i = 0; i < count; i++)
            y[i] = (x[i] - mean) * rstd * gamma[i];
    } else if (y) {
        for (int64_t i = 0; i < count; i++)
            y[i] = (x[i] - mean) * rstd;
        for (int64_t i = 0; beta && i < count; i++)
            y[i] += beta[i];
    }
}

void REAL_NAME(normalise_backward_line)(const line *work)
{
    const real *grad = work->at[0];
    const real *x = work->at[1];
    const real *gamma = work->at[2];
    real mean = work->at[3] ? *(const real *)work->at[3] : 0;
    real rstd = *(const real *)work->at[4];
    real *result = work->at[5];
    int64_t count = work->length[0];
    if (gamma) {
        for (int64_t i = 0; i < count; i++)
            result[i] = grad[i] * gamma[i];
        grad = result;
    }
    real shift = work->at[3] ? (real)(sum_of(grad, count) / (double)count) : 0;
    real slope = (real)(sum_of_products(grad, 0, x, mean, count) * rstd * rstd / (double)count);
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        result[i] = rstd * (grad[i] - shift - (x[i] - mean) * slope);
}

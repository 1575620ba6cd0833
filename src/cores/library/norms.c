/* The normalisations and their gradients. */
#include <math.h>
#include <string.h>

#include "cores/library/row.h"

enum {
    EPSILON,
    RECIPROCAL,
    ALPHA
};

static float rstd_of(const library_row *row, float variance)
{
    return 1 / sqrtf(variance + row->numbers[EPSILON]);
}

static float mean_square(const library_row *row, const float *x, float centre)
{
    for (int64_t i = 0; i < row->used; i++)
        row->work[i] = (x[i] - centre) * (x[i] - centre) * row->numbers[RECIPROCAL];
    return row_total(row->work, row->used, false);
}

/* `weights` are gamma and beta. */
static void scale_and_shift(const library_row *row, const float *x, float mean, float rstd,
                            float *const weights[2])
{
    for (int64_t i = 0; i < row->width; i++)
        row->out[0][i] = (x[i] - mean) * rstd * weights[0][i] + weights[1][i];
}

static void standardise(const library_row *row, const float *x, float *const weights[2])
{
    for (int64_t i = 0; i < row->used; i++)
        row->work[i] = x[i] * row->numbers[RECIPROCAL];
    const float mean = row_total(row->work, row->used, false);
    const float variance = mean_square(row, x, mean);
    *row->out[1] = mean;
    *row->out[2] = variance;
    *row->out[3] = rstd_of(row, variance);
    scale_and_shift(row, x, mean, *row->out[3], weights);
}

static void layer_norm(const library_row *row)
{
    standardise(row, row->in[0], row->in + 1);
}

static void deep_norm(const library_row *row)
{
    for (int64_t i = 0; i < row->width; i++)
        row->out[0][i] = row->in[0][i] * row->numbers[ALPHA] + row->in[1][i];
    standardise(row, row->out[0], row->in + 2);
}

static void normalize(const library_row *row)
{
    *row->out[1] = rstd_of(row, *row->in[4]);
    scale_and_shift(row, row->in[0], *row->in[3], *row->out[1], row->in + 1);
}

static void rms_norm(const library_row *row)
{
    const float rstd = rstd_of(row, mean_square(row, row->in[0], 0));
    for (int64_t i = 0; i < row->width; i++)
        row->out[0][i] = row->in[0][i] * rstd * row->in[1][i];
}

static float dot(const library_row *row, const float *a, const float *b)
{
    for (int64_t i = 0; i < row->used; i++)
        row->work[i] = a[i] * b[i];
    return row_total(row->work, row->used, false);
}

static float total(const library_row *row, const float *x)
{
    return row_total(memcpy(row->work, x, row->used * sizeof(float)), row->used, false);
}

/* The mean is the caller's, so the normal values need not add up to zero. */
static void norm_grad(const library_row *row)
{
    const float share = row->numbers[RECIPROCAL];
    const float rstd = rstd_of(row, *row->in[4]);
    float *grad = row->out[0];
    float *normal = row->out[1];
    for (int64_t i = 0; i < row->width; i++) {
        grad[i] = row->in[1][i] * row->in[2][i];
        normal[i] = (row->in[0][i] - *row->in[3]) * rstd;
    }
    const float along = dot(row, grad, normal) * share;
    const float level = (total(row, grad) - along * total(row, normal)) * share;
    for (int64_t i = 0; i < row->width; i++)
        grad[i] = (grad[i] - along * normal[i] - level) * rstd;
}

static void norm_grad_beta(const library_row *row)
{
    *row->out[0] = dot(row, row->in[0], row->in[1]);
    *row->out[1] = total(row, row->in[1]);
}

static void welford_update(const library_row *row)
{
    const float *x = row->in[0];
    for (int64_t i = 0; i < row->width; i++) {
        const float distance = x[i] - row->in[1][i];
        row->out[0][i] = row->in[1][i] + distance * row->numbers[0];
        row->out[1][i] = row->in[2][i] + distance * (x[i] - row->out[0][i]);
    }
}

static float welford_count(const library_row *row, int64_t i)
{
    return row->in[2][i] * row->numbers[(float)i < row->numbers[2] ? 3 : 4];
}

/* Zeros fill the rest of each result's block. */
static void welford_final(const library_row *row)
{
    const float *means = row->in[0];
    memset(row->out[0], 0, BLOCK_BYTES);
    memset(row->out[1], 0, BLOCK_BYTES);
    for (int64_t i = 0; i < row->width; i++)
        row->work[i] = means[i] * welford_count(row, i) * row->numbers[0];
    const float mean = row_total(row->work, row->width, false);
    for (int64_t i = 0; i < row->width; i++) {
        const float distance = means[i] - mean;
        row->work[i] =
            (distance * distance * welford_count(row, i) + row->in[1][i]) * row->numbers[1];
    }
    *row->out[0] = mean;
    *row->out[1] = row_total(row->work, row->width, false);
}

const row_formula rows_layer_norm = {layer_norm, REALS, .reduced = 1};
const row_formula rows_deep_norm = {deep_norm, REALS, .reduced = 2};
const row_formula rows_normalize = {normalize, REALS, .reduced = 0};
const row_formula rows_rms_norm = {rms_norm, REALS, .reduced = 1};
const row_formula rows_norm_grad = {norm_grad, REALS, .reduced = 3};
const row_formula rows_norm_grad_beta = {norm_grad_beta, REALS, .reduced = 2};
const row_formula rows_welford_update = {welford_update, REALS, .reduced = 0};
const row_formula rows_welford_final = {welford_final, ONLY(DT_F32), .reduced = 3};

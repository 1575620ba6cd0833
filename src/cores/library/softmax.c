/* The softmax family. Padding is computed like the rest, but counts towards no sum or maximum. */
#include <math.h>
#include <string.h>

#include "cores/library/row.h"

/* The places of operands. The inputs start in the same way. */
enum {
    SCORES,
    SUM,
    MAX,
    DECAY,
    OWN_MAX,
    MEAN_OUT = OWN_MAX,
    MEAN_IN = DECAY
};

static float larger(float a, float b)
{
    return a > b || isnan(a) ? a : b;
}

/* Writes exp(x - top), and gives the sum. */
static float exponentials(const library_row *row, const float *x, float top)
{
    float *y = row->out[SCORES];
    for (int64_t i = 0; i < row->width; i++)
        y[i] = expf(x[i] - top);
    memcpy(row->work, y, row->used * sizeof(float));
    return row_total(row->work, row->used, false);
}

static void divide(const library_row *row, float sum)
{
    for (int64_t i = 0; i < row->width; i++)
        row->out[SCORES][i] /= sum;
}

static void softmax(const library_row *row)
{
    *row->out[MAX] = row_max(row->in[SCORES], row->used);
    *row->out[SUM] = exponentials(row, row->in[SCORES], *row->out[MAX]);
    divide(row, *row->out[SUM]);
}

static void log_softmax(const library_row *row)
{
    softmax(row);
    for (int64_t i = 0; i < row->width; i++)
        row->out[SCORES][i] = log10f(row->out[SCORES][i]);
}

static void simple_softmax(const library_row *row)
{
    exponentials(row, row->in[SCORES], *row->in[MAX]);
    divide(row, *row->in[SUM]);
}

static void flash_2(const library_row *row)
{
    *row->out[OWN_MAX] = row_max(row->in[SCORES], row->used);
    const float top = larger(*row->out[OWN_MAX], *row->in[MAX]);
    *row->out[MAX] = top;
    *row->out[DECAY] = expf(*row->in[MAX] - top);
    *row->out[SUM] = *row->out[DECAY] * *row->in[SUM] + exponentials(row, row->in[SCORES], top);
}

static void flash(const library_row *row)
{
    flash_2(row);
    divide(row, *row->out[SUM]);
    *row->out[DECAY] = *row->out[DECAY] * *row->in[SUM] / *row->out[SUM];
}

enum {
    PARTS = 8,
    REPEAT = 64,
    SHORTEST = PARTS * REPEAT
};

/* Each eighth of the row is shifted by how far a mean lies from the row's. Past the first 512
 * scores, the vendor's means take every repeat's eighths, and not the row's. */
static void flash_3(const library_row *row)
{
    const float *x = row->in[SCORES];
    const float gain = row->numbers[0] / (1 - row->numbers[0]);
    const float loops = row->numbers[1];
    const int64_t part = row->used / PARTS;
    float means[PARTS] = {0};
    for (int64_t i = 0; i < row->used; i++)
        means[i < SHORTEST ? i / REPEAT : i % REPEAT / (REPEAT / PARTS)] += x[i];
    float own_mean = 0;
    for (int i = 0; i < PARTS; i++) {
        means[i] /= (float)part;
        own_mean += means[i] / PARTS;
    }
    float *shifted = row->out[SCORES];
    for (int64_t i = 0; i < row->width; i++)
        shifted[i] = x[i] - (own_mean - means[least(i / part, PARTS - 1)]) * gain;

    const float mean = (own_mean + *row->in[MEAN_IN] * (loops - 1)) / loops;
    const float shift = (own_mean - mean) * gain;
    const float earlier_shift = (*row->in[MEAN_IN] - mean) * gain;
    const float top = larger(row_max(shifted, row->used) + shift, *row->in[MAX] + earlier_shift);
    *row->out[MEAN_OUT] = mean;
    *row->out[MAX] = top;
    *row->out[DECAY] = expf(*row->in[MAX] - top + earlier_shift);
    *row->out[SUM] = *row->out[DECAY] * *row->in[SUM] + exponentials(row, shifted, top - shift);
}

static const char *flash_3_objection(const aclshimRowJob *job)
{
    if (job->used < SHORTEST || job->used % REPEAT != 0)
        return "a row must be 512 scores or more, and a multiple of 64";
    return job->numbers[1] < 1 || job->numbers[2] != PARTS
               ? "loopCnt must be 1 or more, and splitMeanCnt must be 8"
               : NULL;
}

static void softmax_grad(const library_row *row)
{
    const float *x = row->in[0];
    const float *grad = row->in[1];
    for (int64_t i = 0; i < row->used; i++)
        row->work[i] = grad[i] * x[i];
    const float dot = row_total(row->work, row->used, false);
    for (int64_t i = 0; i < row->width; i++)
        row->out[0][i] = (grad[i] - dot) * x[i];
    *row->out[1] = dot;
}

const row_formula rows_softmax = {softmax, REALS, .reduced = 1, .ties_away = true};
const row_formula rows_log_softmax = {log_softmax, REALS, .reduced = 1, .ties_away = true};
const row_formula rows_simple_softmax = {simple_softmax, REALS, .reduced = 0, .ties_away = true};
const row_formula rows_flash = {flash, REALS, .reduced = 1, .ties_away = true};
const row_formula rows_flash_2 = {flash_2, REALS, .reduced = 1, .ties_away = true};
const row_formula rows_flash_3 = {flash_3, ONLY(DT_F16), .reduced = 1, .ties_away = true,
                                  .objection = flash_3_objection};
const row_formula rows_softmax_grad = {softmax_grad, REALS, .reduced = 2, .ties_away = true};

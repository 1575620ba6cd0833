/* A row's sum, product or extreme, and its running sum. */
#include <math.h>
#include <string.h>

#include "cores/library/row.h"
#include "cores/vector/precision.h"

float row_total(float *terms, int64_t count, bool in_half)
{
    for (; count > 1; count = (count + 1) / 2) {
        for (int64_t i = 0; i < count / 2; i++) {
            const float pair = terms[2 * i] + terms[2 * i + 1];
            terms[i] = in_half ? as_half(pair) : pair;
        }
        if (count % 2 != 0)
            terms[count / 2] = terms[count - 1];
    }
    return count == 0 ? 0 : terms[0];
}

float row_max(const float *x, int64_t count)
{
    float top = -INFINITY;
    for (int64_t i = 0; i < count; i++)
        top = x[i] > top || isnan(x[i]) ? x[i] : top;
    return top;
}

static void sum(const library_row *row)
{
    const bool in_half = row->numbers[1] != 0;
    const float scale = in_half ? as_half(row->numbers[0]) : row->numbers[0];
    memcpy(row->work, row->in[0], row->width * sizeof(float));
    row->out[0][0] = row_total(row->work, row->width, in_half) * scale;
}

static void product(const library_row *row)
{
    float result = 1;
    for (int64_t i = 0; i < row->width; i++)
        result *= row->in[0][i];
    row->out[0][0] = result;
}

static void maximum(const library_row *row)
{
    row->out[0][0] = row_max(row->in[0], row->width);
}

static void minimum(const library_row *row)
{
    for (int64_t i = 0; i < row->width; i++)
        row->work[i] = -row->in[0][i];
    row->out[0][0] = -row_max(row->work, row->width);
}

static void running_sum(const library_row *row)
{
    float total = -0.0F;
    uint8_t taint = 0;
    for (int64_t i = 0; i < row->width; i++) {
        total += row->in[0][i];
        taint = row->in_taint[0][i] > taint ? row->in_taint[0][i] : taint;
        row->out[0][i] = total;
        row->out_taint[0][i] = taint;
    }
}

static void xor_sum(const library_row *row)
{
    for (int64_t i = 0; i < row->width; i++)
        row->work[i] = (float)((int)row->in[0][i] ^ (int)row->in[1][i]);
    row->out[0][0] = fminf(fmaxf(row_total(row->work, row->width, false), INT16_MIN), INT16_MAX);
}

const row_formula rows_sum = {sum, ONLY(DT_F32), .reduced = 1};
const row_formula rows_mean = {sum, REALS, .reduced = 1};
const row_formula rows_product = {product, ONLY(DT_F32), .reduced = 1};
const row_formula rows_max = {maximum, REALS, .reduced = 1};
const row_formula rows_min = {minimum, REALS, .reduced = 1};
const row_formula rows_any = {maximum, ONLY(DT_U8) | ONLY(DT_F32), .reduced = 1};
const row_formula rows_all = {minimum, ONLY(DT_U8) | ONLY(DT_F32), .reduced = 1};
const row_formula rows_running_sum = {running_sum, REALS, .reduced = 0};
const row_formula rows_xor_sum = {xor_sum, ONLY(DT_I16), .reduced = 2};

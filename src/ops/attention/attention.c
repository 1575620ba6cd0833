/* The forward and the backward pass over a tile of queries. */
#include "ops/attention/attention.h"

#include <math.h>
#include <string.h>

#include "ops/attention/tiles.h"

/* A sink is a score that came before all the keys. */
static void start_softmax(const score_tile *tile, float *largest, float *total)
{
    const view *sinks = tile->job->sinks;
    for (int64_t row = 0; row < tile->rows; row++) {
        largest[row] = -INFINITY;
        total[row] = sinks ? 1 : 0;
        if (sinks) {
            int64_t at = (tile->first_head + row / tile->queries) * sinks->strides[0];
            const char *sink = sinks->data + at * dtype_size(sinks->dtype);
            convert_dense(&largest[row], DT_F32, sink, sinks->dtype, 1);
        }
    }
}

static float reciprocal_or_zero(float total)
{
    return total == 0 ? 0 : 1 / total;
}

static void quantise_weights(const score_tile *tile, float *weights)
{
    for (int64_t j = 0; j < tile->keys; j++)
        weights[j] = fmaxf(fminf(rintf(weights[j] * tile->job->weight_scale), INT8_MAX), INT8_MIN);
}

static void forward(score_tile *tile)
{
    const attention *job = tile->job;
    const score_loops *loops = tile->loops;
    int64_t width = width_of(job->value);
    float *sums = tile->room;
    float largest[SCORE_ROWS];
    float total[SCORE_ROWS];
    start_softmax(tile, largest, total);
    memset(sums, 0, (size_t)(tile->rows * width) * sizeof(float));
    while (next_scores(tile)) {
        for (int64_t row = 0; row < tile->rows; row++) {
            float *scores = tile->scores + row * SCORE_COLUMNS;
            float top = loops->largest(scores, tile->keys, largest[row]);
            if (top != largest[row] && total[row] != 0) {
                float shrink = expf(largest[row] - top);
                total[row] *= shrink;
                loops->scale(sums + row * width, width, shrink);
            }
            largest[row] = top;
            total[row] += loops->exponentiate(scores, tile->keys, softmax_base(top));
            if (job->weight_scale != 0)
                quantise_weights(tile, scores);
        }
        drop_weights(tile, tile->scores);
        add_into_rows(tile, sums, 1, tile->scores, job->value);
    }
    float lse[SCORE_ROWS];
    for (int64_t row = 0; row < tile->rows; row++) {
        loops->scale(sums + row * width, width, reciprocal_or_zero(total[row]));
        lse[row] = job->lse ? largest[row] + logf(total[row]) : 0;
        if (total[row] == 0 && job->empty) {
            largest[row] = job->empty->largest;
            total[row] = job->empty->total;
            lse[row] = job->empty->lse;
        }
    }
    store_rows(tile, job->out, sums);
    store_rows(tile, job->largest, largest);
    store_rows(tile, job->total, total);
    store_rows(tile, job->lse, lse);
}

void op_attention(plan *p, int64_t count, const attention *sequences)
{
    each_score_tile(p, count, sequences, false, forward);
}

/* The mean of the weights' gradients under the weights is out . out_gradient. */
static void load_out_gradient(const score_tile *tile, float *gradient, float *means)
{
    const attention *job = tile->job;
    int64_t width = width_of(job->out);
    load_rows(tile, gradient, job->out_gradient);
    for (int64_t row = 0; row < tile->rows; row++) {
        const char *out = row_start(tile, job->out, row);
        int64_t step = job->out->strides[2] * dtype_size(job->out->dtype);
        float sum = 0;
        for (int64_t first = 0; first < width; first += SCORE_COLUMNS) {
            int64_t count = width - first < SCORE_COLUMNS ? width - first : SCORE_COLUMNS;
            convert(tile->spare, DT_F32, sizeof(float), out + first * step, job->out->dtype, step,
                    count);
#pragma omp simd reduction(+ : sum)
            for (int64_t j = 0; j < count; j++)
                sum += tile->spare[j] * gradient[row * width + first + j];
        }
        means[row] = sum;
    }
}

/* A sink has a weight and no value, so its weight's gradient is 0. */
static void store_sink_gradient(const score_tile *tile, const float *largest, const float *total,
                                const float *means)
{
    float sinks[SCORE_ROWS];
    float shares[SCORE_ROWS];
    start_softmax(tile, sinks, shares);
    for (int64_t row = 0; row < tile->rows; row++)
        shares[row] =
            -expf(sinks[row] - largest[row]) * reciprocal_or_zero(total[row]) * means[row];
    store_rows(tile, tile->job->sink_gradient, shares);
}

static void backward(score_tile *tile)
{
    const attention *job = tile->job;
    const score_loops *loops = tile->loops;
    float scale = (float)job->scale;
    float *query_gradient = tile->room;
    float *rope_gradient = query_gradient + tile->rows * width_of(job->query);
    float *out_gradient = rope_gradient + tile->rows * width_of(job->query_rope);
    float largest[SCORE_ROWS];
    float total[SCORE_ROWS];
    float means[SCORE_ROWS];
    memset(query_gradient, 0, (size_t)(out_gradient - query_gradient) * sizeof(float));
    load_rows(tile, largest, job->largest);
    load_rows(tile, total, job->total);
    load_out_gradient(tile, out_gradient, means);
    if (job->sink_gradient)
        store_sink_gradient(tile, largest, total, means);
    while (next_scores(tile)) {
        float *weights = tile->scores;
        float *gradients = tile->spare;
        multiply_into_weights(tile, gradients, 1, out_gradient, job->value, 0);
        drop_weights(tile, gradients);
        for (int64_t row = 0; row < tile->rows; row++) {
            int64_t at = row * SCORE_COLUMNS;
            loops->exponentiate(weights + at, tile->keys, softmax_base(largest[row]));
            loops->scale(weights + at, tile->keys, reciprocal_or_zero(total[row]));
            loops->differentiate(gradients + at, weights + at, tile->keys, means[row]);
        }
        drop_weights(tile, weights);
        add_into_keys(tile, job->value_gradient, 1, weights, out_gradient);
        add_into_keys(tile, job->key_gradient, scale, gradients, tile->query);
        add_into_rows(tile, query_gradient, scale, gradients, job->key);
        if (job->key_rope) {
            add_into_keys(tile, job->key_rope_gradient, scale, gradients, tile->query_rope);
            add_into_rows(tile, rope_gradient, scale, gradients, job->key_rope);
        }
    }
    store_rows(tile, job->query_gradient, query_gradient);
    store_rows(tile, job->query_rope_gradient, rope_gradient);
}

void op_attention_backward(plan *p, int64_t count, const attention *sequences)
{
    each_score_tile(p, count, sequences, true, backward);
}

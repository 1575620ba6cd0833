/* One tile: where its rows and keys lie, its products, and its scores with every mask applied. */
#include <math.h>
#include <string.h>

#include "base/rounding.h"
#include "ops/attention/tiles.h"

enum {
    KEY_STEP = 16 /* the products are fastest on multiples of this */
};

int64_t width_of(const view *v)
{
    return v ? size_at(v, -1) : 0;
}

static int64_t head_of(const score_tile *tile, int64_t row)
{
    return tile->first_head + row / tile->queries;
}

static int64_t query_of(const score_tile *tile, int64_t row)
{
    return tile->first_query + row % tile->queries;
}

/* In bytes, along an axis that counts from the end; 0 where the view broadcasts. */
static int64_t step_of(const view *v, int axis)
{
    int at = v->rank + axis;
    return at < 0 || v->shape[at] == 1 ? 0 : v->strides[at] * dtype_size(v->dtype);
}

char *row_start(const score_tile *tile, const view *v, int64_t row)
{
    int64_t position = head_of(tile, row) * v->strides[0] + query_of(tile, row) * v->strides[1];
    return v->data + position * dtype_size(v->dtype);
}

void load_rows(const score_tile *tile, float *to, const view *v)
{
    int64_t width = v && v->rank == 2 ? 1 : width_of(v);
    for (int64_t row = 0; width > 0 && row < tile->rows; row++) {
        convert(to + row * width, DT_F32, sizeof(float), row_start(tile, v, row), v->dtype,
                step_of(v, -1), width);
    }
}

void store_rows(const score_tile *tile, const view *v, const float *from)
{
    int64_t width = v && v->rank == 2 ? 1 : width_of(v);
    for (int64_t row = 0; width > 0 && row < tile->rows; row++) {
        convert(row_start(tile, v, row), v->dtype, step_of(v, -1), from + row * width, DT_F32,
                sizeof(float), width);
    }
}

/* ---- Products ---- */

/* The tile's keys from `column` on, for as long as they lie evenly. Returns how many that is. */
static int64_t find_keys(const score_tile *tile, const view *keys, int64_t column, matrix *found)
{
    const view *pages = tile->job->pages;
    const int64_t *strides = keys->strides;
    int64_t key = tile->first_key + column;
    int64_t count = tile->keys - column;
    *found = matrix_of(keys->data, keys->dtype, strides[1], strides[keys->rank - 1]);
    if (!pages) {
        found->offset = tile->key_head * strides[0] + key * strides[1];
        return count;
    }
    int64_t size = keys->shape[1];
    int64_t block = ((const int32_t *)pages->data)[key / size * pages->strides[0]];
    found->offset = block * strides[0] + key % size * strides[1] + tile->key_head * strides[2];
    return least(count, size - key % size);
}

static matrix float_rows(const float *data, int64_t stride)
{
    return matrix_of(data, DT_F32, stride, 1);
}

static void multiply(score_tile *tile, product *job)
{
    job->addend = job->c;
    tile->out_of_memory |= !product_run_serially(job);
}

void multiply_into_weights(score_tile *tile, float *weights, float alpha, const float *rows,
                           const view *keys, float beta)
{
    product job = {.rows = tile->rows, .depth = width_of(keys), .alpha = alpha, .beta = beta};
    job.a = float_rows(rows, job.depth);
    for (int64_t column = 0; column < tile->keys; column += job.columns) {
        job.columns = find_keys(tile, keys, column, &job.b);
        job.b = matrix_transposed(job.b);
        job.c = float_rows(weights + column, SCORE_COLUMNS);
        multiply(tile, &job);
    }
}

void add_into_rows(score_tile *tile, float *rows, float alpha, const float *weights,
                   const view *keys)
{
    product job = {.rows = tile->rows, .columns = width_of(keys), .alpha = alpha, .beta = 1};
    job.c = float_rows(rows, job.columns);
    for (int64_t column = 0; column < tile->keys; column += job.depth) {
        job.depth = find_keys(tile, keys, column, &job.b);
        job.a = float_rows(weights + column, SCORE_COLUMNS);
        multiply(tile, &job);
    }
}

void add_into_keys(score_tile *tile, const view *keys, float alpha, const float *weights,
                   const float *rows)
{
    product job = {.depth = tile->rows, .columns = width_of(keys), .alpha = alpha, .beta = 1};
    job.rows = find_keys(tile, keys, 0, &job.c);
    job.a = matrix_transposed(float_rows(weights, SCORE_COLUMNS));
    job.b = float_rows(rows, job.columns);
    multiply(tile, &job);
}

/* ---- Masks ---- */

/* start + distance, kept within [0, limit]. */
static int64_t moved_within(int64_t start, int64_t distance, int64_t limit)
{
    __int128 moved = (__int128)start + distance;
    return moved < 0 ? 0 : moved > limit ? limit : (int64_t)moved;
}

static const char *mask_row(const score_tile *tile, const view *mask, int64_t row)
{
    return mask->data + head_of(tile, row) * step_of(mask, -3) +
           query_of(tile, row) * step_of(mask, -2) + tile->first_key * step_of(mask, -1);
}

static void read_shifts(const score_tile *tile, int64_t row, float *shifts)
{
    const attention *job = tile->job;
    if (job->bias) {
        convert(shifts, DT_F32, sizeof(float), mask_row(tile, job->bias, row), job->bias->dtype,
                step_of(job->bias, -1), tile->keys);
        if (job->bias_factor != 1)
            tile->loops->scale(shifts, tile->keys, (float)job->bias_factor);
    } else {
        memset(shifts, 0, (size_t)tile->keys * sizeof(float));
    }
    if (job->hidden) {
        tile->loops->hide(shifts, (const uint8_t *)mask_row(tile, job->hidden, row),
                          step_of(job->hidden, -1), tile->keys);
    }
}

/* Reads the masks, and narrows the tile to the keys that they leave to any row. Returns the shifts
 * of the first key that is left. */
static const float *narrow_to_masks(score_tile *tile)
{
    int64_t first = tile->keys;
    int64_t end = 0;
    for (int64_t row = tile->rows - 1; row >= 0; row--) {
        float *shifts = tile->spare + row * SCORE_COLUMNS;
        read_shifts(tile, row, shifts);
        for (int64_t j = 0; j < first; j++) {
            if (shifts[j] != -INFINITY)
                first = j;
        }
        for (int64_t j = tile->keys; j > end && j > first; j--) {
            if (shifts[j - 1] != -INFINITY)
                end = j;
        }
    }
    first = end == 0 ? 0 : first / KEY_STEP * KEY_STEP;
    tile->first_key += first;
    tile->keys = least(tile->keys, pieces_of(end, KEY_STEP) * KEY_STEP) - first;
    return tile->spare + first;
}

static void clamp_row(const score_tile *tile, float *scores)
{
    float low = (float)tile->job->clamp_low;
    float high = (float)tile->job->clamp_high;
    for (int64_t j = 0; j < tile->keys; j++) {
        float raised = scores[j] < low ? low : scores[j];
        scores[j] = raised > high ? high : raised;
    }
}

static void subtract_slopes(const score_tile *tile, int64_t row, float *scores)
{
    const attention *job = tile->job;
    float slope = ((const float *)job->slopes->data)[head_of(tile, row) * job->slopes->strides[0]];
    float first = (float)(tile->first_key - query_of(tile, row) + job->slope_origin);
    for (int j = 0; j < tile->keys; j++) {
        float distance = fabsf(first + (float)j);
        scores[j] -= slope * (job->slopes_root ? sqrtf(distance) : distance);
    }
}

static void hide_outside_band(const score_tile *tile, int64_t row, float *scores)
{
    int64_t diagonal = query_of(tile, row) - tile->first_key;
    int64_t first = moved_within(diagonal, tile->job->band_low, tile->keys);
    int64_t end = moved_within(diagonal + 1, tile->job->band_high, tile->keys);
    if (tile->first_key + end < tile->job->prefix)
        end = least(tile->job->prefix - tile->first_key, tile->keys);
    for (int64_t j = 0; j < first; j++)
        scores[j] = -INFINITY;
    for (int64_t j = end; j < tile->keys; j++)
        scores[j] = -INFINITY;
}

static void narrow_to_band(score_tile *tile)
{
    const attention *job = tile->job;
    tile->next_key = moved_within(tile->first_query, job->band_low, tile->end_key);
    int64_t end = moved_within(tile->first_query + tile->queries, job->band_high, tile->end_key);
    tile->end_key = end < job->prefix ? least(job->prefix, tile->end_key) : end;
}

bool next_scores(score_tile *tile)
{
    const attention *job = tile->job;
    if (job->banded && tile->next_key == 0)
        narrow_to_band(tile);
    const float *shifts = NULL;
    do {
        if (tile->next_key >= tile->end_key)
            return false;
        tile->first_key = tile->next_key;
        tile->keys = least(SCORE_COLUMNS, tile->end_key - tile->first_key);
        tile->next_key += tile->keys;
        if (job->bias || job->hidden)
            shifts = narrow_to_masks(tile);
    } while (tile->keys == 0);

    float scale = (float)job->scale;
    multiply_into_weights(tile, tile->scores, scale, tile->query, job->key, 0);
    if (job->key_rope)
        multiply_into_weights(tile, tile->scores, scale, tile->query_rope, job->key_rope, 1);
    for (int64_t row = 0; row < tile->rows; row++) {
        float *scores = tile->scores + row * SCORE_COLUMNS;
        if (job->clamps)
            clamp_row(tile, scores);
        if (job->slopes)
            subtract_slopes(tile, row, scores);
        if (shifts)
            tile->loops->shift(scores, shifts + row * SCORE_COLUMNS, tile->keys);
        if (job->banded)
            hide_outside_band(tile, row, scores);
    }
    return true;
}

void drop_weights(const score_tile *tile, float *weights)
{
    const attention *job = tile->job;
    if (!job->kept)
        return;
    const float factors[] = {0, job->keep_probability > 0 ? (float)(1 / job->keep_probability) : 0};
    for (int64_t row = 0; row < tile->rows; row++, weights += SCORE_COLUMNS) {
        int64_t line = head_of(tile, row) * job->query->shape[1] + query_of(tile, row);
        int64_t bit = job->first_kept + line * job->key->shape[1] + tile->first_key;
        for (int64_t j = 0; j < tile->keys; j++, bit++)
            weights[j] *= factors[job->kept[bit >> 3] >> (bit & 7) & 1];
    }
}

#include "ops/sparse/indexer.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/rounding.h"
#include "kernels/product.h"
#include "kernels/scratch.h"
#include "ops/attention/masks.h"
#include "ops/matmul/multiply.h"
#include "ops/sparse/ranking.h"
#include "ops/sparse/sequences.h"

enum {
    MOST_HEADS = 64,
    WIDTH = 128,
    KEY_STEP = 384,
    QUANTISED_DIVISOR = 1024, /* which brings a sum of int8 products into the range of float16 */
};

/* One sequence. Every view is contiguous. */
typedef struct indexing {
    const indexer_arguments *call;
    const sequence *own;
    const view *query;
    const view *weights; /* this and the scales are float32 */
    const view *query_scales;
    const view *key;
    const view *key_scales;
    const view *indices;
    const view *values;
    atomic_bool out_of_memory;
} indexing;

static void round_to_half(float *values, int64_t count)
{
    uint16_t halves[KEY_STEP];
    convert_dense(halves, DT_F16, values, DT_F32, count);
    convert_dense(values, DT_F32, halves, DT_F16, count);
}

/* `products` holds KEY_STEP for each head. */
static bool score_keys(const indexing *job, int64_t token, int64_t keys, float *products,
                       float *scores)
{
    int64_t heads = size_at(job->query, -2);
    dtype type = job->query->dtype;
    int64_t bytes = (int64_t)WIDTH * dtype_size(type);
    float weights[MOST_HEADS];
    memcpy(weights, (const float *)job->weights->data + token * heads,
           (size_t)heads * sizeof(float));
    if (job->query_scales) {
        for (int64_t head = 0; head < heads; head++)
            weights[head] *= ((const float *)job->query_scales->data)[token * heads + head];
        round_to_half(weights, heads);
    }
    memset(scores, 0, (size_t)keys * sizeof(float));
    for (int64_t first = 0; first < keys; first += KEY_STEP) {
        int64_t count = least(KEY_STEP, keys - first);
        if (!product_run_serially(
                &(product){.rows = heads,
                           .columns = count,
                           .depth = WIDTH,
                           .a = matrix_of(job->query->data + token * heads * bytes, type, WIDTH, 1),
                           .b = matrix_of(job->key->data + first * bytes, type, 1, WIDTH),
                           .c = matrix_of(products, DT_F32, KEY_STEP, 1),
                           .alpha = job->query_scales ? 1.0F / QUANTISED_DIVISOR : 1}))
            return false;
        for (int64_t head = 0; head < heads; head++) {
            float *row = products + head * KEY_STEP;
            if (job->query_scales)
                round_to_half(row, count);
#pragma omp simd
            for (int64_t j = 0; j < count; j++)
                scores[first + j] += weights[head] * (row[j] < 0 ? 0 : row[j]);
        }
    }
    for (int64_t j = 0; job->key_scales && j < keys; j++)
        scores[j] *= ((const float *)job->key_scales->data)[j];
    return true;
}

static bool index_query(const indexing *job, int64_t query)
{
    int64_t keys = job->own->keys.length;
    if (job->call->sparse_mode == SPARSE_CAUSAL_FROM_END)
        keys -= job->own->queries - 1 - query;
    if (keys <= 0)
        return true;
    static _Thread_local scratch_buffer scratch;
    int64_t floats = keys + (int64_t)MOST_HEADS * KEY_STEP;
    uint64_t *room = scratch_take(&scratch, 2 * keys * (int64_t)sizeof(uint64_t) +
                                                floats * (int64_t)sizeof(float));
    if (!room)
        return false;
    float *products = (float *)(room + 2 * keys);
    float *scores = products + (int64_t)MOST_HEADS * KEY_STEP;
    int64_t token = job->own->first_query + query;
    if (!score_keys(job, token, keys, products, scores))
        return false;
    int64_t wanted = job->call->sparse_count;
    int32_t *best = (int32_t *)job->indices->data + token * wanted;
    rank_scores(scores, keys, room, best, wanted);
    if (job->values) {
        dtype type = job->values->dtype;
        for (int64_t i = 0; i < least(wanted, keys); i++)
            products[i] = scores[best[i]];
        convert_dense(job->values->data + token * wanted * dtype_size(type), type, products, DT_F32,
                      least(wanted, keys));
    }
    return true;
}

static void index_queries(void *context, int64_t begin, int64_t end)
{
    indexing *job = context;
    for (int64_t query = begin; query < end; query++) {
        if (!index_query(job, query))
            atomic_store(&job->out_of_memory, true);
    }
}

static void index_all(plan *p, const indexer_arguments *call, const sequence_layout *layout)
{
    const sequence *all = want_sequences(p, layout);
    const view *values = call->return_values ? call->values : NULL;
    const view *key_scales =
        view_with_rank(p, view_unsqueeze(p, call->key_scales, call->key->rank - 1), 4);
    indexing job = {.call = call,
                    .query = dense_input(p, call->query, call->query->dtype),
                    .weights = dense_input(p, call->weights, DT_F32),
                    .query_scales = dense_input(p, call->query_scales, DT_F32),
                    .indices = dense_output(p, call->indices, DT_I32),
                    .values = values ? dense_output(p, values, values->dtype) : NULL};
    op_fill(p, -1, job.indices);
    if (values)
        op_fill(p, -INFINITY, job.values);
    for (int64_t i = 0; i < layout->count && computing(p); i++) {
        if (all[i].queries == 0)
            continue;
        arena mark = p->memory;
        job.own = &all[i];
        job.key = gathered_keys(p, layout->cache, job.own, call->key->dtype);
        job.key_scales = key_scales ? gathered_keys(p, key_scales, job.own, DT_F32) : NULL;
        if (computing(p))
            parallel_for(all[i].queries, parallel_grain((all[i].keys.length + 1) * WIDTH),
                         index_queries, &job);
        want_product_memory(p, !atomic_load(&job.out_of_memory));
        plan_rewind(p, mark);
    }
    op_copy(p, job.indices, call->indices);
    if (values)
        op_copy(p, job.values, values);
}

void op_lightning_indexer(plan *p, const indexer_arguments *call)
{
    if (call->return_values && !want_given(p, call->values, "sparseValuesOut"))
        return;
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    const view *query = call->query;
    sequence_layout layout =
        want_named_layout(p, &(named_layout){call->layout_query, call->layout_key, query, call->key,
                                             call->query_lengths, call->key_lengths, call->table});
    want_no_band(p, call->pre_tokens, call->next_tokens);
    if (call->return_values && call->table)
        plan_refuse(p, "returnValues does not go with keys in PA_BSND");
    if (refused(p))
        return;
    if (call->weights->dtype != DT_F32 && !call->query_scales)
        want_same_dtype(p, call->weights, query);
    want_shape(p, call->weights, query->rank - 1, query->shape);
    want_shape(p, call->query_scales, query->rank - 1, query->shape);
    want_shape(p, call->key_scales, call->key->rank - 1, call->key->shape);
    const int64_t lists[] = {query->shape[0], size_at(query, -3), 1, call->sparse_count};
    want_shape(p, call->indices, query->rank, lists + 4 - query->rank);
    if (call->return_values)
        want_shape(p, call->values, query->rank, lists + 4 - query->rank);
    else
        infer_shape(p, call->values, 1, (int64_t[]){0});
    if (computing(p))
        index_all(p, call, &layout);
}

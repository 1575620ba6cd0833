#include "ops/sparse/indexer_gradient.h"

#include <string.h>

#include "base/rounding.h"
#include "ops/attention/masks.h"
#include "ops/matmul/multiply.h"
#include "ops/sparse/sequences.h"

/* Every view but the cache is contiguous, and all but that and the indices are float32. */
typedef struct indexer_gradient {
    const view *cache;
    const view *query;   /* [T, N, D] */
    const view *weights; /* [T, N] */
    const view *indices; /* [T, count] */
    const view *score_gradient;
    const view *query_gradient;
    const view *key_gradient;
    const view *weight_gradient;
    const view *keys;     /* [count, D]: one query's, and then their gradients */
    const view *products; /* [N, count], likewise */
} indexer_gradient;

static float *floats_at(const view *v, int64_t row)
{
    return (float *)v->data + row * v->strides[0];
}

static void differentiate_products(const indexer_gradient *job, int64_t token, int64_t count)
{
    const float *gradients = floats_at(job->score_gradient, token);
    for (int64_t head = 0; head < job->weights->shape[1]; head++) {
        float *row = floats_at(job->products, head);
        float weight = floats_at(job->weights, token)[head];
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t j = 0; j < count; j++) {
            sum += row[j] > 0 ? row[j] * gradients[j] : 0;
            row[j] = row[j] > 0 ? weight * gradients[j] : 0;
        }
        floats_at(job->weight_gradient, token)[head] = sum;
    }
}

/* An index of -1 stands for a key of zeros. */
static void differentiate_query(plan *p, const indexer_gradient *job, const sequence *own,
                                int64_t token, int64_t count)
{
    const int32_t *picked = (const int32_t *)job->indices->data + token * job->indices->shape[1];
    int64_t width = job->keys->shape[1];
    for (int64_t j = 0; j < count; j++) {
        if (picked[j] >= 0)
            read_key(floats_at(job->keys, j), DT_F32, job->cache, own, picked[j], 0);
        else
            memset(floats_at(job->keys, j), 0, (size_t)width * sizeof(float));
    }
    const view *query = view_select(p, job->query, 0, token);
    const view *keys = view_narrow(p, job->keys, 0, 0, count);
    const view *products = view_narrow(p, job->products, 1, 0, count);
    op_multiply(p, query, view_transpose(p, keys, 0, 1), products);
    differentiate_products(job, token, count);
    op_multiply(p, products, keys, view_select(p, job->query_gradient, 0, token));
    op_multiply(p, view_transpose(p, products, 0, 1), query, keys);
    int64_t first = own->keys.batch * job->cache->shape[1] + own->keys.start;
    for (int64_t j = 0; j < count; j++) {
        if (picked[j] < 0)
            continue;
        float *sums = (float *)job->key_gradient->data + (first + picked[j]) * width;
        const float *share = floats_at(job->keys, j);
#pragma omp simd
        for (int64_t i = 0; i < width; i++)
            sums[i] += share[i];
    }
}

static void differentiate_sequence(plan *p, const indexer_arguments *call,
                                   const indexer_gradient *job, const sequence *own)
{
    int64_t listed = job->indices->shape[1];
    for (int64_t query = 0; query < own->queries && computing(p); query++) {
        int64_t token = own->first_query + query;
        int64_t count = listed;
        if (call->sparse_mode == SPARSE_CAUSAL_FROM_END)
            count = least(listed, own->keys.length - own->queries + query + 1);
        const int32_t *indices = (const int32_t *)job->indices->data;
        for (int64_t i = token * listed; i < token * listed + count && !refused(p); i++) {
            if (indices[i] < -1 || indices[i] >= own->keys.length)
                fault_on_index(p, call->indices, i, indices[i], -1, own->keys.length - 1);
        }
        arena mark = p->memory;
        if (count > 0 && computing(p))
            differentiate_query(p, job, own, token, count);
        plan_rewind(p, mark);
    }
}

void op_lightning_indexer_backward(plan *p, const indexer_arguments *call)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    const view *query = call->query;
    bool is_packed = query->rank == 3; /* otherwise the lengths are not read */
    sequence_layout layout =
        want_named_layout(p, &(named_layout){call->layout_query, call->layout_query, query,
                                             call->key, is_packed ? call->query_lengths : NULL,
                                             is_packed ? call->key_lengths : NULL, NULL});
    want_shape(p, call->weights, query->rank - 1, query->shape);
    want_same_shape(p, call->d_query, query);
    want_same_shape(p, call->d_key, call->key);
    want_same_shape(p, call->d_weights, call->weights);
    for (int axis = 0; axis < query->rank - 2; axis++)
        want_size(p, call->indices, axis, query->shape[axis]);
    /* The vendor's page gives dy the query's shape, but the kernel reads one value for an index. */
    int64_t listed = element_count(call->indices);
    want_range(p, "the number of elements in dy", element_count(call->dy), listed, INT64_MAX);
    const int64_t lists[] = {element_count(call->weights) / size_at(query, -2),
                             size_at(call->indices, -1)};
    want_elements(p, call->indices, lists[0] * lists[1]);
    if (!computing(p))
        return;
    const sequence *all = want_sequences(p, &layout);
    const view *dy = view_narrow(p, flattened(p, dense_input(p, call->dy, DT_F32)), 0, 0, listed);
    indexer_gradient job = {
        .cache = layout.cache,
        .query = tokens_in(p, dense_input(p, query, DT_F32), 3),
        .weights = tokens_in(p, dense_input(p, call->weights, DT_F32), 2),
        .indices = reshaped_input(p, dense_input(p, call->indices, DT_I32), 2, lists),
        .score_gradient = reshaped_input(p, dy, 2, lists),
        .key_gradient = zeros_like(p, DT_F32, call->key),
        .keys = temporary(p, DT_F32, 2, (int64_t[]){lists[1], size_at(query, -1)}),
        .products = temporary(p, DT_F32, 2, (int64_t[]){size_at(query, -2), lists[1]})};
    job.query_gradient = zeros_like(p, DT_F32, job.query);
    job.weight_gradient = zeros_like(p, DT_F32, job.weights);
    for (int64_t i = 0; i < layout.count && computing(p); i++)
        differentiate_sequence(p, call, &job, &all[i]);
    copy_reshaped(p, job.query_gradient, call->d_query);
    op_copy(p, job.key_gradient, call->d_key);
    copy_reshaped(p, job.weight_gradient, call->d_weights);
}

#include "ops/sparse/compressed.h"

#include <float.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/rounding.h"
#include "kernels/product.h"
#include "kernels/scratch.h"
#include "ops/attention/simd/score_rows.h"
#include "ops/matmul/multiply.h"
#include "ops/sparse/ranking.h"
#include "ops/sparse/sequences.h"

enum {
    COPIES = 8,      /* of each statistic */
    TILE_ROWS = 128, /* which every size of group divides */
    MOST_DECODED = 4,
    MOST_BLOCKS = 4096,
    LONGEST_CACHE = 8192,
};

/* One sequence. Every view is contiguous. The whole row of weights is needed for the choice, so
 * op_attention is of no use. */
typedef struct compressed_sequence {
    const compressed_arguments *call;
    const sequence *own;
    bool decodes;
    int64_t early_queries; /* which came before the last key's window was complete */
    const view *query;     /* [T, N, D] */
    const view *key;       /* [Nk, length, D] */
    const view *value;
    const view *mask;
    const view *chosen;
    const view *out;
    const view *indices;
    const view *largest;
    const view *total;
    atomic_bool out_of_memory;
} compressed_sequence;

static int64_t blocks_of(const compressed_arguments *call, bool decodes, int64_t keys)
{
    if (decodes && keys > 0)
        return pieces_of((keys - 1) * call->stride + call->size, call->block_size);
    return pieces_of(keys, call->block_size / call->stride);
}

static void store_statistic(const compressed_sequence *job, const view *v, int64_t query,
                            int64_t head, float value)
{
    int64_t at = job->own->first_query * job->query->shape[1] + head * job->own->queries + query;
    for (int i = 0; v && i < COPIES; i++)
        ((float *)v->data)[at * COPIES + i] = value;
}

/* Hidden scores become the lowest float, so a query that sees nothing weighs all keys alike. */
static void weigh_keys(const compressed_sequence *job, float *scores, int64_t query, int64_t head)
{
    const score_loops *loops = ISA_PICK(score_rows);
    int64_t keys = job->own->keys.length;
    if (job->mask) {
        const char *hidden = job->mask->data + query * job->mask->shape[1];
#pragma omp simd
        for (int64_t j = 0; j < keys; j++)
            scores[j] = hidden[j] ? -FLT_MAX : scores[j];
    }
    if (query < job->early_queries)
        scores[keys - 1] = -FLT_MAX;
    float largest = loops->largest(scores, keys, -FLT_MAX);
    float total = loops->exponentiate(scores, keys, largest);
    loops->scale(scores, keys, 1 / total);
    store_statistic(job, job->largest, query, head, largest);
    store_statistic(job, job->total, query, head, total);
}

/* A key's weight counts for a block once for each stride that the two share. */
static void score_blocks(const compressed_sequence *job, const float *weights, int64_t query,
                         float *scores, int64_t blocks)
{
    int64_t in_block = job->call->block_size / job->call->stride;
    int64_t in_window = job->call->size / job->call->stride;
    int64_t reach = in_block + in_window - 1;
    for (int64_t block = 0; block < blocks; block++) {
        scores[block] = 0;
        for (int64_t back = 0; back < reach; back++) {
            int64_t key = (block + 1) * in_block - back;
            if (key >= 0 && key < job->own->keys.length)
                scores[block] +=
                    weights[key] * (float)least(least(back + 1, reach - back), in_window);
        }
        if (job->decodes ? block == 0 || block >= blocks - 2
                         : job->chosen && job->chosen->data[query * job->chosen->shape[1] + block])
            scores[block] = INFINITY;
    }
}

static bool attend_tile(const compressed_sequence *job, int64_t key_head, int64_t first,
                        int64_t queries)
{
    int64_t heads = job->query->shape[1];
    int64_t group = heads / job->key->shape[0];
    int64_t rows = queries * group;
    int64_t keys = job->own->keys.length;
    int64_t width = job->key->shape[2];
    int64_t value_width = job->value->shape[2];
    int64_t blocks = blocks_of(job->call, job->decodes, keys);
    static _Thread_local scratch_buffer scratch;
    uint64_t *room =
        scratch_take(&scratch, 2 * blocks * (int64_t)sizeof(uint64_t) +
                                   (blocks + rows * (keys + width)) * (int64_t)sizeof(float));
    if (!room)
        return false;
    float *block_scores = (float *)(room + 2 * blocks);
    float *weights = block_scores + blocks;
    float *tile = weights + rows * keys; /* the queries, and then the results */
    dtype type = job->query->dtype;
    int64_t size = dtype_size(type);
    int64_t first_row = (job->own->first_query + first) * heads + key_head * group;
    for (int64_t i = 0; i < queries; i++)
        convert_dense(tile + i * group * width, DT_F32,
                      job->query->data + (first_row + i * heads) * width * size, type,
                      group * width);
    if (!product_run_serially(&(product){
            .rows = rows,
            .columns = keys,
            .depth = width,
            .a = matrix_of(tile, DT_F32, width, 1),
            .b = matrix_of(job->key->data + key_head * keys * width * size, type, 1, width),
            .c = matrix_of(weights, DT_F32, keys, 1),
            .alpha = (float)job->call->scale_value}))
        return false;
    for (int64_t row = 0; row < rows; row++)
        weigh_keys(job, weights + row * keys, first + row / group, key_head * group + row % group);
    if (!product_run_serially(
            &(product){.rows = rows,
                       .columns = value_width,
                       .depth = keys,
                       .a = matrix_of(weights, DT_F32, keys, 1),
                       .b = matrix_of(job->value->data + key_head * keys * value_width * size, type,
                                      value_width, 1),
                       .c = matrix_of(tile, DT_F32, value_width, 1),
                       .alpha = 1}))
        return false;
    for (int64_t i = 0; i < queries; i++) {
        convert_dense(job->out->data + (first_row + i * heads) * value_width * size, type,
                      tile + i * group * value_width, DT_F32, group * value_width);
        float *sums = weights + i * group * keys;
        for (int64_t head = 1; head < group; head++) {
#pragma omp simd
            for (int64_t j = 0; j < keys; j++)
                sums[j] += sums[head * keys + j];
        }
        score_blocks(job, sums, first + i, block_scores, blocks);
        int64_t wanted = job->call->block_count;
        rank_scores(block_scores, blocks, room,
                    (int32_t *)job->indices->data + (first_row + i * heads) / group * wanted,
                    wanted);
    }
    return true;
}

static int64_t queries_in_tile(const compressed_sequence *job)
{
    return TILE_ROWS * job->key->shape[0] / job->query->shape[1];
}

static void attend_tiles(void *context, int64_t begin, int64_t end)
{
    compressed_sequence *job = context;
    int64_t queries = queries_in_tile(job);
    for (int64_t i = begin; i < end; i++) {
        int64_t first = i / job->key->shape[0] * queries;
        if (!attend_tile(job, i % job->key->shape[0], first,
                         least(queries, job->own->queries - first)))
            atomic_store(&job->out_of_memory, true);
    }
}

static const view *cleared_output(plan *p, const view *v, double value)
{
    if (!v)
        return NULL;
    const view *dense = dense_output(p, v, v->dtype);
    op_fill(p, value, dense);
    return dense;
}

/* `full_lengths` are those before compression, if the last key is hidden from early queries. */
static void attend_all(plan *p, compressed_sequence *job, const sequence_layout *layout,
                       const sequence *all, const view *value, const int_list *full_lengths)
{
    const compressed_arguments *call = job->call;
    if (!computing(p))
        return;
    job->query = tokens_in(p, dense_input(p, call->query, call->query->dtype), 3);
    job->out = cleared_output(p, call->out, 0);
    job->indices = cleared_output(p, call->indices, -1);
    job->largest = cleared_output(p, call->softmax_max, 0);
    job->total = cleared_output(p, call->softmax_sum, 0);
    for (int64_t i = 0; i < layout->count && computing(p); i++) {
        if (all[i].queries == 0 || all[i].keys.length == 0)
            continue;
        arena mark = p->memory;
        job->own = &all[i];
        job->key = gathered_keys(p, layout->cache, job->own, value->dtype);
        job->value = gathered_keys(p, value, job->own, value->dtype);
        if (full_lengths)
            job->early_queries =
                all[i].queries - 1 - (full_lengths->items[i] - call->size) % call->stride;
        if (computing(p))
            parallel_for(pieces_of(all[i].queries, queries_in_tile(job)) * job->key->shape[0], 1,
                         attend_tiles, job);
        want_product_memory(p, !atomic_load(&job->out_of_memory));
        plan_rewind(p, mark);
    }
    op_copy(p, job->out, call->out);
    op_copy(p, job->indices, call->indices);
    op_copy(p, job->largest, call->softmax_max);
    op_copy(p, job->total, call->softmax_sum);
}

/* `key` and `value` are laid out as a cache. */
static void want_compressed(plan *p, const compressed_arguments *call, const view *key,
                            const view *value)
{
    const view *query = call->query;
    want_size(p, query, -2, call->heads);
    if (refused(p) || !want_groups(p, call->heads, key->shape[2]))
        return;
    if (TILE_ROWS % (call->heads / key->shape[2]) != 0)
        plan_refuse(p, "%" PRId64 " query heads share a key head, which must divide %d",
                    call->heads / key->shape[2], TILE_ROWS);
    want_range(p, "compressBlockSize", call->size, call->stride, call->block_size);
    if (call->block_size % call->stride != 0)
        plan_refuse(p, "selectBlockSize %" PRId64 " must be a multiple of the stride %" PRId64,
                    call->block_size, call->stride);
    want_size(p, query, -1, key->shape[3]);
    want_same_but_along(p, value, key, 3);
    want_range(p, "the values' width", value->shape[3], 1, key->shape[3]);
    want_resized(p, call->out, query, query->rank - 1, value->shape[3]);
    int64_t lists[] = {query->shape[0], size_at(query, -3), key->shape[2], call->block_count};
    want_shape(p, call->indices, query->rank, lists + 4 - query->rank);
}

static void want_covering(plan *p, const view *mask, int64_t rows, int64_t columns)
{
    if (mask && (mask->shape[0] < rows || mask->shape[1] < columns))
        plan_refuse(p, "%s must cover [%" PRId64 ", %" PRId64 "]", describe(p, mask), rows,
                    columns);
}

void op_compressed_attention(plan *p, const compressed_arguments *call)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    const view *key = view_with_rank(p, call->key, 4);
    const view *value = view_with_rank(p, call->value, 4);
    want_compressed(p, call, key, value);
    want_resized(p, call->softmax_max, call->query, 2, COPIES);
    want_resized(p, call->softmax_sum, call->query, 2, COPIES);
    if (!if_listed(call->query_lengths) || !if_listed(call->key_lengths))
        plan_refuse(p, "the layout TND needs the lengths of the queries and of the keys");
    if (refused(p))
        return;
    sequence_layout layout = {.count = call->query_lengths->count,
                              .query_lengths = call->query_lengths,
                              .query_form = RUNNING_TOTALS,
                              .query_room = call->query->shape[0],
                              .key_lengths = call->key_lengths,
                              .key_form = RUNNING_TOTALS,
                              .cache = key};
    const sequence *all = want_sequences(p, &layout);
    for (int64_t i = 0; i < layout.count && !refused(p); i++) {
        int64_t blocks = blocks_of(call, false, all[i].keys.length);
        if (all[i].queries > 0)
            want_range(p, "selectBlockCount", call->block_count, 1, blocks);
        want_covering(p, call->mask, all[i].queries, all[i].keys.length);
        want_covering(p, call->chosen, all[i].queries, blocks);
    }
    compressed_sequence job = {.call = call,
                               .mask = dense_input(p, call->mask, DT_BOOL),
                               .chosen = dense_input(p, call->chosen, DT_BOOL)};
    attend_all(p, &job, &layout, all, value, NULL);
}

/* Lengths that do not fit together mean one query for each sequence, and are no error. */
static bool decodes_several(const compressed_arguments *call)
{
    const int_list *queries = call->query_lengths;
    const int_list *full = if_listed(call->full_lengths);
    int64_t count = call->key_lengths->count;
    if (!queries || queries->count != count || (full && full->count != count))
        return false;
    for (int64_t i = 0; i < count; i++) {
        if (queries->items[i] < 1 || queries->items[i] > MOST_DECODED)
            return false;
        if (full && (full->items[i] < 0 || (full->items[i] - call->size) / call->stride + 1 !=
                                               call->key_lengths->items[i]))
            return false;
    }
    return true;
}

static const view *want_paged_heads(plan *p, const compressed_arguments *call, const view *v,
                                    int64_t widest)
{
    want_size(p, v, 1, call->page_block_size);
    if (v->shape[2] % call->key_heads != 0 || v->shape[2] / call->key_heads > widest)
        plan_refuse(p, "%s must hold %" PRId64 " heads, each at most %" PRId64 " wide",
                    describe(p, v), call->key_heads, widest);
    return view_split(p, v, 2, call->key_heads);
}

void op_compressed_decoding(plan *p, const compressed_arguments *call)
{
    bool is_packed = !call->layout || strcmp(call->layout, "TND") == 0;
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    want_rank(p, call->query, 4 - is_packed, 4 - is_packed);
    const view *key = want_paged_heads(p, call, call->key, 192);
    const view *value = want_paged_heads(p, call, call->value, 128);
    want_compressed(p, call, key, value);
    if (!call->table || !if_listed(call->key_lengths))
        plan_refuse(p, "the cache is always paged, and needs a block table and lengths");
    if (refused(p))
        return;
    bool several = decodes_several(call);
    sequence_layout layout = {.count = call->key_lengths->count,
                              .query_lengths = several ? call->query_lengths : NULL,
                              .query_form = several && is_packed ? PACKED : PADDED,
                              .query_room = several ? size_at(call->query, -3) : 1,
                              .key_lengths = call->key_lengths,
                              .cache = key,
                              .table = call->table};
    if (layout.query_form == PADDED)
        want_size(p, call->query, 0, layout.count);
    if (!is_packed)
        want_size(p, call->query, 1, layout.query_room);
    const sequence *all = want_sequences(p, &layout);
    int64_t longest = 0;
    for (int64_t i = 0; all && i < layout.count; i++)
        longest = all[i].keys.length > longest ? all[i].keys.length : longest;
    want_range(p, "the longest sequence", longest, 1, LONGEST_CACHE);
    int64_t blocks = refused(p) ? 0 : blocks_of(call, true, longest);
    want_range(p, "the number of blocks to choose from", blocks, call->block_count, MOST_BLOCKS);
    compressed_sequence job = {.call = call, .decodes = true};
    attend_all(p, &job, &layout, all, value,
               several && call->mask ? if_listed(call->full_lengths) : NULL);
}

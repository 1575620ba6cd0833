#include "ops/sparse/blocks.h"

#include <string.h>

#include "base/rounding.h"
#include "ops/sparse/sequences.h"

enum {
    USUAL_BLOCK = 128,
};

/* One head's block of queries. `whole` holds the call's tensors as [B, N, S, ...]. */
typedef struct block_row {
    const attention *whole;
    int64_t head;
    int64_t key_head;
    extent queries;
    extent keys;
    const char *shown; /* a byte for each block of keys */
    int64_t block;
    int64_t seen;
} block_row;

static const view *head_of(plan *p, const view *v, int64_t head, extent where)
{
    return view_narrow(p, sequence_of(p, v, where), 0, head, 1);
}

static int64_t keys_in(const block_row *row, int64_t first)
{
    return row->shown[first / row->block] ? least(row->block, row->keys.length - first) : 0;
}

static const view *gather_blocks(plan *p, const block_row *row, const view *v)
{
    const view *all = head_of(p, v, row->key_head, row->keys);
    const view *some = temporary(p, v->dtype, 3, (int64_t[]){1, row->seen, v->shape[3]});
    for (int64_t first = 0, used = 0; first < row->keys.length; first += row->block) {
        int64_t count = keys_in(row, first);
        if (count > 0)
            op_copy(p, view_narrow(p, all, 1, first, count), view_narrow(p, some, 1, used, count));
        used += count;
    }
    return some;
}

static void scatter_blocks(plan *p, const block_row *row, const view *some, const view *sums)
{
    const view *all = head_of(p, sums, row->key_head, row->keys);
    const float *from = (const float *)some->data;
    for (int64_t first = 0; first < row->keys.length && computing(p); first += row->block) {
        for (int64_t key = first; key < first + keys_in(row, first); key++, from += all->shape[2]) {
            float *to = (float *)all->data + key * all->strides[1];
#pragma omp simd
            for (int64_t i = 0; i < all->shape[2]; i++)
                to[i] += from[i];
        }
    }
}

static const view *filled(plan *p, double value, const view *v)
{
    if (v)
        op_fill(p, value, v);
    return v;
}

static void attend_row(plan *p, block_row *row)
{
    const attention *whole = row->whole;
    for (int64_t first = 0; first < row->keys.length; first += row->block)
        row->seen += keys_in(row, first);
    if (row->seen == 0)
        return;
    arena mark = p->memory;
    attention one = {.query = head_of(p, whole->query, row->head, row->queries),
                     .key = gather_blocks(p, row, whole->key),
                     .value = gather_blocks(p, row, whole->value),
                     .scale = whole->scale,
                     .out = head_of(p, whole->out, row->head, row->queries),
                     .lse = head_of(p, whole->lse, row->head, row->queries)};
    if (whole->out_gradient && computing(p)) {
        /* Against the log-sum-exp, the weights sum to 1. */
        one.largest = one.lse;
        one.total = filled(p, 1, temporary_like(p, DT_F32, one.lse));
        one.out_gradient = head_of(p, whole->out_gradient, row->head, row->queries);
        one.query_gradient = head_of(p, whole->query_gradient, row->head, row->queries);
        one.key_gradient = filled(p, 0, temporary_like(p, DT_F32, one.key));
        one.value_gradient = filled(p, 0, temporary_like(p, DT_F32, one.value));
        op_attention_backward(p, 1, &one);
        scatter_blocks(p, row, one.key_gradient, whole->key_gradient);
        scatter_blocks(p, row, one.value_gradient, whole->value_gradient);
    } else {
        op_attention(p, 1, &one);
    }
    plan_rewind(p, mark);
}

typedef struct block_batch {
    attention whole;
    int64_t block[2];
    int64_t count;
    const sequence *all;
} block_batch;

static void attend_rows(plan *p, const block_batch *batch, const view *mask)
{
    mask = dense_input(p, mask, mask->dtype);
    int64_t heads = batch->whole.query->shape[1];
    int64_t room = batch->whole.query->shape[2];
    for (int64_t i = 0; i < batch->count * heads && computing(p); i++) {
        const sequence *own = &batch->all[i / heads];
        for (int64_t first = 0; first < own->queries; first += batch->block[0]) {
            int64_t at = own->first_query + first;
            attend_row(p, &(block_row){.whole = &batch->whole,
                                       .head = i % heads,
                                       .key_head = i % heads / (heads / batch->whole.key->shape[1]),
                                       .queries = {at / room, at % room,
                                                   least(batch->block[0], own->queries - first)},
                                       .keys = own->keys,
                                       .shown = mask->data +
                                                (i * mask->shape[2] + first / batch->block[0]) *
                                                    mask->shape[3],
                                       .block = batch->block[1]});
        }
    }
}

static block_batch want_block_batch(plan *p, const block_sparse_arguments *call)
{
    const char *layout = call->q_input_layout;
    bool is_packed = layout[0] == 'T';
    block_batch batch = {.block = {USUAL_BLOCK, USUAL_BLOCK}};
    if (strcmp(layout, call->kv_input_layout) != 0)
        plan_refuse(p, "queries in %s cannot meet keys in %s", layout, call->kv_input_layout);
    if (is_given(call->atten_mask) || is_given(call->block_table))
        plan_refuse(p, "the vendor's operator takes no attention mask and no block table yet");
    if (if_listed(call->block_shape))
        memcpy(batch.block, call->block_shape->items, sizeof batch.block);
    const int_list *query_lengths = if_listed(call->query_lengths);
    const int_list *key_lengths = if_listed(call->key_lengths);
    if (is_packed && want_given(p, query_lengths, "actualSeqLengthsOptional"))
        want_given(p, key_lengths, "actualSeqLengthsKvOptional");
    want_same_shape(p, call->value, call->key);
    want_same_shape(p, call->out, call->query);
    want_size(p, call->key, -1, size_at(call->query, -1));
    int64_t heads = size_at(call->query, layout[1] == 'S' ? 2 : 1);
    const view *query = by_heads(p, call->query, layout, heads);
    const view *key = by_heads(p, call->key, layout, call->key_heads);
    batch.whole = (attention){.query = query,
                              .key = key,
                              .value = by_heads(p, call->value, layout, call->key_heads),
                              .scale = call->scale_value,
                              .out = by_heads(p, call->out, layout, heads)};
    if (!want_groups(p, heads, call->key_heads))
        return batch;
    want_size(p, key, 0, query->shape[0]);
    batch.count = is_packed && query_lengths ? query_lengths->count : query->shape[0];
    batch.all = want_sequences(p, &(sequence_layout){.count = batch.count,
                                                     .query_lengths = query_lengths,
                                                     .query_form = is_packed ? PACKED : PADDED,
                                                     .query_room = query->shape[2],
                                                     .key_lengths = key_lengths,
                                                     .key_form = is_packed ? PACKED : PADDED,
                                                     .cache = view_transpose(p, key, 1, 2)});
    want_size(p, call->mask, 0, batch.count);
    want_size(p, call->mask, 1, heads);
    for (int64_t i = 0; i < batch.count && !refused(p); i++) {
        int64_t rows = pieces_of(batch.all[i].queries, batch.block[0]);
        int64_t columns = pieces_of(batch.all[i].keys.length, batch.block[1]);
        if (call->mask->shape[2] < rows || call->mask->shape[3] < columns)
            plan_refuse(p, "%s must cover %" PRId64 " by %" PRId64 " blocks",
                        describe(p, call->mask), rows, columns);
    }
    return batch;
}

static const view *lse_by_heads(plan *p, const view *lse, const block_batch *batch,
                                const char *layout)
{
    return refused(p)
               ? lse
               : view_select(p, by_heads(p, lse, layout, batch->whole.query->shape[1]), 3, 0);
}

void op_block_sparse_attention(plan *p, const block_sparse_arguments *call)
{
    block_batch batch = want_block_batch(p, call);
    if (batch.block[1] % USUAL_BLOCK != 0)
        plan_refuse(p, "blocks of %" PRId64 " keys must be a multiple of %d", batch.block[1],
                    USUAL_BLOCK);
    if (!if_listed(call->query_lengths) != !if_listed(call->key_lengths))
        plan_refuse(p, "the lengths of the queries and of the keys must be given together");
    if (call->inner_precise == 1)
        want_dtype(p, call->query, ONLY(DT_F16));
    if (!call->softmax_lse_flag) {
        infer_shape(p, call->lse, 1, (int64_t[]){0});
    } else if (want_given(p, call->lse, "softmaxLseOptional") && !refused(p)) {
        want_resized(p, call->lse, call->query, call->query->rank - 1, 1);
        batch.whole.lse = filled(p, 0, lse_by_heads(p, call->lse, &batch, call->q_input_layout));
    }
    if (!computing(p))
        return;
    op_fill(p, 0, call->out);
    attend_rows(p, &batch, call->mask);
}

void op_block_sparse_attention_backward(plan *p, const block_sparse_arguments *call)
{
    const char *layout = call->q_input_layout;
    block_batch batch = want_block_batch(p, call);
    int64_t heads = call->key_heads;
    want_size(p, call->query, 1, heads);
    want_same_shape(p, call->dout, call->query);
    want_same_shape(p, call->dq, call->query);
    want_same_shape(p, call->dk, call->key);
    want_same_shape(p, call->dv, call->key);
    if (refused(p))
        return;
    const view *lse = call->lse->rank < call->query->rank
                          ? view_unsqueeze(p, call->lse, call->lse->rank)
                          : call->lse;
    want_resized(p, lse, call->query, call->query->rank - 1, 1);
    if (!computing(p))
        return;
    const view *keys = filled(p, 0, temporary_like(p, DT_F32, call->key));
    const view *values = filled(p, 0, temporary_like(p, DT_F32, call->key));
    batch.whole.lse = lse_by_heads(p, lse, &batch, layout);
    batch.whole.out_gradient = by_heads(p, call->dout, layout, heads);
    batch.whole.query_gradient = by_heads(p, filled(p, 0, call->dq), layout, heads);
    batch.whole.key_gradient = by_heads(p, keys, layout, heads);
    batch.whole.value_gradient = by_heads(p, values, layout, heads);
    attend_rows(p, &batch, call->mask);
    op_copy(p, keys, call->dk);
    op_copy(p, values, call->dv);
}

#include "ops/sparse/selected.h"

#include <string.h>

#include "ops/attention/masks.h"
#include "ops/primitives/ignored.h"
#include "ops/sparse/selection.h"

enum {
    COPIES = 8, /* of each statistic */
    LATENT_WIDTH = 512,
    ROPE_WIDTH = 64,
    SCALED_PART = 128,
    WIDEST_MERGED_BLOCK = 4,
};

/* ---- NSA ---- */

static selection want_training(plan *p, const selected_arguments *call, sequence_layout *layout)
{
    const int64_t *shape = call->query->shape;
    want_size(p, call->key, 2, shape[2]);
    want_same_but_along(p, call->value, call->key, 2);
    want_range(p, "the values' width", call->value->shape[2], 1, shape[2]);
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    want_size(p, call->query, 1, call->head_num);
    want_groups(p, shape[1], call->key->shape[1]);
    want_shape(p, call->indices, 3, (int64_t[]){shape[0], call->key->shape[1], call->block_count});
    want_resized(p, call->out, call->query, 2, call->value->shape[2]);
    want_resized(p, call->softmax_max, call->query, 2, COPIES);
    want_resized(p, call->softmax_sum, call->query, 2, COPIES);
    if (!if_listed(call->query_lengths) || !if_listed(call->key_lengths))
        plan_refuse(p, "the layout TND needs the lengths of the queries and of the keys");
    if (refused(p))
        return (selection){0};
    *layout = (sequence_layout){.count = call->query_lengths->count,
                                .query_lengths = call->query_lengths,
                                .query_form = RUNNING_TOTALS,
                                .query_room = shape[0],
                                .key_lengths = call->key_lengths,
                                .key_form = RUNNING_TOTALS,
                                .cache = view_with_rank(p, call->key, 4)};
    want_sequences(p, layout);
    return (selection){.query = call->query,
                       .key = layout->cache,
                       .value = view_with_rank(p, call->value, 4),
                       .indices = call->indices,
                       .block = call->block_size,
                       .scale = call->scale_value,
                       .out = call->out,
                       .largest = view_select(p, call->softmax_max, 2, 0),
                       .total = view_select(p, call->softmax_sum, 2, 0)};
}

static void make_causal(selection *job)
{
    job->causal = CAUSAL_FROM_START;
    job->padding = PADDING_SKIPPED;
}

void op_selected_attention(plan *p, const selected_arguments *call)
{
    sequence_layout layout = {0};
    selection job = want_training(p, call, &layout);
    if (call->mask && call->sparse_mode == SPARSE_CAUSAL_FROM_START)
        make_causal(&job);
    else if (call->mask)
        warn_ignored(p, "attenMaskOptional hides nothing with a sparseMode of 0");
    op_selection(p, &job, &layout);
    const view *statistics[] = {call->softmax_max, call->softmax_sum};
    for (int i = 0; i < 2 && computing(p); i++)
        op_copy(p, view_narrow(p, statistics[i], 2, 0, 1),
                view_narrow(p, statistics[i], 2, 1, COPIES - 1));
}

void op_selected_attention_backward(plan *p, const selected_arguments *call)
{
    sequence_layout layout = {0};
    selection job = want_training(p, call, &layout);
    want_same_shape(p, call->out_gradient, call->out);
    want_same_shape(p, call->query_gradient, call->query);
    want_same_shape(p, call->key_gradient, call->key);
    want_same_shape(p, call->value_gradient, call->value);
    if (call->sparse_mode == SPARSE_CAUSAL_FROM_START) /* here even without a mask */
        make_causal(&job);
    job.out_gradient = call->out_gradient;
    job.query_gradient = call->query_gradient;
    job.key_gradient = call->key_gradient;
    job.value_gradient = call->value_gradient;
    op_selection(p, &job, &layout);
}

/* The last axis as [heads, width], if `is_joined`. */
static const view *want_heads(plan *p, const view *v, bool is_joined, int64_t heads, int64_t width)
{
    want_size(p, v, -1, is_joined ? heads * width : width);
    if (is_joined)
        return refused(p) ? v : view_split(p, v, v->rank - 1, heads);
    want_size(p, v, -2, heads);
    return v;
}

void op_selected_decoding(plan *p, const selected_decoding_arguments *call)
{
    enum {
        KEY_WIDTH = 192,
        VALUE_WIDTH = 128,
        MOST_QUERIES = 4,
        LARGEST_GROUP = 16
    };
    bool is_packed = call->layout && strcmp(call->layout, "TND") == 0;
    bool is_joined = call->layout && strcmp(call->layout, "BSH") == 0;
    int rank = is_packed || is_joined ? 3 : 4;
    int64_t heads = call->num_heads;
    int64_t key_heads = call->num_key_value_heads;
    want_rank(p, call->query, rank, rank);
    const view *query = want_heads(p, call->query, is_joined, heads, KEY_WIDTH);
    const view *key = want_heads(p, call->key, call->key->rank == 3, key_heads, KEY_WIDTH);
    const view *value = want_heads(p, call->value, call->value->rank == 3, key_heads, VALUE_WIDTH);
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    if (!call->table || !if_listed(call->key_lengths))
        plan_refuse(p, "the cache is always paged, and needs a block table and lengths");
    if (!want_groups(p, heads, key_heads))
        return;
    want_range(p, "the query heads for a key head", heads / key_heads, 1, LARGEST_GROUP);
    want_size(p, key, 1, call->page_block_size);
    want_same_but_along(p, value, key, 3);
    want_resized(p, call->output, call->query, rank - 1, (is_joined ? heads : 1) * VALUE_WIDTH);

    const int_list *lengths = if_listed(call->query_lengths);
    bool shares_room = is_packed && lengths;
    int64_t tokens = query->shape[0] * (is_packed ? 1 : query->shape[1]);
    sequence_layout layout = {.count = shares_room ? lengths->count : query->shape[0],
                              .query_lengths = lengths,
                              .query_form = shares_room ? PACKED : PADDED,
                              .query_room = is_packed && !lengths ? 1 : size_at(query, -3),
                              .key_lengths = call->key_lengths,
                              .cache = key,
                              .table = call->table};
    const sequence *all = want_sequences(p, &layout);
    for (int64_t i = 0; i < layout.count && !refused(p); i++) {
        want_range(p, "a sequence's queries", all[i].queries, 1, MOST_QUERIES);
        if (all[i].queries > 1)
            want_range(p, "a sequence's queries", all[i].queries, 1, all[i].keys.length);
    }
    want_size(p, call->indices, -1, call->block_count);
    want_size(p, call->indices, -2, key_heads);
    if (refused(p))
        return;
    const int64_t lists[] = {tokens, key_heads, call->block_count};
    selection job = {
        .query = tokens_in(p, query, 3),
        .key = key,
        .value = value,
        .indices = reshaped_input(p, call->indices, 3, lists),
        .block = call->block_size,
        .padding = PADDING_SKIPPED,
        .causal = CAUSAL_FROM_END,
        .scale = call->scale_value,
        .out = reshaped_output(p, call->output, 3, (int64_t[]){tokens, heads, VALUE_WIDTH})};
    op_selection(p, &job, &layout);
    copy_reshaped(p, job.out, call->output);
}

/* ---- SparseFlashAttention ---- */

static selection want_sparse(plan *p, const sparse_attention_arguments *call,
                             sequence_layout *layout)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    *layout = want_named_layout(p, &(named_layout){call->layout_query, call->layout_kv, call->query,
                                                   call->key, call->query_lengths,
                                                   call->key_lengths, call->table});
    if (refused(p))
        return (selection){0};
    int last = call->query->rank - 1;
    if (call->table && call->key->shape[1] % call->block_size != 0)
        plan_refuse(p, "%s must hold whole sparse blocks of %" PRId64 " in each of its own",
                    describe(p, call->key), call->block_size);
    want_rank(p, call->indices, last + 1, last + 1);
    for (int axis = 0; axis < last - 1; axis++)
        want_size(p, call->indices, axis, call->query->shape[axis]);
    want_resized(p, call->out, call->query, last, LATENT_WIDTH);
    return (selection){.query = tokens_in(p, call->query, 3),
                       .key = layout->cache,
                       .indices = tokens_in(p, call->indices, 3),
                       .block = call->block_size,
                       .padding = PADDING_ENDS,
                       .causal =
                           call->sparse_mode == SPARSE_CAUSAL_FROM_END ? CAUSAL_FROM_END : SEES_ALL,
                       .scale = call->scale_value,
                       .out = (call->out_gradient ? tokens_in : tokens_out)(p, call->out, 3)};
}

/* [B, 1, S, N] or [1, T, N], as [T, N]. */
static const view *want_statistic(plan *p, const view *v, const sparse_attention_arguments *call)
{
    const view *query = call->query;
    const int64_t shape[] = {query->shape[0], 1, size_at(query, -3), size_at(query, -2)};
    want_shape(p, v, query->rank, shape + 4 - query->rank);
    int64_t tokens = shape[2] * (query->rank == 4 ? shape[0] : 1);
    return refused(p) ? v
                      : (call->out_gradient ? reshaped_input : reshaped_output)(
                            p, v, 2, (int64_t[]){tokens, shape[3]});
}

void op_sparse_attention(plan *p, const sparse_attention_arguments *call)
{
    if (call->return_softmax_lse && !(want_given(p, call->softmax_max, "softmaxMax") &&
                                      want_given(p, call->softmax_sum, "softmaxSum")))
        return;
    sequence_layout layout;
    selection job = want_sparse(p, call, &layout);
    want_no_band(p, call->pre_tokens, call->next_tokens);
    if (call->sinks)
        plan_refuse(p, "a 910B takes no sinks");
    if (!call->query_rope || !call->key_rope)
        plan_refuse(p, "the query and the key must both have a rope part");
    if (call->return_softmax_lse && call->table)
        plan_refuse(p, "returnSoftmaxLse does not go with keys in PA_BSND");
    if (refused(p))
        return;
    want_same_shape(p, call->value, call->key);
    want_resized(p, call->query_rope, call->query, call->query->rank - 1, ROPE_WIDTH);
    want_resized(p, call->key_rope, call->key, call->key->rank - 1, ROPE_WIDTH);
    job.query_rope = tokens_in(p, call->query_rope, 3);
    job.key_rope = view_with_rank(p, call->key_rope, 4);
    /* A 910B copies small blocks of keys together, and takes that copy for the values too. */
    if (call->block_size > WIDEST_MERGED_BLOCK)
        job.value = view_with_rank(p, call->value, 4);
    if (call->return_softmax_lse) {
        job.largest = want_statistic(p, call->softmax_max, call);
        job.total = want_statistic(p, call->softmax_sum, call);
    } else {
        infer_shape(p, call->softmax_max, 1, (int64_t[]){0});
        infer_shape(p, call->softmax_sum, 1, (int64_t[]){0});
    }
    op_selection(p, &job, &layout);
    copy_reshaped(p, job.out, call->out);
    if (call->return_softmax_lse) {
        copy_reshaped(p, job.largest, call->softmax_max);
        copy_reshaped(p, job.total, call->softmax_sum);
    }
}

void op_sparse_attention_backward(plan *p, const sparse_attention_arguments *given)
{
    sparse_attention_arguments call = *given;
    call.layout_kv = call.layout_query;
    call.value = if_given(call.value);
    call.query_rope = if_given(call.query_rope);
    call.key_rope = if_given(call.key_rope);
    call.query_lengths = if_given(call.query_lengths);
    call.key_lengths = if_given(call.key_lengths);
    sequence_layout layout;
    selection job = want_sparse(p, &call, &layout);
    if (!call.query_rope != !call.key_rope)
        plan_refuse(p, "the rope parts of the query and the key must be given together");
    if (refused(p))
        return;
    want_same_shape(p, call.out_gradient, call.query);
    want_same_shape(p, call.query_gradient, call.query);
    want_same_shape(p, call.key_gradient, call.key);
    const view *parts[] = {call.value, call.query_rope, call.key_rope};
    const view *gradients[] = {call.value_gradient, call.query_rope_gradient,
                               call.key_rope_gradient};
    for (int i = 0; i < 3; i++) {
        if (!parts[i])
            infer_shape(p, gradients[i], 1, (int64_t[]){0});
        else if (want_given(p, gradients[i], plan_text(p, "the gradient of %s", parts[i]->name)))
            want_same_shape(p, gradients[i], parts[i]);
    }
    want_same_shape(p, call.value, call.key);
    if (call.query_rope) {
        want_resized(p, call.query_rope, call.query, call.query->rank - 1, ROPE_WIDTH);
        want_resized(p, call.key_rope, call.key, call.key->rank - 1, ROPE_WIDTH);
    }
    job.largest = want_statistic(p, call.softmax_max, &call);
    job.total = want_statistic(p, call.softmax_sum, &call);
    if (!computing(p))
        return;
    job.value = view_with_rank(p, call.value, 4);
    job.query_rope = tokens_in(p, call.query_rope, 3);
    job.key_rope = view_with_rank(p, call.key_rope, 4);
    job.out_gradient = tokens_in(p, call.out_gradient, 3);
    job.query_gradient = tokens_out(p, call.query_gradient, 3);
    job.key_gradient = call.key_gradient;
    job.value_gradient = call.value ? call.value_gradient : NULL;
    job.query_rope_gradient = call.query_rope ? tokens_out(p, call.query_rope_gradient, 3) : NULL;
    job.key_rope_gradient = call.key_rope ? call.key_rope_gradient : NULL;
    op_selection(p, &job, &layout);
    copy_reshaped(p, job.query_gradient, call.query_gradient);
    if (call.query_rope)
        copy_reshaped(p, job.query_rope_gradient, call.query_rope_gradient);
}

/* `count` elements of another type, from byte `first` of each contiguous row of int8. */
static const view *field_of(plan *p, const view *rows, int64_t first, dtype type, int64_t count)
{
    view *field = view_edit(p, view_narrow(p, rows, 3, first, count));
    if (!field)
        return rows;
    field->dtype = type;
    for (int axis = 0; axis < 3; axis++)
        field->strides[axis] /= dtype_size(type);
    return field;
}

void op_quantised_sparse_attention(plan *p, const sparse_attention_arguments *call)
{
    sequence_layout layout;
    selection job = want_sparse(p, call, &layout);
    want_no_band(p, call->pre_tokens, call->next_tokens);
    if (!computing(p))
        return;
    const view *rows = dense_input(p, job.key, DT_I8);
    dtype type = call->query->dtype;
    job.key = view_narrow(p, rows, 3, 0, LATENT_WIDTH);
    job.key_rope = field_of(p, rows, LATENT_WIDTH, type, ROPE_WIDTH);
    job.key_scales = field_of(p, rows, LATENT_WIDTH + ROPE_WIDTH * dtype_size(type), DT_F32,
                              LATENT_WIDTH / SCALED_PART);
    job.query_rope = view_narrow(p, job.query, 2, LATENT_WIDTH, ROPE_WIDTH);
    job.query = view_narrow(p, job.query, 2, 0, LATENT_WIDTH);
    op_selection(p, &job, &layout);
    copy_reshaped(p, job.out, call->out);
}

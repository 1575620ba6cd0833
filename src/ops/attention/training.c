#include "ops/attention/training.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "formulas/arithmetic.h"
#include "ops/attention/training_scores.h"
#include "ops/primitives/ignored.h"

enum {
    STATISTIC_COPIES = 8,
    WIDEST_HEAD = 768,
    CORRECTS_HIDDEN_ROWS = 2, /* an innerPrecise */
};

static const empty_row HIDDEN_ROW = {.largest = -FLT_MAX, .total = FLT_MAX};
static const empty_row ROW_WITHOUT_KEYS = {0};

static void settle_arguments(plan *p, training_attention_arguments *call)
{
    call->pse_shift = if_given(call->pse_shift);
    call->atten_mask = if_given(call->atten_mask);
    if (call->softmax_layout && *call->softmax_layout)
        want_choice(p, "the softmax layout", call->softmax_layout, "same_as_input");
    /* The tiling reads a sink of rank 0 as none. */
    call->sink = call->sink && call->sink->rank > 0 ? if_given(call->sink) : NULL;
    call->query_rope = if_given(call->query_rope);
    call->key_rope = if_given(call->key_rope);
    leave_untouched(p, call->padding_mask);
    if (is_given(call->padding_mask))
        warn_ignored(p, "paddingMaskOptional is never read; padding belongs in attenMaskOptional");
}

static int64_t count_key_heads(plan *p, const training_attention_arguments *call, const view *query)
{
    const char *letter = strchr(call->input_layout, 'N');
    int64_t width = query->shape[3];
    int64_t heads = call->head_num;
    if (letter)
        heads = size_at(call->key, (int)(letter - call->input_layout));
    else if (width > 0)
        heads = size_at(call->key, -1) / width;
    if (heads == 0 || call->head_num % heads != 0)
        plan_refuse(p, "headNum, %" PRId64 ", must be a multiple of the %" PRId64 " heads of %s",
                    call->head_num, heads, describe(p, call->key));
    return heads;
}

/* `v` as [B, N, S, width], where the first three are those of `model`. */
static const view *arranged_like(plan *p, const training_attention_arguments *call, const view *v,
                                 const view *model, int64_t width)
{
    if (refused(p))
        return v;
    return want_by_heads(p, v, call->input_layout,
                         (int64_t[]){model->shape[0], model->shape[1], model->shape[2], width});
}

/* The totals must reach the last token, unless they `may_stop` or zeros at their end mark the rest
 * as padding. Returns them with those zeros as empty sequences. */
static const int_list *without_padding(plan *p, const int_list *totals, int64_t tokens,
                                       bool may_stop)
{
    int64_t used = totals->count;
    while (used > 0 && totals->items[used - 1] == 0)
        used--;
    if (used == totals->count) {
        if (totals->items[used - 1] != tokens && !may_stop)
            plan_refuse(p,
                        "%s ends with %" PRId64 ", but must end with the number of tokens, %" PRId64
                        ", or with 0 if the rest are padding",
                        totals->name, totals->items[used - 1], tokens);
        return totals;
    }
    int_list *settled = plan_allocate(p, 1, sizeof *settled);
    int64_t *items = plan_allocate(p, totals->count, sizeof *items);
    if (!settled || !items)
        return totals;
    for (int64_t i = 0; i < totals->count; i++)
        items[i] = i < used || used == 0 ? totals->items[i] : items[used - 1];
    *settled = (int_list){totals->name, totals->count, items};
    return settled;
}

static void count_sequences(plan *p, training_attention_arguments *call, arranged_training *all)
{
    const int64_t *shape = all->whole.query->shape;
    int64_t keys = all->whole.key->shape[2];
    memcpy(all->scores, (int64_t[]){shape[0], shape[1], shape[2], keys}, sizeof all->scores);
    if (!is_packed(call) ||
        !want_given(p, if_listed(call->actual_seq_qlen), "actualSeqQLenOptional") ||
        !want_given(p, if_listed(call->actual_seq_kv_len), "actualSeqKvLenOptional"))
        return;
    int64_t count = call->actual_seq_qlen->count;
    want_count(p, call->actual_seq_kv_len->name, call->actual_seq_kv_len->count, count, count);
    /* The forward pass asks it of the queries or the keys only. */
    bool may_stop = !call->dy && (last_of(call->actual_seq_qlen) == shape[2] ||
                                  last_of(call->actual_seq_kv_len) == keys);
    call->actual_seq_qlen = without_padding(p, call->actual_seq_qlen, shape[2], may_stop);
    call->actual_seq_kv_len = without_padding(p, call->actual_seq_kv_len, keys, may_stop);
    all->scores[0] = count;
    all->scores[2] = want_running_totals(p, call->actual_seq_qlen, shape[2]);
    all->scores[3] = want_running_totals(p, call->actual_seq_kv_len, keys);
}

static void arrange_dropout(plan *p, const training_attention_arguments *call,
                            arranged_training *all)
{
    if (!(call->keep_prob > 0 && call->keep_prob <= 1))
        plan_refuse(p, "keepProb is %g, but must be above 0, and at most 1", call->keep_prob);
    /* The forward kernels go by whether there is a mask, and the backward ones by keepProb. */
    if (call->keep_prob == 1 && (!is_given(call->drop_mask) || call->dy)) {
        if (is_given(call->drop_mask))
            warn_ignored(p, "keepProb is 1, so dropMaskOptional counts in the forward pass only");
        leave_untouched(p, call->drop_mask);
        return;
    }
    if (refused(p) || !want_given(p, call->drop_mask, "dropMaskOptional, with keepProb below 1,"))
        return;
    const int64_t *scores = all->scores;
    double pairs = is_packed(call) ? 0 : (double)scores[0] * (double)scores[2] * (double)scores[3];
    for (int64_t i = 0; is_packed(call) && i < scores[0]; i++) {
        pairs += (double)extent_in_totals(call->actual_seq_qlen, i).length *
                 (double)extent_in_totals(call->actual_seq_kv_len, i).length;
    }
    double bits = pairs * (double)call->head_num;
    if (8 * (double)element_count(call->drop_mask) < bits)
        plan_refuse(p, "%s needs a bit for each of %.0f scores", describe(p, call->drop_mask),
                    bits);
    all->whole.kept = (const uint8_t *)dense_input(p, call->drop_mask, DT_U8)->data;
    all->whole.keep_probability = call->keep_prob;
}

static void arrange_rope(plan *p, const training_attention_arguments *call, attention *whole)
{
    if (!want_given(p, call->query_rope, "queryRope") || !want_given(p, call->key_rope, "keyRope"))
        return;
    int64_t width = size_at(call->query_rope, -1);
    whole->query_rope = arranged_like(p, call, call->query_rope, whole->query, width);
    whole->key_rope = arranged_like(p, call, call->key_rope, whole->key, width);
    bool is_allowed = call->query->dtype == DT_BF16 && width <= whole->query->shape[3] &&
                      call->atten_mask && call->sparse_mode != SPARSE_PREFIX && !call->pse_shift &&
                      !is_given(call->drop_mask) && call->keep_prob >= 1;
    if (!is_allowed)
        plan_refuse_as(
            p, call->dy && call->atten_mask ? ACLNN_ERR_PARAM_INVALID : ACLNN_ERR_PARAM_NULLPTR,
            "with a rope part, a 910B takes bfloat16 heads at least as wide as that "
            "part, needs a mask, and takes no shift, dropout or sparseMode 6");
}

static void arrange_inputs(plan *p, training_attention_arguments *call, arranged_training *all)
{
    attention *whole = &all->whole;
    settle_arguments(p, call);
    if (!refused(p))
        whole->query = by_heads(p, call->query, call->input_layout, call->head_num);
    if (refused(p))
        return;
    all->key_heads = count_key_heads(p, call, whole->query);
    whole->key = by_heads(p, call->key, call->input_layout, all->key_heads);
    whole->value = by_heads(p, call->value, call->input_layout, all->key_heads);
    want_size(p, whole->key, 0, whole->query->shape[0]);
    want_size(p, whole->key, -1, whole->query->shape[3]);
    whole->value = arranged_like(p, call, call->value, whole->key, size_at(whole->value, -1));
    want_range(p, "the head size of query", size_at(whole->query, -1), size_at(whole->value, -1),
               WIDEST_HEAD);
    if (call->query_rope || call->key_rope)
        arrange_rope(p, call, whole);
    if (refused(p) || only_sizes_workspace(p))
        return;
    whole->scale = call->scale_value;
    whole->sinks = call->sink;
    /* As a failed tiling comes out in logs from cards. The newest source has 161001. */
    p->refusal_status = ACLNN_ERR_INNER_NULLPTR;
    want_shape(p, call->sink, 1, &call->head_num);
    count_sequences(p, call, all);
    if (!refused(p))
        arrange_training_scores(p, call, all);
    arrange_dropout(p, call, all);
    p->refusal_status = ACLNN_ERR_PARAM_INVALID;
}

/* The shape of a statistic: [B, N, S, 8], or for packed sequences [1, N, T, 8]. */
static void shape_statistic(const arranged_training *all, int64_t shape[4])
{
    memcpy(shape, all->whole.query->shape, 3 * sizeof *shape);
    shape[3] = STATISTIC_COPIES;
}

static bool lies_in_blocks(const training_attention_arguments *call)
{
    return is_packed(call) && !(call->softmax_layout && *call->softmax_layout);
}

/* Packed statistics lie as one [N, length, 8] block a sequence unless they are asked for by token,
 * though callers give them the shape [T, N, 8] either way. Returns that shape, if they lie so. */
static const view *by_token(plan *p, const training_attention_arguments *call,
                            const arranged_training *all, const view *v)
{
    int64_t shape[4];
    shape_statistic(all, shape);
    if (!is_packed(call))
        want_shape(p, v, 4, shape);
    else if (!has_shape(v, 3, shape + 1))
        want_shape(p, v, 3, (int64_t[]){shape[2], shape[1], STATISTIC_COPIES});
    return is_packed(call) && !lies_in_blocks(call) ? by_heads(p, v, "TND", call->head_num) : NULL;
}

static const view *read_statistic(plan *p, const training_attention_arguments *call,
                                  const arranged_training *all, const view *v)
{
    int64_t shape[4];
    shape_statistic(all, shape);
    const view *turned = by_token(p, call, all, v);
    const view *copies = turned ? turned : reshaped_input(p, v, 4, shape);
    return dense_input(p, view_select(p, copies, 3, 0), DT_F32);
}

static void write_statistic(plan *p, const training_attention_arguments *call,
                            const arranged_training *all, const view *values, const view *v)
{
    int64_t shape[4];
    shape_statistic(all, shape);
    const view *turned = by_token(p, call, all, v);
    const view *copies = view_expand(p, view_unsqueeze(p, values, 3), 4, shape);
    copy_reshaped(p, copies, turned ? turned : v);
}

/* A sequence's [N, length] part of a dense statistic. */
static const view *statistic_of(plan *p, const training_attention_arguments *call, const view *v,
                                extent queries)
{
    if (!lies_in_blocks(call))
        return sequence_of(p, v, queries);
    const view *flat = reshaped_input(p, v, 1, (int64_t[]){element_count(v)});
    const view *block =
        view_narrow(p, flat, 0, call->head_num * queries.start, call->head_num * queries.length);
    return view_split(p, block, 0, call->head_num);
}

static attention cut_sequence(plan *p, const training_attention_arguments *call,
                              const arranged_training *all, int64_t index, int64_t *shifts_used)
{
    attention one = all->whole;
    extent queries = extent_of(call->actual_seq_qlen, index, all->scores[2]);
    extent keys = extent_of(call->actual_seq_kv_len, index, all->scores[3]);
    const view **by_query[] = {&one.query,        &one.query_rope,     &one.out,
                               &one.out_gradient, &one.query_gradient, &one.query_rope_gradient};
    const view **by_key[] = {&one.key,          &one.key_rope,          &one.value,
                             &one.key_gradient, &one.key_rope_gradient, &one.value_gradient};
    for (size_t i = 0; i < sizeof by_query / sizeof *by_query; i++)
        *by_query[i] = sequence_of(p, *by_query[i], queries);
    for (size_t i = 0; i < sizeof by_key / sizeof *by_key; i++)
        *by_key[i] = sequence_of(p, *by_key[i], keys);
    one.largest = statistic_of(p, call, one.largest, queries);
    one.total = statistic_of(p, call, one.total, queries);
    one.empty = keys.length > 0 ? &HIDDEN_ROW : &ROW_WITHOUT_KEYS;
    one.sink_gradient = sequence_of(p, one.sink_gradient, queries);
    place_training_scores(p, call, all, index, shifts_used, &one);
    return one;
}

static void attend(plan *p, const training_attention_arguments *call, const arranged_training *all,
                   void (*pass)(plan *, int64_t, const attention *))
{
    if (!computing(p))
        return;
    int64_t count = all->scores[0];
    attention *sequences = plan_allocate(p, count, sizeof *sequences);
    for (int64_t i = 0, bits = 0, shifts = 0; i < count && !refused(p); i++) {
        attention *one = &sequences[i];
        *one = cut_sequence(p, call, all, i, &shifts);
        one->first_kept = bits;
        if (one->kept)
            bits += call->head_num * one->query->shape[1] * one->key->shape[1];
    }
    pass(p, count, sequences);
    if (pass == op_attention && call->inner_precise != CORRECTS_HIDDEN_ROWS)
        warn_of_hidden_rows(p, count, sequences);
}

/* The packed rows after the last sequence, in a view of [1, N, T, D]. */
static void zero_padding(plan *p, const training_attention_arguments *call, const view *v)
{
    if (!is_packed(call) || !v || refused(p))
        return;
    int64_t used = last_of(call->actual_seq_qlen);
    op_fill(p, 0, view_narrow(p, v, 2, used, v->shape[2] - used));
}

static void make_statistics(plan *p, attention *whole)
{
    whole->largest = temporary(p, DT_F32, 3, whole->query->shape);
    whole->total = temporary(p, DT_F32, 3, whole->query->shape);
    op_fill(p, 0, whole->largest);
    op_fill(p, 0, whole->total);
}

void op_training_attention(plan *p, const training_attention_arguments *given, int64_t pse_type)
{
    training_attention_arguments call = *given;
    call.pse_type = pse_type;
    arranged_training all = {0};
    attention *whole = &all.whole;
    arrange_inputs(p, &call, &all);
    if (refused(p) || only_sizes_workspace(p))
        return;
    whole->out = arranged_like(p, &call, call.attention, whole->query, whole->value->shape[3]);
    make_statistics(p, whole);
    attend(p, &call, &all, op_attention);
    zero_padding(p, &call, whole->out);
    write_statistic(p, &call, &all, whole->largest, call.softmax_max);
    write_statistic(p, &call, &all, whole->total, call.softmax_sum);
}

/* Whatever their names say, a card's kernels read these three. */
static void recall_forward(plan *p, const training_attention_arguments *call,
                           arranged_training *all)
{
    attention *whole = &all->whole;
    if (!want_given(p, call->softmax_max, "softmaxMaxOptional") ||
        !want_given(p, call->softmax_sum, "softmaxSumOptional") ||
        !want_given(p, call->attention, "attentionInOptional"))
        return;
    whole->out = arranged_like(p, call, call->attention, whole->query, whole->value->shape[3]);
    whole->largest = read_statistic(p, call, all, call->softmax_max);
    whole->total = read_statistic(p, call, all, call->softmax_sum);
}

/* Zeroed float32 for the gradient of `input` to be summed in. */
static const view *start_sum(plan *p, const view *gradient, const view *input)
{
    want_same_shape(p, gradient, input);
    const view *sum = dense_output(p, gradient, DT_F32);
    op_fill(p, 0, sum);
    return sum;
}

static void sum_sink_gradient(plan *p, const view *shares, const view *out)
{
    const view *sums = temporary(p, DT_F32, 1, &shares->shape[1]);
    want_same_shape(p, out, sums);
    for (int64_t head = 0; computing(p) && head < shares->shape[1]; head++) {
        double sum = 0;
        for (int64_t batch = 0; batch < shares->shape[0]; batch++) {
            int64_t first = batch * shares->strides[0] + head * shares->strides[1];
            for (int64_t i = 0; i < shares->shape[2]; i++)
                sum += ((const float *)shares->data)[first + i];
        }
        ((float *)sums->data)[head] = (float)sum;
    }
    op_copy(p, sums, out);
}

/* Callers pass an empty tensor for the gradient of an input that they leave out. */
static const view *gradient_of(plan *p, const view *input, const view *gradient, const char *name)
{
    if (input)
        return want_given(p, gradient, name) ? gradient : NULL;
    leave_untouched(p, gradient);
    return NULL;
}

void op_training_attention_backward(plan *p, const training_attention_arguments *given,
                                    int64_t pse_type)
{
    training_attention_arguments call = *given;
    call.pse_type = pse_type;
    arranged_training all = {0};
    attention *whole = &all.whole;
    arrange_inputs(p, &call, &all);
    if (refused(p) || only_sizes_workspace(p))
        return;
    whole->out_gradient = arranged_like(p, &call, call.dy, whole->query, whole->value->shape[3]);
    recall_forward(p, &call, &all);
    call.dq_rope_out = gradient_of(p, call.query_rope, call.dq_rope_out, "dqRopeOut");
    call.dk_rope_out = gradient_of(p, call.key_rope, call.dk_rope_out, "dkRopeOut");
    call.dsink_out = gradient_of(p, call.sink, call.dsink_out, "dsinkOut");
    if (call.dsink_out) {
        whole->sink_gradient = temporary(p, DT_F32, 3, whole->query->shape);
        op_fill(p, 0, whole->sink_gradient);
    }
    want_same_shape(p, call.dq_out, call.query);
    want_same_shape(p, call.dq_rope_out, call.query_rope);
    whole->query_gradient = by_heads(p, call.dq_out, call.input_layout, call.head_num);
    whole->query_rope_gradient = by_heads(p, call.dq_rope_out, call.input_layout, call.head_num);
    const view *key_sum = start_sum(p, call.dk_out, call.key);
    const view *rope_sum = start_sum(p, call.dk_rope_out, call.key_rope);
    const view *value_sum = start_sum(p, call.dv_out, call.value);
    whole->key_gradient = by_heads(p, key_sum, call.input_layout, all.key_heads);
    whole->key_rope_gradient = by_heads(p, rope_sum, call.input_layout, all.key_heads);
    whole->value_gradient = by_heads(p, value_sum, call.input_layout, all.key_heads);
    attend(p, &call, &all, op_attention_backward);
    if (call.dsink_out && !refused(p))
        sum_sink_gradient(p, whole->sink_gradient, call.dsink_out);
    op_copy(p, key_sum, call.dk_out);
    op_copy(p, rope_sum, call.dk_rope_out);
    op_copy(p, value_sum, call.dv_out);
    zero_padding(p, &call, whole->query_gradient);
    zero_padding(p, &call, whole->query_rope_gradient);
}

void op_split_heads(plan *p, const view *joined, const view *bias, int64_t heads, const view *query,
                    const view *key, const view *value)
{
    want_shape(p, bias, 1, &joined->shape[2]);
    const view *thirds = view_split(p, mapped(p, &formula_add, joined, bias), 2, 3);
    const view *outs[] = {query, key, value};
    for (int i = 0; i < 3 && !refused(p); i++) {
        const view *part = by_heads(p, view_select(p, thirds, 2, i), "BSH", heads);
        double scale = i == 0 ? 1 / sqrt((double)size_at(part, -1)) : 1;
        op_map(p, &formula_multiply, outs[i], part, constant(p, scale));
    }
}

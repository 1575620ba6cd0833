#include "ops/attention/inference.h"

#include <math.h>
#include <string.h>

#include "formulas/arithmetic.h"
#include "ops/attention/batch.h"
#include "ops/attention/masks.h"
#include "ops/primitives/ignored.h"
#include "ops/quant/quantise.h"

/* What an antiquant mode has one scale for. The last two are 1 and 3, paged as the cache is. */
enum {
    SCALE_PER_CHANNEL, /* or one for all */
    SCALE_PER_TOKEN,
    SCALE_PER_HEAD,
    SCALE_PER_TOKEN_AND_HEAD,
    SCALE_PER_SLOT,
    SCALE_PER_SLOT_AND_HEAD,
};

enum {
    PROMPT_WIDTH_STEP = 16,
    PROMPT_WIDEST = 512,
    CORRECTS_HIDDEN_ROWS = 2, /* a bit of innerPrecise */
};

static const empty_row EMPTY_IN_PROMPT = {.largest = -INFINITY, .lse = INFINITY};
static const empty_row EMPTY_IN_DECODING = {.largest = -INFINITY, .lse = -3.4e38F};

/* An integer cache stands for (cache + offset) * scale. */
typedef struct cache_scaling {
    const view *scale;
    const view *offset;
    int64_t mode;
} cache_scaling;

/* The call's tensors as [B, N, S, ...], or for paged caches as [blocks, block size, N, D]. */
typedef struct arranged {
    attention whole;
    const view **keys;
    const view **values;
    sparsity sparse;
    bool packed;  /* the sequences lie end to end */
    bool decodes; /* each has one query, and they do not */
    int64_t batch;
    int64_t longest_query;
    int64_t longest_key;
} arranged;

static const view *arrange_cache(plan *p, const fused_attention_arguments *call, const view *cache)
{
    if (!cache || !call->block_table)
        return by_heads(p, cache, call->input_layout, call->num_key_value_heads);
    cache = by_heads(p, cache, cache->rank == 3 ? "BSH" : "BNSD", call->num_key_value_heads);
    if (!refused(p) && cache->shape[2] != call->block_size)
        plan_refuse(p, "blockSize is %" PRId64 ", but the blocks of %s hold %" PRId64 " tokens",
                    call->block_size, name_of(p, cache), cache->shape[2]);
    return cache;
}

static void want_block_size(plan *p, const fused_attention_arguments *call, const arranged *all)
{
    int64_t step = 128;
    int64_t largest = 512;
    const char *when = "with several queries";
    if (all->packed || call->query_rope) {
        step = 16;
        largest = 1024;
        when = "for packed sequences or with a rope part";
    } else if (all->decodes) {
        step = call->key->items[0]->dtype == DT_I8 ? 32 : 16;
        when = "for one query and this type of cache";
    }
    int64_t size = call->block_size;
    if (size < step || size > largest || size % step != 0)
        plan_refuse(p,
                    "blockSize is %" PRId64 ", but %s a 910B takes a multiple of %" PRId64
                    ", up to %" PRId64,
                    size, when, step, largest);
}

/* A scale or an offset, so that it broadcasts to `model`, which is [B or blocks, N, S, D]. */
static const view *arrange_factor(plan *p, const view *factor, const view *model, int64_t mode)
{
    if (!factor || refused(p))
        return factor;
    const int64_t *shape = model->shape;
    if (mode == SCALE_PER_CHANNEL) {
        const int64_t channels[] = {shape[1], 1, shape[3]};
        return reshaped_input(p, factor, element_count(factor) == 1 ? 0 : 3, channels);
    }
    if (mode == SCALE_PER_HEAD)
        return reshaped_input(p, factor, 3, (int64_t[]){shape[1], 1, 1});
    int64_t heads = mode == SCALE_PER_TOKEN || mode == SCALE_PER_SLOT ? 1 : shape[1];
    return reshaped_input(p, factor, 4, (int64_t[]){shape[0], heads, shape[2], 1});
}

static void want_scaling_modes(plan *p, const fused_attention_arguments *call, const arranged *all)
{
    int64_t key = call->key_antiquant_mode;
    int64_t value = call->value_antiquant_mode;
    bool is_scaled = is_given(call->key_antiquant_scale) || is_given(call->value_antiquant_scale);
    if (is_scaled && !all->decodes) {
        want_range(p, "keyAntiquantMode", key, SCALE_PER_CHANNEL, SCALE_PER_TOKEN);
        want_range(p, "valueAntiquantMode", value, SCALE_PER_CHANNEL, SCALE_PER_TOKEN);
    }
    if (is_scaled && key != value && !(key == SCALE_PER_CHANNEL && value == SCALE_PER_TOKEN))
        plan_refuse(p,
                    "keyAntiquantMode is %" PRId64 " and valueAntiquantMode %" PRId64
                    ", but they must be equal, or 0 and 1",
                    key, value);
}

/* The key's is 0 and the value's 1, as along the first axis of antiquantScale. */
static cache_scaling scaling_for(plan *p, const fused_attention_arguments *call, int which)
{
    const cache_scaling both[] = {
        {call->key_antiquant_scale, call->key_antiquant_offset, call->key_antiquant_mode},
        {call->value_antiquant_scale, call->value_antiquant_offset, call->value_antiquant_mode}};
    cache_scaling own = both[which];
    if (is_given(own.scale) || is_given(own.offset) || !is_given(call->antiquant_scale))
        return (cache_scaling){if_given(own.scale), if_given(own.offset), own.mode};
    want_size(p, call->antiquant_scale, 0, 2);
    want_same_shape(p, if_given(call->antiquant_offset), call->antiquant_scale);
    return (cache_scaling){view_select(p, call->antiquant_scale, 0, which),
                           view_select(p, if_given(call->antiquant_offset), 0, which),
                           call->antiquant_mode};
}

static const view *usable_cache(plan *p, const fused_attention_arguments *call, const view *given,
                                int which)
{
    cache_scaling scaling = scaling_for(p, call, which);
    const view *cache = arrange_cache(p, call, given);
    if (!scaling.scale) {
        want_same_dtype(p, given, call->query);
        if (scaling.offset || is_given(call->antiquant_offset))
            plan_refuse(p, "an antiquant offset needs its scale");
    } else {
        want_dtype(p, given, ONLY(DT_I8) | ONLY(DT_I4));
        bool by_token = scaling.mode == SCALE_PER_TOKEN || scaling.mode == SCALE_PER_TOKEN_AND_HEAD;
        if (by_token && (call->block_table || call->key->count > 1))
            plan_refuse(p, "antiquant modes 1 and 3 are implemented only for one unpaged cache");
        if (scaling.mode >= SCALE_PER_SLOT && !call->block_table)
            plan_refuse(p, "antiquant modes 4 and 5 need a block table");
        const view *scale = arrange_factor(p, scaling.scale, cache, scaling.mode);
        const view *offset = arrange_factor(p, scaling.offset, cache, scaling.mode);
        const view *wide = temporary_like(p, DT_F32, cache);
        op_dequantise(p, cache, scale, offset, wide);
        cache = wide;
    }
    return call->block_table ? view_transpose(p, cache, 1, 2) : cache;
}

static void arrange_caches(plan *p, const fused_attention_arguments *call, arranged *all)
{
    int64_t count = want_members(p, 2, (const view_list *[]){call->key, call->value});
    if (count != 1 && (count != all->batch || call->block_table || all->packed || call->key_rope))
        plan_refuse(p,
                    "key holds %" PRId64 " tensors, but must hold one, or one for each batch "
                    "of an unpaged layout with a B",
                    count);
    want_scaling_modes(p, call, all);
    if (call->block_table && !refused(p))
        want_block_size(p, call, all);
    all->keys = plan_allocate(p, count, sizeof(view *));
    all->values = plan_allocate(p, count, sizeof(view *));
    for (int64_t i = 0; i < count && !refused(p); i++) {
        const view *key = usable_cache(p, call, call->key->items[i], 0);
        const view *value = usable_cache(p, call, call->value->items[i], 1);
        if (!call->block_table)
            want_size(p, key, 0, count == 1 ? all->whole.query->shape[0] : 1);
        want_size(p, key, -1, size_at(all->whole.query, -1));
        want_size(p, value, -1, size_at(i > 0 ? all->values[0] : value, -1));
        for (int axis = 0; axis < 3; axis++)
            want_size(p, value, axis, size_at(key, axis));
        all->keys[i] = key;
        all->values[i] = value;
    }
    if (refused(p) || (!call->query_rope && !call->key_rope))
        return;
    if (!want_given(p, call->query_rope, "queryRope") || !want_given(p, call->key_rope, "keyRope"))
        return;
    const view *rope = arrange_cache(p, call, call->key_rope);
    all->whole.key_rope = call->block_table ? view_transpose(p, rope, 1, 2) : rope;
    all->whole.query_rope = by_heads(p, call->query_rope, call->input_layout, call->num_heads);
    want_size(p, all->whole.key_rope, -1, size_at(all->whole.query_rope, -1));
    for (int axis = 0; axis < 3; axis++) {
        want_size(p, all->whole.key_rope, axis, size_at(all->keys[0], axis));
        want_size(p, all->whole.query_rope, axis, size_at(all->whole.query, axis));
    }
}

/* One length stands for every batch. */
static int64_t length_at(const int_list *lengths, int64_t index, int64_t otherwise)
{
    return lengths ? lengths->items[lengths->count == 1 ? 0 : index] : otherwise;
}

static int64_t want_length(plan *p, const int_list *lengths, int64_t index, int64_t limit)
{
    int64_t length = length_at(lengths, index, limit);
    if (length < 0 || length > limit)
        plan_refuse(p,
                    "%s holds %" PRId64 " for batch %" PRId64 ", but there is room for 0 to "
                    "%" PRId64 " tokens",
                    lengths->name, length, index, limit);
    return length;
}

/* Returns the longest. `caches` is null, or has each batch's limit. */
static int64_t want_lengths(plan *p, const int_list *lengths, int64_t batch, int64_t limit,
                            const view *const *caches)
{
    if (lengths && lengths->count != 1 && lengths->count < batch)
        plan_refuse(p,
                    "%s has %" PRId64 " items, but needs 1, or one for each of %" PRId64 " batches",
                    lengths->name, lengths->count, batch);
    int64_t distinct = caches || (lengths && lengths->count > 1) ? batch : 1;
    int64_t longest = 0;
    for (int64_t i = 0; i < distinct && !refused(p); i++) {
        int64_t length = want_length(p, lengths, i, caches ? caches[i]->shape[2] : limit);
        longest = length > longest ? length : longest;
    }
    return longest;
}

static int64_t want_key_lengths(plan *p, const fused_attention_arguments *call, const arranged *all)
{
    const int_list *lengths = call->actual_seq_lengths_kv;
    const view *table = call->block_table;
    if ((table || all->packed) && !want_given(p, lengths, "the list of key lengths"))
        return 0;
    if (table) {
        if (size_at(table, 0) < all->batch)
            plan_refuse(p, "%s needs a row for each of %" PRId64 " sequences", describe(p, table),
                        all->batch);
        int64_t room;
        if (__builtin_mul_overflow(size_at(table, 1), call->block_size, &room))
            room = INT64_MAX;
        return want_lengths(p, lengths, all->batch, room, NULL);
    }
    if (all->packed) {
        want_count(p, lengths->name, lengths->count, all->batch, all->batch);
        return want_running_totals(p, lengths, all->keys[0]->shape[2]);
    }
    return want_lengths(p, lengths, all->batch, all->keys[0]->shape[2],
                        call->key->count > 1 ? all->keys : NULL);
}

/* A mask or a shift as [B or 1, N or 1, at least Sq, at least Skv]. */
static const view *want_covering(plan *p, const view *mask, const int64_t scores[4])
{
    want_rank(p, mask, 2, 4);
    const view *wide = view_with_rank(p, mask, 4);
    if (!mask || refused(p))
        return wide;
    const int64_t *shape = wide->shape;
    bool fits = (shape[0] == 1 || shape[0] == scores[0]) &&
                (shape[1] == 1 || shape[1] == scores[1]) && shape[2] >= scores[2] &&
                shape[3] >= scores[3];
    if (!fits)
        plan_refuse(p, "%s does not cover scores of shape %s", describe(p, mask),
                    shape_text(p, 4, scores));
    return wide;
}

/* In this one arrangement, a card takes preTokens as how many of the last keys a query sees. */
static bool slides(const fused_attention_arguments *call, const arranged *all)
{
    const view *value = call->value->items[0];
    return all->decodes && strcmp(call->input_layout, "BSH") == 0 && call->block_table &&
           value->rank == 3 && value->dtype == call->query->dtype && !call->query_rope &&
           call->pre_tokens > 0 && call->pre_tokens < all->longest_key;
}

static void arrange_window(plan *p, const fused_attention_arguments *call, arranged *all)
{
    if (call->atten_mask || call->pse_shift)
        plan_refuse(p,
                    "a window of preTokens with a mask or a shift is not implemented in aclshim");
    all->sparse = (sparsity){SPARSE_BAND_FROM_END, .before = call->pre_tokens - 1};
}

/* A single query has no sparse mode, unless it has a rope part and the modes' triangle. */
static const view *decoding_mask(plan *p, const fused_attention_arguments *call, sparsity *sparse,
                                 const int64_t scores[4])
{
    const view *mask = call->atten_mask;
    if (sparse->mode > SPARSE_MASK && is_triangle(mask)) {
        if (call->query_rope)
            return mask;
        mask = want_sparsity(p, sparse, mask, scores);
    }
    if (!mask && scores[3] > 1 &&
        (sparse->mode == SPARSE_CAUSAL_FROM_START ||
         (sparse->mode == SPARSE_BAND_FROM_END && sparse->before < scores[3] - 1)))
        warn_ignored(p, "with one query, sparseMode has no effect, and the query sees every key");
    sparse->mode = SPARSE_MASK;
    bool is_by_batch = mask && mask->rank == 2 && mask->shape[0] == scores[0];
    return is_by_batch ? view_unsqueeze(p, mask, 1) : mask;
}

static void arrange_masks(plan *p, const fused_attention_arguments *call, arranged *all)
{
    const int64_t scores[] = {all->batch, call->num_heads, all->longest_query, all->longest_key};
    all->sparse = (sparsity){call->sparse_mode, call->pre_tokens, call->next_tokens};
    const view *mask =
        all->decodes ? decoding_mask(p, call, &all->sparse, scores) : call->atten_mask;
    mask = want_sparsity(p, &all->sparse, mask, scores);
    if (mask && mask->rank == 3)
        mask = view_unsqueeze(p, mask, 1);
    all->whole.hidden = want_covering(p, mask, scores);
    if (all->whole.hidden && !all->decodes && !(call->inner_precise & CORRECTS_HIDDEN_ROWS))
        all->whole.largest = temporary(p, DT_F32, 3, all->whole.query->shape);
    if (call->pse_shift && size_at(call->pse_shift, 1) != call->num_heads)
        plan_refuse(p, "%s must have all %" PRId64 " heads, as a 910B does not broadcast them",
                    describe(p, call->pse_shift), call->num_heads);
    all->whole.bias = want_covering(p, call->pse_shift, scores);
}

static const view *arrange_lse(plan *p, const fused_attention_arguments *call, const arranged *all)
{
    if (!call->softmax_lse_flag) {
        leave_untouched(p, call->softmax_lse);
        return NULL;
    }
    if (!want_given(p, call->softmax_lse, "softmaxLse"))
        return NULL;
    want_dtype(p, call->softmax_lse, ONLY(DT_F32));
    const int64_t *shape = all->whole.query->shape;
    const view *lse = want_by_heads(p, call->softmax_lse, all->packed ? "TND" : "BNSD",
                                    (int64_t[]){shape[0], shape[1], shape[2], 1});
    return view_select(p, lse, 3, 0);
}

/* A layout names the result's after an underscore, if that differs. */
static const view *arrange_out(plan *p, const fused_attention_arguments *call, const arranged *all)
{
    const char *second = strchr(call->input_layout, '_');
    const int64_t *shape = all->whole.query->shape;
    return want_by_heads(p, call->attention_out, second ? second + 1 : call->input_layout,
                         (int64_t[]){shape[0], shape[1], shape[2], size_at(all->values[0], -1)});
}

static void arrange_queries(plan *p, fused_attention_arguments *call, bool only_decodes,
                            arranged *all)
{
    const view *query = by_heads(p, call->query, call->input_layout, call->num_heads);
    all->whole.query = query;
    all->packed = strchr(call->input_layout, 'T') != NULL;
    if (refused(p))
        return;
    int64_t length = query->shape[2];
    int64_t width = query->shape[3];
    all->decodes = !all->packed && length == 1;
    all->whole.empty = all->decodes ? &EMPTY_IN_DECODING : &EMPTY_IN_PROMPT;
    if (only_decodes && length != 1)
        plan_refuse(p, "%s must hold one token a batch", describe(p, call->query));
    if (length > 1 && (width % PROMPT_WIDTH_STEP != 0 || width > PROMPT_WIDEST))
        plan_refuse(p,
                    "the head size is %" PRId64 ", but with more than one query it must be a "
                    "multiple of %d, up to %d",
                    width, PROMPT_WIDTH_STEP, PROMPT_WIDEST);
    if (!all->packed) {
        all->batch = query->shape[0];
        call->actual_seq_lengths = length == 1 ? NULL : call->actual_seq_lengths;
        all->longest_query = want_lengths(p, call->actual_seq_lengths, all->batch, length, NULL);
    } else if (want_given(p, call->actual_seq_lengths, "the list of query lengths")) {
        all->batch = call->actual_seq_lengths->count;
        all->longest_query = want_running_totals(p, call->actual_seq_lengths, length);
        int64_t last = call->actual_seq_lengths->items[all->batch - 1];
        if (last != length)
            plan_refuse(p,
                        "%s ends with %" PRId64 ", but must end with the %" PRId64 " tokens of %s",
                        call->actual_seq_lengths->name, last, length, name_of(p, call->query));
    }
}

static extent query_extent(const fused_attention_arguments *call, const arranged *all,
                           int64_t index)
{
    if (all->packed)
        return extent_in_totals(call->actual_seq_lengths, index);
    return (extent){index, 0,
                    length_at(call->actual_seq_lengths, index, all->whole.query->shape[2])};
}

static attention cut_sequence(plan *p, const fused_attention_arguments *call, const arranged *all,
                              int64_t index)
{
    attention one = all->whole;
    extent queries = query_extent(call, all, index);
    one.query = sequence_of(p, one.query, queries);
    one.query_rope = sequence_of(p, one.query_rope, queries);
    one.out = sequence_of(p, one.out, queries);
    one.lse = sequence_of(p, one.lse, queries);
    one.largest = sequence_of(p, one.largest, queries);
    int64_t member = call->key->count > 1 ? index : 0;
    one.key = all->keys[member];
    one.value = all->values[member];
    extent keys = {index - member, 0,
                   length_at(call->actual_seq_lengths_kv, index, one.key->shape[2])};
    if (call->block_table) {
        one.pages = view_select(p, call->block_table, 0, index);
        one.paged_length = keys.length;
    } else {
        keys = all->packed ? extent_in_totals(call->actual_seq_lengths_kv, index) : keys;
        one.key = sequence_of(p, one.key, keys);
        one.key_rope = sequence_of(p, one.key_rope, keys);
        one.value = sequence_of(p, one.value, keys);
    }
    place_masks(p, &one, all->sparse, index, queries.length, keys.length);
    return one;
}

static void attend(plan *p, const fused_attention_arguments *call, const arranged *all)
{
    attention *sequences = plan_allocate(p, all->batch, sizeof *sequences);
    for (int64_t i = 0; i < all->batch && !refused(p); i++)
        sequences[i] = cut_sequence(p, call, all, i);
    op_attention(p, all->batch, sequences);
    if (all->whole.largest)
        warn_of_hidden_rows(p, all->batch, sequences);
    /* Rows past a sequence's length see no keys. */
    for (int64_t i = 0; !all->packed && i < all->batch && !refused(p); i++) {
        int64_t used = query_extent(call, all, i).length;
        extent rest = {i, used, all->whole.query->shape[2] - used};
        if (rest.length > 0) {
            op_fill(p, 0, sequence_of(p, all->whole.out, rest));
            op_fill(p, all->whole.empty->lse, sequence_of(p, all->whole.lse, rest));
        }
    }
}

static void want_implemented(plan *p, const fused_attention_arguments *call)
{
    const view *const absent[] = {call->deq_scale1,          call->quant_scale1,
                                  call->deq_scale2,          call->query_padding_size,
                                  call->kv_padding_size,     call->key_shared_prefix,
                                  call->value_shared_prefix, call->key_rope_antiquant_scale,
                                  call->dequant_scale_query};
    want_no_offsets(p, call->actual_shared_prefix_len);
    if (call->query->dtype == DT_I8)
        plan_refuse(p, "an int8 query is not implemented in aclshim");
    for (size_t i = 0; i < sizeof absent / sizeof *absent; i++)
        want_absent(p, absent[i]);
}

static void settle_arguments(plan *p, fused_attention_arguments *call)
{
    const view **optional[] = {&call->query_rope,   &call->key_rope,     &call->pse_shift,
                               &call->atten_mask,   &call->block_table,  &call->learnable_sink,
                               &call->quant_scale2, &call->quant_offset2};
    for (size_t i = 0; i < sizeof optional / sizeof *optional; i++)
        *optional[i] = if_given(*optional[i]);
    call->actual_seq_lengths = if_listed(call->actual_seq_lengths);
    call->actual_seq_lengths_kv = if_listed(call->actual_seq_lengths_kv);
    call->input_layout = call->input_layout ? call->input_layout : "BSH";
    call->num_key_value_heads =
        call->num_key_value_heads == 0 ? call->num_heads : call->num_key_value_heads;
    if (call->quant_scale2 || call->quant_offset2) {
        want_given(p, call->quant_scale2, "quantScale2");
        want_dtype(p, call->attention_out, ONLY(DT_I8));
    } else {
        want_same_dtype(p, call->attention_out, call->query);
    }
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    want_range(p, "numKeyValueHeads", call->num_key_value_heads, 1, call->num_heads);
    if (!refused(p) && call->num_heads % call->num_key_value_heads != 0)
        plan_refuse(p, "numHeads, %" PRId64 ", must be a multiple of numKeyValueHeads, %" PRId64,
                    call->num_heads, call->num_key_value_heads);
}

static void run_attention(plan *p, fused_attention_arguments call, bool only_decodes)
{
    arranged all = {.whole = {.scale = call.scale_value, .bias_factor = 1}};
    want_implemented(p, &call);
    settle_arguments(p, &call);
    if (!refused(p))
        arrange_queries(p, &call, only_decodes, &all);
    if (!refused(p))
        arrange_caches(p, &call, &all);
    if (refused(p))
        return;
    all.whole.out = arrange_out(p, &call, &all);
    all.longest_key = want_key_lengths(p, &call, &all);
    if (slides(&call, &all))
        arrange_window(p, &call, &all);
    else
        arrange_masks(p, &call, &all);
    all.whole.sinks = call.learnable_sink;
    want_shape(p, call.learnable_sink, 1, &call.num_heads);
    all.whole.lse = arrange_lse(p, &call, &all);
    const view *out = all.whole.out;
    const view *scale = arrange_factor(p, call.quant_scale2, out, SCALE_PER_CHANNEL);
    const view *offset = arrange_factor(p, call.quant_offset2, out, SCALE_PER_CHANNEL);
    if (scale)
        all.whole.out = temporary_like(p, DT_F32, out);
    if (computing(p))
        attend(p, &call, &all);
    if (scale)
        op_quantise(p, all.whole.out, scale, offset, false, out);
}

void op_fused_attention(plan *p, const fused_attention_arguments *given)
{
    run_attention(p, *given, false);
}

void op_decoding_attention(plan *p, const fused_attention_arguments *given)
{
    run_attention(p, *given, true);
}

void op_prompt_attention(plan *p, const fused_attention_arguments *given)
{
    fused_attention_arguments call = *given;
    call.key = &(view_list){"key", 1, &given->only_key};
    call.value = &(view_list){"value", 1, &given->only_value};
    run_attention(p, call, false);
}

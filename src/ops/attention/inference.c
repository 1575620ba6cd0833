#include "ops/attention/inference.h"

#include <math.h>
#include <string.h>

#include "formulas/arithmetic.h"
#include "ops/quant/quantise.h"

#define LAYOUTS                                                                                    \
    "BSH|BSND|BNSD|TND|NTD|SH|NSD|BNSD_BSND|BSH_BNSD|BSND_BNSD|BSH_NBSD|BSND_NBSD|BNSD_NBSD|"      \
    "TND_NTD|NTD_TND"

enum {
    PROMPT_WIDTH_STEP = 16,
    PROMPT_WIDEST = 512,
};

/* The call's tensors as [B, N, S, ...], or for paged caches as [blocks, block size, N, D]. */
typedef struct arranged {
    attention whole;
    const view **keys;
    const view **values;
    bool packed; /* the sequences lie end to end */
    int64_t batch;
    int64_t longest_query;
    int64_t longest_key;
} arranged;

const view_list *list_of_one(plan *p, const view *v)
{
    static const view_list none;
    view_list *list = plan_allocate(p, 1, sizeof *list);
    const view **item = plan_allocate(p, 1, sizeof *item);
    if (!list || !item)
        return &none;
    *item = v;
    *list = (view_list){v->name, 1, item};
    return list;
}

static const view *arrange_cache(plan *p, const inference *call, const view *cache)
{
    if (!cache || !call->block_table)
        return by_heads(p, cache, call->layout, call->key_heads);
    cache = by_heads(p, cache, cache->rank == 3 ? "BSH" : "BNSD", call->key_heads);
    if (!refused(p) && cache->shape[2] != call->block_size)
        plan_refuse(p, "blockSize is %" PRId64 ", but the blocks of %s hold %" PRId64 " tokens",
                    call->block_size, name_of(p, cache), cache->shape[2]);
    return cache;
}

/* A scale or an offset, so that it broadcasts to `model`, which is [B, N, S, D]. */
static const view *arrange_factor(plan *p, const view *factor, const view *model, bool per_token)
{
    if (!factor || refused(p))
        return factor;
    if (per_token) {
        const int64_t tokens[] = {model->shape[0], 1, model->shape[2], 1};
        return reshaped_input(p, factor, 4, tokens);
    }
    const int64_t channels[] = {model->shape[1], 1, model->shape[3]};
    return reshaped_input(p, factor, element_count(factor) == 1 ? 0 : 3, channels);
}

static cache_scaling scaling_for(plan *p, const inference *call, int which)
{
    cache_scaling own = which == 0 ? call->key_scaling : call->value_scaling;
    if (is_given(own.scale) || !is_given(call->both.scale)) {
        want_range(p, "antiquantMode", call->both.mode, 0, 1);
        return (cache_scaling){if_given(own.scale), if_given(own.offset), own.mode};
    }
    want_size(p, call->both.scale, 0, 2);
    want_same_shape(p, if_given(call->both.offset), call->both.scale);
    return (cache_scaling){view_select(p, call->both.scale, 0, which),
                           view_select(p, if_given(call->both.offset), 0, which), call->both.mode};
}

static const view *usable_cache(plan *p, const inference *call, const view *given, int which)
{
    cache_scaling scaling = scaling_for(p, call, which);
    const view *cache = arrange_cache(p, call, given);
    want_range(p, which == 0 ? "keyAntiquantMode" : "valueAntiquantMode", scaling.mode, 0, 1);
    if (!scaling.scale) {
        want_same_dtype(p, given, call->query);
        if (scaling.offset || is_given(call->both.offset))
            plan_refuse(p, "an antiquant offset needs its scale");
    } else {
        want_dtype(p, given, ONLY(DT_I8) | ONLY(DT_I4));
        if (scaling.mode == 1 && (call->block_table || call->keys->count > 1))
            plan_refuse(p, "scales per token are implemented only for one unpaged cache");
        const view *scale = arrange_factor(p, scaling.scale, cache, scaling.mode == 1);
        const view *offset = arrange_factor(p, scaling.offset, cache, scaling.mode == 1);
        const view *wide = temporary_like(p, DT_F32, cache);
        op_dequantise(p, cache, scale, offset, wide);
        cache = wide;
    }
    return call->block_table ? view_transpose(p, cache, 1, 2) : cache;
}

static void arrange_caches(plan *p, const inference *call, arranged *all)
{
    int64_t count = want_members(p, 2, (const view_list *[]){call->keys, call->values});
    if (count != 1 && (count != all->batch || call->block_table || all->packed || call->key_rope))
        plan_refuse(p,
                    "key holds %" PRId64 " tensors, but must hold one, or one for each batch "
                    "of an unpaged layout with a B",
                    count);
    all->keys = plan_allocate(p, count, sizeof(view *));
    all->values = plan_allocate(p, count, sizeof(view *));
    for (int64_t i = 0; i < count && !refused(p); i++) {
        const view *key = usable_cache(p, call, call->keys->items[i], 0);
        const view *value = usable_cache(p, call, call->values->items[i], 1);
        if (!call->block_table)
            want_size(p, key, 0, count == 1 ? all->whole.query->shape[0] : 1);
        want_size(p, key, -1, size_at(all->whole.query, -1));
        want_size(p, value, -1, size_at(all->whole.out, -1));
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
    all->whole.query_rope = by_heads(p, call->query_rope, call->layout, call->heads);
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

static int64_t want_key_lengths(plan *p, const inference *call, const arranged *all)
{
    const int_list *lengths = call->key_lengths;
    const view *table = call->block_table;
    if ((table || all->packed) && !want_given(p, lengths, "the list of key lengths"))
        return 0;
    if (table) {
        want_rank(p, table, 2, 2);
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
                        call->keys->count > 1 ? all->keys : NULL);
}

static void arrange_masks(plan *p, inference *call, arranged *all, bool decodes)
{
    const view *mask = call->mask;
    if (decodes) {
        /* A single query has no sparse mode, and so no use for the modes' triangle. */
        want_range(p, "sparseMode", call->sparse.mode, SPARSE_BAND_AND_MASK, SPARSE_BAND_FROM_END);
        if (call->sparse.mode > SPARSE_MASK && is_triangle(mask))
            mask = NULL;
        call->sparse.mode = SPARSE_MASK;
        if (mask && mask->rank == 2 && mask->shape[0] == all->batch)
            mask = view_unsqueeze(p, mask, 1);
    }
    mask = want_sparsity(p, &call->sparse, mask);
    if (mask && mask->rank == 3)
        mask = view_unsqueeze(p, mask, 1);
    const int64_t scores[] = {all->batch, call->heads, all->longest_query, all->longest_key};
    all->whole.hidden = want_score_mask(p, mask, scores);
    all->whole.bias = want_score_mask(p, call->shift, scores);
    all->whole.sinks = call->sinks;
    want_dtype(p, call->sinks, FLOATS);
    want_shape(p, call->sinks, 1, &call->heads);
}

static const view *arrange_lse(plan *p, const inference *call, const arranged *all)
{
    if (!call->wants_lse) {
        leave_untouched(p, call->lse);
        return NULL;
    }
    if (!want_given(p, call->lse, "softmaxLse"))
        return NULL;
    const view *lse = by_heads(p, call->lse, all->packed ? "TND" : "BNSD", call->heads);
    const int64_t *shape = all->whole.query->shape;
    want_shape(p, lse, 4, (int64_t[]){shape[0], shape[1], shape[2], 1});
    return view_select(p, lse, 3, 0);
}

static void arrange_queries(plan *p, inference *call, arranged *all)
{
    const char *second = strchr(call->layout, '_');
    const view *query = by_heads(p, call->query, call->layout, call->heads);
    all->whole.query = query;
    all->whole.out = by_heads(p, call->out, second ? second + 1 : call->layout, call->heads);
    all->packed = strchr(call->layout, 'T') != NULL;
    for (int axis = 0; axis < 3; axis++)
        want_size(p, all->whole.out, axis, size_at(query, axis));
    if (refused(p))
        return;
    int64_t length = query->shape[2];
    int64_t width = query->shape[3];
    if (call->only_decodes && length != 1)
        plan_refuse(p, "%s must hold one token a batch", describe(p, call->query));
    if (length > 1 && (width % PROMPT_WIDTH_STEP != 0 || width > PROMPT_WIDEST))
        plan_refuse(p,
                    "the head size is %" PRId64 ", but with more than one query it must be a "
                    "multiple of %d, up to %d",
                    width, PROMPT_WIDTH_STEP, PROMPT_WIDEST);
    if (!all->packed) {
        all->batch = query->shape[0];
        call->query_lengths = length == 1 ? NULL : call->query_lengths;
        all->longest_query = want_lengths(p, call->query_lengths, all->batch, length, NULL);
    } else if (want_given(p, call->query_lengths, "the list of query lengths")) {
        all->batch = call->query_lengths->count;
        all->longest_query = want_running_totals(p, call->query_lengths, length);
    }
}

static extent query_extent(const inference *call, const arranged *all, int64_t index)
{
    if (all->packed)
        return extent_in_totals(call->query_lengths, index);
    return (extent){index, 0, length_at(call->query_lengths, index, all->whole.query->shape[2])};
}

static attention cut_sequence(plan *p, const inference *call, const arranged *all, int64_t index)
{
    attention one = all->whole;
    extent queries = query_extent(call, all, index);
    one.query = sequence_of(p, one.query, queries);
    one.query_rope = sequence_of(p, one.query_rope, queries);
    one.out = sequence_of(p, one.out, queries);
    one.lse = sequence_of(p, one.lse, queries);
    int64_t member = call->keys->count > 1 ? index : 0;
    one.key = all->keys[member];
    one.value = all->values[member];
    extent keys = {index - member, 0, length_at(call->key_lengths, index, one.key->shape[2])};
    if (call->block_table) {
        one.pages = view_select(p, call->block_table, 0, index);
        one.paged_length = keys.length;
    } else {
        keys = all->packed ? extent_in_totals(call->key_lengths, index) : keys;
        one.key = sequence_of(p, one.key, keys);
        one.key_rope = sequence_of(p, one.key_rope, keys);
        one.value = sequence_of(p, one.value, keys);
    }
    place_masks(p, &one, call->sparse, index, queries.length, keys.length);
    return one;
}

static void attend(plan *p, const inference *call, const arranged *all)
{
    attention *sequences = plan_allocate(p, all->batch, sizeof *sequences);
    for (int64_t i = 0; i < all->batch && !refused(p); i++)
        sequences[i] = cut_sequence(p, call, all, i);
    op_attention(p, all->batch, sequences);
    /* Rows past a sequence's length see no keys. */
    for (int64_t i = all->packed ? all->batch - 1 : 0; i < all->batch && !refused(p); i++) {
        extent rest = query_extent(call, all, i);
        rest.start += rest.length;
        rest.length = all->whole.query->shape[2] - rest.start;
        if (rest.length > 0) {
            op_fill(p, 0, sequence_of(p, all->whole.out, rest));
            op_fill(p, -INFINITY, sequence_of(p, all->whole.lse, rest));
        }
    }
}

static void settle_arguments(plan *p, inference *call)
{
    const view **optional[] = {&call->query_rope, &call->key_rope,    &call->shift,
                               &call->mask,       &call->block_table, &call->sinks,
                               &call->out_scale,  &call->out_offset};
    for (size_t i = 0; i < sizeof optional / sizeof *optional; i++)
        *optional[i] = if_given(*optional[i]);
    call->query_lengths = if_listed(call->query_lengths);
    call->key_lengths = if_listed(call->key_lengths);
    call->layout = call->layout ? call->layout : "BSH";
    call->key_heads = call->key_heads == 0 ? call->heads : call->key_heads;
    if (call->query->dtype == DT_I8)
        plan_refuse(p, "an int8 query is not implemented in aclshim");
    for (size_t i = 0; i < sizeof call->absent / sizeof *call->absent; i++)
        want_unused(p, call->absent[i]);
    if (call->out_scale || call->out_offset) {
        want_given(p, call->out_scale, "quantScale2");
        want_dtype(p, call->out, ONLY(DT_I8));
    } else {
        want_same_dtype(p, call->out, call->query);
    }
    p->refusal_status = STATUS_LATE_CHECK;
    want_choice(p, "inputLayout", call->layout, LAYOUTS);
    want_range(p, "numHeads", call->heads, 1, INT32_MAX);
    want_range(p, "numKeyValueHeads", call->key_heads, 1, call->heads);
    if (!refused(p) && call->heads % call->key_heads != 0)
        plan_refuse(p, "numHeads, %" PRId64 ", must be a multiple of numKeyValueHeads, %" PRId64,
                    call->heads, call->key_heads);
    want_range(p, "innerPrecise", call->precision, 0, 3);
}

void op_inference_attention(plan *p, inference call)
{
    arranged all = {.whole = {.scale = call.scale, .bias_factor = 1}};
    settle_arguments(p, &call);
    if (!refused(p))
        arrange_queries(p, &call, &all);
    if (!refused(p))
        arrange_caches(p, &call, &all);
    if (refused(p))
        return;
    all.longest_key = want_key_lengths(p, &call, &all);
    arrange_masks(p, &call, &all, !all.packed && all.whole.query->shape[2] == 1);
    all.whole.lse = arrange_lse(p, &call, &all);
    const view *out = all.whole.out;
    const view *scale = arrange_factor(p, call.out_scale, out, false);
    const view *offset = arrange_factor(p, call.out_offset, out, false);
    if (scale)
        all.whole.out = temporary_like(p, DT_F32, out);
    if (computing(p))
        attend(p, &call, &all);
    if (scale)
        op_quantise(p, all.whole.out, scale, offset, false, out);
}

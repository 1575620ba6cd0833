#include "ops/attention/inference.h"

#include <math.h>
#include <string.h>

#include "formulas/arithmetic.h"
#include "ops/primitives/ignored.h"
#include "ops/quant/quantise.h"

#define LAYOUTS                                                                                    \
    "BSH|BSND|BNSD|TND|NTD|SH|NSD|BNSD_BSND|BSH_BNSD|BSND_BNSD|BSH_NBSD|BSND_NBSD|BNSD_NBSD|"      \
    "TND_NTD|NTD_TND"

enum {
    PROMPT_WIDTH_STEP = 16,
    PROMPT_WIDEST = 512,
    CORRECTS_HIDDEN_ROWS = 2, /* a bit of innerPrecise */
};

static const empty_row EMPTY_IN_PROMPT = {.largest = -INFINITY, .lse = INFINITY};
static const empty_row EMPTY_IN_DECODING = {.largest = -INFINITY, .lse = -3.4e38F};

/* The call's tensors as [B, N, S, ...], or for paged caches as [blocks, block size, N, D]. */
typedef struct arranged {
    attention whole;
    const view **keys;
    const view **values;
    bool packed;  /* the sequences lie end to end */
    bool decodes; /* each has one query, and they do not */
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

static void want_block_size(plan *p, const inference *call, const arranged *all)
{
    int64_t step = 128;
    int64_t largest = 512;
    const char *when = "with several queries";
    if (all->packed || call->query_rope) {
        step = 16;
        largest = 1024;
        when = "for packed sequences or with a rope part";
    } else if (all->decodes) {
        step = call->keys->items[0]->dtype == DT_I8 ? 32 : 16;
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

static void want_scaling_modes(plan *p, const inference *call, const arranged *all)
{
    int64_t key = call->key_scaling.mode;
    int64_t value = call->value_scaling.mode;
    bool is_scaled = is_given(call->key_scaling.scale) || is_given(call->value_scaling.scale);
    int64_t highest = all->decodes || !is_scaled ? SCALE_PER_SLOT_AND_HEAD : SCALE_PER_TOKEN;
    want_range(p, "antiquantMode", call->both.mode, SCALE_PER_CHANNEL, SCALE_PER_TOKEN);
    want_range(p, "keyAntiquantMode", key, SCALE_PER_CHANNEL, highest);
    want_range(p, "valueAntiquantMode", value, SCALE_PER_CHANNEL, highest);
    if (is_scaled && key != value && !(key == SCALE_PER_CHANNEL && value == SCALE_PER_TOKEN))
        plan_refuse(p,
                    "keyAntiquantMode is %" PRId64 " and valueAntiquantMode %" PRId64
                    ", but they must be equal, or 0 and 1",
                    key, value);
}

static cache_scaling scaling_for(plan *p, const inference *call, int which)
{
    cache_scaling own = which == 0 ? call->key_scaling : call->value_scaling;
    if (is_given(own.scale) || is_given(own.offset) || !is_given(call->both.scale))
        return (cache_scaling){if_given(own.scale), if_given(own.offset), own.mode};
    want_size(p, call->both.scale, 0, 2);
    want_same_shape(p, if_given(call->both.offset), call->both.scale);
    return (cache_scaling){view_select(p, call->both.scale, 0, which),
                           view_select(p, if_given(call->both.offset), 0, which), call->both.mode};
}

static const view *usable_cache(plan *p, const inference *call, const view *given, int which)
{
    cache_scaling scaling = scaling_for(p, call, which);
    const view *cache = arrange_cache(p, call, given);
    if (!scaling.scale) {
        want_same_dtype(p, given, call->query);
        if (scaling.offset || is_given(call->both.offset))
            plan_refuse(p, "an antiquant offset needs its scale");
    } else {
        want_dtype(p, given, ONLY(DT_I8) | ONLY(DT_I4));
        bool by_token = scaling.mode == SCALE_PER_TOKEN || scaling.mode == SCALE_PER_TOKEN_AND_HEAD;
        if (by_token && (call->block_table || call->keys->count > 1))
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

static void arrange_caches(plan *p, const inference *call, arranged *all)
{
    int64_t count = want_members(p, 2, (const view_list *[]){call->keys, call->values});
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
static bool slides(const inference *call, const arranged *all)
{
    const view *value = call->values->items[0];
    return all->decodes && strcmp(call->layout, "BSH") == 0 && call->block_table &&
           value->rank == 3 && value->dtype == call->query->dtype && !call->query_rope &&
           call->sparse.before > 0 && call->sparse.before < all->longest_key;
}

static void arrange_window(plan *p, inference *call)
{
    want_range(p, "sparseMode", call->sparse.mode, SPARSE_BAND_AND_MASK, SPARSE_BAND_FROM_END);
    if (call->mask || call->shift)
        plan_refuse(p,
                    "a window of preTokens with a mask or a shift is not implemented in aclshim");
    call->sparse = (sparsity){SPARSE_BAND_FROM_END, .before = call->sparse.before - 1};
}

/* A single query has no sparse mode, unless it has a rope part and the modes' triangle. */
static const view *decoding_mask(plan *p, inference *call, const int64_t scores[4])
{
    const view *mask = call->mask;
    sparsity *sparse = &call->sparse;
    want_range(p, "sparseMode", sparse->mode, SPARSE_BAND_AND_MASK, SPARSE_BAND_FROM_END);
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

static void arrange_masks(plan *p, inference *call, arranged *all)
{
    const int64_t scores[] = {all->batch, call->heads, all->longest_query, all->longest_key};
    const view *mask = all->decodes ? decoding_mask(p, call, scores) : call->mask;
    mask = want_sparsity(p, &call->sparse, mask, scores);
    if (mask && mask->rank == 3)
        mask = view_unsqueeze(p, mask, 1);
    all->whole.hidden = want_covering(p, mask, scores);
    if (all->whole.hidden && !all->decodes && !(call->precision & CORRECTS_HIDDEN_ROWS))
        all->whole.largest = temporary(p, DT_F32, 3, all->whole.query->shape);
    want_same_dtype(p, call->shift, call->query);
    want_rank(p, call->shift, 4, 4);
    if (call->shift && size_at(call->shift, 1) != call->heads)
        plan_refuse(p, "%s must have all %" PRId64 " heads, as a 910B does not broadcast them",
                    describe(p, call->shift), call->heads);
    all->whole.bias = want_covering(p, call->shift, scores);
}

static const view *arrange_lse(plan *p, const inference *call, const arranged *all)
{
    if (!call->wants_lse) {
        leave_untouched(p, call->lse);
        return NULL;
    }
    if (!want_given(p, call->lse, "softmaxLse"))
        return NULL;
    want_dtype(p, call->lse, ONLY(DT_F32));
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
    all->decodes = !all->packed && length == 1;
    all->whole.empty = all->decodes ? &EMPTY_IN_DECODING : &EMPTY_IN_PROMPT;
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
        int64_t last = call->query_lengths->items[all->batch - 1];
        if (last != length)
            plan_refuse(p,
                        "%s ends with %" PRId64 ", but must end with the %" PRId64 " tokens of %s",
                        call->query_lengths->name, last, length, name_of(p, call->query));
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
    one.largest = sequence_of(p, one.largest, queries);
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
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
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
    if (slides(&call, &all))
        arrange_window(p, &call);
    else
        arrange_masks(p, &call, &all);
    all.whole.sinks = call.sinks;
    want_dtype(p, call.sinks, FLOATS);
    want_shape(p, call.sinks, 1, &call.heads);
    all.whole.lse = arrange_lse(p, &call, &all);
    const view *out = all.whole.out;
    const view *scale = arrange_factor(p, call.out_scale, out, SCALE_PER_CHANNEL);
    const view *offset = arrange_factor(p, call.out_offset, out, SCALE_PER_CHANNEL);
    if (scale)
        all.whole.out = temporary_like(p, DT_F32, out);
    if (computing(p))
        attend(p, &call, &all);
    if (scale)
        op_quantise(p, all.whole.out, scale, offset, false, out);
}

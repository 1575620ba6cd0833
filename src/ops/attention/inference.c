#include "ops/attention/inference.h"

#include <math.h>
#include <string.h>

#include "formulas/arithmetic.h"
#include "ops/attention/caches.h"
#include "ops/attention/inference_limits.h"
#include "ops/attention/masks.h"
#include "ops/primitives/ignored.h"
#include "ops/quant/quantise.h"

enum {
    CORRECTS_HIDDEN_ROWS = 2, /* a bit of innerPrecise */
};

static const empty_row EMPTY_IN_PROMPT = {.largest = -INFINITY, .lse = INFINITY};
static const empty_row EMPTY_IN_DECODING = {.largest = -INFINITY, .lse = -3.4e38F};

/* The call's tensors as [B, N, S, ...]. */
typedef struct arranged {
    attention whole;
    cache *keys; /* one, or one for each batch */
    cache *values;
    cache key_rope;
    sparsity sparse;
    const view *trees; /* the mask of SPARSE_TREE, flat */
    bool packed;       /* the sequences lie end to end */
    bool decodes;      /* each has one query, and they do not */
    int64_t batch;
    int64_t longest_query;
    int64_t longest_key;
    int64_t prefix; /* shared keys before each sequence's own */
} arranged;

static void arrange_rope(plan *p, const fused_attention_arguments *call, arranged *all)
{
    if (!want_given(p, call->query_rope, "queryRope") || !want_given(p, call->key_rope, "keyRope"))
        return;
    all->key_rope = want_rope_cache(p, call, &all->keys[0]);
    all->whole.query_rope = by_heads(p, call->query_rope, call->input_layout, call->num_heads);
    want_size(p, all->whole.query_rope, -1, all->key_rope.width);
    for (int axis = 0; axis < 3; axis++) {
        want_size(p, all->key_rope.stored, axis, size_at(all->keys[0].stored, axis));
        want_size(p, all->whole.query_rope, axis, size_at(all->whole.query, axis));
    }
}

static void arrange_prefix(plan *p, const fused_attention_arguments *call, arranged *all)
{
    if (!want_given(p, call->key_shared_prefix, "keySharedPrefix") ||
        !want_given(p, call->value_shared_prefix, "valueSharedPrefix"))
        return;
    all->prefix = size_at(all->keys[0].prefix, 2);
    want_size(p, all->values[0].prefix, 2, all->prefix);
    const int_list *length = if_listed(call->actual_shared_prefix_len);
    if (length && !only_sizes_workspace(p)) {
        want_count(p, length->name, length->count, 1, 1);
        want_range(p, length->name, length->items[0], 0, all->prefix);
        all->prefix = refused(p) ? 0 : length->items[0];
    }
}

static void arrange_caches(plan *p, const fused_attention_arguments *call, arranged *all)
{
    int64_t count = want_members(p, 2, (const view_list *[]){call->key, call->value});
    if (count != 1 && (count != all->batch || call->block_table || all->packed || call->key_rope))
        plan_refuse(p,
                    "key holds %" PRId64 " tensors, but must hold one, or one for each batch "
                    "of an unpaged layout with a B",
                    count);
    all->keys = plan_allocate(p, count, sizeof(cache));
    all->values = plan_allocate(p, count, sizeof(cache));
    for (int64_t i = 0; i < count && !refused(p); i++) {
        cache key = all->keys[i] = want_attention_cache(p, call, KEYS, i, all->batch);
        cache value = all->values[i] = want_attention_cache(p, call, VALUES, i, all->batch);
        if (!call->block_table)
            want_size(p, key.stored, 0, count == 1 ? all->whole.query->shape[0] : 1);
        int64_t width = all->whole.query->shape[3];
        want_range(p, "the head size of key", key.width, width, width);
        want_range(p, "the head size of value", value.width, all->values->width,
                   all->values->width);
        for (int axis = 0; axis < 3; axis++)
            want_size(p, value.stored, axis, size_at(key.stored, axis));
    }
    if (!refused(p) && (call->query_rope || call->key_rope))
        arrange_rope(p, call, all);
    if (!refused(p) && (call->key_shared_prefix || call->value_shared_prefix))
        arrange_prefix(p, call, all);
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
                            const cache *caches)
{
    if (lengths && lengths->count != 1 && lengths->count < batch)
        plan_refuse(p,
                    "%s has %" PRId64 " items, but needs 1, or one for each of %" PRId64 " batches",
                    lengths->name, lengths->count, batch);
    int64_t distinct = caches || (lengths && lengths->count > 1) ? batch : 1;
    int64_t longest = 0;
    for (int64_t i = 0; i < distinct && !refused(p); i++) {
        int64_t length = want_length(p, lengths, i, caches ? caches[i].stored->shape[2] : limit);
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
        return want_running_totals(p, lengths, all->keys->stored->shape[2]);
    }
    return want_lengths(p, lengths, all->batch, all->keys->stored->shape[2],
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

static extent query_extent(const fused_attention_arguments *call, const arranged *all,
                           int64_t index)
{
    if (all->packed)
        return extent_in_totals(call->actual_seq_lengths, index);
    return (extent){index, 0,
                    length_at(call->actual_seq_lengths, index, all->whole.query->shape[2])};
}

static extent key_extent(const fused_attention_arguments *call, const arranged *all, int64_t index)
{
    if (all->packed && !call->block_table)
        return extent_in_totals(call->actual_seq_lengths_kv, index);
    int64_t member = call->key->count > 1 ? index : 0;
    int64_t room = all->keys[member].stored->shape[2];
    return (extent){index - member, 0, length_at(call->actual_seq_lengths_kv, index, room)};
}

/* Each sequence has a square of mask for its last keys, which are its queries' own. */
static void arrange_trees(plan *p, const fused_attention_arguments *call, arranged *all)
{
    int64_t rows = all->whole.query->shape[2];
    int64_t elements = 0;
    for (int64_t i = 0; i < all->batch && !refused(p); i++) {
        int64_t queries = query_extent(call, all, i).length;
        int64_t keys = key_extent(call, all, i).length;
        if (keys > 0)
            want_range(p, "with sparseMode 9, the number of a sequence's queries", queries, 0,
                       keys);
        want_range(p, "the number of a sequence's queries", queries, 0, INT16_MAX);
        elements += refused(p) ? 0 : queries * queries;
    }
    if (!call->atten_mask)
        plan_refuse(p, "sparseMode 9 needs attenMask");
    if (all->packed)
        want_shape(p, call->atten_mask, 1, &elements);
    else
        want_shape(p, call->atten_mask, 3, (int64_t[]){all->batch, rows, rows});
    if (!refused(p))
        all->trees = flattened(p, call->atten_mask);
    all->sparse.mode = SPARSE_MASK;
}

static void want_keys_for_offsets(plan *p, const fused_attention_arguments *call,
                                  const arranged *all)
{
    sparsity sparse = all->sparse;
    for (int64_t i = 0; i < all->batch && !refused(p); i++) {
        int64_t spare =
            all->prefix + key_extent(call, all, i).length - query_extent(call, all, i).length;
        bool starves =
            (sparse.mode == SPARSE_BAND_AND_MASK && (sparse.before < -spare || sparse.after < 0)) ||
            (sparse.mode == SPARSE_CAUSAL_FROM_END && spare < 0) ||
            (sparse.mode == SPARSE_BAND_FROM_END && sparse.after < -spare);
        if (starves)
            plan_refuse(p,
                        "sparseMode %" PRId64 " leaves a query of sequence %" PRId64
                        " without keys, which a 910B does not take with quantOffset2",
                        sparse.mode, i);
    }
}

static void arrange_masks(plan *p, const fused_attention_arguments *call, arranged *all)
{
    /* With padding on the left, masks and shifts cover the padding too. */
    const int64_t scores[] = {
        all->batch, call->num_heads,
        call->query_padding_size ? all->whole.query->shape[2] : all->longest_query,
        call->kv_padding_size ? all->keys->stored->shape[2] : all->longest_key + all->prefix};
    all->sparse = (sparsity){call->sparse_mode, call->pre_tokens, call->next_tokens};
    if (call->sparse_mode == SPARSE_TREE && (!all->decodes || call->query_rope)) {
        arrange_trees(p, call, all);
        return;
    }
    if (call->sparse_mode == SPARSE_BAND_AND_MASK &&
        (call->query_padding_size || call->kv_padding_size))
        all->sparse.mode = SPARSE_MASK;
    const view *mask =
        all->decodes ? decoding_mask(p, call, &all->sparse, scores) : call->atten_mask;
    mask = want_sparsity(p, &all->sparse, mask, scores);
    if (call->quant_offset2 && !all->decodes && is_given(call->query))
        want_keys_for_offsets(p, call, all);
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
                         (int64_t[]){shape[0], shape[1], shape[2], all->values->width});
}

static void arrange_queries(plan *p, fused_attention_arguments *call, inference_kind kind,
                            arranged *all)
{
    const view *query = by_heads(p, call->query, call->input_layout, call->num_heads);
    all->whole.query = query;
    all->packed = strchr(call->input_layout, 'T') != NULL;
    if (refused(p))
        return;
    int64_t length = query->shape[2];
    all->decodes = !all->packed && length == 1;
    all->whole.empty = all->decodes ? &EMPTY_IN_DECODING : &EMPTY_IN_PROMPT;
    if (kind == DECODING && length != 1)
        plan_refuse(p, "%s must hold one token a batch", describe(p, call->query));
    if (all->decodes) {
        call->actual_seq_lengths = NULL;
        call->query_padding_size = NULL;
        if (call->block_table || call->key->count > 1 || !call->actual_seq_lengths_kv)
            call->kv_padding_size = NULL;
    }
    if (!all->packed)
        all->batch = query->shape[0];
    else if (want_given(p, call->actual_seq_lengths, "the list of query lengths"))
        all->batch = call->actual_seq_lengths->count;
}

static void arrange_lengths(plan *p, const fused_attention_arguments *call, arranged *all)
{
    int64_t rows = all->whole.query->shape[2];
    all->longest_query = all->packed
                             ? want_running_totals(p, call->actual_seq_lengths, rows)
                             : want_lengths(p, call->actual_seq_lengths, all->batch, rows, NULL);
    all->longest_key = want_key_lengths(p, call, all);
    want_cache_scales(p, all->keys, all->longest_key, call->kv_padding_size != NULL);
    want_cache_scales(p, all->values, all->longest_key, call->kv_padding_size != NULL);
}

/* Moves a sequence so that it ends `padding` before the end of its room. */
static extent aligned_right(plan *p, extent where, const view *padding, int64_t room)
{
    if (!padding)
        return where;
    int64_t size = scalar_integer(padding) < 0 ? 0 : scalar_integer(padding);
    if (size > room - where.length)
        plan_refuse(p,
                    "%s holds %" PRId64 ", but %" PRId64 " tokens in room for %" PRId64
                    " leave less than that",
                    name_of(p, padding), size, where.length, room);
    else
        where.start = room - size - where.length;
    return where;
}

typedef struct placed {
    extent queries;
    cache_span keys;
    int64_t first_of_tree;
} placed;

/* Faults on a bad padding or block, before anything is written. */
static const placed *place_sequences(plan *p, const fused_attention_arguments *call,
                                     const arranged *all)
{
    placed *places = plan_allocate(p, all->batch, sizeof *places);
    int64_t rows = all->whole.query->shape[2];
    for (int64_t i = 0, trees = 0; i < all->batch && !refused(p); i++) {
        extent queries =
            aligned_right(p, query_extent(call, all, i), call->query_padding_size, rows);
        extent keys = aligned_right(p, key_extent(call, all, i), call->kv_padding_size,
                                    all->keys->stored->shape[2]);
        places[i] = (placed){queries, {keys, i, all->prefix, NULL}, trees};
        if (all->trees)
            trees += all->packed ? queries.length * queries.length : rows * rows;
        if (call->block_table)
            places[i].keys.pages = view_select(p, call->block_table, 0, i);
        if (cache_is_gathered(all->keys))
            want_cache_pages(p, all->keys, &places[i].keys);
    }
    return places;
}

static const view *tree_mask(plan *p, const arranged *all, const placed *place)
{
    int64_t queries = place->queries.length;
    int64_t keys = place->keys.own.length;
    if (queries == 0 || keys == 0)
        return NULL;
    int64_t side = all->packed ? queries : all->whole.query->shape[2];
    const view *square = view_split(
        p, view_narrow(p, all->trees, 0, place->first_of_tree, queries * side), 0, queries);
    const view *mask = temporary(p, square->dtype, 4, (int64_t[]){1, 1, queries, keys});
    op_fill(p, 0, mask);
    op_copy(p, view_narrow(p, square, 1, 0, queries),
            view_narrow(p, mask, 3, keys - queries, queries));
    return mask;
}

static const view *past_padding(plan *p, const view *mask, const placed *place)
{
    if (!mask)
        return NULL;
    mask = view_narrow(p, mask, 2, place->queries.start, place->queries.length);
    return view_narrow(p, mask, 3, place->keys.own.start, mask->shape[3] - place->keys.own.start);
}

static attention cut_sequence(plan *p, const fused_attention_arguments *call, const arranged *all,
                              const placed *place)
{
    attention one = all->whole;
    const view **by_query[] = {&one.query, &one.query_rope, &one.out, &one.lse, &one.largest};
    for (size_t i = 0; i < sizeof by_query / sizeof *by_query; i++)
        *by_query[i] = sequence_of(p, *by_query[i], place->queries);
    const cache_span *keys = &place->keys;
    int64_t member = call->key->count > 1 ? keys->sequence : 0;
    bool gathers = cache_is_gathered(all->keys);
    one.key = cached_tokens(p, &all->keys[member], keys, gathers);
    one.value = cached_tokens(p, &all->values[member], keys, gathers);
    one.key_rope = cached_tokens(p, &all->key_rope, keys, gathers);
    one.pages = gathers ? NULL : keys->pages;
    one.paged_length = keys->own.length;
    if (all->trees) {
        one.hidden = tree_mask(p, all, place);
    } else if (!all->packed) {
        one.hidden = past_padding(p, one.hidden, place);
        one.bias = past_padding(p, one.bias, place);
    }
    place_masks(p, &one, all->sparse, keys->sequence, place->queries.length,
                keys->prefix + keys->own.length);
    return one;
}

/* Rows outside a sequence see no keys. */
static void fill_unused(plan *p, const arranged *all, int64_t batch, int64_t first, int64_t end)
{
    if (first == end)
        return;
    extent rows = {batch, first, end - first};
    op_fill(p, 0, sequence_of(p, all->whole.out, rows));
    op_fill(p, all->whole.empty->lse, sequence_of(p, all->whole.lse, rows));
}

static void attend(plan *p, const fused_attention_arguments *call, const arranged *all)
{
    const placed *places = place_sequences(p, call, all);
    /* Only one sequence's keys are gathered at a time. */
    int64_t together = cache_is_gathered(all->keys) ? 1 : all->batch;
    attention *sequences = plan_allocate(p, together, sizeof *sequences);
    for (int64_t first = 0; first < all->batch && !refused(p); first += together) {
        arena mark = p->memory;
        for (int64_t i = 0; i < together && !refused(p); i++)
            sequences[i] = cut_sequence(p, call, all, &places[first + i]);
        op_attention(p, together, sequences);
        if (all->whole.largest)
            warn_of_hidden_rows(p, together, sequences);
        plan_rewind(p, mark);
    }
    for (int64_t i = all->packed ? all->batch - 1 : 0; i < all->batch && !refused(p); i++) {
        extent used = places[i].queries;
        fill_unused(p, all, used.batch, 0, all->packed ? 0 : used.start);
        fill_unused(p, all, used.batch, used.start + used.length, all->whole.query->shape[2]);
    }
}

/* A float32, perhaps in the low half of a uint64. The cube core keeps its first 19 bits. */
static float cube_scale(plan *p, const view *scale)
{
    float value = 0;
    if (computing(p)) {
        uint32_t bits;
        memcpy(&bits, scale->data, sizeof bits);
        bits &= 0xFFFFE000;
        memcpy(&value, &bits, sizeof value);
    }
    return value;
}

/* Returns what the result is then to be multiplied by. */
static double scale_integer_query(plan *p, const fused_attention_arguments *call, arranged *all)
{
    attention *whole = &all->whole;
    if (!call->query_rope) {
        whole->scale *= cube_scale(p, call->deq_scale1);
        whole->weight_scale = (float)scalar_real(call->quant_scale1);
        return computing(p) && whole->weight_scale == 0 ? 0 : cube_scale(p, call->deq_scale2);
    }
    /* The rope parts come divided by the scales of the others. */
    const view *scales =
        view_unsqueeze(p, call->dequant_scale_query, call->dequant_scale_query->rank);
    const char *layout = call->input_layout[2] == 'H' ? "BSND" : call->input_layout;
    const int64_t *shape = whole->query->shape;
    scales = want_by_heads(p, scales, layout, (int64_t[]){shape[0], shape[1], shape[2], 1});
    whole->query = mapped(p, &formula_multiply, whole->query, scales);
    whole->query_rope = mapped(p, &formula_multiply, whole->query_rope, scales);
    return 1;
}

static void settle_arguments(plan *p, fused_attention_arguments *call)
{
    const view **optional[] = {
        &call->query_rope,         &call->key_rope,          &call->pse_shift,
        &call->atten_mask,         &call->block_table,       &call->learnable_sink,
        &call->quant_scale2,       &call->quant_offset2,     &call->deq_scale1,
        &call->quant_scale1,       &call->deq_scale2,        &call->query_padding_size,
        &call->kv_padding_size,    &call->key_shared_prefix, &call->value_shared_prefix,
        &call->dequant_scale_query};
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
    } else if (call->query->dtype == DT_I8) {
        want_dtype(p, call->attention_out, ONLY(call->query_rope ? DT_BF16 : DT_F16));
    } else {
        want_same_dtype(p, call->attention_out, call->query);
    }
    dtype real = call->query->dtype;
    want_dtype(p, call->pse_shift, ONLY(real == DT_I8 ? DT_F16 : real));
    want_dtype(p, call->query_rope, ONLY(real == DT_I8 ? DT_BF16 : real));
    want_dtype(p, call->key_rope, ONLY(real == DT_I8 ? DT_BF16 : real));
    leave_untouched(p, call->key_rope_antiquant_scale);
    if (is_given(call->key_rope_antiquant_scale))
        warn_ignored(p, "keyRopeAntiquantScaleOptional is reserved, and has no effect");
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    want_range(p, "numKeyValueHeads", call->num_key_value_heads, 1, call->num_heads);
    if (!refused(p) && call->num_heads % call->num_key_value_heads != 0)
        plan_refuse(p, "numHeads, %" PRId64 ", must be a multiple of numKeyValueHeads, %" PRId64,
                    call->num_heads, call->num_key_value_heads);
}

static void run_attention(plan *p, fused_attention_arguments call, inference_kind kind)
{
    arranged all = {.whole = {.scale = call.scale_value, .bias_factor = 1}};
    settle_arguments(p, &call);
    if (!refused(p))
        arrange_queries(p, &call, kind, &all);
    if (!refused(p))
        arrange_caches(p, &call, &all);
    if (refused(p))
        return;
    want_inference_limits(p, &call, kind, all.whole.query, all.keys, all.values);
    const view *out = all.whole.out = arrange_out(p, &call, &all);
    all.whole.lse = arrange_lse(p, &call, &all);
    all.whole.sinks = call.learnable_sink;
    want_shape(p, call.learnable_sink, 1, &call.num_heads);
    if (refused(p) || only_sizes_workspace(p))
        return;
    arrange_lengths(p, &call, &all);
    if (refused(p))
        return;
    arrange_masks(p, &call, &all);
    double factor = call.query->dtype == DT_I8 ? scale_integer_query(p, &call, &all) : 1;
    const view *scale = factor_by_channel(p, call.quant_scale2, call.num_heads, all.values->width);
    const view *offset =
        factor_by_channel(p, call.quant_offset2, call.num_heads, all.values->width);
    if (scale || factor != 1)
        all.whole.out = temporary_like(p, DT_F32, out);
    if (computing(p))
        attend(p, &call, &all);
    if (factor != 1)
        op_map(p, &formula_multiply, scale ? all.whole.out : out, all.whole.out,
               constant(p, factor));
    if (scale)
        op_quantise(p, all.whole.out, scale, offset, false, out);
}

void op_fused_attention(plan *p, const fused_attention_arguments *given)
{
    run_attention(p, *given, FUSED);
}

void op_decoding_attention(plan *p, const fused_attention_arguments *given)
{
    run_attention(p, *given, DECODING);
}

void op_prompt_attention(plan *p, const fused_attention_arguments *given)
{
    fused_attention_arguments call = *given;
    call.key = &(view_list){"key", 1, &given->only_key};
    call.value = &(view_list){"value", 1, &given->only_value};
    run_attention(p, call, PROMPT);
}

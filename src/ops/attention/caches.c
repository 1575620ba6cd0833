#include "ops/attention/caches.h"

#include "base/rounding.h"
#include "ops/quant/quantise.h"

enum {
    FRACTAL_RANK = 5, /* [blocks, N, D / D0, block size, D0] */
    FRACTAL_BYTES = 32,
};

static const view *unpacked(plan *p, const view *v)
{
    return v && v->dtype == DT_I32 ? nibbles_of(p, dense_input(p, v, DT_I32)) : v;
}

static cache laid_out(plan *p, const fused_attention_arguments *call, const view *given)
{
    int64_t heads = call->num_key_value_heads;
    const view *stored = unpacked(p, given);
    if (!call->block_table) {
        stored = by_heads(p, stored, call->input_layout, heads);
    } else if (given->rank != FRACTAL_RANK) {
        stored = by_heads(p, stored, given->rank == 3 ? "BSH" : "BNSD", heads);
    } else {
        want_dtype(p, given, HALVES | ONLY(DT_I8));
        want_size(p, given, 1, heads);
        want_size(p, given, 4, FRACTAL_BYTES / dtype_size(given->dtype));
        stored = view_transpose(p, stored, 2, 3);
    }
    if (call->block_table && !refused(p) && stored->shape[2] != call->block_size)
        plan_refuse(p, "blockSize is %" PRId64 ", but the blocks of %s hold %" PRId64 " tokens",
                    call->block_size, name_of(p, given), stored->shape[2]);
    int64_t width = refused(p) ? 0 : element_count_over(stored, axes_from(stored, 3));
    return (cache){.stored = stored, .width = width};
}

const view *factor_by_channel(plan *p, const view *factor, int64_t heads, int64_t width)
{
    if (!factor || refused(p))
        return factor;
    return reshaped_input(p, factor, element_count(factor) == 1 ? 0 : 3,
                          (int64_t[]){heads, 1, width});
}

static bool is_by_token(const cache *from)
{
    return from->scale && (from->mode == SCALE_PER_TOKEN || from->mode == SCALE_PER_TOKEN_AND_HEAD);
}

/* One that differs along the tokens becomes [sequences or blocks, N or 1, S, 1]. */
static const view *arrange_factor(plan *p, const cache *into, const view *factor, int64_t sequences)
{
    if (!factor || refused(p))
        return factor;
    const int64_t *shape = into->stored->shape;
    if (into->mode == SCALE_PER_CHANNEL)
        return factor_by_channel(p, factor, shape[1], into->width);
    if (into->mode == SCALE_PER_HEAD)
        return reshaped_input(p, factor, 3, (int64_t[]){shape[1], 1, 1});
    int64_t heads = into->mode == SCALE_PER_TOKEN || into->mode == SCALE_PER_SLOT ? 1 : shape[1];
    if (into->mode >= SCALE_PER_SLOT)
        return reshaped_input(p, factor, 4, (int64_t[]){shape[0], heads, shape[2], 1});
    return reshaped_input(p, factor, 4, (int64_t[]){sequences, heads, size_at(factor, -1), 1});
}

static void find_scaling(plan *p, const fused_attention_arguments *call, cache_side side,
                         cache *into)
{
    into->scale = if_given(side == KEYS ? call->key_antiquant_scale : call->value_antiquant_scale);
    into->offset =
        if_given(side == KEYS ? call->key_antiquant_offset : call->value_antiquant_offset);
    into->mode = side == KEYS ? call->key_antiquant_mode : call->value_antiquant_mode;
    if (!into->scale && !into->offset && is_given(call->antiquant_scale)) {
        want_size(p, call->antiquant_scale, 0, 2);
        want_same_shape(p, if_given(call->antiquant_offset), call->antiquant_scale);
        into->scale = view_select(p, call->antiquant_scale, 0, side);
        into->offset = view_select(p, if_given(call->antiquant_offset), 0, side);
        into->mode = call->antiquant_mode;
    }
    if (!into->scale && (into->offset || is_given(call->antiquant_offset)))
        plan_refuse(p, "an antiquant offset needs its scale");
    if (into->scale && into->offset)
        want_elements(p, into->offset, element_count(into->scale));
}

cache want_attention_cache(plan *p, const fused_attention_arguments *call, cache_side side,
                           int64_t member, int64_t sequences)
{
    const view *given = (side == KEYS ? call->key : call->value)->items[member];
    want_same_dtype(p, given, call->key->items[0]);
    want_rank(p, given, call->key->items[0]->rank, call->key->items[0]->rank);
    cache made = laid_out(p, call, given);
    find_scaling(p, call, side, &made);
    if (!made.scale)
        want_same_dtype(p, given, call->query);
    else
        want_dtype(p, given, ONLY(DT_I8) | ONLY(DT_I4) | ONLY(DT_I32));
    if (made.scale && made.mode >= SCALE_PER_SLOT && !call->block_table)
        plan_refuse(p, "antiquant modes 4 and 5 need a block table");
    made.scale = arrange_factor(p, &made, made.scale, sequences);
    made.offset = arrange_factor(p, &made, made.offset, sequences);

    const view *prefix = side == KEYS ? call->key_shared_prefix : call->value_shared_prefix;
    if (prefix && is_by_token(&made))
        plan_refuse(p, "a shared prefix with scales by token is not implemented in aclshim");
    want_same_dtype(p, prefix, given);
    made.prefix = by_heads(p, unpacked(p, prefix), call->input_layout, call->num_key_value_heads);
    want_size(p, made.prefix, 0, 1);
    want_size(p, made.prefix, 3, made.width);
    return made;
}

cache want_rope_cache(plan *p, const fused_attention_arguments *call, const cache *keys)
{
    want_rank(p, call->key_rope, call->key->items[0]->rank, call->key->items[0]->rank);
    cache made = laid_out(p, call, call->key_rope);
    if (call->query->dtype == DT_I8)
        made.scale = keys->scale;
    return made;
}

void want_cache_scales(plan *p, const cache *from, int64_t longest, bool is_padded)
{
    int64_t tokens = is_padded ? from->stored->shape[2] : longest;
    const view *factors[] = {from->scale, from->offset};
    for (int i = 0; i < 2 && is_by_token(from); i++) {
        if (factors[i] && size_at(factors[i], 2) < tokens)
            plan_refuse(p, "%s has factors for %" PRId64 " tokens, but %" PRId64 " are read",
                        name_of(p, factors[i]), size_at(factors[i], 2), tokens);
    }
}

bool cache_is_gathered(const cache *from)
{
    return from->scale || from->prefix || from->stored->rank == FRACTAL_RANK;
}

void want_cache_pages(plan *p, const cache *from, const cache_span *span)
{
    if (!span->pages)
        return;
    int64_t used = pieces_of(span->own.length, from->stored->shape[2]);
    checked_indices(p, view_narrow(p, span->pages, 0, 0, used), from->stored->shape[0],
                    NEGATIVE_REFUSED);
}

/* From [blocks, N, block size, ...] to [N, length, width]. */
static void copy_pages(plan *p, const view *blocks, const view *pages, const view *to)
{
    int64_t size = blocks->shape[2];
    if (blocks->rank == FRACTAL_RANK)
        to = view_split(p, to, 2, blocks->shape[3]);
    for (int64_t first = 0; computing(p) && first < to->shape[1]; first += size) {
        arena mark = p->memory;
        int64_t block = ((const int32_t *)pages->data)[first / size * pages->strides[0]];
        int64_t length = least(size, to->shape[1] - first);
        op_copy(p, sequence_of(p, blocks, (extent){block, 0, length}),
                view_narrow(p, to, 1, first, length));
        plan_rewind(p, mark);
    }
}

static const view *factor_of(plan *p, const cache *from, const view *factor, const cache_span *span)
{
    if (!factor || factor->rank < 4)
        return factor;
    if (is_by_token(from))
        return sequence_of(p, factor, (extent){span->sequence, span->own.start, span->own.length});
    const view *own = temporary(p, DT_F32, 3, (int64_t[]){factor->shape[1], span->own.length, 1});
    copy_pages(p, factor, span->pages, own);
    return own;
}

const view *cached_tokens(plan *p, const cache *from, const cache_span *span, bool gathers)
{
    const view *stored = from->stored;
    if (!stored || !gathers)
        return span->pages ? view_transpose(p, stored, 1, 2) : sequence_of(p, stored, span->own);
    const int64_t shape[] = {stored->shape[1], span->prefix + span->own.length, from->width};
    const view *all = temporary(p, from->scale ? DT_F32 : stored->dtype, 3, shape);
    const view *own = view_narrow(p, all, 1, span->prefix, span->own.length);
    if (from->prefix)
        op_copy(p, sequence_of(p, from->prefix, (extent){0, 0, span->prefix}),
                view_narrow(p, all, 1, 0, span->prefix));
    if (span->pages)
        copy_pages(p, stored, span->pages, own);
    else
        op_copy(p, sequence_of(p, stored, span->own), own);
    if (from->scale)
        op_dequantise(p, all, factor_of(p, from, from->scale, span),
                      factor_of(p, from, from->offset, span), all);
    return all;
}

#include "ops/attention/inference_limits.h"

#include <string.h>

#include "ops/attention/masks.h"

enum {
    WIDEST_HEAD = 512,
    WIDEST_PACKED_HEAD = 256,
    LATENT_WIDTH = 512,
    ROPE_WIDTH = 64,
    LONGEST_LIST = 256,
    MOST_DRAFT_TOKENS = 16,
    LARGEST_GROUP = 64,
};

static const char PLAIN_LAYOUTS[] = "BSH|BSND|BNSD|BNSD_BSND";
static const char LATENT_LAYOUTS[] = "BSH|BSND|BNSD|TND|BSH_NBSD|BSND_NBSD|BNSD_NBSD|TND_NTD";
static const char OTHER_LAYOUTS[] = "BSH|BSND|BNSD|TND|NTD|BNSD_BSND|BSH_BNSD|BSND_BNSD|NTD_TND";

typedef struct sizes {
    int64_t queries;
    int64_t width;
    int64_t value_width;
    int64_t tokens; /* of an unpaged cache */
    bool packed;
    bool decodes;
    bool in_fractals;
} sizes;

static bool has_layout(const fused_attention_arguments *call, const char *layouts)
{
    return position_among(call->input_layout, layouts) >= 0;
}

static void demand(plan *p, bool holds, const char *when, const char *what)
{
    if (!holds)
        plan_refuse(p, "%s, a 910B takes %s", when, what);
}

static void want_widths(plan *p, const sizes *of, bool holds, const char *when, const char *what)
{
    if (!holds)
        plan_refuse(p,
                    "the heads of query and value have sizes %" PRId64 " and %" PRId64
                    ", but %s a 910B takes %s",
                    of->width, of->value_width, when, what);
}

static void want_block_size(plan *p, const fused_attention_arguments *call, int64_t step,
                            int64_t largest)
{
    int64_t size = call->block_size;
    if (call->block_table && (size < step || size > largest || size % step != 0))
        plan_refuse(p,
                    "blockSize is %" PRId64
                    ", but for this call a 910B takes a multiple of %" PRId64 ", up to %" PRId64,
                    size, step, largest);
}

static void want_all_tokens(plan *p, const int_list *totals, int64_t tokens)
{
    if (totals && !only_sizes_workspace(p) && totals->items[totals->count - 1] != tokens)
        plan_refuse(p, "%s ends with %" PRId64 ", but must end with the number of tokens, %" PRId64,
                    totals->name, totals->items[totals->count - 1], tokens);
}

/* Most calls with the layout TND have a kernel of their own, with fewer limits on sizes. */
static bool has_packed_kernel(const fused_attention_arguments *call, const sizes *of)
{
    int64_t mode = call->sparse_mode;
    const view *sink = call->learnable_sink;
    bool suits_heads = call->num_heads != call->num_key_value_heads
                           ? call->inner_precise == 0
                           : !(call->query->dtype == DT_BF16 && call->inner_precise == 1) &&
                                 !(mode == SPARSE_BAND_AND_MASK && call->atten_mask);
    bool suits_pages = call->block_size <= 512 && call->key->items[0]->rank != 4 &&
                       !(of->in_fractals && (of->width == 64 || of->width == 128));
    return has_layout(call, "TND") && !call->query_rope && !call->quant_scale2 && suits_heads &&
           (mode == SPARSE_BAND_AND_MASK || mode == SPARSE_CAUSAL_FROM_END ||
            mode == SPARSE_BAND_FROM_END) &&
           !(sink && sink->dtype == DT_BF16 && of->width == 64) && of->width == of->value_width &&
           of->width <= WIDEST_PACKED_HEAD && (!call->block_table || suits_pages);
}

static void want_packed_kernel(plan *p, const fused_attention_arguments *call)
{
    const char *when = "with the layout TND";
    want_block_size(p, call, 16, 512);
    demand(p, call->sparse_mode != SPARSE_BAND_AND_MASK || !call->atten_mask, when,
           "no mask in sparseMode 0");
    demand(p,
           call->sparse_mode != SPARSE_BAND_FROM_END ||
               (__int128)call->pre_tokens + call->next_tokens >= 0,
           when, "only a band whose preTokens and nextTokens add up to 0 or more");
    want_same_dtype(p, call->learnable_sink, call->query);
    demand(p, !call->learnable_sink || call->inner_precise == 0, when,
           "a sink only with innerPrecise 0");
}

static void want_rope_sizes(plan *p, const fused_attention_arguments *call, const sizes *of)
{
    bool is_latent = of->width == LATENT_WIDTH;
    want_widths(p, of, of->width == of->value_width && (is_latent || of->width == 128),
                "with a rope part", "128 or 512 for both");
    int64_t joined = call->input_layout[2] == 'H' ? call->num_heads : 1;
    want_size(p, call->query_rope, -1, ROPE_WIDTH * joined);
    want_choice(p, "with this head size and a rope part, inputLayout", call->input_layout,
                is_latent ? LATENT_LAYOUTS : OTHER_LAYOUTS);
    if (!is_latent)
        return;
    demand(p, call->num_key_value_heads == 1, "with heads of 512 and a rope part", "one key head");
    demand(p, call->sparse_mode != SPARSE_MASK && call->sparse_mode != SPARSE_CAUSAL_FROM_START,
           "with heads of 512 and a rope part", "sparseMode 0, 3, 4 or 9");
}

static void want_plain_sizes(plan *p, const fused_attention_arguments *call, const sizes *of)
{
    bool is_usual = of->width == 64 || of->width == 128;
    const char *in_layout = plan_text(p, "with the layout %s", call->input_layout);
    want_choice(p, "without a rope part, inputLayout", call->input_layout, OTHER_LAYOUTS);
    if (of->width != of->value_width)
        want_widths(p, of, of->width == 192 && of->value_width == 128, "if they differ",
                    "192 and 128");
    else if (of->in_fractals)
        want_widths(p, of, is_usual, "for a cache of rank 5", "64 or 128");
    else if (has_layout(call, "TND"))
        want_widths(p, of, is_usual || of->width == 192, in_layout,
                    "64, 128 or 192 in this mode and precision");
    else if (!has_layout(call, of->decodes ? "BSH|BSND|BNSD" : PLAIN_LAYOUTS))
        want_widths(p, of, is_usual, in_layout, "64 or 128");
}

/* FusedInferAttentionScore with keys of the query's floating type. */
static void want_general_kernel(plan *p, const fused_attention_arguments *call, const sizes *of)
{
    if (call->query_rope)
        want_rope_sizes(p, call, of);
    else
        want_plain_sizes(p, call, of);
    want_block_size(p, call, 16, 1024);
    want_count(p, "key", call->key->count, 1, LONGEST_LIST);
    bool is_simple = !call->query_rope && of->width == of->value_width;
    bool has_full_mask = call->atten_mask && call->sparse_mode <= SPARSE_MASK;
    const struct {
        bool is_used;
        const char *name;
    } features[] = {
        {call->pse_shift != NULL, "a shift"},
        {call->key->count > 1, "a list of several keys"},
        {call->quant_scale2 != NULL, "an int8 result"},
        {has_full_mask && call->atten_mask->rank == 2, "a mask of rank 2 in sparseMode 0 or 1"},
    };
    for (size_t i = 0; i < sizeof features / sizeof *features; i++) {
        if (features[i].is_used && !(is_simple && has_layout(call, PLAIN_LAYOUTS)))
            plan_refuse(
                p,
                "a 910B takes %s only with the layouts %s, no rope part, and values as wide "
                "as the keys",
                features[i].name, PLAIN_LAYOUTS);
    }
    demand(p,
           call->atten_mask || call->sparse_mode == SPARSE_BAND_AND_MASK ||
               (of->decodes && is_simple),
           "without attenMask", "only sparseMode 0");
    if (has_layout(call, "TND|TND_NTD")) {
        want_all_tokens(p, call->actual_seq_lengths, of->queries);
        if (!call->block_table)
            want_all_tokens(p, call->actual_seq_lengths_kv, of->tokens);
    }
}

static void want_padding_and_prefix(plan *p, const fused_attention_arguments *call, const sizes *of)
{
    bool is_padded = call->query_padding_size || call->kv_padding_size;
    if (!is_padded && !call->key_shared_prefix)
        return;
    const char *when = is_padded ? "with padding on the left" : "with a shared prefix";
    demand(p, has_layout(call, PLAIN_LAYOUTS), when, "the layouts BSH, BSND, BNSD and BNSD_BSND");
    demand(p, !call->block_table && !call->query_rope && call->sparse_mode != SPARSE_TREE, when,
           "no block table, rope part or sparseMode 9");
    demand(p, call->key->count == 1 || (of->decodes && !is_padded), when, "one tensor of keys");
    if (is_padded && call->key_shared_prefix)
        plan_refuse(p, "a shared prefix with padding on the left is not implemented in aclshim");
    demand(p, !call->query_padding_size || call->actual_seq_lengths, "with queryPaddingSize",
           "only a call that gives the query lengths");
    demand(p, !call->kv_padding_size || call->actual_seq_lengths_kv, "with kvPaddingSize",
           "only a call that gives the key lengths");
    want_elements(p, call->query_padding_size, 1);
    want_elements(p, call->kv_padding_size, 1);
}

static void want_scaled_cache(plan *p, const fused_attention_arguments *call, const sizes *of,
                              const cache *keys, const cache *values)
{
    if (!of->decodes) {
        want_range(p, "with several queries, the keys' antiquant mode", keys->mode, 0,
                   SCALE_PER_TOKEN);
        want_range(p, "with several queries, the values' antiquant mode", values->mode, 0,
                   SCALE_PER_TOKEN);
    }
    if (keys->mode != values->mode &&
        !(keys->mode == SCALE_PER_CHANNEL && values->mode == SCALE_PER_TOKEN))
        plan_refuse(p,
                    "keyAntiquantMode is %" PRId64 " and valueAntiquantMode %" PRId64
                    ", but they must be equal, or 0 and 1",
                    keys->mode, values->mode);
    demand(p, call->block_table || !of->packed, "with the layout TND and an integer cache",
           "only a paged one");
    demand(p, !call->query_rope, "with a floating query and an integer cache", "no rope part");
    if (!of->in_fractals)
        return;
    const char *when = "with an int8 cache of rank 5";
    want_widths(p, of, of->width == 128 && of->value_width == 128, when, "128");
    demand(p, call->query->dtype == DT_BF16 && call->inner_precise == 1, when,
           "a bfloat16 query and innerPrecise 1");
    demand(p, call->block_size == 128 || call->block_size == 512, when, "blocks of 128 or 512");
    demand(p, !keys->offset && !values->offset && !call->pse_shift && !call->quant_scale2, when,
           "no offsets, shift or int8 result");
}

static void want_integer_latent(plan *p, const fused_attention_arguments *call, const sizes *of,
                                const cache *keys, const cache *values)
{
    const char *when = "with an int8 query and a rope part";
    want_rope_sizes(p, call, of);
    want_widths(p, of, of->width == LATENT_WIDTH, when, "512");
    demand(p, of->in_fractals && call->block_size == 128, when,
           "a cache of rank 5, in blocks of 128");
    demand(p, !has_layout(call, "BNSD|BNSD_NBSD"), when, "no layout that starts with BNSD");
    demand(p, of->packed || of->queries <= MOST_DRAFT_TOKENS, when, "up to 16 queries");
    demand(p, call->dequant_scale_query && call->query_quant_mode == SCALE_PER_TOKEN_AND_HEAD, when,
           "only dequantScaleQuery with queryQuantMode 3");
    demand(p,
           keys->scale && values->scale && keys->scale->rank == 0 && values->scale->rank == 0 &&
               !keys->offset && !values->offset,
           when, "one scale for all keys, one for all values, and no offsets");
    demand(p, !call->pse_shift && !call->quant_scale2, when, "no shift or int8 result");
}

static void want_query_scales(plan *p, const fused_attention_arguments *call, inference_kind kind,
                              const sizes *of, const cache *keys)
{
    bool is_integer = call->query->dtype == DT_I8;
    bool is_whole = is_integer && !call->query_rope;
    const view *scales[] = {call->deq_scale1, call->quant_scale1, call->deq_scale2};
    for (int i = 0; i < 3; i++) {
        demand(p, (scales[i] != NULL) == is_whole, "of deqScale1, quantScale1 and deqScale2",
               "all with an int8 query that has no rope part, and otherwise none");
        want_elements(p, scales[i], 1);
    }
    if (!is_integer || is_whole)
        demand(p, !call->dequant_scale_query, "without an int8 query and a rope part",
               "no dequantScaleQuery");
    if (!is_whole)
        return;
    want_dtype(p, call->quant_scale1, ONLY(DT_F32));
    demand(p,
           (kind == PROMPT || !of->decodes) && !of->packed && !call->block_table && !keys->prefix &&
               !keys->scale,
           "with an int8 query and no rope part",
           "several queries, and no TND, block table, shared prefix or antiquant scale");
}

void want_inference_limits(plan *p, const fused_attention_arguments *call, inference_kind kind,
                           const view *query, const cache *keys, const cache *values)
{
    bool packed = strchr(call->input_layout, 'T') != NULL;
    const sizes of = {query->shape[2],        query->shape[3], values->width,
                      keys->stored->shape[2], packed,          !packed && query->shape[2] == 1,
                      keys->stored->rank == 5};
    bool is_integer = call->query->dtype == DT_I8;
    want_query_scales(p, call, kind, &of, keys);
    want_padding_and_prefix(p, call, &of);
    if (call->sparse_mode == SPARSE_TREE && (!of.decodes || call->query_rope))
        demand(p, !call->pse_shift && !call->quant_scale2, "with sparseMode 9",
               "no shift or int8 result");
    demand(p, kind != FUSED || !has_layout(call, "SH"), "in this operator", "no layout SH");
    bool is_floating = kind == FUSED && !is_integer && !keys->scale;
    if (is_floating && has_packed_kernel(call, &of)) {
        want_packed_kernel(p, call);
        return;
    }
    int64_t step = is_integer || (kind == FUSED && (keys->scale || call->quant_scale2)) ? 32 : 16;
    want_widths(p, &of, of.width <= WIDEST_HEAD && of.value_width <= WIDEST_HEAD, "in any mode",
                "up to 512");
    if (of.queries > 1)
        want_widths(p, &of, of.width % step == 0, "with several queries of these types",
                    step == 16 ? "a multiple of 16" : "a multiple of 32");
    if (call->quant_scale2 && call->sparse_mode == SPARSE_BAND_FROM_END && !of.decodes)
        demand(p, call->pre_tokens >= 0 && call->next_tokens >= 0, "with an int8 result",
               "no negative preTokens or nextTokens");
    if (is_floating && !has_layout(call, "NSD")) {
        /* A cache without tokens gives zeros, whatever else is asked. */
        if (is_given(keys->stored))
            want_general_kernel(p, call, &of);
        return;
    }
    if (!call->query_rope)
        want_range(p, "numHeads / numKeyValueHeads", call->num_heads / call->num_key_value_heads, 1,
                   LARGEST_GROUP);
    if (packed)
        want_all_tokens(p, call->actual_seq_lengths, of.queries);
    if (is_integer && call->query_rope)
        want_integer_latent(p, call, &of, keys, values);
    else if (keys->scale)
        want_scaled_cache(p, call, &of, keys, values);
    if (of.decodes || packed)
        want_block_size(p, call, keys->scale ? 32 : 16, packed ? 1024 : 512);
    else
        want_block_size(p, call, 128, 512);
}

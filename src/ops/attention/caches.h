/* The keys and values of inference: paged, in fractals, quantised, or after a shared prefix. */
#ifndef ACLSHIM_OPS_ATTENTION_CACHES_H
#define ACLSHIM_OPS_ATTENTION_CACHES_H

#include "arguments/attention_inference.h"
#include "ops/attention/batch.h"

/* In their order along the first axis of antiquantScale. */
typedef enum cache_side {
    KEYS,
    VALUES,
} cache_side;

/* What an antiquant mode has one scale for. The last two are 1 and 3, paged as the cache is. */
enum {
    SCALE_PER_CHANNEL, /* or one for all */
    SCALE_PER_TOKEN,
    SCALE_PER_HEAD,
    SCALE_PER_TOKEN_AND_HEAD,
    SCALE_PER_SLOT,
    SCALE_PER_SLOT_AND_HEAD,
};

typedef struct cache {
    const view *stored; /* [B or blocks, N, S, D]; in fractals, D is two axes */
    const view *prefix; /* [1, N, S, D] */
    int64_t width;
    /* An integer cache stands for (stored + offset) * scale. */
    const view *scale;
    const view *offset;
    int64_t mode;
} cache;

/* One sequence's tokens. */
typedef struct cache_span {
    extent own;
    int64_t sequence;
    int64_t prefix;
    const view *pages; /* its row of the block table */
} cache_span;

cache want_attention_cache(plan *p, const fused_attention_arguments *call, cache_side side,
                           int64_t member, int64_t sequences);
cache want_rope_cache(plan *p, const fused_attention_arguments *call, const cache *keys);

/* One factor, or one for each channel, so that it broadcasts to [N, S, D]. */
const view *factor_by_channel(plan *p, const view *factor, int64_t heads, int64_t width);

/* Scales by token must reach the longest sequence, or with padding the end of the cache. */
void want_cache_scales(plan *p, const cache *from, int64_t longest, bool is_padded);

/* Whether op_attention cannot read it where it lies. */
bool cache_is_gathered(const cache *from);

/* Faults on a block that the cache lacks. It must come before gathering. */
void want_cache_pages(plan *p, const cache *from, const cache_span *span);

/* As op_attention takes them: [N, length, D], or all the blocks if they are not gathered. */
const view *cached_tokens(plan *p, const cache *from, const cache_span *span, bool gathers);

#endif

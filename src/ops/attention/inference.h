/* FusedInferAttentionScore, and the older operators for prompts and for decoding that it joins. */
#ifndef ACLSHIM_OPS_ATTENTION_INFERENCE_H
#define ACLSHIM_OPS_ATTENTION_INFERENCE_H

#include "ops/attention/batch.h"
#include "ops/attention/masks.h"

/* What an antiquant mode has one scale for. The last two are 1 and 3, paged as the cache is. */
enum {
    SCALE_PER_CHANNEL, /* or one for all */
    SCALE_PER_TOKEN,
    SCALE_PER_HEAD,
    SCALE_PER_TOKEN_AND_HEAD,
    SCALE_PER_SLOT,
    SCALE_PER_SLOT_AND_HEAD,
};

/* An integer cache stands for (cache + offset) * scale. */
typedef struct cache_scaling {
    const view *scale;
    const view *offset;
    int64_t mode;
} cache_scaling;

typedef struct inference {
    const view *query;
    const view_list *keys; /* one tensor, or one a batch */
    const view_list *values;
    const view *query_rope;
    const view *key_rope;
    const view *shift;
    const view *mask;
    const view *sinks;
    const int_list *query_lengths;
    const int_list *key_lengths;
    const view *block_table;
    int64_t block_size;
    const char *layout;
    int64_t heads;
    int64_t key_heads;
    double scale;
    sparsity sparse;
    int64_t precision;
    cache_scaling both; /* the key's and then the value's, along the first axis */
    cache_scaling key_scaling;
    cache_scaling value_scaling;
    const view *out_scale; /* for an int8 result */
    const view *out_offset;
    const view *out;
    bool wants_lse;
    const view *lse;
    bool only_decodes;
    const view *absent[10]; /* arguments that are not implemented */
} inference;

const view_list *list_of_one(plan *p, const view *v);

void op_inference_attention(plan *p, inference call);

#endif

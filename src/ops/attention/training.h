/* FlashAttentionScore, its forms for sequences laid end to end, and their gradients. */
#ifndef ACLSHIM_OPS_ATTENTION_TRAINING_H
#define ACLSHIM_OPS_ATTENTION_TRAINING_H

#include "ops/attention/batch.h"
#include "ops/attention/masks.h"

typedef struct training {
    const view *query;
    const view *key;
    const view *value;
    const view *query_rope;
    const view *key_rope;
    const view *shift;
    int64_t shift_type; /* 0: added after scaling; 1: before */
    const view *mask;
    const view *padding_mask; /* which a card never reads */
    const view *drop_mask;
    double keep_probability;
    bool packed;
    const int_list *query_totals;
    const int_list *key_totals;
    const int_list *prefix; /* these three belong to sparse modes that are not implemented */
    const int_list *query_starts;
    const int_list *key_starts;
    const char *layout;
    const char *statistics_layout;
    int64_t heads;
    double scale;
    sparsity sparse;
    int64_t precision;
    /* The forward pass writes these, and the backward pass reads them. */
    const view *largest;
    const view *total;
    const view *out;

    const view *out_gradient;
    const view *query_gradient;
    const view *key_gradient;
    const view *value_gradient;
    const view *query_rope_gradient;
    const view *key_rope_gradient;
} training;

void op_training_attention(plan *p, training call);
void op_training_attention_backward(plan *p, training call);

/* Adds the bias to [B, T, 3 * N * D], splits it into three of [B, N, T, D], and scales the first.
 */
void op_split_heads(plan *p, const view *joined, const view *bias, int64_t heads, const view *query,
                    const view *key, const view *value);

#endif

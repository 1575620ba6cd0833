/* FlashAttentionScore, its forms for sequences laid end to end, and their gradients. */
#ifndef ACLSHIM_OPS_ATTENTION_TRAINING_H
#define ACLSHIM_OPS_ATTENTION_TRAINING_H

#include "arguments/attention_training.h"

/* The vendor's numbers for pseType. */
enum {
    SCALE_THEN_SHIFT,
    SHIFT_THEN_SCALE,
    SLOPE_TIMES_DISTANCE,
    SLOPE_TIMES_ROOT,
};

/* The forward pass writes `attention` and the softmax's statistics, and the backward reads them. */
void op_training_attention(plan *p, const training_attention_arguments *given, int64_t pse_type);
void op_training_attention_backward(plan *p, const training_attention_arguments *given,
                                    int64_t pse_type);

/* Adds the bias to [B, T, 3 * N * D], splits it into three of [B, N, T, D], and scales the first.
 */
void op_split_heads(plan *p, const view *joined, const view *bias, int64_t heads, const view *query,
                    const view *key, const view *value);

#endif

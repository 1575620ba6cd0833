/* Which sizes, layouts and features of inference a 910B's kernels take together. */
#ifndef ACLSHIM_OPS_ATTENTION_INFERENCE_LIMITS_H
#define ACLSHIM_OPS_ATTENTION_INFERENCE_LIMITS_H

#include "ops/attention/caches.h"

typedef enum inference_kind {
    FUSED,
    PROMPT,
    DECODING,
} inference_kind;

/* `query` is [B, N, S, D]. */
void want_inference_limits(plan *p, const fused_attention_arguments *call, inference_kind kind,
                           const view *query, const cache *keys, const cache *values);

#endif

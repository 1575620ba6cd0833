/* Projected tokens that are normalised or dequantised, turned, and then cached. */
#ifndef ACLSHIM_OPS_SERVING_ROPE_CACHE_H
#define ACLSHIM_OPS_SERVING_ROPE_CACHE_H

#include "arguments/serving_rope_cache.h"
#include "ops/operator.h"

void op_kv_rope_cache(plan *p, const kv_rope_cache_arguments *a);
void op_qkv_rope_cache(plan *p, const qkv_rope_cache_arguments *a);
void op_dequantised_rope_cache(plan *p, const dequantised_rope_cache_arguments *a);

#endif

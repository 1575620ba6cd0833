/* Keys and values into a paged cache, and out of it. */
#ifndef ACLSHIM_OPS_SERVING_PAGED_CACHE_H
#define ACLSHIM_OPS_SERVING_PAGED_CACHE_H

#include "arguments/serving_paged_cache.h"
#include "ops/operator.h"

void op_gather_cache(plan *p, const gather_cache_arguments *a);
void op_scatter_cache(plan *p, const scatter_cache_arguments *a);

#endif

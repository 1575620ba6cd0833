/* The filters that come before sampling a token. */
#ifndef ACLSHIM_OPS_ORDER_NUCLEUS_H
#define ACLSHIM_OPS_ORDER_NUCLEUS_H

#include "ops/operator.h"

/* In each row, minus infinity replaces what is below the k-th largest, and then the smallest of the
 * rest while their probabilities add up to at most 1 - mass. One of the two may be null. */
void op_top_k_top_p(plan *p, const view *logits, const view *mass, const view *k, const view *out);

#endif

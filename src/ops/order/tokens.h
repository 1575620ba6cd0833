/* Choosing a token from each row of logits, after top-k, top-p and min-p have filtered it. */
#ifndef ACLSHIM_OPS_ORDER_TOKENS_H
#define ACLSHIM_OPS_ORDER_TOKENS_H

#include "arguments/order_tokens.h"
#include "ops/operator.h"

void op_sample_tokens(plan *p, const token_sampling_arguments *call);

/* The first version, in which a topP that is not positive filters nothing. */
void op_sample_tokens_of_logits(plan *p, const token_sampling_arguments *call);

#endif

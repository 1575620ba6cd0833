/* The gated delta rule. For each token, a head's state S [Dv, Dk] decays, and then
 *
 *     S += beta * outer(value - S @ key, key)
 *     out = S @ query * scale */
#ifndef ACLSHIM_OPS_LINEAR_ATTENTION_DELTA_RULE_H
#define ACLSHIM_OPS_LINEAR_ATTENTION_DELTA_RULE_H

#include "arguments/linear_attention_delta_rule.h"

/* Keeps the state after every token, in the slot that the token names. */
void op_recurrent_delta_rule(plan *p, const delta_rule_arguments *call);

/* Keeps each sequence's last state. */
void op_chunk_delta_rule(plan *p, const delta_rule_arguments *call);

#endif

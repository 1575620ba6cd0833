/* Sending tokens to the ranks that hold their experts, and bringing the results back.
 *
 * A rank's tokens arrive by expert, then by sender, then in the sender's order. The vendor leaves
 * the two tensors that link the calls unspecified. Here `counts` has the running totals of those
 * runs, and `expand_idx` has each slot's place among this rank's slots for the same expert. */
#ifndef ACLSHIM_OPS_DISTRIBUTED_EXPERTS_H
#define ACLSHIM_OPS_DISTRIBUTED_EXPERTS_H

#include "arguments/distributed_experts.h"

/* The limit on a rank's experts that the later versions lift. */
void want_first_version(plan *p, const expert_arguments *call);

/* Rows of `expand_x` past those received are not written. */
void op_dispatch_tokens(plan *p, const expert_arguments *call);

/* Each token is the sum of its experts' rows, by their scales. */
void op_combine_tokens(plan *p, const expert_arguments *call);

#endif

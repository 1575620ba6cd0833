/* Sorting tokens by their experts' indices, and back. A range keeps some of the sorted rows. */
#ifndef ACLSHIM_OPS_MOE_PERMUTATION_H
#define ACLSHIM_OPS_MOE_PERMUTATION_H

#include "arguments/moe_permutation.h"

void op_permute_tokens(plan *p, const permutation_arguments *call);
void op_permute_tokens_backward(plan *p, const unpermutation_arguments *call);
void op_unpermute_tokens(plan *p, const unpermutation_arguments *call);
void op_unpermute_tokens_backward(plan *p, const unpermutation_backward_arguments *call);

#endif

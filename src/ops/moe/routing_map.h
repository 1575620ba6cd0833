/* Sorting tokens by a map of [tokens, experts] that marks each token's choices, and back.
 *
 * Without padding, the indices give each slot's row, or -1. With it, every expert has as many rows,
 * and the indices give each row's token. */
#ifndef ACLSHIM_OPS_MOE_ROUTING_MAP_H
#define ACLSHIM_OPS_MOE_ROUTING_MAP_H

#include "arguments/moe_routing_map.h"

void op_permute_by_map(plan *p, const map_permutation_arguments *call);
void op_permute_by_map_backward(plan *p, const map_permutation_backward_arguments *call);
void op_unpermute_by_map(plan *p, const map_unpermutation_arguments *call);
void op_unpermute_by_map_backward(plan *p, const map_unpermutation_backward_arguments *call);

#endif

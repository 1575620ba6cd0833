/* Choosing experts for each token. */
#ifndef ACLSHIM_OPS_MOE_GATING_H
#define ACLSHIM_OPS_MOE_GATING_H

#include "arguments/moe_gating.h"

void op_route(plan *p, const routing_arguments *call);

#endif

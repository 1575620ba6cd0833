/* Choosing experts for each token. */
#ifndef ACLSHIM_OPS_QUANT_ROUTING_H
#define ACLSHIM_OPS_QUANT_ROUTING_H

#include "arguments/quant_quantise.h"

void op_route(plan *p, const routing_arguments *call);

#endif

/* AdamW whose moments are bytes: each picks one of 256 levels, which a block's peak scales. */
#ifndef ACLSHIM_OPS_OPTIMISER_QUANTISED_ADAM_H
#define ACLSHIM_OPS_OPTIMISER_QUANTISED_ADAM_H

#include "ops/optimiser/optimiser.h"

void op_quantised_adamw(plan *p, const quantised_adamw_arguments *call);

#endif

/* The inputs of a decoder's next step, from the tokens that were sampled. */
#ifndef ACLSHIM_OPS_SERVING_ADVANCE_STEP_H
#define ACLSHIM_OPS_SERVING_ADVANCE_STEP_H

#include "arguments/serving_advance_step.h"
#include "ops/operator.h"

void op_advance_step(plan *p, const advance_step_arguments *a);

#endif

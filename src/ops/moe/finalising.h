/* Adding up what each token's experts made of it. */
#ifndef ACLSHIM_OPS_MOE_FINALISING_H
#define ACLSHIM_OPS_MOE_FINALISING_H

#include "arguments/moe_finalising.h"

/* out = x1 + x2 + the sum over a token's slots of scale * (its row + its expert's bias). A slot
 * with no row still adds the bias. */
void op_finalise(plan *p, const finalising_arguments *call);

void op_finalise_backward(plan *p, const finalising_backward_arguments *call);

#endif

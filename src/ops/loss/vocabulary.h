/* Cross entropy with the last linear layer fused in, for one device's share of a vocabulary. */
#ifndef ACLSHIM_OPS_LOSS_VOCABULARY_H
#define ACLSHIM_OPS_LOSS_VOCABULARY_H

#include "arguments/loss_vocabulary.h"
#include "ops/operator.h"

/* What the devices then combine. The mask has a bit for each target, lowest first, which is set if
 * that target is another device's. */
void op_share_statistics(plan *p, const vocabulary_arguments *call);

void op_loss_from_statistics(plan *p, const vocabulary_arguments *call);
void op_share_backward(plan *p, const vocabulary_arguments *call);

#endif

/* Softmax, its logarithm, and their gradients. */
#ifndef ACLSHIM_OPS_NORM_SOFTMAX_H
#define ACLSHIM_OPS_NORM_SOFTMAX_H

#include "ops/operator.h"

void op_softmax(plan *p, const view *self, int64_t dim, bool logarithm, const view *out);
void op_softmax_backward(plan *p, const view *grad, const view *result, int64_t dim, bool logarithm,
                         const view *out);

#endif

/* The decay between any two tokens: out[i, j] = exp(self[j + 1] + ... + self[i]), or 0 if j > i. */
#ifndef ACLSHIM_OPS_LINEAR_ATTENTION_SEGMENT_SUMS_H
#define ACLSHIM_OPS_LINEAR_ATTENTION_SEGMENT_SUMS_H

#include "ops/operator.h"

void op_exp_segment_sums(plan *p, const view *self, const view *out);
void op_exp_segment_sums_backward(plan *p, const view *gradient, const view *result,
                                  const view *out);

#endif

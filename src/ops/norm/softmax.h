/* Softmax, its logarithm, and their gradients. */
#ifndef ACLSHIM_OPS_NORM_SOFTMAX_H
#define ACLSHIM_OPS_NORM_SOFTMAX_H

#include "ops/operator.h"

void op_softmax(plan *p, const view *self, int64_t dim, bool logarithm, const view *out);
void op_softmax_backward(plan *p, const view *grad, const view *result, int64_t dim, bool logarithm,
                         const view *out);

/* Along the last axis of x * scale, where a true in `mask` puts -10000 in place of the score. */
void op_masked_softmax(plan *p, const view *x, const view *mask, double scale, const view *out);
void op_masked_softmax_backward(plan *p, const view *grad, const view *result, const view *mask,
                                double scale, const view *out);

/* Swin's: along the last axis of x * scale + mask + bias. `x` is [batch, windows, heads, rows,
 * columns], or has the first two as one. The mask is by window and may be null, the bias by head.
 */
void op_window_softmax(plan *p, const view *x, const view *mask, const view *bias, double scale,
                       const view *out);

#endif

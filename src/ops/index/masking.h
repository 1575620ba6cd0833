/* Operators that pick elements by a mask. */
#ifndef ACLSHIM_OPS_INDEX_MASKING_H
#define ACLSHIM_OPS_INDEX_MASKING_H

#include "ops/operator.h"

/* The row-major positions of the elements that are not zero. While checking there is one. */
const view *true_positions(plan *p, const view *mask);

void op_masked_fill(plan *p, const view *self, const view *mask, const view *value);
void op_masked_scatter(plan *p, const view *self, const view *mask, const view *source);

/* These shrink the handle of `out` to what they wrote. */
void op_masked_select(plan *p, const view *self, const view *mask, const view *out);
void op_nonzero(plan *p, const view *self, bool transposed, const view *out);

#endif

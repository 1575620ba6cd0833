/* Counting values into bins. */
#ifndef ACLSHIM_OPS_REDUCE_HISTOGRAM_H
#define ACLSHIM_OPS_REDUCE_HISTOGRAM_H

#include "ops/operator.h"

void op_bincount(plan *p, const view *self, const view *weights, int64_t min_length,
                 const view *out);

/* Equal bounds stand for the range of the data. */
void op_histc(plan *p, const view *self, int64_t bins, double low, double high, const view *out);

#endif

/* An operator's run on a stream that saturates. */
#ifndef ACLSHIM_TENSOR_SATURATION_H
#define ACLSHIM_TENSOR_SATURATION_H

#include "runtime/stream/overflow.h"
#include "tensor/executor.h"

/* Calls the operator's function. In the 16-bit floats that it computed, infinities then become the
 * largest finite values and NaN becomes 0. Any float that was not finite counts as an overflow. */
void run_saturating(plan *p, const executor *work, const argument *arguments);

#endif

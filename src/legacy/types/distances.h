/* The gradient of the distances between rows. */
#ifndef ACLSHIM_LEGACY_TYPES_DISTANCES_H
#define ACLSHIM_LEGACY_TYPES_DISTANCES_H

#include "ops/operator.h"

/* Every input is already broadcast to [..., rows of `first`, rows of `second`, columns].
 * torch-npu shapes `out` as `first` was before that, so batches that it lacks are summed. */
void cdist_gradient(plan *p, const view *grad, const view *first, const view *second,
                    const view *distances, double order, const view *out);

#endif

/* Lends the addressing and the checks of lane-by-lane instructions to other formulas. */
#ifndef ACLSHIM_CORES_VECTOR_ELEMENTWISE_H
#define ACLSHIM_CORES_VECTOR_ELEMENTWISE_H

#include "cores/core.h"
#include "cores/vector/arithmetic.h"

/* Given at most CHUNK_LANES lanes at a time. `out` may be one of the inputs. */
typedef void lane_formula(const void *context, void *out, const lane_input inputs[3],
                          int64_t count);

/* The instruction has begun, and its types have been checked. */
void apply_by_count(core *self, const aclshimInstruction *work, lane_formula *formula,
                    const void *context);

#endif

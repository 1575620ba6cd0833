/* Tensors of indices, which only the device can check. */
#ifndef ACLSHIM_OPS_PRIMITIVES_INDICES_H
#define ACLSHIM_OPS_PRIMITIVES_INDICES_H

#include "tensor/view.h"

typedef enum negative_indices {
    NEGATIVE_REFUSED,
    NEGATIVE_FROM_END,
} negative_indices;

/* The indices as contiguous int64 in [0, size). One that is out of range faults, so call this
 * before writing anything. */
const view *checked_indices(plan *p, const view *indices, int64_t size, negative_indices negatives);

/* For an operator that skips the others: the indices in [-size, size), as a list. The first that
 * is left out is an `index-out-of-range` warning. */
const view *indices_in_range(plan *p, const view *indices, int64_t size);

/* A device fault and an `index-out-of-range` finding. `position` counts in row-major order. */
void fault_on_index(plan *p, const view *indices, int64_t position, int64_t value, int64_t lowest,
                    int64_t highest);

#endif

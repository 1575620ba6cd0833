/* The distinct elements, or slices, of a tensor. */
#ifndef ACLSHIM_OPS_ORDER_UNIQUE_H
#define ACLSHIM_OPS_ORDER_UNIQUE_H

#include "ops/operator.h"

/* As a `dim`: elements, and not slices. It is the number that clients pass. */
enum {
    UNIQUE_OF_ELEMENTS = 1000
};

/* Outputs are sized for the worst case, and their handles get the real shapes. */
typedef struct unique_outputs {
    const view *values;
    const view *inverse;
    const view *counts;
    bool wants_inverse;
    bool wants_counts;
} unique_outputs;

/* Sorted, or with `consecutive` only neighbours are merged. */
void op_unique(plan *p, const view *self, int64_t dim, bool consecutive, unique_outputs out);

#endif
